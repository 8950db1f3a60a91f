// A proxy that allows a response only so long breaks every long one at the same time, and every retry too.
import { duration } from '../session/format.js'
import { STATED, type Refinement } from './diagnosis.js'
import { SMALLER_CALLS } from './phrases.js'

const LEAST_STREAMS = 3
const LEAST_MS = 10_000
/** Of the duration: how far two breaks may differ, and how long a silence may come before one. */
const SLACK = 0.05
const KINDS = ['connection-dropped', 'stream-closed', 'server-error', 'error']

export const brokeWhileFlowing: Refinement = {
  name: 'broke-while-flowing',
  refines: KINDS,
  detect: ({ endedIn, durationMs }, attempt) =>
    endedIn && (durationMs ?? 0) >= LEAST_MS && (attempt.timing().finalSilence?.ms ?? 0) <= durationMs! * SLACK
      ? STATED
      : null,
}

export const timeLimit: Refinement = {
  name: 'time-limit',
  refines: KINDS,
  review({ findings }) {
    const broken = findings
      .filter(({ diagnoses }) => diagnoses.includes(brokeWhileFlowing.name))
      .sort((a, b) => a.durationMs! - b.durationMs!)
    const limited = broken.flatMap((first, index) => {
      const run = broken.slice(index, index + LEAST_STREAMS)
      return run.length === LEAST_STREAMS && run.at(-1)!.durationMs! <= first.durationMs! * (1 + SLACK) ? run : []
    })
    for (const finding of new Set(limited)) finding.diagnoses.push('time-limit')
  },
  cause: ({ durationMs }, cause) =>
    `${cause}. Several streams broke after about ${duration(durationMs)} while tokens flowed, so something on the way has that time limit`,
  remedy: () =>
    `Retries meet the same limit. Lift the response timeout of the proxy or gateway. Until then: ${SMALLER_CALLS}`,
}
