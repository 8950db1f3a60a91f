// Keeps what a replay needs of a session: each cut and what followed it, each step that stalled or overflowed, and,
// for a backtest, each whole response above the cap to be tried.
import type { Collector } from '../../census/collector.js'
import { isCut } from '../../census/cost.js'
import { lastLineOf } from '../../census/findings.js'
import type { Summary } from '../../census/summary.js'
import { hiddenWindow, totalOf } from '../../diagnoses/hidden-window.js'
import { spentTokens } from '../../engine/budget.js'
import type { ModelChunk } from '../../session/message.js'
import { harnessNamed } from '../../harnesses/index.js'
import { callsWithRuns } from '../../session/calls.js'
import { disprovesWindow } from '../../session/cut.js'
import type { Finding, FindingKind } from '../../session/finding.js'
import {
  streamedToEnd,
  type Delta,
  type Limits,
  type NormalFinish,
  type Reply,
  type Usage,
} from '../../session/reply.js'
import type { Attempt, Failure, Finish, Locator, SessionHeader, TurnEnd } from '../../session/session.js'
import { elapsed, type Timing } from '../../session/time.js'
import type { ToolTable } from '../../session/tools.js'

export interface RecordedAttempt extends Timing {
  finish: Finish
  kind: FindingKind | null
  failure: Failure | null
  usage: Usage | null
  /** Providers can repeat or omit call ids, so such an id has its index added here. */
  reply: Reply
  tools: ToolTable
  /** Whether each dispatched call succeeded. */
  succeeded: ReadonlyMap<string, boolean>
  /** The line of its last tool call, or else its own. */
  lastLine: number
  afterInput: boolean
  startedAt: number | null
  endedAt: number | null
  durationMs: number | null
}

export interface RecordedResponse extends RecordedAttempt {
  finish: NormalFinish
}

export interface Scene {
  at: Locator
  model: string | null
  /** As logged, less a window that the attempt's own prompt disproves. */
  limits: Limits
  subagent: boolean
  /** The last message of its request was a tool's result. */
  followsResult: boolean
  /** How and where its turn ended; `open` if it did not. */
  turn: { ending: string; line: number }
}

export interface Recording extends Scene {
  /** Null for a whole response, kept for a backtest. */
  finding: Finding | null
  cut: RecordedResponse
  /** The later responses of its turn, up to the next cut. */
  sequel: RecordedResponse[]
}

export interface FailureRecording extends Scene {
  finding: Finding
  /** That attempt, and the later ones of its step. */
  attempts: RecordedAttempt[]
}

const REPLAYED_FAILURES = new Set<FindingKind>(['stall', 'context-window-exceeded', 'pause'])

/** What the provider had sent, where the adapter logged a cut as an error. */
const finishBehindError = ({ kind, calls }: Finding): NormalFinish =>
  kind === 'masked-truncation' && calls.some((call) => !call.complete && call.argumentChars)
    ? 'tool-calls'
    : 'max-tokens'

/** Without a backtest, a recorder keeps nothing of any other session. */
export const hasRecordings = ({ findings }: Summary): boolean =>
  findings.some((finding) => isCut(finding) || REPLAYED_FAILURES.has(finding.kind))

