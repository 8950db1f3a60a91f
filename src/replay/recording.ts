// Keeps what a replay needs of a session: each cut response, and what followed it in its turn.
import { CensusFold } from '../analysis/census-fold.js'
import { isCut } from '../analysis/cost.js'
import { callsWithRuns, lastLineOf } from '../analysis/judge.js'
import type { ModelChunk } from '../engine/ports.js'
import { disprovesWindow } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { streamedToEnd, type Limits, type NormalFinish, type Reply, type Usage } from '../session/reply.js'
import type { Attempt, TurnEnd } from '../session/session.js'
import { elapsed } from '../session/time.js'

export interface RecordedResponse {
  finish: NormalFinish
  usage: Usage | null
  /** Providers can repeat or omit call ids, so here each call's id is its index. */
  reply: Reply
  /** Whether each dispatched call succeeded. */
  succeeded: ReadonlyMap<string, boolean>
  /** The line of its last tool call, or else its own. */
  lastLine: number
  afterInput: boolean
  ttftMs: number | null
  durationMs: number | null
}

export interface Recording {
  finding: Finding
  /** As logged, less a window that the cut's own prompt disproves. */
  limits: Limits
  cut: RecordedResponse
  /** The later responses of its turn, up to the next cut. */
  sequel: RecordedResponse[]
  /** How and where its turn ended; `open` if it did not. */
  turn: { ending: string; line: number }
}

export class RecordingFold extends CensusFold {
  readonly recordings: Recording[] = []
  private current: Recording | null = null

  override attempt(attempt: Attempt): void {
    super.attempt(attempt)
    const { finish } = attempt
    if (!streamedToEnd(finish)) return
    if (this.latest && isCut(this.latest)) {
      const turn = this.current?.turn ?? { ending: 'open', line: Infinity }
      const disproved = disprovesWindow(attempt.usage?.promptTokens ?? 0, attempt.limits.contextWindow ?? Infinity)
      const limits = disproved ? { ...attempt.limits, contextWindow: null } : attempt.limits
      this.current = { finding: this.latest, limits, cut: recordedResponse(attempt, finish), sequel: [], turn }
      this.recordings.push(this.current)
    } else this.current?.sequel.push(recordedResponse(attempt, finish))
  }

  override turnStart(time: number | null): void {
    super.turnStart(time)
    this.current = null
  }

  override turnEnd(end: TurnEnd): void {
    super.turnEnd(end)
    if (this.current) Object.assign(this.current.turn, { ending: end.ending, line: end.line })
    this.current = null
  }
}

function recordedResponse(attempt: Attempt, finish: NormalFinish): RecordedResponse {
  const calls = callsWithRuns(attempt).map(({ call, run }, index) => ({ call: { ...call, id: String(index) }, run }))
  return {
    finish,
    usage: attempt.usage,
    reply: { ...attempt.reply(), calls: calls.map(({ call }) => call) },
    succeeded: new Map(calls.flatMap(({ call, run }) => (run ? [[call.id, run.result === 'succeeded']] : []))),
    lastLine: lastLineOf(attempt),
    afterInput: attempt.afterInput,
    ttftMs: attempt.timing().ttftMs,
    durationMs: elapsed(attempt.startedAt, attempt.endedAt),
  }
}

/** A reply as the chunks of a stream, ending in the block that it ended in. */
export function chunksOf({ reply, usage, finish }: Pick<RecordedResponse, 'reply' | 'usage' | 'finish'>): ModelChunk[] {
  const prose = (['reasoning', 'text'] as const)
    .map((type, index) => ({ type, index, text: reply[type] }))
    .filter(({ text }) => text !== '')
  const calls = reply.calls.map(({ id, name, arguments: text }, index) => {
    return { type: 'tool-call' as const, index: index + 2, id, name, text }
  })
  const blocks = [...prose, ...calls].sort(
    (a, b) => Number(a.type === reply.endedIn) - Number(b.type === reply.endedIn),
  )
  // With no usage, the number of deltas is the evidence of a masked cut, so it has to survive.
  const density = reply.deltas / blocks.reduce((sum, { text }) => sum + text.length, 0)
  const deltas = blocks.flatMap((block) => (usage ? [block] : split(block, Math.ceil(block.text.length * density))))
  return [...deltas, ...(usage ? [{ type: 'usage' as const, usage }] : []), { type: 'finish', reason: finish }]
}

function split<Block extends { text: string }>(block: Block, count: number): Block[] {
  const size = block.text.length / count
  if (!(count > 1)) return [block]
  return Array.from({ length: count }, (_, piece) => ({
    ...block,
    text: block.text.slice(Math.round(piece * size), Math.round((piece + 1) * size)),
  }))
}
