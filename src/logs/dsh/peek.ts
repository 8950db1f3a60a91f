// Answers about a row that its bytes can give without a parse. Each falls back to the parsed row when unsure.
//
// Text inside a log cannot fool these searches: every needle holds a quote next to a character that is not a
// backslash, and inside a JSON string each quote is escaped.
import { asArray, asObject, asString, parseObject, type JsonObject } from '../../session/json.js'
import { Cursor, literal } from './cursor.js'
import type { Row } from './row.js'

const cursor = new Cursor()

/** The rest of the line, if it is in the writer's own form. */
const restOf = (row: Row): Buffer | null => (row.rest < 0 ? null : row.bytes.subarray(row.rest, row.end))

const continuesWith = (row: Row, expected: Buffer): boolean =>
  row.rest >= 0 && cursor.at(row.bytes, row.rest).skip(expected)

const APPENDED = literal(',"surfaceOp":"append"}')

/** A replacement rewrites history for the model: it is no new result and no new prompt. */
export function isReplacement(row: Row): boolean {
  if (row.rest >= 0 && cursor.at(row.bytes, row.end - APPENDED.length).skip(APPENDED)) return false
  return asObject(row.event.surfaceOp).op === 'replace'
}

const CONFIG = literal('"header":{"config":')
const CLOSE_BRACE = 0x7d

/** A request's settings, without the prompt and tool schemas that follow them. */
export function requestConfig(row: Row): JsonObject {
  const config =
    continuesWith(row, CONFIG) &&
    parseObject(row.bytes.toString('utf8', cursor.position, row.bytes.indexOf(CLOSE_BRACE, cursor.position) + 1))
  return config || asObject(asObject(row.data.header).config)
}

const SETTLED = literal('-settled"')

export const maySettleChild = (row: Row): boolean => restOf(row)?.includes(SETTLED) ?? true

const RESULT_SOURCE = literal(',"message":{"source":{"kind":"tool","callId":')
const RESULT_SOURCE_V4 = literal(',"message":{"role":"tool","source":{"kind":"tool","callId":')
const ERROR_KEY_END = literal('Error":')
const NOT_ERROR = literal('],"isError":false')

const opensAsResult = (row: Row): boolean => continuesWith(row, RESULT_SOURCE) || continuesWith(row, RESULT_SOURCE_V4)

/** v4 keeps a result's fields on the message; earlier formats wrap them in one block. */
export function resultBody(row: Row): JsonObject {
  const message = asObject(row.data.message)
  const first = asObject(asArray(message.content)[0])
  return first.type === 'tool-result' ? first : message
}

export function resultFailed(row: Row): boolean {
  if (opensAsResult(row)) {
    const rest = restOf(row)!
    const found = rest.indexOf(ERROR_KEY_END)
    if (found < 0 || cursor.at(rest, found - '],"is'.length).skip(NOT_ERROR)) return false
  }
  return resultBody(row).isError === true
}

export function resultCallId(row: Row): string | null {
  const skimmed = opensAsResult(row) ? plainString(row) : null
  return (
    skimmed ?? asString(asObject(asObject(row.data.message).source).callId) ?? asString(resultBody(row).toolCallId)
  )
}

const CALL_ID = literal(',"callId":')
const NAME = literal(',"name":')

export function callIdentity(row: Row): { callId: string; name: string } {
  const callId = continuesWith(row, CALL_ID) ? plainString(row) : null
  const name = callId !== null && cursor.skip(NAME) ? plainString(row) : null
  if (callId !== null && name !== null) return { callId, name }
  return { callId: asString(row.data.callId) ?? '', name: asString(row.data.name) ?? '' }
}

const QUOTE = 0x22
const BACKSLASH = 0x5c

/** The string at the cursor, unless it has an escape. */
function plainString({ bytes, end }: Row): string | null {
  const start = cursor.position + 1
  let position = start
  while (position < end && bytes[position] !== QUOTE && bytes[position] !== BACKSLASH) position++
  if (bytes[start - 1] !== QUOTE || bytes[position] !== QUOTE) return null
  cursor.position = position + 1
  return bytes.toString('utf8', start, position)
}

