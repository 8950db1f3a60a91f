// The vendors' own clients, each asked for one reply, and what they made of it in one form.
import Anthropic from '@anthropic-ai/sdk'
import OpenAI from 'openai'

const ofType = (list, ...types) => list.filter(({ type }) => types.includes(type))

const CLIENTS = {
  chat: {
    api: (options) => new OpenAI(options).chat.completions,
    event: 'chunk',
    final: 'finalChatCompletion',
    read: ({ choices: [{ message, finish_reason }], usage }) => ({
      text: message.content ?? '',
      calls: (message.tool_calls ?? []).map(({ id, function: call }) => [id, call.name, call.arguments]),
      finish: { tool_calls: 'tool-calls', length: 'max-tokens' }[finish_reason] ?? finish_reason,
      usage: usage && [usage.prompt_tokens, usage.completion_tokens],
    }),
  },
  responses: {
    api: (options) => new OpenAI(options).responses,
    event: 'event',
    final: 'finalResponse',
    read(final, events) {
      const { output, status, incomplete_details: details, usage } = events.at(-1)?.response ?? final
      const calls = ofType(output, 'function_call', 'custom_tool_call')
      const stopped = details?.reason === 'max_output_tokens' ? 'max-tokens' : details?.reason
      return {
        text: ofType(output, 'message')
          .flatMap(({ content }) => content.map(({ text }) => text))
          .join(''),
        calls: calls.map((call) => [call.call_id, call.name, call.arguments ?? call.input]),
        finish: status === 'completed' ? (calls.length > 0 ? 'tool-calls' : 'stop') : (stopped ?? status),
        usage: usage && [usage.input_tokens, usage.output_tokens],
      }
    },
  },
  messages: {
    api: (options) => new Anthropic({ ...options, baseURL: options.baseURL.replace(/\/v1$/, '') }).messages,
    event: 'streamEvent',
    final: 'finalMessage',
    read({ content, stop_reason, usage }, events) {
      const streamed = (at) => events.map(({ index, delta }) => (index === at && delta?.partial_json) || '').join('')
      return {
        text: ofType(content, 'text')
          .map(({ text }) => text)
          .join(''),
        calls: content.flatMap(({ type, id, name, input }, at) =>
          type === 'tool_use' ? [[id, name, events.length > 0 ? streamed(at) : JSON.stringify(input)]] : [],
        ),
        finish: { tool_use: 'tool-calls', max_tokens: 'max-tokens', end_turn: 'stop' }[stop_reason] ?? stop_reason,
        usage: [usage.input_tokens, usage.output_tokens],
      }
    },
  },
}

export const KEY = 'sk-synthetic-5521'

export async function askSdk(codec, body, { fetch, url = 'http://127.0.0.1:1', events = [], signal } = {}) {
  const client = CLIENTS[codec.name]
  const api = client.api({ baseURL: `${url}/v1`, apiKey: KEY, maxRetries: 0, fetch })
  const note = (event) => events.push(structuredClone(event))
  const final = await (body.stream
    ? api.stream(body, { signal }).on(client.event, note)[client.final]()
    : api.create(body, { signal }))
  return { ...client.read(final, events), final, events }
}

const TEXT = { type: 'string' }
export const toolOf = (name, ...keys) => ({
  name,
  description: name,
  parameters: { type: 'object', properties: Object.fromEntries(keys.map((key) => [key, TEXT])), required: keys },
})
export const TOOLS = [toolOf('write', 'file_path', 'content'), toolOf('bash', 'command')]
export const CAP = 1000

export function requestOf(
  codec,
  stream,
  { tools = TOOLS, messages = [{ role: 'user', text: 'Go.' }], cap = CAP } = {},
) {
  const { stream_options, ...begun } = codec.begin('synthetic', tools)
  return codec.extend({ ...begun, stream, ...(stream && { stream_options }) }, messages, cap)
}

/** A reply is { thought, text, calls: [[id, name, input, plain]], finish, tokens, open }; `open` leaves its last block so. */
export function chunksOf({ thought, text, calls = [], finish, tokens = 20, prompt = 300, open, size = 16 }) {
  const reason = finish ?? (calls.length > 0 ? 'tool-calls' : 'stop')
  const blocks = [
    ...(thought ? [{ type: 'reasoning', text: thought, native: { signature: `signed ${thought}` } }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map(([id, name, text, plain]) => ({ type: 'tool-call', id, name, text, plain })),
  ]
  const content = blocks.flatMap((block, index) => {
    const parts = ['', ...(block.text.match(new RegExp(`[^]{1,${size}}`, 'gu')) ?? [])]
    const isLast = index === blocks.length - 1
    const end = isLast && open ? [] : [{ type: 'block-end', index, cut: isLast && reason === 'max-tokens' }]
    return [...parts.map((text) => ({ ...block, index, text })), ...end]
  })
  const usage = { promptTokens: prompt, outputTokens: tokens, reasoningTokens: null }
  return [...content, { type: 'usage', usage }, typeof reason === 'string' ? { type: 'finish', reason } : reason]
}
