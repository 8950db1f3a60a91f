// Anthropic Messages.
import { readArguments } from '../session/arguments.js'
import { asArray, asNumber, asObject, asString, parseObject, type JsonObject } from '../session/json.js'
import type { Message, ModelChunk } from '../session/message.js'
import type { BlockKind, Delta, ReplyBlock } from '../session/reply.js'
import { BlockEncoder, layOut, sendable } from './blocks.js'
import { endsIn, textOf, toolOf, type Codec, type Decoder, type Envelope, type WireEvent } from './codec.js'
import type { WireMessage } from './codec.js'
import { failureOf, finishOf } from './endings.js'
import { namedEvent } from './events.js'

const REASONS = {
  stop: 'end_turn',
  'tool-calls': 'tool_use',
  'max-tokens': 'max_tokens',
  error: 'refusal',
  cancelled: 'refusal',
}

/** Any other block, such as a server's own tool, travels as reasoning does: unread, and sent back as it came. */
const kindOf = ({ type }: JsonObject): BlockKind =>
  type === 'text' ? 'text' : type === 'tool_use' ? 'tool-call' : 'reasoning'

function deltaOf(native: JsonObject, index: number, isWhole: boolean): Delta {
  const type = kindOf(native)
  if (type !== 'tool-call') return { type, index, text: asString(native.text ?? native.thinking) ?? '', native }
  const text = isWhole || Object.keys(asObject(native.input)).length > 0 ? JSON.stringify(native.input ?? {}) : ''
  return { type, index, id: asString(native.id), name: asString(native.name), text, native }
}

class MessagesDecoder implements Decoder {
  readonly envelope: Envelope = { id: '', model: '' }
  done = false
  private readonly blocks = new Map<number, { native: JsonObject; input: string }>()
  private usage: JsonObject = {}

  event({ data }: WireEvent): ModelChunk[] {
    const event = parseObject(data) ?? {}
    const index = asNumber(event.index) ?? 0
    const block = this.blocks.get(index)
    switch (event.type) {
      case 'message_start':
        return this.start(asObject(event.message))
      case 'content_block_start':
        this.blocks.set(index, { native: asObject(event.content_block), input: '' })
        return [deltaOf(asObject(event.content_block), index, false)]
      case 'content_block_delta':
        return block ? [this.delta(block, index, asObject(event.delta))] : []
      case 'content_block_stop':
        return [
          {
            type: 'block-end',
            index,
            ...(block?.input && { native: { ...block.native, input: parseObject(block.input) } }),
          },
        ]
      case 'message_delta':
        return this.end(asObject(event.delta).stop_reason, asObject(event.usage))
      case 'error':
        return [failureOf(event.error)]
      default:
        this.done ||= event.type === 'message_stop'
        return event.type === 'ping' ? [{ type: 'keep-alive' }] : []
    }
  }

  body(body: JsonObject): ModelChunk[] {
    if (body.error) return [failureOf(body.error)]
    this.start(body)
    const blocks = asArray(body.content).flatMap((block, index): ModelChunk[] => [
      deltaOf(asObject(block), index, true),
      { type: 'block-end', index },
    ])
    return [...blocks, ...this.end(body.stop_reason, {})]
  }

  private start(native: JsonObject): ModelChunk[] {
    Object.assign(this.envelope, { id: asString(native.id) ?? '', model: asString(native.model) ?? '', native })
    this.usage = asObject(native.usage)
    return []
  }

  private delta(block: { native: JsonObject; input: string }, index: number, delta: JsonObject): Delta {
    const type = kindOf(block.native)
    const text = asString(delta.text ?? delta.thinking ?? delta.partial_json) ?? ''
    if (type === 'reasoning' && delta.type === 'input_json_delta') block.input += text
    else if (delta.type !== 'signature_delta') return { type, index, text }
    else
      block.native = {
        ...block.native,
        signature: `${asString(block.native.signature) ?? ''}${String(delta.signature)}`,
      }
    return { type, index, text: '', native: block.native }
  }

  private end(reason: unknown, more: JsonObject): ModelChunk[] {
    if (!reason) return []
    const native = { ...this.usage, ...Object.fromEntries(Object.entries(more).filter(([, value]) => value !== null)) }
    const [fresh, outputTokens] = [asNumber(native.input_tokens), asNumber(native.output_tokens)]
    const cached = (asNumber(native.cache_read_input_tokens) ?? 0) + (asNumber(native.cache_creation_input_tokens) ?? 0)
    const reasoningTokens = asNumber(asObject(native.output_tokens_details).thinking_tokens)
    if (outputTokens === null) return [finishOf(String(reason))]
    const usage = { promptTokens: fresh === null ? null : fresh + cached, outputTokens, reasoningTokens }
    return [{ type: 'usage', usage, native }, finishOf(String(reason))]
  }
}

const isThinking = ({ type, native }: ReplyBlock): boolean =>
  type === 'reasoning' && (native?.type ?? 'thinking') === 'thinking'

/** Outside a stream, a cut call keeps only the arguments that were whole. */
function contentOf(block: ReplyBlock): JsonObject {
  const { type, id, name, text, native } = block
  if (type === 'tool-call') return { ...native, type: 'tool_use', id, name, input: readArguments(text).values }
  if (type === 'text') return { ...native, type, text }
  return isThinking(block) ? { type: 'thinking', signature: '', ...native, thinking: text } : { ...native }
}

