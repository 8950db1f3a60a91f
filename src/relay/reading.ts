// One response of the provider's, read as it comes.
import { EXPIRED, within } from '../engine/guards.js'
import { parseObject } from '../session/json.js'
import type { ModelChunk } from '../session/message.js'
import { Received } from '../session/received.js'
import type { Codec, Decoder } from '../wire/codec.js'
import { eventReader, type Arrival } from '../wire/events.js'
import type { Settings } from './options.js'
import type { Outlet } from './outlet.js'

/** An event or a whole body, with its `text` as it came. With no `chunks`, it is only a sign of life. */
export interface Piece {
  text: string
  chunks: ModelChunk[] | null
}

/** After its finish, a stream owes at most its usage and its last event. */
const LAST_EVENTS_MS = 10_000

export class Reading {
  readonly received = new Received()
  readonly decoder: Decoder
  bytes = 0
  private readonly reader: ReadableStreamDefaultReader<Uint8Array>
  private readonly read: (bytes: Uint8Array | null) => Arrival[]
  /** Of a reply that is not streamed. */
  private readonly parts: Uint8Array[] = []
  private readonly patienceMs: number
  private isOver = false

  constructor(
    body: ReadableStream<Uint8Array>,
    codec: Codec,
    readonly streamed: boolean,
    { maxReplyBytes, idleMs }: Settings,
  ) {
    this.decoder = codec.decoder()
    this.reader = body.getReader()
    this.read = eventReader(maxReplyBytes)
    this.patienceMs = Math.min(LAST_EVENTS_MS, idleMs / 2 || Infinity)
  }

  /** What the next bytes complete. Null at the end. */
  async next(): Promise<Piece[] | null> {
    if (this.isOver) return null
    const bytes = await (this.received.finish
      ? this.lastBytes()
      : this.reader.read().then(({ value }) => value ?? null))
    this.bytes += bytes?.length ?? 0
    const pieces = this.streamed ? this.read(bytes).map((arrival) => this.decode(arrival)) : await this.collect(bytes)
    this.isOver = bytes === null || this.decoder.done
    return pieces
  }

  /** Lets the provider close its response, so that the connection can be used again. */
  async finish(): Promise<void> {
    await this.lastBytes()
    await this.reader.cancel().catch(() => {})
  }

  /** All that is left goes out unread, as fast as the harness takes it. */
  async pipeTo(outlet: Outlet): Promise<void> {
    for (const part of this.parts.splice(0)) outlet.write(part)
    for (let isOver = this.isOver; !isOver && outlet.isOpen; await outlet.drained()) {
      const { value = null } = await this.reader.read()
      if (this.streamed) for (const { text } of this.read(value)) outlet.write(text)
      else if (value) outlet.write(value)
      isOver = value === null
    }
  }

  private async lastBytes(): Promise<Uint8Array | null> {
    const result = await within(this.patienceMs, () => this.reader.read(), {}).catch(() => null)
    return result === EXPIRED ? null : (result?.value ?? null)
  }

  private decode({ event, text }: Arrival): Piece {
    const chunks = event && this.decoder.event(event)
    for (const chunk of chunks ?? []) this.received.add(chunk)
    return { text, chunks: chunks?.[0]?.type === 'keep-alive' ? null : chunks }
  }

  private async collect(bytes: Uint8Array | null): Promise<Piece[]> {
    // DeepSeek sends blank lines until its reply is ready.
    if (this.parts.length === 0 && bytes?.every((byte) => byte <= 0x20)) return [{ text: '\n', chunks: null }]
    if (bytes) return (this.parts.push(bytes), [])
    const text = await new Blob(this.parts.splice(0)).text()
    const chunks = this.decoder.body(parseObject(text) ?? {})
    for (const chunk of chunks) this.received.add(chunk)
    return [{ text, chunks }]
  }
}
