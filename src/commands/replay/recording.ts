// Hands on what a replay needs of a session: each cut and what followed it, each step that stalled or overflowed, and,
// for a backtest, each whole response above the cap to be tried.
import { allOf, type Collector } from '../../census/collector.js'
import { isCut } from '../../census/cost.js'
import { lastLineOf } from '../../census/findings.js'
import { reread, type Member } from '../../census/member.js'
import { hiddenWindow, totalOf } from '../../diagnoses/hidden-window.js'
import { spentTokens } from '../../engine/budget.js'
import { harnessNamed } from '../../harnesses/index.js'
import { callsWithRuns } from '../../session/calls.js'
import { disprovesWindow, mayHaveStoppedEarly } from '../../session/cut.js'
import type { Finding, FindingKind } from '../../session/finding.js'
import { sumOf } from '../../session/group.js'
import type { ModelChunk } from '../../session/message.js'
import {
  streamedToEnd,
  type Delta,
  type Limits,
  type NormalFinish,
  type Reply,
  type Usage,
} from '../../session/reply.js'
import type { Attempt, Failure, Finish, Locator } from '../../session/session.js'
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
  /** How and where its turn ended; `open` if it did not, and in a backtest. */
  turn: { ending: string; line: number }
}

export interface Recording extends Scene {
  /** Null for a whole response, kept for a backtest. */
  finding: Finding | null
  cut: RecordedResponse
  /** The later responses of its turn, up to the next cut. Those that went well are `hollowed`. */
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

const isRecorded = (finding: Finding): boolean => isCut(finding) || REPLAYED_FAILURES.has(finding.kind)

/** Without a backtest, a recorder keeps nothing of any other session. */
export const hasRecordings = ({ findings }: Member): boolean => findings.some(isRecorded)

/** For a cut: the log kept only a repaired or shortened copy of it. */
export const isAbridged = (attempt: Attempt): boolean =>
  attempt.endIsUnlogged === true || attempt.reply().calls.some((call) => call.abridged)

const OPEN_TURN = { ending: 'open', line: Infinity }

/** For a member that is read again. What it records holds the log's text, so `take` it as it comes. */
export class Recorder implements Collector {
  readonly abridged: Locator[] = []
  private recordings: (Recording | FailureRecording)[] = []
  private current: Recording | null = null
  private failing: FailureRecording | null = null
  private ranTools = false
  private findingsToCome: number
  private readonly turns: Map<Finding | null, Scene['turn'] | null | undefined>

  constructor(
    private readonly member: Member,
    private readonly backtestCap: number = Infinity,
  ) {
    this.turns = new Map(member.findings.map((finding, index) => [finding, member.turnEnds[index]]))
    this.findingsToCome = member.findings.filter(isRecorded).length
  }

  /** The rest of the log has nothing for it. */
  get isDone(): boolean {
    return this.backtestCap === Infinity && this.findingsToCome === 0 && !this.current && !this.failing
  }

  /** The recordings to which no later attempt can add, in the order in which they began. */
  take(): (Recording | FailureRecording)[] {
    const isOpen = (one: unknown): boolean => one === this.current || one === this.failing
    const all = this.recordings
    this.recordings = all.filter(isOpen)
    return all.filter((one) => !isOpen(one))
  }

  /** No later attempt is added to what has been recorded. */
  close(): void {
    this.current = this.failing = null
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (attempt.afterInput) this.ranTools = false
    if (finding && isRecorded(finding)) this.findingsToCome--
    this.keep(attempt, finding)
    if (streamedToEnd(attempt.finish)) this.ranTools = attempt.finish === 'tool-calls'
  }

