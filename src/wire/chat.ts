// OpenAI chat completions, with the reasoning that DeepSeek, OpenRouter and local servers add to it.
import { asArray, asNumber, asObject, asString, isObject, parseObject, type JsonObject } from '../session/json.js'
import type { Message, ModelChunk } from '../session/message.js'
import type { BlockKind, ReplyBlock } from '../session/reply.js'
import { BlockEncoder, layOut, validJson } from './blocks.js'
import { endsIn, textOf, toolOf, type Codec, type Decoder, type Envelope, type WireEvent } from './codec.js'
import type { WireMessage } from './codec.js'
import { failureOf, finishOf } from './endings.js'

const REASONS = { stop: 'stop', 'tool-calls': 'tool_calls', 'max-tokens': 'length', error: 'error', cancelled: 'abort' }
const REASONING_FIELDS = ['reasoning_content', 'reasoning']

class ChatDecoder implements Decoder {
  readonly envelope: Envelope = { id: '', model: '' }
  done = false
  private blocks = 0
  private last: { type: BlockKind; index: number } | null = null
  private readonly calls = new Map<unknown, { index: number; id: string | null }>()
  private details: unknown[] = []
  private field = 'reasoning_content'

  event({ data }: WireEvent): ModelChunk[] {
    this.done ||= data.trim() === '[DONE]'
    return this.read(parseObject(data) ?? {}, 'delta')
  }

  body(body: JsonObject): ModelChunk[] {
    return this.read(body, 'message')
  }

  private read(data: JsonObject, part: 'delta' | 'message'): ModelChunk[] {
    if (this.envelope.id === '' && data.choices) {
      const { choices: _choices, usage: _usage, ...native } = data
      Object.assign(this.envelope, { id: asString(data.id) ?? '', model: asString(data.model) ?? '', native })
    }
    const choice = asObject(asArray(data.choices)[0])
    const delta = asObject(choice[part])
    const chunks = this.reasoningIn(delta)
    const text = textOf(delta.content)
    if (text !== '') chunks.push({ type: 'text', index: this.indexOf('text'), text })
    for (const [at, call] of asArray(delta.tool_calls).entries()) chunks.push(this.callIn(asObject(call), at, part))
    const outputTokens = asNumber(asObject(data.usage).completion_tokens)
    if (outputTokens !== null) {
      const native = asObject(data.usage)
      const reasoningTokens = asNumber(asObject(native.completion_tokens_details).reasoning_tokens)
      const usage = { promptTokens: asNumber(native.prompt_tokens), outputTokens, reasoningTokens }
      chunks.push({ type: 'usage', usage, native })
    }
    if (data.error) chunks.push(failureOf(data.error))
    else if (choice.finish_reason) chunks.push(finishOf(String(choice.finish_reason)))
    return chunks
  }

  private reasoningIn(delta: JsonObject): ModelChunk[] {
    const field = REASONING_FIELDS.find((name) => asString(delta[name]))
    const details = asArray(delta.reasoning_details)
    if (!field && details.length === 0) return []
    if (this.last?.type !== 'reasoning') this.details = []
    this.details.push(...details)
    this.field = field ?? this.field
    const native = { field: this.field, details: this.details }
    return [{ type: 'reasoning', index: this.indexOf('reasoning'), text: field ? String(delta[field]) : '', native }]
  }

  /** Some servers give every call the index 0, or none, and only a new id tells them apart. */
  private callIn({ index: stated, ...entry }: JsonObject, at: number, part: 'delta' | 'message'): ModelChunk {
    const input = asObject(entry.function ?? entry.custom)
    const [id, name] = [asString(entry.id) || null, asString(input.name)]
    const key = part === 'message' ? at : (stated ?? 0)
    const known = this.calls.get(key)
    const isNew = !known || (id !== null && Boolean(name) && known.id !== null && id !== known.id)
    const index = isNew ? this.blocks++ : known.index
    if (isNew) this.calls.set(key, { index, id })
    this.envelope.numbering ??= asNumber(key) ?? 0
    this.last = { type: 'tool-call', index }
    const given = input.arguments ?? input.input
    const text = isObject(given) ? JSON.stringify(given) : (asString(given) ?? '')
    return { type: 'tool-call', index, id, name, text, ...(isNew && { native: entry, plain: isObject(entry.custom) }) }
  }

  private indexOf(type: BlockKind): number {
    if (this.last?.type !== type) this.last = { type, index: this.blocks++ }
    return this.last.index
  }
}

const inputOf = ({ plain }: ReplyBlock, text: string, name?: string): JsonObject =>
  plain ? { custom: { name, input: text } } : { function: { name, arguments: text } }

const callOf = (block: ReplyBlock, text: string): JsonObject => ({
  ...block.native,
  id: block.id,
  type: block.plain ? 'custom' : 'function',
  ...inputOf(block, text, block.name),
})

const fieldOf = ({ native }: ReplyBlock): string => asString(native?.field) ?? 'reasoning_content'

function messageOf(blocks: readonly ReplyBlock[], inputFor: (block: ReplyBlock) => string): JsonObject {
  const ofType = (wanted: BlockKind): ReplyBlock[] => blocks.filter(({ type }) => type === wanted)
  const joined = (type: BlockKind): string => ofType(type).reduce((all, { text }) => all + text, '')
  const [thought] = ofType('reasoning')
  const details = ofType('reasoning').flatMap(({ native }) => asArray(native?.details))
  const calls = ofType('tool-call').map((block) => callOf(block, inputFor(block)))
  return {
    role: 'assistant',
    content: joined('text'),
    ...(thought && { [fieldOf(thought)]: joined('reasoning') }),
    ...(details.length > 0 && { reasoning_details: details }),
    ...(calls.length > 0 && { tool_calls: calls }),
  }
}

