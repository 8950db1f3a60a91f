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
export function isCompactJson(slab: Slab, start: number, end: number): boolean {
  const { bytes } = slab
  if (end - start > MAX_VALUES) return false
  let depth = 0
  let expectsKey = false
  for (let at = start; at < end;) {
    const first = bytes[at]!
    if (first === QUOTE) at = stringEnd(slab, at + 1, end)
    else if (expectsKey) return false
    else if (first !== OPEN_BRACE && first !== OPEN_BRACKET) at = scalarEnd(bytes, at, end)
    else if (depth === MAX_DEPTH - 1) return false
    else if (bytes[at + 1] === first + TO_CLOSING) at += 2
    else {
      closers[depth++] = first + TO_CLOSING
      expectsKey = first === OPEN_BRACE
      at++
      continue
    }
    if (at < 0) return false
    if (expectsKey) {
      expectsKey = false
      if (bytes[at++] !== COLON) return false
      continue
    }
    for (; depth > 0 && bytes[at] === closers[depth - 1]; at++) depth--
    if (depth === 0) return at === end
    if (bytes[at++] !== COMMA) return false
    expectsKey = closers[depth - 1] === CLOSE_BRACE
  }
  return false
}

const ONES = 0x01010101

/** None of its four bytes is a control, a quote or a backslash. Subtracting sets the top bit of a byte that is less. */
function isPlainWord(word: number): boolean {
  const quotes = word ^ (ONES * QUOTE)
  const backslashes = word ^ (ONES * BACKSLASH)
  return (((word - ONES * 0x20) | (quotes - ONES) | (backslashes - ONES)) & ~word & (ONES << 7)) === 0
}

/** Just past the closing quote, or -1. */
function stringEnd({ bytes, view }: Slab, at: number, end: number): number {
  while (at < end) {
    while (at + 4 <= end && isPlainWord(view.getInt32(at, true))) at += 4
    while (at < end - 1 && PLAIN[bytes[at]!] === 1) at++
    const byte = at < end ? bytes[at++]! : 0
    if (byte === QUOTE) return at
    if (byte !== BACKSLASH || at === end) return -1
    if (SHORT_ESCAPE[bytes[at]!] === 1) at++
    else if (UNICODE_ESCAPE.test(bytes.toString('latin1', at, at + 5))) at += 5
    else return -1
  }
  return -1
}

function scalarEnd(bytes: Buffer, start: number, end: number): number {
  let at = start
  while (at < end && DIGIT[bytes[at]!] === 1) at++
  const digitsEnd = at
  while (at < end && WORD[bytes[at]!] === 1) at++
  const isWholeNumber = at === digitsEnd && at > start && (bytes[start] !== ZERO || at === start + 1)
  return isWholeNumber || SCALAR.test(bytes.toString('latin1', start, at)) ? at : -1
}