  private keep(attempt: Attempt, finding: Finding | null): void {
    if (this.failing?.at.step !== attempt.step) this.failing = null
    if (!this.failing && finding && REPLAYED_FAILURES.has(finding.kind))
      this.recordings.push((this.failing = { ...this.sceneOf(attempt, finding), finding, attempts: [] }))
    this.failing?.attempts.push(recorded(attempt, attempt.finish, finding))
    const { finish } = attempt
    if (finding && isCut(finding)) {
      this.close()
      if (isAbridged(attempt)) return void this.abridged.push(this.sceneOf(attempt, finding).at)
      const cut = recorded(attempt, streamedToEnd(finish) ? finish : finishBehindError(finding), finding)
      this.current = { ...this.sceneOf(attempt, finding), finding, cut, sequel: [] }
      if (finding.diagnoses.includes(hiddenWindow.name))
        this.current.limits = { ...attempt.limits, contextWindow: totalOf(finding) }
      this.recordings.push(this.current)
      return
    }
    if (!streamedToEnd(finish)) return
    this.failing = null
    // Another harness's input after a cut is its own continuation, which DSH would not have sent.
    const afterInput = attempt.afterInput && !harnessNamed(this.member.header.harness)?.continuesByItself
    this.current?.sequel.push({ ...hollowed(recorded(attempt, finish, finding), attempt.limits), afterInput })
    if (this.isBacktested(attempt))
      this.recordings.push({
        ...this.sceneOf(attempt, null),
        finding: null,
        cut: recorded(attempt, finish, null),
        sequel: [],
      })
  }

  turnStart(): void {
    this.close()
    this.ranTools = false
  }

  turnEnd(): void {
    this.turnStart()
  }

  private isBacktested(attempt: Attempt): boolean {
    if (this.backtestCap === Infinity) return false
    const tokens = attempt.usage?.outputTokens ?? spentTokens({ reply: attempt.reply(), usage: null })
    return tokens > this.backtestCap && attempt.answered() && attempt.reply().calls.every((call) => call.complete)
  }

  private sceneOf({ line, turn, step, attempt, model, usage, limits }: Attempt, finding: Finding | null): Scene {
    const disproved = disprovesWindow(usage?.promptTokens ?? 0, limits.contextWindow ?? Infinity)
    return {
      at: { turn, step, attempt, file: this.member.file, line },
      model,
      limits: disproved ? { ...limits, contextWindow: null } : limits,
      subagent: this.member.header.origin === 'subagent',
      followsResult: this.ranTools,
      turn: this.turns.get(finding) ?? OPEN_TURN,
    }
  }
}

/** Reads `member` again, no faster than `play` takes its recordings. Gives the cuts that are abridged. */
export async function eachRecording(
  member: Member,
  backtestCap: number | undefined,
  play: (recording: Recording | FailureRecording) => Promise<void>,
): Promise<Locator[]> {
  const playAll = async (recorder: Recorder): Promise<void> => {
    for (const recording of recorder.take()) await play(recording)
  }
  const { recorder } = await reread(member, () => {
    const own = new Recorder(member, backtestCap)
    return {
      ...allOf({ recorder: own }),
      drained: (): Promise<void> => playAll(own),
      isDone: (): boolean => own.isDone,
    }
  })
  recorder.close()
  await playAll(recorder)
  return recorder.abridged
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

/** Slices of it take no room of their own. */
let blanks = '{}'

/** A turn can go on for any length. Where a response went well and has its usage, only its calls' lengths matter. */
function hollowed(response: RecordedResponse, limits: Limits): RecordedResponse {
  const { kind, finish, usage } = response
  if (kind !== null || usage === null || mayHaveStoppedEarly(finish, usage, limits)) return response
  const hollow = ({ length }: string): string => {
    if (length > blanks.length) blanks = '{}'.padStart(2 * length)
    return blanks.slice(blanks.length - length)
  }
  const { calls, reasoning } = response.reply
  const emptied = calls.map((call) => (call.complete ? { ...call, arguments: hollow(call.arguments) } : call))
  return { ...response, reply: { ...response.reply, reasoning: hollow(reasoning), calls: emptied } }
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
  const density = reply.deltas / sumOf(blocks, ({ text }) => text.length)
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
