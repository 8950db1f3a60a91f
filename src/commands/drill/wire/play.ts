// Puts one scripted response on the wire: whole, at a recorded pace, or stalling.
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { NormalFinish } from '../../../session/reply.js'
import type { WireBlock, Encoder, Envelope, Protocol, Totals } from './protocol.js'

export interface Pace {
  ttftMs: number
  /** From the first chunk to the last. */
  streamMs: number
}

export interface Answer {
  blocks: WireBlock[]
  /** `silence` and `drip` never end: the harness has to hang up. */
  finish: NormalFinish | 'silence' | 'drip'
  /** For a drip, what follows the last block's text, one character at a time. */
  withheld?: string
  pace?: Pace
  totals: Omit<Totals, 'finish'>
}

const DELTA_CHARS = 48
export const DRIP_MS = 250

/** Resolves when all is sent, and rejects when `hungUp` fires first. */
export async function play(
  answer: Answer,
  wire: { protocol: Protocol; envelope: Envelope; streamed: boolean },
  response: ServerResponse,
  hungUp: AbortSignal,
): Promise<void> {
  const { blocks, finish, totals, pace } = answer
  const stalls = finish === 'silence' || finish === 'drip'
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: hungUp })
  const type = wire.streamed ? 'text/event-stream' : 'application/json'
  response.writeHead(200, { 'content-type': type, 'cache-control': 'no-cache' }).flushHeaders()
  if (!wire.streamed) {
    if (pace) await wait(pace.ttftMs + pace.streamMs)
    if (!stalls) response.end(JSON.stringify(wire.protocol.whole(wire.envelope, blocks, { ...totals, finish })))
    return
  }
  if (stalls && blocks.length === 0) return

  const encoder = wire.protocol.encoder(wire.envelope)
  const events = [encoder.open(), ...eventsOf(encoder, blocks, stalls)]
  if (!stalls) events.push(encoder.close({ ...totals, finish }))
  if (pace) {
    const firstAt = performance.now() + pace.ttftMs
    for (const [index, event] of events.entries()) {
      const early = firstAt + (pace.streamMs * index) / events.length - performance.now()
      if (early >= 1) await wait(early)
      response.write(event)
    }
  } else response.write(events.join(''))
  if (!stalls) response.end()
  for (const char of finish === 'drip' ? (answer.withheld ?? '') : '') {
    await wait(DRIP_MS)
    response.write(encoder.delta(blocks.at(-1)!, char))
  }
}

function* eventsOf(encoder: Encoder, blocks: readonly WireBlock[], leaveOpen: boolean): Generator<string> {
  for (const block of blocks) {
    yield encoder.startBlock(block)
    for (let at = 0; at < block.text.length; at += DELTA_CHARS)
      yield encoder.delta(block, block.text.slice(at, at + DELTA_CHARS))
    if (!leaveOpen || block !== blocks.at(-1)) yield encoder.endBlock(block)
  }
}