export class Recorder implements Collector {
  readonly recordings: Recording[] = []
  readonly failures: FailureRecording[] = []
  readonly backtests: Recording[] = []
  /** Cuts of which the log kept only a repaired or shortened copy. */
  readonly abridged: Locator[] = []
  private current: Recording | null = null
  private failing: FailureRecording | null = null
  private ranTools = false
  private turn: Scene['turn'] = { ending: 'open', line: Infinity }

  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
    private readonly backtestCap: number = Infinity,
  ) {}

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (attempt.afterInput) this.ranTools = false
    this.keep(attempt, finding)
    if (streamedToEnd(attempt.finish)) this.ranTools = attempt.finish === 'tool-calls'
  }

  private keep(attempt: Attempt, finding: Finding | null): void {
    if (this.failing?.at.step !== attempt.step) this.failing = null
    if (!this.failing && finding && REPLAYED_FAILURES.has(finding.kind))
      this.failures.push((this.failing = { ...this.sceneOf(attempt), finding, attempts: [] }))
    this.failing?.attempts.push(recorded(attempt, attempt.finish, finding))
    const { finish } = attempt
    if (finding && isCut(finding)) {
      this.current = this.failing = null
      if (attempt.endIsUnlogged || attempt.reply().calls.some((call) => call.abridged))
        return void this.abridged.push(this.sceneOf(attempt).at)
      const cut = recorded(attempt, streamedToEnd(finish) ? finish : finishBehindError(finding), finding)
      this.current = { ...this.sceneOf(attempt), finding, cut, sequel: [] }
      if (finding.diagnoses.includes(hiddenWindow.name))
        this.current.limits = { ...attempt.limits, contextWindow: totalOf(finding) }
      this.recordings.push(this.current)
      return
    }
    if (!streamedToEnd(finish)) return
    this.failing = null
    // Another harness's input after a cut is its own continuation, which DSH would not have sent.
    const afterInput = attempt.afterInput && !harnessNamed(this.header.harness)?.continuesByItself
    this.current?.sequel.push({ ...recorded(attempt, finish, finding), afterInput })
    if (this.isBacktested(attempt))
      this.backtests.push({ ...this.sceneOf(attempt), finding: null, cut: recorded(attempt, finish, null), sequel: [] })
  }

  turnStart(): void {
    this.current = this.failing = null
    this.ranTools = false
    this.turn = { ending: 'open', line: Infinity }
  }

  turnEnd(end: TurnEnd): void {
    Object.assign(this.turn, { ending: end.ending, line: end.line })
    this.turnStart()
  }

  private isBacktested(attempt: Attempt): boolean {
    if (this.backtestCap === Infinity) return false
    const tokens = attempt.usage?.outputTokens ?? spentTokens({ reply: attempt.reply(), usage: null })
    return tokens > this.backtestCap && attempt.answered() && attempt.reply().calls.every((call) => call.complete)
  }

  private sceneOf({ line, turn, step, attempt, model, usage, limits }: Attempt): Scene {
    const disproved = disprovesWindow(usage?.promptTokens ?? 0, limits.contextWindow ?? Infinity)
    return {
      at: { turn, step, attempt, file: this.file, line },
      model,
      limits: disproved ? { ...limits, contextWindow: null } : limits,
      subagent: this.header.origin === 'subagent',
      followsResult: this.ranTools,
      turn: this.turn,
    }
  }
}

export function recorded<End extends Finish>(
  attempt: Attempt,
  finish: End,
  finding: Finding | null,
): RecordedAttempt & { finish: End } {
  const { usage, failure, afterInput, startedAt, endedAt } = attempt
  const seen = new Set([''])
  const calls = callsWithRuns(attempt).map(({ call, run }, index) => {
    const id = seen.has(call.id) ? `${call.id}#${index}` : call.id
    seen.add(id)
    return { call: { ...call, id }, run }
  })
  return {
    ...attempt.timing(),
    finish,
    tools: attempt.tools,
    kind: finding?.kind ?? null,
    failure,
    usage,
    reply: { ...attempt.reply(), calls: calls.map(({ call }) => call) },
    succeeded: new Map(calls.flatMap(({ call, run }) => (run ? [[call.id, run.result === 'succeeded']] : []))),
    lastLine: lastLineOf(attempt),
    afterInput,
    startedAt,
    endedAt,
    durationMs: elapsed(startedAt, endedAt),
  }
}

/** A reply's blocks, ending in the one that it ended in. */
export function blocksOf(reply: Reply): Delta[] {
  const prose = (['reasoning', 'text'] as const)
    .map((type, index) => ({ type, index, text: reply[type] }))
    .filter(({ text }) => text !== '')
  const calls = reply.calls.map(({ id, name, arguments: text }, index) => {
    return { type: 'tool-call' as const, index: index + 2, id, name, text }
  })
  return [...prose, ...calls].sort((a, b) => Number(a.type === reply.endedIn) - Number(b.type === reply.endedIn))
}

export function chunksOf(
  response: Pick<RecordedResponse, 'reply' | 'usage' | 'finish'> & Partial<RecordedResponse>,
): ModelChunk[] {
  const { reply, usage, finish, kind, failure } = response
  const windowFilled = kind === 'window-filled' && Boolean(failure)
  const blocks = blocksOf(reply)
  // With no usage, the number of deltas is the evidence of a masked cut, so it has to survive.
  const density = reply.deltas / blocks.reduce((sum, { text }) => sum + text.length, 0)
  const deltas = blocks.flatMap((block) => (usage ? [block] : split(block, Math.ceil(block.text.length * density))))
  return [
    ...deltas,
    ...(usage ? [{ type: 'usage' as const, usage }] : []),
    { type: 'finish', reason: finish, windowFilled },
  ]
}

export function split(block: Delta, count: number): Delta[] {
  const size = block.text.length / count
  if (!(count > 1)) return [block]
  return Array.from({ length: count }, (_, piece) => ({
    ...block,
    text: block.text.slice(Math.round(piece * size), Math.round((piece + 1) * size)),
  }))
}
