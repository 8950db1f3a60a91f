// The engine's model port, for Anthropic Messages.
import { post } from './events.js'

const FINISHES = { max_tokens: 'max-tokens', model_context_window_exceeded: 'max-tokens', tool_use: 'tool-calls' }
const BLOCKS = { text: 'text', thinking: 'reasoning', tool_use: 'tool-call' }

export const anthropic =
  (model, tools) =>
  async ({ messages, maxTokens, signal }) => {
    const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY } = process.env
    const body = {
      model,
      messages: messages.map(toWire).filter(({ content }) => content.length > 0),
      tools: tools.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters })),
      max_tokens: maxTokens,
      stream: true,
    }
    const headers = { 'x-api-key': ANTHROPIC_API_KEY, 'anthropic-version': '2023-06-01' }
    return chunksOf(await post(`${ANTHROPIC_BASE_URL}/v1/messages`, headers, body, signal))
  }

function toWire({ role, text, calls = [], callId, failed }) {
  if (role === 'tool')
    return { role: 'user', content: [{ type: 'tool_result', tool_use_id: callId, content: text, is_error: failed }] }
  const uses = calls.map(({ id, name, arguments: json, complete }) => {
    return { type: 'tool_use', id, name, input: complete ? JSON.parse(json || '{}') : {} }
  })
  return { role, content: [...(text ? [{ type: 'text', text }] : []), ...uses] }
}

async function* chunksOf(events) {
  const types = []
  let promptTokens = null
  for await (const { data } of events) {
    const { type, index, message, content_block: block, delta, usage, error } = JSON.parse(data)
    if (type === 'error') throw new Error(error.message)
    if (type === 'ping') yield { type: 'keep-alive' }
    if (type === 'message_start') {
      const { input_tokens: fresh, cache_read_input_tokens: read, cache_creation_input_tokens: made } = message.usage
      promptTokens = fresh + (read ?? 0) + (made ?? 0)
    }
    if (type === 'content_block_start') {
      types[index] = BLOCKS[block.type] ?? 'reasoning'
      yield { type: types[index], index, id: block.id, name: block.name, text: '' }
    }
    if (type === 'content_block_delta')
      yield { type: types[index], index, text: delta.text ?? delta.thinking ?? delta.partial_json ?? '' }
    if (type === 'message_delta') {
      yield { type: 'usage', usage: { promptTokens, outputTokens: usage.output_tokens, reasoningTokens: null } }
      yield { type: 'finish', reason: FINISHES[delta.stop_reason] ?? 'stop' }
    }
  }
}
