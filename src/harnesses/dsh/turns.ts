// Groups a session's own rows into attempts and turns. An attempt goes to the sink once its tool results are in.
import { asArray, asObject, asString, type JsonObject } from '../../session/json.js'
import type { Limits } from '../../session/reply.js'
import type { SessionSink } from '../../session/session.js'
import { DshAttempt } from './attempt.js'
import { isReplacement, maySettleChild, textOfBlocks } from './peek.js'
import type { Row } from './row.js'
import { failureOf } from './stream.js'

/** The settings in force. A fork inherits them without repeating them. */
export interface Route {
  model: string | null
  provider: string | null
  limits: Limits
  cwd: string | null
}

const BACKGROUND_LIMIT = 'ran out of room'
const SUMMARY_CUT = 'summarization truncated at the token cap'

/** Plain JSON. */
export interface TurnState {
  /** The last turn's ending; null while one is open, or before the first. */
  ending: string | null
  label: string | null
  models: string[]
  turn: number | null
  step: number | null
  attempts: number
  /** No event marks a request, so the step's last event before it stands in. */
  requestAt: number | null
  /** The line after which a request should have gone out, until the log shows its response. */
  awaitedSince: number | null
  afterInput: boolean
}

const START = { ending: null, label: null, turn: null, step: null, requestAt: null, awaitedSince: null }

export class TurnFold {
  private current: DshAttempt | null = null

  constructor(
    private readonly sink: SessionSink,
    private readonly route: Route,
    private readonly at: TurnState = { ...START, models: [], attempts: 0, afterInput: false },
  ) {}

  /** Null while an attempt is open. */
  state(): TurnState | null {
    return this.current ? null : this.at
  }

  take(row: Row): void {
    switch (row.type) {
      case 'tool-call-chunks':
      case 'reasoning-chunks':
      case 'text-chunks':
      case 'assistant/chunk':
        return (this.current?.streaming && this.isCurrentStep(row) ? this.current : this.begin(row)).addChunk(row)
      case 'assistant/message':
      case 'assistant/attempt':
        if (row.type === 'assistant/message' && isReplacement(row)) return
        return (this.current?.awaitsMessage && this.isCurrentStep(row) ? this.current : this.begin(row)).settle(row)
      case 'tool/call':
      case 'tool/code-dispatch':
      case 'tool/ptc-dispatch':
        return this.current?.addToolRow(row)
      case 'working-directory/change':
        return this.current?.moveTo(this.route.cwd, row.line)
      case 'tool/result':
        return isReplacement(row) ? undefined : this.current?.addToolRow(row)
      case 'step/start':
      case 'llm/retry-started':
        if (this.current?.finish === 'unfinished') this.current.breakOff('error', row.time, null)
        if (row.type === 'step/start') this.enterStep(row)
        return this.awaitResponse(row)
      case 'user/message':
        return this.input(row)
      case 'system/message':
      case 'request/header':
      case 'request/context':
      case 'hook/result':
        return this.delayRequest(row)
      case 'compaction/end':
        return this.compactionEnd(row)
      case 'turn/start':
        this.flush()
        this.at.ending = null
        return this.sink.turnStart?.(row.time)
      case 'turn/end':
        return this.turnEnd(row)
      case 'agent/inbox/spliced':
        return this.queued(row)
      case 'subagent/descriptor':
        this.at.label = asString(row.data.label) ?? this.at.label
        return
      case 'subagent/catalog':
        return this.catalog(row.data)
      case 'step/end':
      case 'session/title':
      case 'session/end-seed':
      case 'other':
        return
    }
  }

  /** Hands over what is pending: at the end of the log, or where a turn stops with no `turn/end`. */
  flush(): void {
    if (this.at.awaitedSince !== null) this.open(this.at.awaitedSince)
    this.deliver()
  }

  /** Rows were lost, so an attempt that has no end, or has not shown itself yet, may well have had one. */
  skipGap(): void {
    this.at.awaitedSince = null
    if (this.current?.finish === 'unfinished') this.current.skipGap()
    this.at.requestAt = null
  }

  private isCurrentStep(row: Row): boolean {
    return row.turn === this.at.turn && row.step === this.at.step
  }

