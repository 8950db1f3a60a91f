// Reads single records of a Claude Code log.
import { each, isText, peek, type Fields } from '../../logs/skim.js'
import { asArray, asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import type { LoggedCall, Unrepair } from '../transcript/attempt.js'
import { SkimmedCall, textOf } from '../transcript/skimmed.js'
import { usageFrom } from '../transcript/usage.js'

const ASKS_TO_RESUME = /^Output token limit hit/
const INTERRUPTED = /^\[Request interrupted by user/
const NOT_A_PROMPT = /^\s*<(?:task-notification|command-|local-command-|bash-)/
const INVALID_INPUT = /^(?:<tool_use_error>)?InputValidationError/

const UNPARSED = '{"__unparsedToolInput":'

export const FIELDS: Fields = {
  ...each('word', 'isApiErrorMessage isMeta isCompactSummary'),
  ...each('value', 'id requestRef requestId customTitle aiTitle error apiError apiErrorStatus'),
  params: { max_tokens: 'value', model: 'word' },
  toolUseResult: { agentId: 'value' },
  message: {
    id: 'value',
    ...each('word', 'model stop_reason'),
    usage: {
      ...each('value', 'input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens'),
      output_tokens_details: { thinking_tokens: 'value' },
    },
    content: {
      ...each('word', 'type name is_error'),
      ...each('value', 'id tool_use_id'),
      ...each('later', 'text thinking input'),
      content: { text: 'later' },
    },
  },
}

export function blocksOf(content: unknown): JsonObject[] {
  return isText(content) ? [{ type: 'text', text: content }] : asArray(content).map(asObject)
}

export const isSynthetic = (record: JsonObject): boolean =>
  record.isApiErrorMessage === true || asObject(record.message).model === '<synthetic>'

export function sourceOf(
  record: JsonObject,
): 'results' | 'continuation' | 'harness' | 'interrupt' | 'command' | 'user' {
  const { content } = asObject(record.message)
  if (blocksOf(content).some(({ type }) => type === 'tool_result')) return 'results'
  const text = textOf(content)
  if (record.isMeta === true && ASKS_TO_RESUME.test(text)) return 'continuation'
  if (NOT_A_PROMPT.test(text)) return 'command'
  if (record.isMeta === true || record.isCompactSummary === true) return 'harness'
  return INTERRUPTED.test(text) ? 'interrupt' : 'user'
}

export const wasInvalid = ({ result }: LoggedCall): boolean =>
  result?.outcome === 'failed' && INVALID_INPUT.test(result.text)

/** Older releases keep the arguments that had closed and drop the rest. A call that passed validation is whole. */
export const unrepair: Unrepair = (call) =>
  call.result && !wasInvalid(call) ? null : JSON.stringify(call.input).replace(/^\{\}$|\}$/, '')

export function usageOf(value: unknown): Usage | null {
  const usage = asObject(value)
  const parts = [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens]
  const thinking = asObject(usage.output_tokens_details).thinking_tokens
  return usageFrom(asNumber(usage.input_tokens) === null ? [] : parts, asNumber(usage.output_tokens), thinking)
}

export function callOf(block: JsonObject, line: number, time: number | null): LoggedCall {
  const call = new SkimmedCall(asString(block.id) ?? '', asString(block.name) ?? '', block.input, line, time)
  if (peek(block.input, UNPARSED.length) !== UNPARSED) return call
  const { raw, len } = asObject(call.input['__unparsedToolInput'])
  if (typeof raw !== 'string') return call
  const abridged = Buffer.byteLength(raw) !== len && raw.length !== len
  call.unparsed = { text: raw, abridged, wholeBytes: asNumber(len) ?? undefined }
  return call
}

/** A line can be written twice, and a provider can give two calls one id. */
export const isSameCall = (a: LoggedCall, b: LoggedCall): boolean =>
  a.id === b.id && a.name === b.name && JSON.stringify(a.input) === JSON.stringify(b.input)
