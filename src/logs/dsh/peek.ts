// Answers about a row that its bytes can give without a parse. Each falls back to the parsed row when unsure.
//
// Text inside a log cannot fool these searches: every needle holds a quote after a character that is not a
// backslash, and inside a JSON string each quote is escaped.
import { asArray, asObject, asString, parseObject, type JsonObject } from '../../session/json.js'
import type { Row } from './row.js'
import { match, template } from './template.js'

const QUOTE = 0x22
const BACKSLASH = 0x5c
const CLOSE_BRACE = 0x7d
const SPACE = 0x20

const APPENDED = template(',"surfaceOp":"append"}')

/** A replacement rewrites history for the model: it is no new result and no new prompt. */
export function isReplacement(row: Row): boolean {
  if (row.rest >= 0 && match(row.bytes, row.end - APPENDED.length, APPENDED) >= 0) return false
  return asObject(row.event.surfaceOp).op === 'replace'
}

const CONFIG = template('"header":{"config":')

/** A request's settings, without the prompt and tool schemas that follow them. */
export function requestConfig(row: Row): JsonObject {
  const start = row.after(CONFIG)
  const config = start >= 0 && parseObject(row.bytes.toString('utf8', start, row.bytes.indexOf(CLOSE_BRACE, start) + 1))
  return config || asObject(asObject(row.data.header).config)
}

const SETTLED = Buffer.from('-settled"')

export const maySettleChild = (row: Row): boolean => row.restBytes?.includes(SETTLED) ?? true

const RESULT = template(',"message":{"source":{"kind":"tool","callId":"')
const RESULT_V4 = template(',"message":{"role":"tool","source":{"kind":"tool","callId":"')
const ERROR_KEY_END = template('Error":')
const NOT_ERROR = template('],"isError":false')

const resultIdStart = (row: Row): number => Math.max(row.after(RESULT), row.after(RESULT_V4))

/** v4 keeps a result's fields on the message; earlier formats wrap them in one block. */
export function resultBody(row: Row): JsonObject {
  const message = asObject(row.data.message)
  const first = asObject(asArray(message.content)[0])
  return first.type === 'tool-result' ? first : message
}

export function resultFailed(row: Row): boolean {
  const rest = resultIdStart(row) >= 0 && row.restBytes
  if (rest) {
    const found = rest.indexOf(ERROR_KEY_END)
    if (found < 0 || match(rest, found - '],"is'.length, NOT_ERROR) >= 0) return false
  }
  return resultBody(row).isError === true
}

export const resultCallId = (row: Row): string | null =>
  plainString(row, resultIdStart(row)) ??
  asString(asObject(asObject(row.data.message).source).callId) ??
  asString(resultBody(row).toolCallId)

const CALL_ID = template(',"callId":"')
const NAME = template('","name":"')

export function callIdentity(row: Row): { callId: string; name: string } {
  const idStart = row.after(CALL_ID)
  const callId = plainString(row, idStart)
  const name = callId === null ? null : plainString(row, match(row.bytes, idStart + callId.length, NAME))
  return { callId: callId ?? asString(row.data.callId) ?? '', name: name ?? asString(row.data.name) ?? '' }
}

/** The rest of the string at `start`, unless it has an escape. */
function plainString({ bytes, end }: Row, start: number): string | null {
  if (start < 0) return null
  let position = start
  while (position < end && bytes[position] !== QUOTE && bytes[position] !== BACKSLASH) position++
  return bytes[position] === QUOTE ? bytes.toString('utf8', start, position) : null
}

const MESSAGE = template(',"message":{"role":"assistant","content":[')
const TEXT_BLOCK = template('{"type":"text","text":"')
const MESSAGE_SOURCE = template('],"source":{')
const NEWLINE = template('\\n')

export function messageHasText(row: Row): boolean {
  const rest = row.after(MESSAGE) >= 0 ? row.restBytes : null
  const found = rest?.indexOf(TEXT_BLOCK) ?? -1
  if (rest && found >= 0 && rest.lastIndexOf(MESSAGE_SOURCE, found) < 0) {
    let position = found + TEXT_BLOCK.length
    while (rest[position] === SPACE || match(rest, position, NEWLINE) >= 0) position += rest[position] === SPACE ? 1 : 2
    if (rest[position] !== QUOTE && rest[position] !== BACKSLASH) return true
  }
  return asArray(asObject(row.data.message).content)
    .map(asObject)
    .some((block) => block.type === 'text' && /[^ \t\r\n]/.test(asString(block.text) ?? ''))
}
