// Anthropic Messages.
import { readArguments } from '../../../session/arguments.js'
import { asArray, asNumber, asObject, asString, type JsonObject } from '../../../session/json.js'
import { textOf, type WireBlock, type Envelope, type Protocol, type WireMessage } from './protocol.js'

const STOP_REASONS = { stop: 'end_turn', 'tool-calls': 'tool_use', 'max-tokens': 'max_tokens' } as const
const SIGNATURE = 'drill'

/** Tool results travel as parts of a user message. */
function messagesOf(value: unknown): WireMessage[] {
  const { role, content } = asObject(value)
  const text = textOf(content)
  if (role === 'assistant') return [{ role, text }]
  const results = asArray(content)
    .map(asObject)
    .filter(({ type }) => type === 'tool_result')
    .map((part): WireMessage => ({ role: 'tool', text: textOf(part.content), callId: asString(part.tool_use_id) }))
  return text === '' ? results : [...results, { role: 'user', text }]
}

/** Outside a stream, a cut call keeps only the arguments that were whole. */
function contentOf({ type, id, name, text }: WireBlock): JsonObject {
  if (type === 'tool-call') return { type: 'tool_use', id, name, input: readArguments(text).values }
  return type === 'text' ? { type, text } : { type: 'thinking', thinking: text, signature: text && SIGNATURE }
}

function deltaOf({ type }: WireBlock, text: string): JsonObject {
  if (type === 'tool-call') return { type: 'input_json_delta', partial_json: text }
  return type === 'text' ? { type: 'text_delta', text } : { type: 'thinking_delta', thinking: text }
}

const messageOf = ({ id, model, promptTokens }: Envelope, outputTokens: number): JsonObject => ({
  id,
  type: 'message',
  role: 'assistant',
  model,
  content: [],
  stop_reason: null,
  stop_sequence: null,
  usage: { input_tokens: promptTokens, output_tokens: outputTokens },
})

const event = (type: string, data: JsonObject = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`

export const anthropic: Protocol = {
  name: 'anthropic',

  read: (body) => ({
    maxTokens: asNumber(body.max_tokens),
    tools: asArray(asObject(body.tool_choice).type === 'none' ? [] : body.tools)
      .map(asObject)
      .map((tool) => ({ name: asString(tool.name) ?? '', schema: asObject(tool.input_schema) })),
    messages: [{ role: 'system', text: textOf(body.system) }, ...asArray(body.messages).flatMap(messagesOf)],
    takesReasoning: (asObject(body.thinking).type ?? 'disabled') !== 'disabled',
  }),

  encoder(envelope) {
    let index = -1
    const delta = (data: JsonObject): string => event('content_block_delta', { index, delta: data })
    return {
      open: () => event('message_start', { message: messageOf(envelope, 0) }),
      startBlock: (block) =>
        event('content_block_start', { index: ++index, content_block: contentOf({ ...block, text: '' }) }),
      delta: (block, text) => delta(deltaOf(block, text)),
      endBlock: ({ type }) =>
        (type === 'reasoning' ? delta({ type: 'signature_delta', signature: SIGNATURE }) : '') +
        event('content_block_stop', { index }),
      close: ({ finish, outputTokens }) =>
        event('message_delta', {
          delta: { stop_reason: STOP_REASONS[finish], stop_sequence: null },
          usage: { output_tokens: outputTokens },
        }) + event('message_stop'),
    }
  },

  whole: (envelope, blocks, { finish, outputTokens }) => ({
    ...messageOf(envelope, outputTokens),
    content: blocks.map(contentOf),
    stop_reason: STOP_REASONS[finish],
  }),
}
