// Checks JSON's syntax on bytes and builds nothing, at several times the speed of a parse. A line that passes can be
// skimmed, as one under a checksum is. One that fails is parsed, which has the last word.
import { MAX_DEPTH, MAX_VALUES } from '../session/json.js'
import type { Slab } from './lines.js'

const QUOTE = 0x22
const BACKSLASH = 0x5c
const COMMA = 0x2c
const COLON = 0x3a
const OPEN_BRACE = 0x7b
const OPEN_BRACKET = 0x5b
/** From an opening bracket or brace to its closing one. */
const TO_CLOSING = 2
const CLOSE_BRACE = OPEN_BRACE + TO_CLOSING
const ZERO = 0x30

const tableOf = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))))

const PLAIN = tableOf(/[ !#-[\]-\xff]/)
const SHORT_ESCAPE = tableOf(/["\\/bfnrt]/)
const DIGIT = tableOf(/\d/)
const WORD = tableOf(/[\w.+-]/)
const UNICODE_ESCAPE = /^u[\da-fA-F]{4}$/
const SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/

const closers = new Uint8Array(MAX_DEPTH)

/** True only for one JSON value, with no space between its tokens and within the limits on a parse. */
export const isCompactJson = (slab: Slab, start: number, end: number): boolean =>
  end - start <= MAX_VALUES && valueEnd(slab, start, end, MAX_DEPTH) === end

/** Where the compact value that begins at `start` ends, if it has fewer than `levels`; or -1. */
export function valueEnd(slab: Slab, start: number, end: number, levels: number): number {
  const { bytes } = slab
  let depth = 0
  let expectsKey = false
  for (let at = start; at < end;) {
    const first = bytes[at]!
    const isItem = depth > 0 && closers[depth - 1] !== CLOSE_BRACE
    if (first === QUOTE) at = stringEnd(slab, at + 1, end, isItem)
    else if (expectsKey) return -1
    else if (first !== OPEN_BRACE && first !== OPEN_BRACKET)
      at = scalarEnd(bytes, isItem ? lastNumberStart(slab, at, end) : at, end)
    else if (depth === levels - 1) return -1
    else if (bytes[at + 1] === first + TO_CLOSING) at += 2
    else {
      closers[depth++] = first + TO_CLOSING
      expectsKey = first === OPEN_BRACE
      at++
      continue
    }
    if (at < 0) return -1
    if (expectsKey) {
      expectsKey = false
      if (bytes[at++] !== COLON) return -1
      continue
    }
    for (; depth > 0 && bytes[at] === closers[depth - 1]; at++) depth--
    if (depth === 0) return at <= end ? at : -1
    if (bytes[at++] !== COMMA) return -1
    expectsKey = closers[depth - 1] === CLOSE_BRACE
  }
  return -1
}

const ONES = 0x01010101

/** Its lowest bit lies in the first control, quote or backslash. Subtracting sets the top bit of a byte that is less. */
function marksIn(word: number): number {
  const quotes = word ^ (ONES * QUOTE)
  const backslashes = word ^ (ONES * BACKSLASH)
  return ((word - ONES * 0x20) | (quotes - ONES) | (backslashes - ONES)) & ~word & (ONES << 7)
}

/** Just past the closing quote, or -1. For an item of a list, past that of the last string in a row. */
export function stringEnd({ bytes, view }: Slab, at: number, end: number, isItem: boolean = false): number {
  while (at < end) {
    let marks = 0
    while (at + 4 <= end && (marks = marksIn(view.getInt32(at, true))) === 0) at += 4
    if (marks !== 0) at += (31 - Math.clz32(marks & -marks)) >> 3
    else while (at < end - 1 && PLAIN[bytes[at]!] === 1) at++
    const byte = at < end ? bytes[at++]! : 0
    if (byte === QUOTE) {
      if (!isItem || bytes[at] !== COMMA || bytes[at + 1] !== QUOTE) return at
      at += 2
    } else if (byte !== BACKSLASH || at === end) return -1
    else if (SHORT_ESCAPE[bytes[at]!] === 1) at++
    else if (UNICODE_ESCAPE.test(bytes.toString('latin1', at, at + 5))) at += 5
    else return -1
  }
  return -1
}

/** For each state of a list of whole numbers, and each byte, the next state: a multiple of 256, and 0 if it ends. */
const [ITEM, IN_NUMBER, AFTER_ZERO] = [0x100, 0x200, 0x300]
const NEXT_STATE = Uint16Array.from({ length: 0x400 }, (_, index) => {
  const [state, byte] = [index & 0x300, index & 0xff]
  if (byte === COMMA) return state >= IN_NUMBER ? ITEM : 0
  if (DIGIT[byte] === 0 || (state !== ITEM && state !== IN_NUMBER)) return 0
  return state === ITEM && byte === ZERO ? AFTER_ZERO : IN_NUMBER
})

/** Passes over a list's whole numbers, all but the last, with no branch that depends on their lengths. */
function lastNumberStart({ bytes }: Slab, start: number, end: number): number {
  let at = start
  for (let state = ITEM; at < end; at++) {
    state = NEXT_STATE[state | bytes[at]!]!
    if (state === 0) break
  }
  while (--at > start && bytes[at] !== COMMA);
  if (at > start && DIGIT[bytes[at + 1]!] === 0) while (--at > start && bytes[at] !== COMMA);
  return at > start ? at + 1 : start
}

function scalarEnd(bytes: Buffer, start: number, end: number): number {
  let at = start
  while (at < end && DIGIT[bytes[at]!] === 1) at++
  const digitsEnd = at
  while (at < end && WORD[bytes[at]!] === 1) at++
  const isWholeNumber = at === digitsEnd && at > start && (bytes[start] !== ZERO || at === start + 1)
  return isWholeNumber || SCALAR.test(bytes.toString('latin1', start, at)) ? at : -1
}
