// OpenAI Responses, with its plain-text (custom) tool calls.
import { asArray, asNumber, asObject, asString, type JsonObject } from '../session/json.js'
import type { Message } from '../session/message.js'
import type { ReplyBlock } from '../session/reply.js'
import { BlockEncoder, layOut, sendable, validJson } from './blocks.js'
import { endsIn, textOf, toolOf, type Codec, type OfferedTool, type WireMessage } from './codec.js'
import { namedEvent } from './events.js'
import { ResponsesDecoder, textIn } from './responses-decoder.js'

const partOf = (text: string): JsonObject => ({ type: 'output_text', text, annotations: [] })

/** It has an `id` only if its provider gave it one. */
function itemOf({ type, id, name, text, plain, native = {} }: ReplyBlock): JsonObject {
  if (type === 'tool-call') {
    const input = plain ? { type: 'custom_tool_call', input: text } : { type: 'function_call', arguments: text }
    return { ...native, call_id: id, name, ...input }
  }
  if (type === 'text') {
    const isSame = text !== '' && textIn(native) === text
    return { ...native, type: 'message', role: 'assistant', content: isSame ? native.content : [partOf(text)] }
  }
  const summary = text === '' ? [] : [{ type: 'summary_text', text }]
  return native.type === undefined ? { type: 'reasoning', summary, ...native } : native
}

const PREFIXES = { reasoning: 'rs', text: 'msg', 'tool-call': 'fc' }

class ResponsesEncoder extends BlockEncoder {
  private sequence = this.envelope.numbering ?? 0
  private readonly created = Math.floor(Date.now() / 1000)
  private readonly cut = new Set<number>()

  open(): string {
    const response = { ...this.head, status: 'in_progress', output: [], usage: null }
    return this.event('created', { response }) + this.event('in_progress', { response })
  }

  /** `response.in_progress` would break OpenAI's stream helper, so there is one only inside open text. */
  emptyEvent(): string {
    const { blocks } = this.received
    const last = blocks.at(-1)
    return last?.type === 'text' && !last.ended ? this.delta(last, blocks.length - 1, '') : ''
  }

  close(): string {
    const response = this.body()
    return this.event(String(response.status), { response })
  }

  body(): JsonObject {
    const { reason, native } = this.finish
    const isWhole = reason === 'stop' || reason === 'tool-calls'
    const { usage, nativeUsage, blocks } = this.received
    return {
      ...this.head,
      status: isWhole ? 'completed' : 'incomplete',
      incomplete_details: isWhole
        ? null
        : { reason: reason === 'max-tokens' ? 'max_output_tokens' : (native ?? 'content_filter') },
      output: blocks.map((block, place) =>
        this.item(block, place, block.ended && !this.cut.has(place) ? 'completed' : 'incomplete'),
      ),
      usage: usage && {
        input_tokens_details: { cached_tokens: 0 },
        ...nativeUsage,
        input_tokens: usage.promptTokens ?? 0,
        output_tokens: usage.outputTokens,
        output_tokens_details: {
          ...asObject(nativeUsage?.output_tokens_details),
          reasoning_tokens: usage.reasoningTokens ?? 0,
        },
        total_tokens: (usage.promptTokens ?? 0) + usage.outputTokens,
      },
    }
  }

  protected start(block: ReplyBlock, place: number): string {
    const item = this.item({ ...block, text: '' }, place, 'in_progress')
    const empty = { text: { content: [] }, reasoning: 'summary' in item && { summary: [] }, 'tool-call': {} }[
      block.type
    ]
    const added = this.event('output_item.added', { output_index: place, item: { ...item, ...empty } })
    return block.type === 'text' ? added + this.within(block, place, 'content_part.added', { part: partOf('') }) : added
  }

  protected delta(block: ReplyBlock, place: number, delta: string): string {
    const isFirstThought = block.type === 'reasoning' && delta !== '' && delta === block.text
    const part = { type: 'summary_text', text: '' }
    const opening = isFirstThought ? this.within(block, place, 'reasoning_summary_part.added', { part }) : ''
    const event = this.within(block, place, `${streamOf(block)}.delta`, { delta })
    // An empty delta is slipped in among a provider's own events, whose numbers it must not pass.
    if (delta === '') this.sequence--
    return opening + event
  }

  protected stop(block: ReplyBlock, place: number, cut: boolean): string {
    const { type, name, text, plain } = block
    if (cut) this.cut.add(place)
    const whole = type !== 'tool-call' ? { text } : plain ? { input: text } : { name, arguments: text }
    // Reasoning that a provider streamed may be in any number of parts, which the item's own end settles.
    const hasStream = type !== 'reasoning' || (text !== '' && block.native?.type === undefined)
    const done = hasStream ? this.within(block, place, `${streamOf(block)}.done`, whole) : ''
    const part = type === 'text' ? this.within(block, place, 'content_part.done', { part: partOf(text) }) : ''
    const item = this.item(block, place, cut ? 'incomplete' : 'completed')
    return done + part + this.event('output_item.done', { output_index: place, item })
  }

