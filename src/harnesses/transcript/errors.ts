import type { FailureKind } from '../../session/finding.js'
import type { Attempt, Failure } from '../../session/session.js'
import { LONG_SILENCE_MS, elapsed } from '../../session/time.js'
import { TranscriptAttempt } from './attempt.js'

const KINDS_BY_WORDING: readonly [RegExp, FailureKind][] = [
  [/idle timeout|stream stalled|response stalled|UND_ERR_(?:BODY|HEADERS)_TIMEOUT|SSE read timed out/i, 'stall'],
  [
    /connection ?(?:error|lost|dropped|closed|reset)|ECONN(?:RESET|REFUSED)|fetch failed|socket hang up|UND_ERR_SOCKET|\bterminated$/i,
    'connection-dropped',
  ],
  [/stream (?:ended (?:without|before)|closed before)/i, 'stream-closed'],
  [/stream disconnected/i, 'connection-dropped'],
]

/** A failure with no HTTP status often has only its words to go by. */
export function signsOf({ code, message, status }: Failure): Attempt['signs'] {
  const [, kind] = (status === null && KINDS_BY_WORDING.find(([words]) => words.test(`${code} ${message}`))) || []
  return kind && { kind, inferredFrom: ['error-wording'] }
}

export function failWith(attempt: TranscriptAttempt, failure: Failure): void {
  attempt.fail(failure)
  attempt.signs = signsOf(failure) ?? timedOut(attempt)
}

/** The harness asked again and logged no reason, so a stall looks the same. */
export function brokeOff(attempt: TranscriptAttempt): void {
  attempt.loggedFinish = 'error'
  attempt.signs = { kind: 'stream-closed', inferredFrom: ['request-resent'] }
}

const TIMED_OUT = /timed out|idle timeout|stream stalled|response stalled/i
const NO_CHUNK = /\b(?:no|0) (?:chunks?|bytes?|data)\b/i

/** For a log with no chunk times: a timeout long after its request is a stall, which this measures from that request. */
export function timedOut(attempt: TranscriptAttempt): Attempt['signs'] {
  const { failure, startedAt, endedAt } = attempt
  const ms = elapsed(startedAt, endedAt) ?? 0
  if (!failure || (failure.status ?? 408) !== 408 || !TIMED_OUT.test(failure.message) || ms < LONG_SILENCE_MS)
    return undefined
  const where = NO_CHUNK.test(failure.message) ? 'before-first-token' : attempt.answered() ? 'mid-stream' : 'unknown'
  attempt.times.finalSilence = attempt.times.longestSilence = { ms, where }
  return { kind: 'stall', inferredFrom: ['error-wording', 'timed-from-request'] }
}
