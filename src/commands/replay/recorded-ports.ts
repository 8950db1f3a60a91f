// Ports that play a recording back: the cut, then what the model really did next.
import type { Ports, ToolResult } from '../../engine/ports.js'
import type { ModelChunk } from '../../session/message.js'
import type { Call } from '../../session/reply.js'
import { chunksOf, type RecordedResponse, type Recording } from './recording.js'
import { VirtualClock } from './virtual-clock.js'

export class RecordedPorts implements Ports {
  /** The responses that the engine asked for. */
  readonly played: RecordedResponse[] = []
  /** The engine asked for more than the recording has. */
  exhausted = false
  /** The calls of the cut itself that the engine dispatched. */
  readonly ranFromCut: string[] = []
  private readonly responses: readonly RecordedResponse[]
  readonly timers = new VirtualClock()

  constructor({ cut, sequel }: Recording) {
    this.responses = [cut, ...sequel]
  }

  model(): ModelChunk[] {
    const response = this.responses[this.played.length]
    this.exhausted = !response
    if (!response) return [{ type: 'finish', reason: 'cancelled' }]
    this.played.push(response)
    this.timers.time += response.durationMs ?? 0
    if (!response.failure) return chunksOf(response)
    // The adapter refused the whole reply. Whether that code is retried is a setting, which only the log's next attempt shows.
    if (this.responses.length > this.played.length)
      throw Object.assign(new Error(response.failure.message), { status: 500 })
    return [...chunksOf(response).slice(0, -1), { type: 'finish', reason: 'error' }]
  }

  tool(call: Call): ToolResult {
    if (this.played.length === 1) this.ranFromCut.push(call.id)
    return { text: '', failed: this.played.at(-1)?.succeeded.get(call.id) !== true }
  }

  now(): number {
    return this.timers.time
  }

  takeInput(): string | null {
    return this.responses[this.played.length]?.afterInput ? '' : null
  }
}