  protected error(error: JsonObject): string {
    const stated = { code: error.code ?? error.type, message: error.message }
    return this.event('failed', {
      response: { ...this.head, status: 'failed', error: stated, output: [], usage: null },
    })
  }

  private get head(): JsonObject {
    const { id, model, native } = this.envelope
    return { object: 'response', created_at: this.created, ...native, error: null, incomplete_details: null, id, model }
  }

  private idOf({ type, plain, native }: ReplyBlock, place: number): string {
    return (
      asString(native?.id ?? native?.call_id) ??
      `${plain ? 'ctc' : PREFIXES[type]}_${this.envelope.id.slice(-40)}_${place}`
    )
  }

  private item(block: ReplyBlock, place: number, status: string): JsonObject {
    return { ...itemOf(block), id: this.idOf(block, place), ...(block.type !== 'reasoning' && { status }) }
  }

  private within(block: ReplyBlock, place: number, type: string, data: JsonObject): string {
    const part = { text: { content_index: 0 }, reasoning: { summary_index: 0 }, 'tool-call': {} }[block.type]
    return this.event(type, { item_id: this.idOf(block, place), output_index: place, ...part, ...data })
  }

  private event(type: string, data: JsonObject): string {
    return namedEvent(`response.${type}`, { sequence_number: this.sequence++, ...data })
  }
}

function streamOf({ type, plain }: ReplyBlock): string {
  if (type === 'tool-call') return plain ? 'custom_tool_call_input' : 'function_call_arguments'
  return type === 'text' ? 'output_text' : 'reasoning_summary_text'
}

function toWire(message: Message, plainCalls: Set<string>): JsonObject[] {
  if (message.role === 'user')
    return [{ type: 'message', role: 'user', content: [{ type: 'input_text', text: message.text }] }]
  if (message.role === 'tool') {
    const type = plainCalls.has(message.callId) ? 'custom_tool_call_output' : 'function_call_output'
    return [{ type, call_id: message.callId, output: message.text }]
  }
  return sendable(layOut(message).filter(({ type, native }) => type !== 'reasoning' || native?.type)).map((block) => {
    if (block.plain) plainCalls.add(block.id)
    const item = itemOf(block.type === 'tool-call' && !block.plain ? { ...block, text: validJson(block.text) } : block)
    return block.type !== 'reasoning' && 'status' in item ? { ...item, status: 'completed' } : item
  })
}

function fromWire(value: unknown): WireMessage[] {
  const { type, role, content, output, call_id: callId } = asObject(value)
  if (String(type).endsWith('_call_output')) return [{ role: 'tool', text: textOf(output), callId: asString(callId) }]
  if (String(type).endsWith('_call')) return [{ role: 'assistant', text: '' }]
  if (content === undefined || role === undefined) return []
  return [{ role: role === 'user' || role === 'assistant' ? role : 'system', text: textOf(content) }]
}

const inputOf = ({ input }: JsonObject): readonly unknown[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : asArray(input)

/** Codex lists tools in namespaces, and in an item of the input. */
const toolsIn = (list: unknown): OfferedTool[] =>
  asArray(list)
    .map(asObject)
    .flatMap((tool) => {
      if (tool.type === 'namespace' || tool.type === 'additional_tools') return toolsIn(tool.tools)
      if (tool.type === 'custom') return { ...toolOf(tool, {}), plain: true }
      return tool.type === 'function' ? toolOf(tool, tool.parameters) : []
    })

export const responses: Codec = {
  name: 'responses',
  path: '/responses',
  matches: endsIn('/responses'),

  begin: (model, tools) => ({
    model,
    input: [],
    tools: tools.map(({ plain, parameters, ...tool }) =>
      plain ? { type: 'custom', ...tool } : { type: 'function', ...tool, parameters, strict: false },
    ),
    store: false,
    include: ['reasoning.encrypted_content'],
    stream: true,
  }),

  readRequest: (body) => ({
    model: asString(body.model) ?? '',
    maxTokens: asNumber(body.max_output_tokens),
    streamed: body.stream === true,
    tools: body.tool_choice === 'none' ? [] : [...toolsIn(body.tools), ...toolsIn(body.input)],
    history: typeof body.input === 'string' || Array.isArray(body.input) ? inputOf(body) : null,
    messages: () => [{ role: 'system', text: textOf(body.instructions) }, ...inputOf(body).flatMap(fromWire)],
    takesReasoning: true,
    wantsUsage: true,
    extendable: !body.previous_response_id && !body.conversation && !body.background,
  }),

  extend(body, more, cap) {
    const plainCalls = new Set<string>()
    const input = [...inputOf(body), ...more.flatMap((message) => toWire(message, plainCalls))]
    return { ...body, input, ...(cap !== null && { max_output_tokens: cap }) }
  },

  decoder: () => new ResponsesDecoder(),
  encoder: (envelope) => new ResponsesEncoder(envelope),
}
