// The histories that real providers refuse. These rules read the raw request, since a codec is lenient by design.
import { createHash } from 'node:crypto'
import { asArray, asObject, asString, isObject, parseObject, type JsonObject } from '../../../session/json.js'
import type { CodecName, WireRequest } from '../../../wire/codec.js'

const UNPAIRED = 'each tool call needs exactly one result, straight after it'
const NOT_AN_OBJECT = "a tool call's arguments must be a JSON object"
const PREFILL = 'the conversation must not end with an assistant message'
const NO_REASONING = 'the reasoning that came with a tool call must be passed back'
const BAD_SEAL = 'reasoning must be passed back unchanged, with its signature'
const ONLY_REASONING = 'an assistant message must not end in reasoning'

/** It wants its reasoning back without being asked to think, and reports usage without being asked. */
export const isDeepSeek = (model: string): boolean => /deepseek/i.test(model)

const signatureOf = (thought: string): string => createHash('sha256').update(thought).digest('base64')

export const sealOf = (codec: CodecName, thought: string): JsonObject =>
  codec === 'chat' ? {} : { [codec === 'messages' ? 'signature' : 'encrypted_content']: signatureOf(thought) }

interface Sent {
  body: JsonObject
  request: WireRequest
  history: JsonObject[]
  /** Whether the reply that held this call had reasoning. */
  wasReasoned(callId: unknown): boolean
}

type Faults = (string | false)[]

const ofType = (list: readonly JsonObject[], type: RegExp): JsonObject[] =>
  list.filter((one) => type.test(String(one.type)))
const idsIn = (list: readonly JsonObject[], key: string): string => String(list.map((one) => one[key]).sort())

function chatFaults({ request, history, wasReasoned }: Sent): Faults {
  const faults = [{}, ...history].flatMap((message: JsonObject, at): Faults => {
    if (message.role === 'tool') return []
    const calls = asArray(message.tool_calls).map(asObject)
    const later = history.slice(at)
    const results = later.slice(
      0,
      [...later, {}].findIndex(({ role }: JsonObject) => role !== 'tool'),
    )
    return [
      idsIn(calls, 'id') !== idsIn(results, 'tool_call_id') && UNPAIRED,
      calls.some((call) => !call.custom && !parseObject(asString(asObject(call.function).arguments) ?? '')) &&
        NOT_AN_OBJECT,
      isDeepSeek(request.model) &&
        calls.some(({ id }) => wasReasoned(id)) &&
        !message.reasoning_content &&
        NO_REASONING,
    ]
  })
  return [...faults, history.at(-1)?.role === 'assistant' && PREFILL]
}

/** Messages of one role in a row count as one. */
function turnsOf(history: readonly JsonObject[]): { role: unknown; parts: JsonObject[] }[] {
  const turns: ReturnType<typeof turnsOf> = []
  for (const { role, content } of history) {
    const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : asArray(content).map(asObject)
    if (turns.length > 0 && turns.at(-1)!.role === role) turns.at(-1)!.parts.push(...parts)
    else turns.push({ role, parts })
  }
  return turns
}

function messagesFaults({ request, history, wasReasoned }: Sent): Faults {
  const turns = turnsOf(history)
  const wantsReasoning = request.takesReasoning || isDeepSeek(request.model)
  const faults = turns.flatMap(({ parts }, at): Faults => {
    const [calls, thoughts] = [ofType(parts, /^tool_use$/), ofType(parts, /^thinking$/)]
    const earlier = ofType(turns[at - 1]?.parts ?? [], /^tool_use$/)
    const results = ofType(parts, /^tool_result$/)
    const isPaired = idsIn(earlier, 'id') === idsIn(results, 'tool_use_id')
    const isBlank = parts.length === 0 || ofType(parts, /^text$/).some(({ text }) => !asString(text)?.trim())
    return [
      (!isPaired || results.some((result, place) => parts[place] !== result)) && UNPAIRED,
      calls.some(({ input }) => !isObject(input)) && NOT_AN_OBJECT,
      isBlank && 'a message or text block must not be empty',
      thoughts.some(({ thinking, signature }) => signature !== signatureOf(String(thinking))) && BAD_SEAL,
      parts.at(-1)?.type === 'thinking' && ONLY_REASONING,
      wantsReasoning && thoughts.length === 0 && calls.some(({ id }) => wasReasoned(id)) && NO_REASONING,
    ]
  })
  return [
    request.maxTokens === null && 'max_tokens is required',
    ...faults,
    turns.at(-1)?.role === 'assistant' && PREFILL,
  ]
}

const CALL = /^(?:function|custom_tool)_call$/

function responsesFaults({ body, history, wasReasoned }: Sent): Faults {
  const isOutput = (item: JsonObject = {}): boolean => item.role === 'assistant' || CALL.test(String(item.type))
  const faults = history.flatMap((item, at): Faults => {
    if (item.type === 'reasoning')
      return [!isOutput(history[at + 1]) && ONLY_REASONING, body.store === false && !item.encrypted_content && BAD_SEAL]
    if (!CALL.test(String(item.type))) return []
    const before = history.slice(0, at).findLast((one) => !isOutput(one))
    return [
      item.type === 'function_call' && !parseObject(asString(item.arguments) ?? '') && NOT_AN_OBJECT,
      // Only its own id ties a call to its reasoning.
      Boolean(item.id) && wasReasoned(item.call_id) && before?.type !== 'reasoning' && NO_REASONING,
    ]
  })
  const results = ofType(history, /^(?:function|custom_tool)_call_output$/)
  return [
    Boolean(body.previous_response_id) && 'this server keeps no responses: send the whole conversation',
    idsIn(ofType(history, CALL), 'call_id') !== idsIn(results, 'call_id') && UNPAIRED,
    ...faults,
  ]
}

const RULES = { chat: chatFaults, messages: messagesFaults, responses: responsesFaults }

/** Null for a request that a provider would take. `reasoned` holds the ids of the calls that came after reasoning. */
export function objectionTo(
  codec: CodecName,
  body: JsonObject,
  request: WireRequest,
  reasoned: ReadonlySet<unknown>,
): string | null {
  const history = (request.history ?? []).map(asObject)
  return RULES[codec]({ body, request, history, wasReasoned: (id) => reasoned.has(id) }).find(Boolean) || null
}