class MessagesEncoder extends BlockEncoder {
  open(): string {
    const usage = { input_tokens: this.envelope.promptTokens ?? 0, output_tokens: 0 }
    return namedEvent('message_start', { message: { usage, ...this.head, content: [], stop_reason: null } })
  }

  emptyEvent(): string {
    return namedEvent('message_delta', {
      delta: { stop_reason: null, stop_sequence: null },
      usage: { output_tokens: 0 },
    })
  }

  close(): string {
    const delta = { stop_reason: this.reason, stop_sequence: null }
    return namedEvent('message_delta', { delta, usage: this.usage }) + namedEvent('message_stop')
  }

  body(): JsonObject {
    return { ...this.head, content: this.received.blocks.map(contentOf), stop_reason: this.reason, usage: this.usage }
  }

  protected start(block: ReplyBlock, index: number): string {
    const content = { ...contentOf({ ...block, text: '' }), ...(isThinking(block) && { signature: '' }) }
    return namedEvent('content_block_start', { index, content_block: content })
  }

  protected delta({ type }: ReplyBlock, index: number, text: string): string {
    const deltas = {
      'tool-call': { type: 'input_json_delta', partial_json: text },
      text: { type: 'text_delta', text },
      reasoning: { type: 'thinking_delta', thinking: text },
    }
    return namedEvent('content_block_delta', { index, delta: deltas[type] })
  }

  protected stop(block: ReplyBlock, index: number): string {
    const delta = { type: 'signature_delta', signature: isThinking(block) && block.native?.signature }
    return (
      (delta.signature ? namedEvent('content_block_delta', { index, delta }) : '') +
      namedEvent('content_block_stop', { index })
    )
  }

  protected error(error: JsonObject): string {
    return namedEvent('error', { error })
  }

  protected override keepAlive(): string {
    return namedEvent('ping')
  }

  private get head(): JsonObject {
    const { id, model, native } = this.envelope
    return { type: 'message', role: 'assistant', stop_sequence: null, ...native, id, model }
  }

  private get reason(): string {
    const { native, windowFilled, reason } = this.finish
    return native ?? (windowFilled ? 'model_context_window_exceeded' : REASONS[reason])
  }

  private get usage(): JsonObject {
    const { usage, nativeUsage } = this.received
    const details = { ...asObject(nativeUsage?.output_tokens_details), thinking_tokens: usage?.reasoningTokens }
    return {
      ...(nativeUsage ?? { input_tokens: usage?.promptTokens ?? this.envelope.promptTokens ?? 0 }),
      output_tokens: usage?.outputTokens ?? 0,
      ...(typeof usage?.reasoningTokens === 'number' && { output_tokens_details: details }),
    }
  }
}

function partsOf(message: Message): JsonObject[] {
  if (message.role === 'user') return [{ type: 'text', text: message.text }]
  if (message.role === 'tool')
    return [{ type: 'tool_result', tool_use_id: message.callId, content: message.text, is_error: message.failed }]
  // Thinking that was cut before its signature is refused. A server that never signs closes the block with none.
  const isSendable = (block: ReplyBlock): boolean =>
    !isThinking(block) || Boolean(block.native?.signature || block.ended)
  return sendable(layOut(message).filter(isSendable)).map(contentOf)
}

/** Tool results travel as parts of a user message, all in one. */
function toWire(more: readonly Message[]): JsonObject[] {
  const turns: { role: string; content: JsonObject[] }[] = []
  for (const message of more) {
    const [role, content] = [message.role === 'assistant' ? message.role : 'user', partsOf(message)]
    if (turns.at(-1)?.role === role) turns.at(-1)!.content.push(...content)
    else if (content.length > 0) turns.push({ role, content })
  }
  return turns
}

function fromWire(value: unknown): WireMessage[] {
  const { role, content } = asObject(value)
  const text = textOf(content)
  if (role === 'assistant') return [{ role, text }]
  const results = asArray(content)
    .map(asObject)
    .filter(({ type }) => type === 'tool_result')
    .map((part): WireMessage => ({ role: 'tool', text: textOf(part.content), callId: asString(part.tool_use_id) }))
  return text === '' ? results : [...results, { role: 'user', text }]
}

export const messages: Codec = {
  name: 'messages',
  path: '/messages',
  matches: endsIn('/messages'),

  begin: (model, tools) => ({
    model,
    messages: [],
    // Without eager streaming, the text of a cut argument never arrives.
    tools: tools.map(({ name, description, parameters }) => {
      return { name, description, input_schema: parameters, eager_input_streaming: true }
    }),
    cache_control: { type: 'ephemeral' },
    stream: true,
  }),

  readRequest: (body) => ({
    model: asString(body.model) ?? '',
    maxTokens: asNumber(body.max_tokens),
    streamed: body.stream === true,
    tools: asArray(asObject(body.tool_choice).type === 'none' ? [] : body.tools)
      .map(asObject)
      .map((tool) => toolOf(tool, tool.input_schema)),
    history: Array.isArray(body.messages) ? body.messages : null,
    messages: () => [{ role: 'system', text: textOf(body.system) }, ...asArray(body.messages).flatMap(fromWire)],
    takesReasoning: (asObject(body.thinking).type ?? 'disabled') !== 'disabled',
    wantsUsage: true,
    extendable: true,
  }),

  extend: (body, more, cap) => ({
    ...body,
    messages: [...asArray(body.messages), ...toWire(more)],
    ...(cap !== null && { max_tokens: cap }),
  }),

  decoder: () => new MessagesDecoder(),
  encoder: (envelope) => new MessagesEncoder(envelope),
}
