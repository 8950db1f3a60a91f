// Answers about a row that its bytes can give without a parse. Each falls back to the parsed row when unsure.
//
// Text inside a log cannot fool these searches: every needle holds a quote after a character that is not a
// backslash, and inside a JSON string each quote is escaped.
import { asArray, asObject, asString, parseObject, type JsonObject } from '../../session/json.js'
import { MARKUP_WORDS } from '../../session/markup.js'
import type { Row } from './row.js'
import { template } from './template.js'

const QUOTE = 0x22
const BACKSLASH = 0x5c
const SPACE = 0x20

const APPENDED_TEXT = ',"surfaceOp":"append"}'
const APPENDED = template(APPENDED_TEXT)

/** A replacement rewrites history for the model: it is no new result and no new prompt. */
export function isReplacement(row: Row): boolean {
  if (row.rest >= 0 && row.match(row.end - APPENDED_TEXT.length, APPENDED) >= 0) return false
  return asObject(row.event.surfaceOp).op === 'replace'
}

const CONFIG = template('"header":{"config":')
const CLOSE_BRACE = Buffer.from('}')

/** A request's settings, without the prompt and tool schemas that follow them. */
export function requestConfig(row: Row): JsonObject {
  const start = row.after(CONFIG)
  const config = start >= 0 && parseObject(row.text(start, row.find(CLOSE_BRACE, start) + 1))
  return config || asObject(asObject(row.data.header).config)
}

const SETTLED = Buffer.from('-settled"')

export const maySettleChild = (row: Row): boolean => row.mayHold(SETTLED)

const RESULT = template(',"message":{"source":{"kind":"tool","callId":"')
const RESULT_V4 = template(',"message":{"role":"tool","source":{"kind":"tool","callId":"')
const ERROR_KEY_END = Buffer.from('Error":')
const NOT_ERROR = template('],"isError":false')
const ERROR = template('],"isError":true')

const resultIdStart = (row: Row): number => Math.max(row.after(RESULT), row.after(RESULT_V4))

/** v4 keeps a result's fields on the message; earlier formats wrap them in one block. */
export function resultBody(row: Row): JsonObject {
  const message = asObject(row.data.message)
  const first = asObject(asArray(message.content)[0])
  return first.type === 'tool-result' ? first : message
}

export function resultFailed(row: Row): boolean {
  const idStart = resultIdStart(row)
  if (idStart >= 0) {
    const found = row.find(ERROR_KEY_END, idStart)
    if (found < 0 || row.match(found - '],"is'.length, NOT_ERROR) >= 0) return false
    if (row.match(found - '],"is'.length, ERROR) >= 0) return true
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
  const name = callId === null ? null : plainString(row, row.match(row.stringEnd(idStart), NAME))
  return { callId: callId ?? asString(row.data.callId) ?? '', name: name ?? asString(row.data.name) ?? '' }
}

const ARGUMENTS = template('","arguments":"')

/** Just inside the string that holds a skimmed call's arguments, or -1. */
export const argumentsStart = (row: Row): number =>
  row.match(row.stringEnd(row.match(row.stringEnd(row.after(CALL_ID)), NAME)), ARGUMENTS)

/** The rest of the string at `start`, unless it has an escape. */
function plainString(row: Row, start: number): string | null {
  const end = row.stringEnd(start)
  return end < 0 ? null : row.text(start, end)
}

const MESSAGE = template(',"message":{"role":"assistant","content":[')
const TEXT_BLOCK = Buffer.from('{"type":"text","text":"')
const MESSAGE_SOURCE = Buffer.from('],"source":{')
const NEWLINE = template('\\n')

export function messageHasText(row: Row): boolean {
  const start = row.after(MESSAGE)
  const found = start < 0 ? -1 : row.find(TEXT_BLOCK, start)
  if (found >= 0 && !row.bytes(start, found).includes(MESSAGE_SOURCE)) {
    let position = found + TEXT_BLOCK.length
    while (row.byteAt(position) === SPACE || row.match(position, NEWLINE) >= 0)
      position += row.byteAt(position) === SPACE ? 1 : 2
    if (row.byteAt(position) !== QUOTE && row.byteAt(position) !== BACKSLASH) return true
  }
  return asArray(asObject(row.data.message).content)
    .map(asObject)
    .some((block) => block.type === 'text' && /[^ \t\r\n]/.test(asString(block.text) ?? ''))
}

/** A search runs from one occurrence of its first byte to the next, so each word is found by its rarest. */
const MARKUP = MARKUP_WORDS.map((word) => ({ form: template(word), rare: word.search(/[_=]/) }))
const RARE_BYTES = [...Buffer.from('_=')]

/** False only for a skimmed line that has none of the words. */
export function mayHoldMarkup(row: Row): boolean {
  if (row.rest < 0) return true
  const data = row.bytes(row.rest)
  for (const byte of RARE_BYTES)
    for (let at = data.indexOf(byte); at >= 0; at = data.indexOf(byte, at + 1))
      for (const { form, rare } of MARKUP) if (row.match(row.rest + at - rare, form) >= 0) return true
  return false
}

export const textOfBlocks = (content: unknown): string =>
  asArray(content)
    .map((block) => asString(asObject(block).text) ?? '')
    .join('\n')
