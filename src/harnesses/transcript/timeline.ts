// Numbers a transcript's attempts and works out its turns, which these harnesses do not log.
import type { SessionFacts } from '../../logs/source.js'
import type { Compaction, Input, SessionHeader, SessionSink } from '../../session/session.js'
import type { ToolTable } from '../../session/tools.js'
import { TranscriptAttempt, type CallResult, type LoggedCall } from './attempt.js'

/** Later records add to an attempt: its other blocks, its results, the sign that it was cut. So it waits its turn. */
const EVENTS_HELD = 64

const SETTLED = /^\s*<task-notification>[^]{0,200}?<task-id>([^<]+)<\/task-id>/

export class Timeline {
  /** The last turn's ending; null while one is open, or before the first. */
  ending: string | null = null
  title: string | null = null
  /** As the latest record gave it. */
  cwd: string | null = null
  readonly models = new Set<string>()
  /** The open turn's latest attempt. */
  last: TranscriptAttempt | null = null
  /** No input has come since `last`. */
  quiet = false
  private readonly held: (TranscriptAttempt | (() => void))[] = []
  private turn = 0
  private inTurn = false
  private retrying = false

  constructor(
    private readonly sink: SessionSink,
    private readonly tools: ToolTable,
  ) {}

  /** A person's message, or in a subagent its parent's. */
  prompt(text: string, line: number, time: number | null): void {
    if (this.last) this.endTurn(this.endingSoFar() ?? 'interrupted')
    this.startTurn(time)
    this.input(text, { source: 'user', line, time })
  }

  /** Something that starts a new turn if the last one is over, provided that a request follows. */
  news(text: string, source: string, line: number, time: number | null): void {
    const ending = this.endingSoFar()
    if (ending !== null) this.endTurn(ending)
    const childId = SETTLED.exec(text)?.[1]
    if (childId !== undefined) this.hold(() => this.sink.settlement?.({ childId, text, line, time }))
    this.input(text, { source: childId === undefined ? source : 'subagent-settled', line, time })
  }

  /** A message that joins the open turn. */
  input(text: string, input: Input): void {
    this.quiet = false
    this.hold(() => this.sink.input?.(text, input))
  }

  /** `again`: it repeats the request before it. `retrying`: the harness says that it will repeat this one. */
  add(attempt: TranscriptAttempt, { again = false, retrying = false } = {}): void {
    this.startTurn(attempt.startedAt)
    const { last } = this
    const repeats = last !== null && this.quiet && (again || last.finish === 'error')
    attempt.step = (last?.step ?? 0) + Number(!repeats)
    attempt.attempt = repeats ? last.attempt + 1 : 1
    attempt.afterInput = !this.quiet
    this.last = attempt
    this.quiet = true
    this.retrying = retrying
    this.aside(attempt)
  }

  /** A subagent's attempt that only this log holds. It has no step. */
  aside(attempt: TranscriptAttempt): void {
    attempt.turn = this.turn || null
    attempt.cwd = this.cwd
    attempt.tools = this.tools
    this.hold(attempt)
  }

  /** Gives the result to the earliest call of that id that has none, in the latest attempt that has one. */
  result(callId: string | null, result: CallResult): { attempt: TranscriptAttempt; call: LoggedCall } | null {
    for (let index = this.held.length - 1; index >= 0; index--) {
      const attempt = this.held[index]
      if (!(attempt instanceof TranscriptAttempt)) continue
      const call = attempt.calls.find((one) => one.id === callId && !one.result)
      if (call) return { attempt, call: Object.assign(call, { result }) }
    }
    return null
  }

  compaction(line: number, time: number | null, outcome: Compaction['outcome'] = 'completed'): void {
    const compaction = { outcome, line, turn: this.turn || null, time }
    this.tell((sink) => sink.compaction?.(compaction))
  }

  /** Any other event, in its turn. */
  tell(event: (sink: SessionSink) => void): void {
    this.hold(() => event(this.sink))
  }

  child(id: string, label: string | null): void {
    this.sink.child?.(id, label)
  }

  endTurn(ending: string, at: { line: number; endedAt: number | null } | null = this.last): void {
    if (!this.inTurn || !at) return
    const end = { turn: this.turn, ending, line: at.line, time: at.endedAt }
    this.hold(() => this.sink.turnEnd?.(end))
    this.ending = ending
    this.inTurn = false
    this.last = null
  }

  /** The log ends. */
  close(header: SessionHeader, lastEventAt: number | null, subagentLabel: string | null = null): SessionFacts {
    const ending = this.endingSoFar()
    if (ending !== null) this.endTurn(ending)
    while (this.held.length > 0) this.deliver()
    const label = subagentLabel ?? this.title
    return { header, label, subagentLabel, outcome: this.ending ?? 'open', models: [...this.models], lastEventAt }
  }

  /** How the turn ended if nothing more comes; null if the harness had more to do. */
  private endingSoFar(): string | null {
    const { last } = this
    if (!last || this.retrying || last.calls.some((call) => call.result)) return null
    if (last.finish === 'stop') return 'completed'
    return last.finish === 'error' || (last.finish === 'max-tokens' && this.quiet) ? last.finish : null
  }

  private startTurn(time: number | null): void {
    if (this.inTurn) return
    this.inTurn = true
    this.ending = null
    this.turn++
    this.hold(() => this.sink.turnStart?.(time))
  }

  private hold(event: TranscriptAttempt | (() => void)): void {
    if (this.held.push(event) > EVENTS_HELD) this.deliver()
  }

  private deliver(): void {
    const event = this.held.shift()
    if (!(event instanceof TranscriptAttempt)) return event?.()
    if (event.model !== null) this.models.add(event.model)
    this.sink.attempt(event)
  }
}
