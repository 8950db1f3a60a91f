// OpenAI chat completions, with the `reasoning_content` that DeepSeek and Qwen add to it.
import { asArray, asNumber, asObject, asString, type JsonObject } from '../../../session/json.js'
import { textOf, type WireBlock, type Envelope, type Protocol, type Totals, type WireMessage } from './protocol.js'

const FINISH_REASONS = { stop: 'stop', 'tool-calls': 'tool_calls', 'max-tokens': 'length' } as const

function messageOf(value: unknown): WireMessage {
  const { role, content, tool_call_id: callId } = asObject(value)
  const text = textOf(content)
  if (role === 'tool') return { role, text, callId: asString(callId) }
  return { role: role === 'user' || role === 'assistant' ? role : 'system', text }
}

const headOf = ({ id, model }: Envelope, object: string): JsonObject => ({
  id,
  object,
  created: Math.floor(Date.now() / 1000),
  model,
})

const usageOf = ({ promptTokens }: Envelope, { outputTokens, reasoningTokens }: Totals): JsonObject => ({
  prompt_tokens: promptTokens,
  completion_tokens: outputTokens,
  total_tokens: promptTokens + outputTokens,
  completion_tokens_details: { reasoning_tokens: reasoningTokens },
})

const callOf = ({ id, name }: WireBlock, text: string): JsonObject => ({
  id,
  type: 'function',
  function: { name, arguments: text },
})

export const openai: Protocol = {
  name: 'openai',

  read: (body) => ({
    maxTokens: asNumber(body.max_completion_tokens) ?? asNumber(body.max_tokens),
    tools: asArray(body.tool_choice === 'none' ? [] : body.tools).map((tool) => {
      const { name, parameters } = asObject(asObject(tool).function)
      return { name: asString(name) ?? '', schema: asObject(parameters) }
    }),
    messages: asArray(body.messages).map(messageOf),
    takesReasoning: true,
  }),

  encoder(envelope) {
    const head = headOf(envelope, 'chat.completion.chunk')
    const event = (data: JsonObject): string => `data: ${JSON.stringify({ ...head, ...data })}\n\n`
    const chunk = (delta: JsonObject, reason: string | null = null): string =>
      event({ choices: [{ index: 0, delta, finish_reason: reason }] })
    let index = -1
    return {
      open: () => chunk({ role: 'assistant' }),
      startBlock: (block) =>
        block.type === 'tool-call' ? chunk({ tool_calls: [{ index: ++index, ...callOf(block, '') }] }) : '',
      delta: ({ type }, text) =>
        type === 'tool-call'
          ? chunk({ tool_calls: [{ index, function: { arguments: text } }] })
          : chunk({ [type === 'text' ? 'content' : 'reasoning_content']: text }),
      endBlock: () => '',
      close: (totals) =>
        `${chunk({}, FINISH_REASONS[totals.finish])}${event({ choices: [], usage: usageOf(envelope, totals) })}data: [DONE]\n\n`,
    }
  },

  whole(envelope, blocks, totals) {
    const joined = (kind: WireBlock['type']): string =>
      blocks.map(({ type, text }) => (type === kind ? text : '')).join('')
    const calls = blocks.flatMap((block) => (block.type === 'tool-call' ? [callOf(block, block.text)] : []))
    const message = {
      role: 'assistant',
      content: joined('text') || null,
      reasoning_content: joined('reasoning') || undefined,
      tool_calls: calls.length > 0 ? calls : undefined,
    }
    return {
      ...headOf(envelope, 'chat.completion'),
      choices: [{ index: 0, message, finish_reason: FINISH_REASONS[totals.finish] }],
      usage: usageOf(envelope, totals),
    }
  },
}
