// What the harness gets. The provider's own events go out as they are, those of calls once the reply is known to be
// whole. After a cut or a stall, an encoder takes the stream over from the point that the harness has reached.
import { sumOf } from '../session/group.js'
import { isDelta, type ModelChunk } from '../session/message.js'
import { Received } from '../session/received.js'
import type { Call, Delta, ReplyBlock } from '../session/reply.js'
import { layOut } from '../wire/blocks.js'
import type { Codec, Encoder, Envelope } from '../wire/codec.js'
import { COMMENT } from '../wire/events.js'
import { Held } from './held.js'
import type { Outlet } from './outlet.js'

interface HeldEvent {
  text: string
  chunks: ModelChunk[]
}

export interface Ending {
  text: string
  calls: readonly Call[]
  /** The last call is cut: its block is `stopped` or left `open`. */
  cut: 'stopped' | 'open' | null
  /** The usage and the finish. */
  chunks: ModelChunk[]
}

const BEAT_MS = 1000
/** Above any index that a provider gives a block. */
const OWN_INDEX = 1e6

const isCall = (chunk: ModelChunk): chunk is Delta => chunk.type === 'tool-call'

export class Delivery {
  /** The provider's events no longer go out. */
  isTakenOver = false
  private readonly shown = new Received()
  /** Events before the first call that show nothing yet: a stream's first, and those that end its text or itself. */
  private waiting: HeldEvent[] = []
  /** The event that begins the first call, and those after it. */
  private opening: HeldEvent | null = null
  private held = new Held()
  private opened: Delta | null = null
  private beatAt = 0
  private made: Encoder | undefined

  /** `first` is the reply whose events these are. */
  constructor(
    private readonly outlet: Outlet,
    private readonly codec: Codec,
    private readonly envelope: () => Envelope,
    private readonly first: Received,
    private readonly streamed: boolean,
  ) {}

  /** The harness has seen nothing of this reply, so another can take its place. */
  get isBlank(): boolean {
    return !this.isTakenOver && this.shown.blocks.length === 0
  }

  /** It would be left with reasoning that has no end and no signature. */
  get endsInReasoning(): boolean {
    return !this.opening && this.shown.blocks.at(-1)?.type === 'reasoning'
  }

  pass(text: string, chunks: ModelChunk[]): void {
    if (this.opening) this.held.add(text)
    else if (chunks.some(isCall)) [this.opening, this.beatAt] = [{ text, chunks }, performance.now()]
    else {
      this.waiting.push({ text, chunks })
      if (chunks.some(isDelta) && !this.first.finish) this.release(this.waiting.length)
    }
  }

  /** A provider's comment or ping. */
  keepAlive(text: string): void {
    this.outlet.write(!this.streamed ? '\n' : this.isBlank && !text.startsWith(':') ? COMMENT : text)
  }

  /** The provider has sent more that is held. Different harnesses hear different signs of life, so all three go out. */
  beat(): void {
    if (!this.streamed || !(this.opening || this.isTakenOver) || performance.now() - this.beatAt < BEAT_MS) return
    this.beatAt = performance.now()
    this.release(this.waiting.length)
    const call = this.opening?.chunks.find(isCall)
    if (call?.name && !this.opened) {
      if (this.isTakenOver) this.endBlocks()
      else for (const chunk of this.opening!.chunks.splice(0, this.opening!.chunks.indexOf(call))) this.send(chunk)
      this.send((this.opened = { ...call, text: '' }))
    }
    this.outlet.write(COMMENT + this.encoder.emptyEvent())
    if (this.opened) this.send(this.opened)
  }

  /** The reply was not cut, so all that is held goes out as it came. */
  async flush(): Promise<void> {
    this.release(this.waiting.length)
    if (this.opened) for (const chunk of this.opening!.chunks) this.send(chunk)
    else this.outlet.write(this.opening?.text ?? '')
    await this.held.writeTo(this.outlet)
  }

  takeOver(): void {
    if (this.isTakenOver) return
    const { blocks } = this.first
    const endsText = (chunk: ModelChunk): boolean =>
      chunk.type === 'block-end' && blocks.some(({ index, type }) => index === chunk.index && type === 'text')
    const stop = this.waiting.findIndex(({ chunks }) =>
      chunks.some((chunk) => chunk.type === 'finish' || endsText(chunk)),
    )
    this.release(this.opening || stop < 0 ? this.waiting.length : stop)
    // A reply that came in one event has not yet had its start.
    if (this.streamed && this.isBlank && this.codec.name === 'chat') this.outlet.write(this.encoder.open())
    for (const { chunks } of this.waiting.splice(0)) for (const chunk of chunks.filter(isDelta)) this.send(chunk)
    this.held = new Held()
    this.isTakenOver = true
    this.beatAt ||= performance.now()
  }

  /** More of the answer. Behind a call it has to wait for the end. */
  say(text: string): void {
    if (!this.streamed || !this.isTakenOver || this.opening) return
    const last = this.shown.blocks.at(-1)
    const goesOn = last?.type === 'text' && !last.ended
    if (!goesOn) this.endBlocks()
    this.send({ type: 'text', index: goesOn ? last.index : this.newIndex, text })
    this.beatAt = performance.now()
  }

  /** False if the call that was opened is not the first of these, and nothing can be sent. */
  end({ text, calls, cut, chunks }: Ending): boolean {
    const { opened, first, shown } = this
    if (opened && calls[0]?.name !== opened.name) return false
    const said = sumOf(shown.blocks, (block) => (block.type === 'text' ? block.text.length : 0))
    const isUnsent = ({ index, type, ended }: ReplyBlock): boolean =>
      (index === opened?.index || !shown.blocks.some((block) => block.index === index)) &&
      (type !== 'reasoning' || Boolean(ended || first.finish))
    const blocks = layOut({ text: text.slice(said), calls: [...calls], native: first.blocks.filter(isUnsent) })
    const lastCall = blocks.findLast(isCall)
    const firstCall = opened && blocks.find(isCall)
    if (!opened) this.endBlocks()
    for (const block of new Set([...(firstCall ? [firstCall] : []), ...blocks])) {
      if (block.type === 'text' && block.text === '') continue
      const index = block === firstCall ? opened!.index : this.newIndex
      this.send({ ...block, index, ...(block === firstCall && { native: undefined }) })
      if (block !== lastCall || cut !== 'open')
        this.send({ type: 'block-end', index, cut: block === lastCall && cut !== null })
    }
    for (const chunk of chunks) this.encoder.encode(chunk)
    this.outlet.write(this.streamed ? this.encoder.close() : JSON.stringify(this.encoder.body()))
    return true
  }

  get hasOpenedCall(): boolean {
    return this.opened !== null
  }

  private get newIndex(): number {
    return OWN_INDEX + this.shown.blocks.length
  }

  /** Made when it is first needed. No event of the provider's that starts a block goes out between its own. */
  private get encoder(): Encoder {
    if (!this.made) (this.made = this.codec.encoder(this.envelope())).adopt(this.shown.blocks)
    return this.made
  }

  private release(count: number): void {
    for (const { text, chunks } of this.waiting.splice(0, count)) {
      for (const chunk of chunks) this.shown.add(chunk)
      this.outlet.write(text)
    }
  }

  private send(chunk: ModelChunk): void {
    const events = this.encoder.encode(chunk)
    this.shown.add(chunk)
    if (this.streamed) this.outlet.write(events)
  }

  private endBlocks(): void {
    for (const { index, ended } of this.shown.blocks) if (!ended) this.send({ type: 'block-end', index })
  }
}
