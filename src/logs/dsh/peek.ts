// Answers about a row that its bytes can give without a parse. Each falls back to the parsed row when unsure.
//
// Text inside a log cannot fool these searches: every needle holds a quote after a character that is not a
// backslash, and inside a JSON string each quote is escaped.
import { asArray, asObject, asString, parseObject, type JsonObject } from '../../session/json.js'
import type { Row } from './row.js'

const APPENDED = ',"surfaceOp":"append"}'

/** A replacement rewrites history for the model: it is no new result and no new prompt. */
export const isReplacement = (row: Row): boolean =>
  row.tail(APPENDED.length) !== APPENDED && asObject(row.event.surfaceOp).op === 'replace'

const CONFIG = /"header":\{"config":(\{[ -z]*\})/y

/** A request's settings, without the prompt and tool schemas that follow them. */
export function requestConfig(row: Row): JsonObject {
  const skimmed = row.continuesWith(CONFIG)?.[1]
  return (skimmed && parseObject(skimmed)) || asObject(asObject(row.data.header).config)
}

const SETTLED = Buffer.from('-settled"')

export const maySettleChild = (row: Row): boolean => row.restBytes?.includes(SETTLED) ?? true

const RESULT = /,"message":\{(?:"role":"tool",)?"source":\{"kind":"tool","callId":"([\w:.|-]*)"/y
const ERROR_KEY_END = Buffer.from('Error":')
const NOT_ERROR = '],"isError":false'

/** v4 keeps a result's fields on the message; earlier formats wrap them in one block. */
export function resultBody(row: Row): JsonObject {
  const message = asObject(row.data.message)
  const first = asObject(asArray(message.content)[0])
  return first.type === 'tool-result' ? first : message
}

export function resultFailed(row: Row): boolean {
  const rest = row.continuesWith(RESULT) && row.restBytes
  if (rest) {
    const found = rest.indexOf(ERROR_KEY_END)
    const start = found - '],"is'.length
    if (found < 0 || rest.toString('latin1', start, start + NOT_ERROR.length) === NOT_ERROR) return false
  }
  return resultBody(row).isError === true
}

export const resultCallId = (row: Row): string | null =>
  row.continuesWith(RESULT)?.[1] ??
  asString(asObject(asObject(row.data.message).source).callId) ??
  asString(resultBody(row).toolCallId)

const CALL = /,"callId":"([\w:.|-]*)","name":"([\w:.|-]*)"/y

export function callIdentity(row: Row): { callId: string; name: string } {
  const skimmed = row.continuesWith(CALL)
  return {
    callId: skimmed?.[1] ?? asString(row.data.callId) ?? '',
    name: skimmed?.[2] ?? asString(row.data.name) ?? '',
  }
}

const MESSAGE = /,"message":\{"role":"assistant","content":\[/y
const TEXT_BLOCK = Buffer.from('{"type":"text","text":"')
const MESSAGE_SOURCE = Buffer.from('],"source":{')
const VISIBLE_START = /^(?: |\\[nrt])*(?:[^"\\ ]|\\["\\])/

export function messageHasText(row: Row): boolean {
  const rest = row.continuesWith(MESSAGE) && row.restBytes
  const found = rest?.indexOf(TEXT_BLOCK) ?? -1
  if (rest && found >= 0 && !rest.subarray(0, found).includes(MESSAGE_SOURCE)) {
    const start = found + TEXT_BLOCK.length
    if (VISIBLE_START.test(rest.toString('latin1', start, start + 16))) return true
  }
  return asArray(asObject(row.data.message).content)
    .map(asObject)
    .some((block) => block.type === 'text' && /[^ \t\r\n]/.test(asString(block.text) ?? ''))
}
