// Joins a text and a continuation that was asked to repeat nothing.
import { BLOCK_OPENING } from './overlap.js'
import { LEAST_REPEAT, commonStart, isDistinct, occursOnce, overlapOf } from './repeats.js'

/** Two equal lines or stanzas in a row are common enough, so a repeat of whole lines has to be this long. */
const LEAST_REPEATED_LINES = 200
const LEAST_BLOCK_LINE = 12
const BLOCK_LOOKBACK = 400

/** Removes only a long repeat of text that does not repeat itself, so an exact continuation stays exact. */
export function stitch(earlier: string, next: string): string {
  const overlap = overlapOf(earlier, next)
  const startsLine = overlap === earlier || earlier.at(-overlap.length - 1) === '\n'
  const restartsCutLine = !overlap.includes('\n') || (startsLine && !/^\n|\n$/.test(overlap))
  const joined = earlier + next.slice(overlap.length)
  const isRepeat = overlap.length >= (restartsCutLine ? LEAST_REPEAT : LEAST_REPEATED_LINES)
  return isRepeat && isDistinct(overlap, joined) ? joined : earlier + next
}

/** Null when `next` starts the answer, or its last Markdown block, again and then goes another way. */
export function joinExactly(earlier: string, next: string): string | null {
  const joined = stitch(earlier, next)
  if (joined.length < earlier.length + next.length) return joined
  const opening = commonStart(earlier.trimStart(), next.trimStart())
  if (opening.length >= LEAST_REPEAT && isDistinct(opening, earlier))
    return next.startsWith(earlier) && occursOnce(earlier, next) ? next : null
  const line = next.slice(0, next.indexOf('\n') + 1)
  const isInsideLine = /\S[^\n]*$/.test(earlier.slice(-BLOCK_LOOKBACK))
  const isBlockAgain =
    line.length > LEAST_BLOCK_LINE &&
    BLOCK_OPENING.test(line) &&
    `\n${earlier}`.slice(-BLOCK_LOOKBACK).includes(`\n${line}`)
  return isInsideLine && isBlockAgain ? null : joined
}
