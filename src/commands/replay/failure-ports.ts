// Ports that play a step's recorded attempts on a virtual clock, silences included, so that the guards can act on them.
import type { Guards } from '../../engine/guards.js'
import type { Compacted, Ports, ToolResult } from '../../engine/ports.js'
import type { Message, ModelChunk } from '../../session/message.js'
import type { FindingKind } from '../../session/finding.js'
import { streamedToEnd } from '../../session/reply.js'
import { blocksOf, split, type RecordedAttempt } from './recording.js'
import { VirtualClock } from './virtual-clock.js'

/** What a client would have thrown. */
const ERRORS: Partial<Record<FindingKind, object>> = {
  stall: { code: 'ETIMEDOUT', message: 'The stream went silent.' },
  'connection-dropped': { code: 'ECONNRESET', message: 'The connection dropped.' },
  'rate-limited': { status: 429, message: 'Rate limited.' },
  'server-error': { status: 500, message: 'The server failed.' },
  'context-window-exceeded': { status: 400, message: 'The prompt is too long for the context window.' },
}

export class FailurePorts implements Ports {
  readonly timers = new VirtualClock()
  readonly played: RecordedAttempt[] = []
  /** The engine asked for more than the recording has. */
  exhausted = false
  /** The harness gave up on a silence before a guard would have, so it is assumed to have lasted. */
  prolonged = false

  constructor(
    private readonly attempts: readonly RecordedAttempt[],
    private readonly guards: Guards,
  ) {}

  async *model(): AsyncGenerator<ModelChunk> {
    const attempt = this.attempts[this.played.length]
    if (attempt) this.played.push(attempt)
    if (attempt) yield* this.content(attempt)
    if (!attempt || attempt.finish === 'unfinished') {
      this.exhausted = true
      return yield { type: 'finish', reason: 'cancelled' }
    }
    const { finish, kind, failure, usage } = attempt
    if (usage) yield { type: 'usage', usage }
    if (streamedToEnd(finish) || finish === 'cancelled') return yield { type: 'finish', reason: finish }
    if (kind === 'empty-response') return yield { type: 'finish', reason: 'stop' }
    if (kind === 'stream-closed' || failure?.code === 'STREAM_CLOSED') return
    if (kind === 'stall' && failure?.code === 'TIMEOUT' && (this.guards.idleMs > 0 || this.guards.lifetimeMs > 0)) {
      this.prolonged = true
      await this.timers.sleep(Infinity)
    }
    throw Object.assign(new Error('The request failed.'), kind && ERRORS[kind])
  }

  tool(): ToolResult {
    return { text: '', failed: false }
  }

  now(): number {
    return this.timers.time
  }

  /** Whether it freed enough is for the next recorded attempt to show. */
  compact(messages: readonly Message[]): Compacted {
    return { messages: [...messages], promptTokens: this.attempts[this.played.length]?.usage?.promptTokens ?? 0 }
  }

  /** The first, the longest and the last silence are as recorded. The rest of the time is spread evenly. */
  private async *content(attempt: RecordedAttempt): AsyncGenerator<ModelChunk> {
    const { ttftMs, longestSilence, finalSilence, durationMs, reply } = attempt
    const blocks = blocksOf(reply)
    const [firstMs, lastMs] = [ttftMs ?? 0, finalSilence?.ms ?? 0]
    const longestMs = longestSilence?.ms ?? 0
    const pausedIn = blocks.findLast(({ type }) => type === longestSilence?.where && longestMs > lastMs)
    const busyMs = Math.max(0, (durationMs ?? 0) - firstMs - lastMs - (pausedIn ? longestMs : 0))
    await this.timers.sleep(firstMs)
    for (const block of blocks) {
      const [opening, rest] = split(block, 2)
      yield opening!
      if (block === pausedIn) await this.timers.sleep(longestMs)
      for (let left = busyMs / blocks.length; left > 0; left -= this.dripMs) {
        yield { type: 'keep-alive' }
        await this.timers.sleep(Math.min(left, this.dripMs))
      }
      yield rest!
    }
    await this.timers.sleep(lastMs)
  }

  /** Often enough that the idle guard takes it for a busy stream. */
  private get dripMs(): number {
    return (this.guards.idleMs || Infinity) / 2
  }
}
