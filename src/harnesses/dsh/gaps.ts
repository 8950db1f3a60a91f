// A packed run's `dt`, read from its bytes: the milliseconds between one delta and the next.
import { Unread, read } from '../../logs/skim.js'
import { sumOf } from '../../session/group.js'
import { asArray } from '../../session/json.js'

const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30
/** Keeps a gap within 32 bits. A longer gap is left to the parse. */
const LONGEST_MS = 2 ** 27

export interface Gaps {
  /** Of those under the limit. */
  sumMs: number
  /** Below zero if there are none. */
  longestMs: number
}

/** `start` is just inside the list. Null unless it holds whole numbers alone. */
export function gapsAt(bytes: Buffer, start: number, limitMs: number = LONGEST_MS + 1): Gaps | null {
  let at = start
  let gap = 0
  let sumMs = 0
  let longestMs = 0
  let afterComma = -1
  // Whether a byte is a digit or a comma cannot be guessed, so masks stand in for that branch.
  for (; at < bytes.length; at++) {
    const digit = bytes[at]! - ZERO
    const comma = digit >> 31
    if ((digit ^ (comma & (COMMA - ZERO))) >>> 0 > (9 & ~comma) || (comma & afterComma) !== 0) break
    afterComma = comma
    sumMs += gap & comma & ((gap - limitMs) >> 31)
    gap = (gap * 10 + digit) & ~comma
    if (gap > longestMs && (longestMs = gap) > LONGEST_MS) return null
  }
  return bytes[at] === CLOSE_BRACKET && afterComma === 0
    ? { sumMs: gap < limitMs ? sumMs + gap : sumMs, longestMs }
    : null
}

/** From a `dt` that is unread, or is a list, or a list that `withJoinedDeltas` put in quotes. */
export function gapsIn(dt: unknown): Gaps {
  const whole =
    dt instanceof Unread && dt.slab.bytes[dt.end - 1] === CLOSE_BRACKET && gapsAt(dt.slab.bytes, dt.start + 1)
  const quick = whole || (typeof dt === 'string' && gapsAt(Buffer.from(dt), 1))
  if (quick) return quick
  const gaps = asArray(read(dt)).filter((gap) => typeof gap === 'number')
  return { sumMs: sumOf(gaps, (gap) => gap), longestMs: gaps.reduce((longest, gap) => Math.max(longest, gap), -1) }
}
