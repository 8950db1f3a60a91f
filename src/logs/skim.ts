// Takes a few fields from a line's bytes while it checks the line's syntax, and builds nothing else.
// A line that is not compact JSON is parsed, and the same code reads both.
import { MAX_DEPTH, MAX_VALUES, asString, asTime, parseObject, type JsonObject } from '../session/json.js'
import type { BadLines } from './bad-lines.js'
import type { Slab } from './lines.js'
import { spells, stringEnd, valueEnd } from './syntax.js'

/** `word`: a value that recurs, such as a type. `time`: one for `asTime`. `later`: one that is left as an `Unread`. */
type How = 'value' | 'word' | 'time' | 'later'

/** Nested fields apply to an object, or to each item of an array. A string in their place is left unread. */
export interface Fields {
  readonly [key: string]: How | Fields
}

interface Field {
  key: string
  how: How | Shape
}

/** By the length of their keys. */
export type Shape = readonly (readonly Field[] | undefined)[]

/** The same `how` for each of the space-separated keys. */
export const each = (how: How, keys: string): Fields => Object.fromEntries(keys.split(/\s+/).map((key) => [key, how]))

export function shapeOf(fields: Fields): Shape {
  const shape: Field[][] = Array.from({ length: 64 }, () => [])
  for (const [key, how] of Object.entries(fields))
    shape[key.length]!.push({ key, how: typeof how === 'string' ? how : shapeOf(how) })
  return shape
}

/** Sound JSON that nothing has asked for yet. It holds on to the bytes around it. */
export class Unread {
  constructor(
    readonly slab: Slab,
    readonly start: number,
    readonly end: number,
  ) {}
}

export const read = (value: unknown): unknown =>
  value instanceof Unread ? JSON.parse(value.slab.bytes.toString('utf8', value.start, value.end)) : value

/** Empty for anything but a string. */
export const readText = (value: unknown): string => asString(read(value)) ?? ''

export const isText = (value: unknown): boolean =>
  value instanceof Unread ? value.slab.bytes[value.start] === QUOTE : typeof value === 'string'

/** The start of a value as JSON, with its escapes, for a pattern in ASCII to look at. */
export const peek = (value: unknown, chars: number): string =>
  value instanceof Unread
    ? value.slab.bytes.toString('latin1', value.start, Math.min(value.end, value.start + chars))
    : (JSON.stringify(typeof value === 'string' ? value.slice(0, chars) : value) ?? '').slice(0, chars)

/** The bytes of a value as JSON. */
export const sizeOf = (value: unknown): number =>
  value instanceof Unread ? value.end - value.start : Buffer.byteLength(JSON.stringify(value) ?? '')

/** The record on a line, of which only what is in `shape` may be used. Null if it has none, which `badLines` hears of. */
export function recordAt(
  slab: Slab,
  start: number,
  end: number,
  line: number,
  shape: Shape,
  badLines: BadLines,
): JsonObject | null {
  let record = skim(slab, start, end, shape)
  if (!record) {
    const text = slab.bytes.toString('utf8', start, end)
    if (!(record = parseObject(text))) badLines.add(text, line)
  }
  if (record) badLines.passed()
  return record
}

const QUOTE = 0x22
const BACKSLASH = 0x5c
const COMMA = 0x2c
const COLON = 0x3a
const OPEN_BRACE = 0x7b
const CLOSE_BRACE = 0x7d
const OPEN_BRACKET = 0x5b
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30
/** No shape is deeper than the rest. */
const LEVELS = MAX_DEPTH - 16

export function skim(slab: Slab, start: number, end: number, shape: Shape): JsonObject | null {
  const record = {}
  const isSkimmable = end - start <= MAX_VALUES && slab.bytes[start] === OPEN_BRACE
  return isSkimmable && fill(record, slab, start, end, shape) === end ? record : null
}

