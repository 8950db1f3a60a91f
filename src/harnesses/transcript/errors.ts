import type { FailureKind } from '../../session/finding.js'
import type { Attempt, Failure } from '../../session/session.js'

const KINDS_BY_WORDING: readonly [RegExp, FailureKind][] = [
  [/idle timeout|stream stalled|response stalled/i, 'stall'],
  [
    /connection ?(?:error|lost|dropped|closed|reset)|ECONN(?:RESET|REFUSED)|fetch failed|socket hang up/i,
    'connection-dropped',
  ],
]

/** A failure with no HTTP status often has only its words to go by. */
export function signsOf({ code, message, status }: Failure): Attempt['signs'] {
  const [, kind] = (status === null && KINDS_BY_WORDING.find(([words]) => words.test(`${code} ${message}`))) || []
  return kind && { kind, inferredFrom: ['error-wording'] }
}
