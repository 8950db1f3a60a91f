// A cut can leave something in the history for which every later request is refused.
import { place } from '../session/format.js'
import type { Refinement } from './diagnosis.js'
import { statusOf } from './failures.js'

export const brokenHistory: Refinement = {
  name: 'broken-history',
  refines: ['error'],
  detect({ failure }, _, { findings, accepted }) {
    if (!failure || (statusOf(failure) !== 400 && failure.code !== 'INVALID_REQUEST')) return null
    const cut = findings.findLast(({ line }) => line <= (accepted?.line ?? 0))
    if (cut?.kind !== 'masked-truncation' || cut.line !== accepted?.line || cut.calls.every((call) => call.complete))
      return null
    return { causedBy: { turn: cut.turn, step: cut.step, attempt: cut.attempt, line: cut.line } }
  },
  cause: ({ causedBy }, cause) =>
    `${cause}, probably on the broken JSON that the masked cut at ${place(causedBy!)} left in the history`,
  remedy: () => 'Fork the session from before the cut, or compact it: every request will fail until then.',
}