/** Where the object that opens at `at` ends, or -1. */
function fill(record: Record<string, unknown>, slab: Slab, at: number, end: number, shape: Shape): number {
  const { bytes } = slab
  if (bytes[at + 1] === CLOSE_BRACE) return at + 2
  do {
    if (bytes[++at] !== QUOTE) return -1
    const keyStart = ++at
    for (let byte; at < end && (byte = bytes[at]!) !== QUOTE; at++) if (byte < 0x20 || byte === BACKSLASH) return -1
    const field = fieldAt(bytes, keyStart, shape[at - keyStart])
    if (bytes[at + 1] !== COLON || (at += 2) >= end) return -1
    const start = at
    const first = bytes[at]
    if (field && typeof field.how !== 'string' && first === OPEN_BRACE)
      at = fill((record[field.key] = {}), slab, at, end, field.how)
    else if (field && typeof field.how !== 'string' && first === OPEN_BRACKET)
      at = fillList((record[field.key] = []), slab, at, end, field.how)
    else {
      at = first === QUOTE ? stringEnd(slab, at + 1, end) : valueEnd(slab, at, end, LEVELS)
      if (field && at >= 0) record[field.key] = valueAt(slab, start, at, field.how)
    }
    if (at < 0 || at >= end) return -1
  } while (bytes[at] === COMMA)
  return bytes[at] === CLOSE_BRACE ? at + 1 : -1
}

function fillList(items: unknown[], slab: Slab, at: number, end: number, shape: Shape): number {
  const { bytes } = slab
  if (bytes[at + 1] === CLOSE_BRACKET) return at + 2
  do {
    if (bytes[++at] !== OPEN_BRACE) return -1
    at = fill((items[items.length] = {}), slab, at, end, shape)
    if (at < 0 || at >= end) return -1
  } while (bytes[at] === COMMA)
  return bytes[at] === CLOSE_BRACKET ? at + 1 : -1
}

function fieldAt(bytes: Buffer, start: number, fields: Shape[number]): Field | undefined {
  if (!fields) return undefined
  for (let index = 0; index < fields.length; index++) if (spells(bytes, start, fields[index]!.key)) return fields[index]
  return undefined
}

const LONGEST_WHOLE_NUMBER = 15

function valueAt(slab: Slab, start: number, end: number, how: Field['how']): unknown {
  const { bytes } = slab
  if (how === 'word') return wordAt(slab, start, end)
  if (how === 'time') return timeAt(bytes, start, end) ?? valueAt(slab, start, end, 'value')
  if (how === 'later' || (how !== 'value' && bytes[start] === QUOTE)) return new Unread(slab, start, end)
  let at = start
  if (bytes[at] === QUOTE) {
    while (++at < end && bytes[at]! < 0x80 && bytes[at] !== BACKSLASH);
    if (at === end) return bytes.toString('latin1', start + 1, end - 1)
  } else if (end - start <= LONGEST_WHOLE_NUMBER) {
    let value = 0
    for (let digit; at < end && (digit = bytes[at]! - ZERO) >= 0 && digit <= 9; at++) value = value * 10 + digit
    if (at === end) return value
  }
  return JSON.parse(bytes.toString('utf8', start, end))
}

const MINUTE_FORM = '"2026-01-31T10:59:'
const TIME_FORM = `${MINUTE_FORM}59.999Z"`
/** Most records share their minute with the one before. */
const minute = { json: MINUTE_FORM, time: NaN }

/** Epoch milliseconds, for a time in just this form. */
function timeAt(bytes: Buffer, start: number, end: number): number | null {
  if (end - start !== TIME_FORM.length || !spells(bytes, end - 2, 'Z"') || !spells(bytes, end - 6, '.')) return null
  if (!spells(bytes, start, minute.json)) {
    minute.json = bytes.toString('latin1', start, start + MINUTE_FORM.length)
    const text = `${minute.json.slice(1)}00Z`
    minute.time = asTime(text) === Date.parse(text) ? Date.parse(text) : NaN
  }
  let ms = 0
  for (let at = start + MINUTE_FORM.length; at < end - 2; at++) {
    const digit = bytes[at]! - ZERO
    if (at !== end - 6) ms = digit >= 0 && digit <= 9 ? ms * 10 + digit : NaN
  }
  return ms < 60_000 && minute.time >= 1e12 ? minute.time + ms : null
}

const LONGEST_WORD = 200
/** Making a string costs more than finding it again. By a hash of the JSON, of which the latest stays. */
const words: { json: string; value: unknown }[] = Array.from({ length: 1024 }, () => ({ json: '', value: null }))

function wordAt(slab: Slab, start: number, end: number): unknown {
  const { bytes } = slab
  if (end - start > LONGEST_WORD) return valueAt(slab, start, end, 'value')
  const known = words[((end - start) * 31 + bytes[start + 1]! * 7 + bytes[end - 2]! * 131) % words.length]!
  if (known.json.length !== end - start || !spells(bytes, start, known.json)) {
    known.json = bytes.toString('latin1', start, end)
    known.value = valueAt(slab, start, end, 'value')
  }
  return known.value
}
