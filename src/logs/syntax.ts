// Checks JSON's syntax on bytes and builds nothing, at several times the speed of a parse. A line that passes can be
// skimmed, as one under a checksum is. One that fails is parsed, which has the last word.
import { MAX_DEPTH, MAX_VALUES } from '../session/json.js'
import { FIRST, FOURTH, SECOND, THIRD, automaton, stopOf, type Rule } from './automaton.js'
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
const CLOSE_BRACKET = OPEN_BRACKET + TO_CLOSING
const NO_BYTE = -1
const ZERO = 0x30
const LETTER_N = 0x6e
const LETTER_U = 0x75

const tableOf = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(pattern.test(String.fromCharCode(byte))))

const DIGIT = tableOf(/\d/)
const WORD = tableOf(/[\w.+-]/)
const HEX = tableOf(/[\da-f]/i)
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/

const closers = new Int16Array(MAX_DEPTH)

/** True only for one JSON value, with no space between its tokens and within the limits on a parse. */
export const isCompactJson = (slab: Slab, start: number, end: number): boolean =>
  end - start <= MAX_VALUES && valueEnd(slab, start, end, MAX_DEPTH) === end

/** Where the compact value that begins at `start` ends, if it has fewer than `levels`; or -1. */
export function valueEnd(slab: Slab, at: number, end: number, levels: number): number {
  const { bytes } = slab
  let depth = 0
  /** Of the innermost list or object that is open. */
  let closer = NO_BYTE
  while (at >= 0 && at < end) {
    const first = bytes[at]!
    if (first === QUOTE) at = closer === CLOSE_BRACKET ? stringsEnd(slab, at + 1, end) : stringEnd(slab, at + 1, end)
    else if (first !== OPEN_BRACE && first !== OPEN_BRACKET)
      at = scalarEnd(bytes, closer === CLOSE_BRACKET ? lastNumberStart(slab, at, end) : at, end)
    else if (depth === levels - 1) return -1
    else if (bytes[at + 1] === first + TO_CLOSING) at += 2
    else {
      closers[depth++] = closer
      closer = first + TO_CLOSING
      at = first === OPEN_BRACE ? keyEnd(slab, at + 1, end) : at + 1
      continue
    }
    if (at < 0 || at > end) return -1
    for (; at < end && bytes[at] === closer; at++) closer = closers[--depth]!
    if (depth === 0) return at
    if (bytes[at++] !== COMMA) return -1
    if (closer === CLOSE_BRACE) at = keyEnd(slab, at, end)
  }
  return -1
}

/** Past the colon. */
function keyEnd(slab: Slab, at: number, end: number): number {
  at = slab.bytes[at] === QUOTE ? stringEnd(slab, at + 1, end) : -1
  return at >= 0 && slab.bytes[at] === COLON ? at + 1 : -1
}

const ONES = 0x01010101

/** How many of four bytes come before any control, quote or backslash. */
export function plainBytesIn(word: number): number {
  const quotes = word ^ (ONES * QUOTE)
  const backslashes = word ^ (ONES * BACKSLASH)
  // Subtracting sets the top bit of a byte that is less.
  const marks = ((word - ONES * 0x20) | (quotes - ONES) | (backslashes - ONES)) & ~word & (ONES << 7)
  return (32 - Math.clz32(~marks & (marks - 1))) >> 3
}

const IN_TEXT = FIRST
const ESCAPING = SECOND
const CLOSED = THIRD
const PARTED = FOURTH
const TEXT_RULES: Rule[] = [
  [IN_TEXT, /[ !#-[\]-\xff]/, IN_TEXT],
  [IN_TEXT, /\\/, ESCAPING],
  [ESCAPING, /["\\/bfnrt]/, IN_TEXT],
]
const TEXT = automaton(TEXT_RULES)
const STRINGS = automaton([...TEXT_RULES, [IN_TEXT, /"/, CLOSED], [CLOSED, /,/, PARTED], [PARTED, /"/, IN_TEXT]])

/** Where a machine stopped. Each leaves these escapes out, since they are rare and would need four more states. */
const isUnicodeEscape = (bytes: Buffer, at: number): boolean =>
  bytes[at] === LETTER_U &&
  bytes[at - 1] === BACKSLASH &&
  (HEX[bytes[at + 1]!]! & HEX[bytes[at + 2]!]! & HEX[bytes[at + 3]!]! & HEX[bytes[at + 4]!]!) === 1

/** Just past the closing quote, or -1. */
export function stringEnd({ bytes, view }: Slab, at: number, end: number): number {
  // Most strings are short and have no escape.
  for (let plain = 4; at + 4 <= end; at += 4) {
    if ((plain = plainBytesIn(view.getInt32(at, true))) === 4) continue
    at += plain
    break
  }
  while (at < end && bytes[at] !== QUOTE) {
    at = stopOf(TEXT, view, at, end)
    if (bytes[at] !== QUOTE && !isUnicodeEscape(bytes, at)) return -1
  }
  return at < end ? at + 1 : -1
}

/** Past the last of a list's strings in a row. A fault can give a place at which no list goes on, instead of -1. */
function stringsEnd({ bytes, view }: Slab, at: number, end: number): number {
  do at = stopOf(STRINGS, view, at, end)
  while (at < end && isUnicodeEscape(bytes, at))
  if (bytes[at - 1] === COMMA) at--
  return bytes[at - 1] === QUOTE ? at : -1
}

const ITEM = FIRST
const IN_NUMBER = SECOND
const AFTER_ZERO = THIRD
const WHOLE_NUMBERS = automaton([
  [ITEM, /0/, AFTER_ZERO],
  [ITEM, /[1-9]/, IN_NUMBER],
  [IN_NUMBER, /\d/, IN_NUMBER],
  [IN_NUMBER, /,/, ITEM],
  [AFTER_ZERO, /,/, ITEM],
])

/** Passes over a list's whole numbers, all but the last. */
function lastNumberStart({ bytes, view }: Slab, start: number, end: number): number {
  let at = stopOf(WHOLE_NUMBERS, view, start, end)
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
  return isWholeNumber || isLiteral(bytes, start, at) || NUMBER.test(bytes.toString('latin1', start, at)) ? at : -1
}

function isLiteral(bytes: Buffer, start: number, end: number): boolean {
  const text = end - start === 5 ? 'false' : bytes[start] === LETTER_N ? 'null' : 'true'
  return end - start === text.length && spells(bytes, start, text)
}

export function spells(bytes: Buffer, start: number, text: string): boolean {
  for (let index = 0; index < text.length; index++) if (bytes[start + index] !== text.charCodeAt(index)) return false
  return true
}
