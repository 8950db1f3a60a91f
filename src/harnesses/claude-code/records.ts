// Reads single records of a Claude Code log.
import { asArray, asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import type { LoggedCall, Unrepair } from '../transcript/attempt.js'

const ASKS_TO_RESUME = /^Output token limit hit/
const INTERRUPTED = /^\[Request interrupted by user/
const NOT_A_PROMPT = /^\s*<(?:task-notification|command-|local-command-|bash-)/
const INVALID_INPUT = /^(?:<tool_use_error>)?InputValidationError/

export function blocksOf(content: unknown): JsonObject[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : asArray(content).map(asObject)
}

export const textOf = (content: unknown): string =>
  blocksOf(content)
    .flatMap(({ text }) => asString(text) ?? [])
    .join('\n')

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
  const input = asNumber(usage.input_tokens)
  const cached = (asNumber(usage.cache_creation_input_tokens) ?? 0) + (asNumber(usage.cache_read_input_tokens) ?? 0)
  const promptTokens = input === null ? null : input + cached
  const outputTokens = asNumber(usage.output_tokens)
  if (outputTokens === null || (outputTokens === 0 && !promptTokens)) return null
  // A provider that does not count thinking still gets a 0 here.
  return {
    promptTokens,
    outputTokens,
    reasoningTokens: asNumber(asObject(usage.output_tokens_details).thinking_tokens) || null,
  }
}

export function callOf(block: JsonObject, line: number, time: number | null): LoggedCall {
  const input = asObject(block.input)
  const { raw, len } = asObject(input['__unparsedToolInput'])
  const unparsed =
    typeof raw === 'string'
      ? {
          text: raw,
          abridged: Buffer.byteLength(raw) !== len && raw.length !== len,
          wholeBytes: asNumber(len) ?? undefined,
        }
      : undefined
  return { id: asString(block.id) ?? '', name: asString(block.name) ?? '', input, unparsed, line, time }
}

/** A line can be written twice, and a provider can give two calls one id. */
export const isSameCall = (a: LoggedCall, b: LoggedCall): boolean =>
  a.id === b.id && a.name === b.name && JSON.stringify(a.input) === JSON.stringify(b.input)
