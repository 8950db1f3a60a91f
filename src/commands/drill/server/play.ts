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

/** `silence` and `drip` never end: the harness has to hang up. `error` is an event in the stream. */
const INTERRUPTIONS = ['silence', 'drip', 'error', 'rate-limit'] as const

export type Interruption = (typeof INTERRUPTIONS)[number]

export const isInterruption = (ending: string): ending is Interruption => INTERRUPTIONS.some((one) => one === ending)

export interface Answer {
  blocks: Block[]
  finish: NormalFinish | 'filtered' | Interruption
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
  /** The protocol's word for a filter's stop. */
  filtered: string
  /** The proof that goes with a reasoning block. */
  seal(thought: string): JsonObject
}

const DELTA_CHARS = 48
const DRIP_MS = 250
const OVERLOADED = { type: 'overloaded_error', code: 'server_error', message: 'Overloaded' }
const RATE_LIMITED = { type: 'rate_limit_error', code: 'rate_limit_exceeded', message: 'Rate limit reached' }

/** Resolves when all is sent, and rejects when `hungUp` fires first. */
export async function play(answer: Answer, wire: Wire, response: ServerResponse, hungUp: AbortSignal): Promise<void> {
  const { blocks, finish, pace } = answer
  const { encoder, streamed } = wire
  const stalls = finish === 'silence' || finish === 'drip'
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: hungUp })
  if (finish === 'rate-limit' || (finish === 'error' && !streamed)) {
    const [status, error] = finish === 'error' ? [503, OVERLOADED] : [429, RATE_LIMITED]
    response.writeHead(status, { 'content-type': 'application/json', 'retry-after': '1' })
    return void response.end(JSON.stringify({ type: 'error', error }))
  }
  const type = streamed ? 'text/event-stream' : 'application/json'
  response.writeHead(200, { 'content-type': type, 'cache-control': 'no-cache' }).flushHeaders()
  if (stalls && (blocks.length === 0 || !streamed)) return

  const events = [encoder.open(), ...[...chunksOf(answer, wire)].map((chunk) => encoder.encode(chunk))]
  if (!streamed) {
    if (pace) await wait(pace.ttftMs + pace.streamMs)
    return void response.end(JSON.stringify(encoder.body()))
  }
  if (!isInterruption(finish)) events.push(encoder.close())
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
  yield { type: 'keep-alive' }
  for (const [index, block] of blocks.entries()) {
    for (let at = 0; at === 0 || at < block.text.length; at += DELTA_CHARS)
      yield { ...block, index, text: block.text.slice(at, at + DELTA_CHARS) }
    const isLast = index === blocks.length - 1
    if (isLast && (isInterruption(finish) || leftOpen)) break
    const native = block.type === 'reasoning' ? wire.seal(block.text) : undefined
    yield { type: 'block-end', index, native, cut: isLast && (finish === 'max-tokens' || finish === 'filtered') }
  }
  if (finish === 'error') yield { type: 'finish', reason: 'error', error: OVERLOADED }
  if (isInterruption(finish)) return
  if (wire.promptTokens !== null) yield { type: 'usage', usage: { promptTokens: wire.promptTokens, ...totals } }
  yield { type: 'finish', ...(finish === 'filtered' ? { reason: 'error', native: wire.filtered } : { reason: finish }) }
}