class ChatEncoder extends BlockEncoder {
  private readonly created = Math.floor(Date.now() / 1000)

  open(): string {
    return this.chunk({ role: 'assistant' })
  }

  emptyEvent(): string {
    return this.chunk({})
  }

  close(): string {
    const { usage } = this
    const isApart = usage !== undefined && this.envelope.wantsUsage !== false
    const finish = this.event({
      choices: [{ index: 0, delta: {}, finish_reason: this.reason }],
      ...(!isApart && { usage }),
    })
    return `${finish}${isApart ? this.event({ choices: [], usage }) : ''}data: [DONE]\n\n`
  }

  body(): JsonObject {
    const message = messageOf(this.received.blocks, ({ text }) => text)
    const choice = { index: 0, message: { ...message, content: message.content || null }, finish_reason: this.reason }
    return { ...this.head('chat.completion'), choices: [choice], usage: this.usage }
  }

  protected start(block: ReplyBlock, place: number): string {
    return block.type === 'tool-call'
      ? this.chunk({ tool_calls: [{ index: this.callAt(place), ...callOf(block, '') }] })
      : ''
  }

  protected delta(block: ReplyBlock, place: number, text: string): string {
    if (block.type !== 'tool-call') return this.chunk({ [block.type === 'text' ? 'content' : fieldOf(block)]: text })
    return this.chunk({ tool_calls: [{ index: this.callAt(place), ...inputOf(block, text) }] })
  }

  protected stop(): string {
    return ''
  }

  protected error(error: JsonObject): string {
    return `data: ${JSON.stringify({ error })}\n\n`
  }

  private get reason(): string {
    return this.finish.native ?? REASONS[this.finish.reason]
  }

  private get usage(): JsonObject | undefined {
    const { usage, nativeUsage } = this.received
    if (!usage) return undefined
    const { promptTokens, outputTokens, reasoningTokens } = usage
    const details = { ...asObject(nativeUsage?.completion_tokens_details), reasoning_tokens: reasoningTokens }
    return {
      ...nativeUsage,
      prompt_tokens: promptTokens ?? 0,
      completion_tokens: outputTokens,
      total_tokens: (promptTokens ?? 0) + outputTokens,
      ...(reasoningTokens !== null && { completion_tokens_details: details }),
    }
  }

  private callAt(place: number): number {
    const earlier = this.received.blocks.slice(0, place).filter(({ type }) => type === 'tool-call')
    return (this.envelope.numbering ?? 0) + earlier.length
  }

  private head(object: string): JsonObject {
    const { id, model, native } = this.envelope
    return { created: this.created, ...native, id, object, model }
  }

  private event(data: JsonObject): string {
    return `data: ${JSON.stringify({ ...this.head('chat.completion.chunk'), ...data })}\n\n`
  }

  private chunk(delta: JsonObject): string {
    return this.event({ choices: [{ index: 0, delta, finish_reason: null }] })
  }
}

function toWire(message: Message): JsonObject {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text }
  if (message.role === 'user') return { role: 'user', content: message.text }
  return messageOf(layOut(message), ({ text, plain }) => (plain ? text : validJson(text)))
}

function fromWire(value: unknown): WireMessage {
  const { role, content, tool_call_id: callId } = asObject(value)
  const text = textOf(content)
  if (role === 'tool') return { role, text, callId: asString(callId) }
  return { role: role === 'user' || role === 'assistant' ? role : 'system', text }
}

const CAP_FIELDS = ['max_completion_tokens', 'max_tokens']

export const chat: Codec = {
  name: 'chat',
  path: '/chat/completions',
  matches: endsIn('/chat/completions'),

  begin: (model, tools) => ({
    model,
    messages: [],
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: 'function', function: tool })) }),
    // OpenAI's reasoning models refuse the old name, and Ollama ignores the new one.
    ...(/^(?:o\d|gpt-[5-9])/.test(model) && { max_completion_tokens: null }),
    stream: true,
    stream_options: { include_usage: true },
  }),

  readRequest: (body) => ({
    model: asString(body.model) ?? '',
    maxTokens: asNumber(body.max_completion_tokens) ?? asNumber(body.max_tokens),
    streamed: body.stream === true,
    tools: asArray(body.tool_choice === 'none' ? [] : body.tools)
      .map(asObject)
      .map((tool) =>
        isObject(tool.custom)
          ? { ...toolOf(tool.custom, {}), plain: true }
          : toolOf(asObject(tool.function), asObject(tool.function).parameters),
      ),
    history: Array.isArray(body.messages) ? body.messages : null,
    messages: () => asArray(body.messages).map(fromWire),
    takesReasoning: true,
    wantsUsage: body.stream !== true || asObject(body.stream_options).include_usage === true,
    extendable: (body.n ?? 1) === 1 && !body.functions && !body.audio,
  }),

  extend(body, more, cap) {
    const added = more.map(toWire)
    // DeepSeek wants the field on every assistant message, even an empty one. Others refuse a field they never sent.
    const thinks = [...asArray(body.messages), ...added].some((message) => 'reasoning_content' in asObject(message))
    const filled = added.map((one) => (thinks && one.role === 'assistant' ? { reasoning_content: '', ...one } : one))
    const stated = CAP_FIELDS.filter((field) => typeof body[field] === 'number')
    const fields = stated.length > 0 ? stated : [CAP_FIELDS.find((field) => field in body) ?? 'max_tokens']
    const caps = cap === null ? [] : fields.map((field) => [field, cap] as const)
    return { ...body, messages: [...asArray(body.messages), ...filled], ...Object.fromEntries(caps) }
  },

  decoder: () => new ChatDecoder(),
  encoder: (envelope) => new ChatEncoder(envelope),
}
