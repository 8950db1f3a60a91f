// Puts one scripted response on the wire: whole, at a recorded pace, or stalling.
import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { JsonObject } from '../../../session/json.js'
import type { ModelChunk } from '../../../session/message.js'
import type { Delta, NormalFinish } from '../../../session/reply.js'
import type { Encoder } from '../../../wire/codec.js'

/** Of a call, `text` is its arguments. */
export type Block = Omit<Delta, 'index'>

export interface Pace {
  ttftMs: number
  /** From the first chunk to the last. */
  streamMs: number
}

export interface Answer {
  blocks: Block[]
  /** `silence` and `drip` never end: the harness has to hang up. */
  finish: NormalFinish | 'silence' | 'drip'
  /** The last block gets no end of its own. */
  leftOpen?: boolean
  /** For a drip, what follows the last block's text, one character at a time. */
  withheld?: string
  pace?: Pace
  totals: { outputTokens: number; reasoningTokens: number }
}

export interface Wire {
  encoder: Encoder
  streamed: boolean
  /** Null when no usage is to be reported. */
  promptTokens: number | null
  /** The proof that goes with a reasoning block. */
  seal(thought: string): JsonObject
}

const DELTA_CHARS = 48
const DRIP_MS = 250

/** Resolves when all is sent, and rejects when `hungUp` fires first. */
export async function play(answer: Answer, wire: Wire, response: ServerResponse, hungUp: AbortSignal): Promise<void> {
  const { blocks, finish, pace } = answer
  const { encoder, streamed } = wire
  const stalls = finish === 'silence' || finish === 'drip'
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: hungUp })
  const type = streamed ? 'text/event-stream' : 'application/json'
  response.writeHead(200, { 'content-type': type, 'cache-control': 'no-cache' }).flushHeaders()
  if (stalls && (blocks.length === 0 || !streamed)) return

  const events = [encoder.open(), ...[...chunksOf(answer, wire)].map((chunk) => encoder.encode(chunk))]
  if (!streamed) {
    if (pace) await wait(pace.ttftMs + pace.streamMs)
    return void response.end(JSON.stringify(encoder.body()))
  }
  if (!stalls) events.push(encoder.close())
  if (pace) {
    const firstAt = performance.now() + pace.ttftMs
    for (const [index, event] of events.entries()) {
      const early = firstAt + (pace.streamMs * index) / events.length - performance.now()
      if (early >= 1) await wait(early)
      response.write(event)
    }
  } else response.write(events.join(''))
  if (!stalls) response.end()
  for (const text of finish === 'drip' ? (answer.withheld ?? '') : '') {
    await wait(DRIP_MS)
    response.write(encoder.encode({ ...blocks.at(-1)!, index: blocks.length - 1, text }))
  }
}

function* chunksOf({ blocks, finish, leftOpen, totals }: Answer, wire: Wire): Generator<ModelChunk> {
  const stalls = finish === 'silence' || finish === 'drip'
  yield { type: 'keep-alive' }
  for (const [index, block] of blocks.entries()) {
    for (let at = 0; at === 0 || at < block.text.length; at += DELTA_CHARS)
      yield { ...block, index, text: block.text.slice(at, at + DELTA_CHARS) }
    const isLast = index === blocks.length - 1
    if (isLast && (stalls || leftOpen)) break
    const native = block.type === 'reasoning' ? wire.seal(block.text) : undefined
    yield { type: 'block-end', index, native, cut: isLast && finish === 'max-tokens' }
  }
  if (stalls) return
  if (wire.promptTokens !== null) yield { type: 'usage', usage: { promptTokens: wire.promptTokens, ...totals } }
  yield { type: 'finish', reason: finish }
}
