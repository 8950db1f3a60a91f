// A cut can leave something in the history for which every later request is refused.
import { isCutKind } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { place } from '../session/format.js'
import type { Facts, Refinement } from './diagnosis.js'
import { statusOf } from './failures.js'

const ABOUT_JSON = /json|pars(?:e|ing)|arguments|unterminated|expecting/i
const ABOUT_EMPTY = /empty|\bcontent\b|thinking|reasoning|assistant message|tool_calls/i

/** `isAbout` gets the cut, the refusal's message, and whether its status alone blames the request. */
const leftInHistory = (
  name: string,
  left: string,
  isAbout: (cut: Finding, message: string, isRefusal: boolean) => boolean,
): Refinement => ({
  name,
  refines: ['error', 'server-error'],
  phrases: [ABOUT_JSON, ABOUT_EMPTY],
  detect({ failure, diagnoses }, _, { findings, accepted }): Facts | null {
    const status = failure && (statusOf(failure) ?? (failure.code === 'INVALID_REQUEST' ? 400 : null))
    if (!failure || diagnoses.length > 0 || (status !== 400 && status !== 422 && status !== 500)) return null
    const cut = findings.findLast(({ line }) => line <= (accepted?.line ?? 0))
    if (!cut || !isCutKind(cut.kind) || cut.line !== accepted?.line || !isAbout(cut, failure.message, status !== 500))
      return null
    return { causedBy: { turn: cut.turn, step: cut.step, attempt: cut.attempt, line: cut.line } }
  },
  cause: ({ causedBy }, cause) => `${cause}, probably on the ${left} at ${place(causedBy!)} left in the history`,
  remedy: () => 'Fork the session from before the cut, or compact it: every request will fail until then.',
})

export const brokenHistory = leftInHistory(
  'broken-history',
  'broken JSON that the cut',
  ({ kind, calls }, message, isRefusal) =>
    calls.some((call) => !call.complete && (call.executed || kind === 'masked-truncation')) &&
    (isRefusal || ABOUT_JSON.test(message)),
)

export const emptyHistory = leftInHistory(
  'empty-history',
  'message with no content that the cut',
  ({ textChars, calls }, message) =>
    textChars === 0 && !calls.some((call) => call.executed) && ABOUT_EMPTY.test(message),
)
