// Reads OpenAI Responses. llama.cpp's events have no `output_index`, so an item is known by its id first.
import { asArray, asNumber, asObject, asString, parseObject, type JsonObject } from '../session/json.js'
import type { Finish, ModelChunk } from '../session/message.js'
import type { BlockKind } from '../session/reply.js'
import type { Decoder, Envelope, WireEvent } from './codec.js'
import { failureOf, finishOf } from './endings.js'

const TEXT_DELTA =
  /^response\.(?:output_text|function_call_arguments|custom_tool_call_input|reasoning(?:_summary)?_text)\.delta$/
const TEXT_DONE = /^response\.(?:output_text|content_part)\.done$/
const TERMINAL = /^response\.(?:completed|incomplete|failed)$/

/** Any other item, such as a server's own tool, travels as reasoning does: unread, and sent back as it came. */
const kindOf = ({ type }: JsonObject): BlockKind =>
  type === 'message' ? 'text' : type === 'function_call' || type === 'custom_tool_call' ? 'tool-call' : 'reasoning'

export const textIn = (item: JsonObject): string =>
  asString(item.arguments ?? item.input) ??
  [...asArray(item.summary), ...asArray(item.content)].map((part) => asString(asObject(part).text) ?? '').join('')

interface Item {
  index: number
  type: BlockKind
  hasText: boolean
}

export class ResponsesDecoder implements Decoder {
  readonly envelope: Envelope = { id: '', model: '' }
  done = false
  private readonly items: Item[] = []
  private readonly byId = new Map<unknown, Item>()
  private hasCalls = false

  event({ data }: WireEvent): ModelChunk[] {
    const event = parseObject(data) ?? {}
    const chunks = this.read(event)
    if (!this.hasCalls) this.envelope.numbering = (asNumber(event.sequence_number) ?? -1) + 1
    return chunks
  }

  private read(event: JsonObject): ModelChunk[] {
    const type = asString(event.type) ?? ''
    const item = this.byId.get(event.item_id) ?? this.items.at(asNumber(event.output_index) ?? -1)
    if (TEXT_DELTA.test(type) && item) {
      item.hasText ||= Boolean(event.delta)
      return [{ type: item.type, index: item.index, text: asString(event.delta) ?? '' }]
    }
    if (TEXT_DONE.test(type) && item?.type === 'text') return [{ type: 'block-end', index: item.index }]
    if (type === 'response.output_item.added') return this.take(asObject(event.item), undefined, false)
    if (type === 'response.output_item.done')
      return this.take(asObject(event.item), asNumber(event.output_index) ?? -1, true)
    if (type === 'error') return [failureOf(event.error ?? { code: event.code, message: event.message })]
    if (type === 'keepalive') return [{ type: 'keep-alive' }]
    if (!TERMINAL.test(type)) {
      if (event.response) this.note(asObject(event.response))
      return []
    }
    this.done = true
    return this.body({ status: type.slice('response.'.length), ...asObject(event.response) })
  }

  body(response: JsonObject): ModelChunk[] {
    this.note(response)
    const output = asArray(response.output).map(asObject)
    const unseen = output.slice(this.items.length).flatMap((item) => this.take(item, undefined, true))
    const native = asObject(response.usage)
    const outputTokens = asNumber(native.output_tokens)
    const reasoningTokens = asNumber(asObject(native.output_tokens_details).reasoning_tokens)
    const usage =
      outputTokens === null ? null : { promptTokens: asNumber(native.input_tokens), outputTokens, reasoningTokens }
    const finish = this.finishOf(response, output.at(-1))
    return [...unseen, ...(usage ? [{ type: 'usage' as const, usage, native }] : []), ...(finish ? [finish] : [])]
  }

  private note({ output: _, ...native }: JsonObject): void {
    Object.assign(this.envelope, { id: asString(native.id) ?? '', model: asString(native.model) ?? '', native })
  }

  /** `at` is where to look for an item that has no known id. Without it, the item is new. */
  private take(native: JsonObject, at: number | undefined, isDone: boolean): ModelChunk[] {
    const key = native.id ?? native.call_id
    const found =
      at === undefined ? undefined : (this.byId.get(key) ?? this.byId.get(native.call_id) ?? this.items.at(at))
    const known = found?.type === kindOf(native) ? found : undefined
    const item = known ?? { index: this.items.length, type: kindOf(native), hasText: false }
    if (!known) this.items.push(item)
    for (const id of [key, native.call_id]) if (id !== undefined) this.byId.set(id, item)
    const { type, index } = item
    this.hasCalls ||= type === 'tool-call'
    const text = item.hasText ? '' : textIn(native)
    item.hasText ||= text !== ''
    const call = {
      id: asString(native.call_id),
      name: asString(native.name),
      plain: native.type === 'custom_tool_call',
    }
    const delta = known && text === '' ? [] : [{ type, index, text, native, ...(type === 'tool-call' && call) }]
    return isDone ? [...delta, { type: 'block-end', index, native, cut: native.status === 'incomplete' }] : delta
  }

  private finishOf({ status, error, incomplete_details: details }: JsonObject, last: JsonObject = {}): Finish | null {
    if (error) return failureOf(error)
    if (typeof status !== 'string') return null
    if (status === 'incomplete') return finishOf(asString(asObject(details).reason) ?? status)
    if (status === 'completed' && last.status === 'incomplete') return finishOf('max_output_tokens')
    return { ...finishOf(status), ...(status === 'completed' && this.hasCalls && { reason: 'tool-calls' }) }
  }
}