const MESSAGE_CONTENT = literal(',"message":{"role":"assistant","content":[')
const TEXT_BLOCK = literal('{"type":"text","text":"')
const MESSAGE_SOURCE = literal('],"source":{')
const SPACE = 0x20

export function messageHasText(row: Row): boolean {
  if (continuesWith(row, MESSAGE_CONTENT)) {
    const rest = restOf(row)!
    const found = rest.indexOf(TEXT_BLOCK)
    if (found >= 0 && !rest.subarray(0, found).includes(MESSAGE_SOURCE)) {
      let position = found + TEXT_BLOCK.length
      while (rest[position] === SPACE) position++
      if (rest[position] !== QUOTE && rest[position] !== BACKSLASH) return true
    }
  }
  return asArray(asObject(row.data.message).content)
    .map(asObject)
    .some((block) => block.type === 'text' && /[^ \t\r\n]/.test(asString(block.text) ?? ''))
}

const USAGE_RECORD = literal(',"chunk":{"type":"usage","usage":')

/**
 * The last records of an embedded stream, from its usage on; or null. The tail is parsed behind the opening that
 * the real stream has, so a lookalike at another depth leaves the brackets unbalanced and is refused.
 */
export function streamTail(row: Row): readonly unknown[] | null {
  const found = restOf(row)?.lastIndexOf(USAGE_RECORD) ?? -1
  if (found < 0) return null
  const event = parseObject(`{"data":{"stream":[{${row.bytes.toString('utf8', row.rest + found + 1, row.end)}`)
  return event && asArray(asObject(event.data).stream)
}

const CHUNK_TYPE = literal(',"chunk":{"type":"')
const USAGE = literal('usage"')
const FINISH = literal('finish"')

/** For a v0 chunk event: false when it is surely neither usage nor a finish. */
export const mayEndStream = (row: Row): boolean =>
  !continuesWith(row, CHUNK_TYPE) || cursor.skip(USAGE) || cursor.skip(FINISH)

const INDEX = literal(',"index":')
const GAPS = literal(',"dt":[')
const PACKED_RECORD = literal('-chunks","time0":')
const COMMA = literal(',')
const CLOSE_BRACKET = literal(']')

/** Reads the `dt` list that follows the cursor: how many gaps it has, and the sum of those under `limitMs`. */
function skimGaps(limitMs: number): { count: number; shortMs: number } | null {
  if (cursor.field(INDEX) < 0 || !cursor.skip(GAPS)) return null
  const gaps = { count: 0, shortMs: 0 }
  while (!cursor.skip(CLOSE_BRACKET)) {
    const gap = gaps.count++ === 0 ? cursor.integer() : cursor.field(COMMA)
    if (gap < 0) return null
    if (gap < limitMs) gaps.shortMs += gap
  }
  return gaps
}

const isPacked = ({ type }: Row): boolean =>
  type === 'tool-call-chunks' || type === 'reasoning-chunks' || type === 'text-chunks'

/** How many events the row stands for. */
export function eventCount(row: Row): number {
  if (!isPacked(row)) return 1
  cursor.at(row.bytes, row.rest)
  return ((row.rest < 0 ? null : skimGaps(0))?.count ?? asArray(row.data.dt).length) + 1
}

/** A lower bound on the time in which this row shows deltas arriving less than `limitMs` apart. */
export function busyMs(row: Row, limitMs: number): number {
  const rest = restOf(row)
  if (!rest) return 0
  cursor.at(rest, 0)
  if (isPacked(row)) return skimGaps(limitMs)?.shortMs ?? 0
  let total = 0
  for (let found; (found = rest.indexOf(PACKED_RECORD, cursor.position)) >= 0; ) {
    cursor.at(rest, found + PACKED_RECORD.length).integer()
    total += skimGaps(limitMs)?.shortMs ?? 0
  }
  return total
}