  private enterStep(row: Row): void {
    this.deliver()
    this.at.turn = row.turn
    this.at.step = row.step
    this.at.attempts = 0
    this.at.requestAt = null
  }

  private awaitResponse(row: Row): void {
    this.deliver()
    this.at.awaitedSince = row.line
    this.at.requestAt = row.time
  }

  private delayRequest(row: Row): void {
    if (this.at.awaitedSince !== null) this.at.requestAt = row.time
  }

  private begin(row: Row): DshAttempt {
    if (!this.isCurrentStep(row)) this.enterStep(row)
    return this.open(row.line)
  }

  private open(line: number): DshAttempt {
    this.deliver()
    const { turn, step, afterInput, requestAt: startedAt } = this.at
    const { model, provider, limits, cwd } = this.route
    if (model !== null && !this.at.models.includes(model)) this.at.models.push(model)
    this.at.awaitedSince = null
    this.at.afterInput = false
    const attempt = ++this.at.attempts
    this.current = new DshAttempt({ line, turn, step, attempt, model, cwd, limits, startedAt, afterInput }, provider)
    return this.current
  }

  private deliver(): void {
    const attempt = this.current
    if (!attempt) return
    this.current = null
    this.at.requestAt = attempt.endedAt
    this.sink.attempt(attempt)
    if (attempt.hasFailedResult && this.sink.limitNotice)
      for (const notice of attempt.limitNotices()) this.sink.limitNotice(notice)
  }

  private input(row: Row): void {
    if (isReplacement(row)) return
    this.at.afterInput = true
    this.delayRequest(row)
    this.sink.input?.(textOfBlocks(row.data.content), {
      source: asString(asObject(row.data.source).kind) ?? 'user',
      line: row.line,
      time: row.time,
    })
  }

  private compactionEnd(row: Row): void {
    const error = asString(row.data.error)
    // The retry after an overflow is announced by nothing else.
    if (error === null && this.current?.finish === 'error' && row.turn === this.at.turn) this.awaitResponse(row)
    else this.delayRequest(row)
    const outcome = error === null ? 'completed' : error.includes(SUMMARY_CUT) ? 'cut' : 'failed'
    this.sink.compaction?.({ outcome, line: row.line, turn: row.turn, time: row.time })
  }

  private turnEnd(row: Row): void {
    const reason = asObject(row.data.reason)
    const ending = (this.at.ending = asString(reason.kind) ?? 'unknown')
    // Any other ending with no response means that the step was stopped before its request.
    if (this.at.awaitedSince !== null && (ending === 'aborted' || ending === 'interrupted'))
      this.open(this.at.awaitedSince)
    this.at.awaitedSince = null
    if (this.current?.finish === 'unfinished') {
      if (ending === 'aborted') this.current.breakOff('cancelled', row.time, null)
      else if (ending !== 'interrupted')
        this.current.breakOff('error', row.time, ending === 'error' ? failureOf(reason.error) : null)
    }
    this.deliver()
    this.sink.turnEnd?.({ turn: row.turn, ending, line: row.line, time: row.time })
  }

  /** A notice is in the queue whether or not the parent ever consumed it. */
  private queued(row: Row): void {
    if (!maySettleChild(row)) return
    for (const message of asArray(row.data.inserted)) {
      const source = asObject(asObject(message).source)
      const childId = asString(source.senderSessionId)
      if (source.kind !== 'subagent-settled' || childId === null) continue
      this.sink.child?.(childId, null)
      const text = asString(source.summary) ?? textOfBlocks(asObject(message).content)
      this.sink.settlement?.({ childId, text, line: row.line, time: row.time })
      if (text.includes(BACKGROUND_LIMIT))
        this.sink.limitNotice?.({
          childId,
          label: null,
          calledAt: null,
          said: BACKGROUND_LIMIT,
          line: row.line,
          time: row.time,
        })
    }
  }

  /** An external child has no local log, and rows of version 3 only register names. */
  private catalog({ childId, label, mode, version }: JsonObject): void {
    if (typeof childId === 'string' && mode !== 'external' && version !== 3) this.sink.child?.(childId, asString(label))
  }
}
