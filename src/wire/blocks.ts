// A reply as an ordered list of blocks, which is how every codec writes one.
import { readArguments, streamedText } from '../session/arguments.js'
import type { Finish, Message, ModelChunk } from '../session/message.js'
import { Received } from '../session/received.js'
import type { Call, Delta, ReplyBlock } from '../session/reply.js'
import type { JsonObject } from '../session/json.js'
import type { Encoder, Envelope } from './codec.js'
import { COMMENT } from './events.js'

/** What a call streams on the wire. */
export const inputOf = (call: Call): string =>
  call.plain ? (streamedText(readArguments(call.arguments), 'input') ?? '') : call.arguments

/** The message's text and calls, in the places that they had among its reasoning. */
export function layOut({ text, calls, native = [] }: Omit<Message & { role: 'assistant' }, 'role'>): ReplyBlock[] {
  let left = text
  const lastText = native.findLast(({ type }) => type === 'text')
  const waiting = [...calls]
  const blockOf = (call: Call): ReplyBlock => {
    return { type: 'tool-call', index: 0, id: call.id, name: call.name, text: inputOf(call), plain: call.plain }
  }
  const blocks = native.flatMap((block): ReplyBlock[] => {
    if (block.type === 'reasoning') return [block]
    if (block.type === 'tool-call')
      return waiting[0]?.id === block.id ? [{ ...block, ...blockOf(waiting.shift()!) }] : []
    const own = block !== lastText && left.startsWith(block.text) ? block.text : left
    left = left.slice(own.length)
    return [{ ...block, text: own }]
  })
  if (left !== '') {
    const firstCall = blocks.findIndex(({ type }) => type === 'tool-call')
    blocks.splice(firstCall < 0 ? blocks.length : firstCall, 0, {
      type: 'text',
      index: 0,
      id: '',
      name: '',
      text: left,
    })
  }
  return [...blocks, ...waiting.map(blockOf)].map((block, index) => ({ ...block, index }))
}

/** For a history: providers refuse blank text, and reasoning that nothing follows. */
export function sendable(blocks: readonly ReplyBlock[]): ReplyBlock[] {
  const kept = blocks.filter(({ type, text }) => type !== 'text' || text.trim() !== '')
  return kept.slice(0, kept.findLastIndex(({ type }) => type !== 'reasoning') + 1)
}

/** For a history: providers refuse arguments that are not a JSON object. */
export function validJson(text: string): string {
  const { state, values } = readArguments(text)
  return state === 'complete' ? text : JSON.stringify(values)
}

/** What streams of cut arguments where the server withholds each one until it is whole, as Messages does by default. */
export const withholdCutArgument = (text: string): string => validJson(text).slice(0, -1)

/** The bookkeeping that every encoder shares. */
export abstract class BlockEncoder implements Encoder {
  protected readonly received = new Received()
  private readonly places = new Map<number, number>()

  constructor(protected readonly envelope: Envelope) {}

  abstract open(): string
  abstract emptyEvent(): string
  abstract close(): string
  abstract body(): JsonObject
  /** `place` counts the reply's blocks from 0. */
  protected abstract start(block: ReplyBlock, place: number): string
  protected abstract delta(block: ReplyBlock, place: number, text: string): string
  protected abstract stop(block: ReplyBlock, place: number, cut: boolean): string
  protected abstract error(error: JsonObject): string

  protected keepAlive(): string {
    return COMMENT
  }

  protected get finish(): Finish {
    return this.received.finish ?? { type: 'finish', reason: 'stop' }
  }

  adopt(blocks: readonly ReplyBlock[]): void {
    for (const block of blocks) {
      this.places.set(block.index, this.places.size)
      this.received.add(block)
      if (block.ended) this.received.add({ type: 'block-end', index: block.index })
    }
  }

  encode(chunk: ModelChunk): string {
    const known = 'index' in chunk ? this.places.get(chunk.index) : undefined
    const wasEnded = known !== undefined && this.received.blocks[known]!.ended
    this.received.add(chunk)
    if (chunk.type === 'keep-alive') return this.keepAlive()
    if (chunk.type === 'usage') return ''
    if (chunk.type === 'finish') return chunk.error ? this.error(chunk.error) : ''
    if (chunk.type !== 'block-end') return this.add(chunk, known)
    return known === undefined || wasEnded ? '' : this.stop(this.received.blocks[known]!, known, chunk.cut === true)
  }

  private add({ index, text }: Delta, known: number | undefined): string {
    const place = known ?? this.places.size
    this.places.set(index, place)
    const block = this.received.blocks[place]!
    if (known !== undefined) return this.delta(block, place, text)
    return this.start(block, place) + (text === '' ? '' : this.delta(block, place, text))
  }
}
