// The engine's model port, for OpenAI chat completions.
import { post } from './events.js'

const FINISHES = { length: 'max-tokens', tool_calls: 'tool-calls' }

export const openai =
  (model, tools) =>
  async ({ messages, maxTokens, signal }) => {
    const { OPENAI_BASE_URL, OPENAI_API_KEY } = process.env
    const body = {
      model,
      messages: messages.map(toWire),
      tools: tools.map((tool) => ({ type: 'function', function: tool })),
      max_tokens: maxTokens,
      stream: true,
      stream_options: { include_usage: true },
    }
    const headers = { authorization: `Bearer ${OPENAI_API_KEY}` }
    return chunksOf(await post(`${OPENAI_BASE_URL}/chat/completions`, headers, body, signal))
  }

function toWire({ role, text, calls = [], callId }) {
  const toolCalls = calls.map(({ id, name, arguments: json }) => ({
    id,
    type: 'function',
    function: { name, arguments: json },
  }))
  return { role, content: text, tool_call_id: callId, tool_calls: calls.length > 0 ? toolCalls : undefined }
}

async function* chunksOf(events) {
  for await (const { data } of events) {
    if (data === '[DONE]') return
    const { choices, usage, error } = JSON.parse(data)
    if (error) throw new Error(error.message)
    const { delta, finish_reason: reason } = choices?.[0] ?? {}
    if (delta?.reasoning_content) yield { type: 'reasoning', index: 0, text: delta.reasoning_content }
    if (delta?.content) yield { type: 'text', index: 1, text: delta.content }
    for (const { index, id, function: call } of delta?.tool_calls ?? [])
      yield { type: 'tool-call', index: index + 2, id, name: call?.name, text: call?.arguments ?? '' }
    if (reason) yield { type: 'finish', reason: FINISHES[reason] ?? 'stop' }
    if (usage) {
      const { prompt_tokens: promptTokens, completion_tokens: outputTokens } = usage
      const reasoningTokens = usage.completion_tokens_details?.reasoning_tokens ?? null
      yield { type: 'usage', usage: { promptTokens, outputTokens, reasoningTokens } }
    }
  }
}
