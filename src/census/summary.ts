// Folds one session's attempts into its counts and findings. Normal attempts leave nothing behind.
import { disprovesWindow, isCutKind } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { streamedToEnd } from '../session/reply.js'
import type { Attempt, LimitNotice, SessionHeader, SessionSink, TurnEnd } from '../session/session.js'
import { elapsed } from '../session/time.js'
import type { Drop } from './delivery.js'
import { WatchedKeys, interestOf } from './delivery-keys.js'
import {
  bareFinding,
  findingOf,
  isBadRequest,
  judge,
  judgeCalls,
  lastLineOf,
  ranInPart,
  type JudgedCall,
} from './findings.js'
import { Watchlist } from './watchlist.js'

export class CensusFold implements SessionSink {
  responses = 0
  responsesWithoutUsage = 0
  outputTokens = 0
  readonly caps = new Set<number>()
  readonly findings: Finding[] = []
  readonly drops: Drop[] = []
  readonly notices: LimitNotice[] = []
  /** The children that it names, and the labels that it gave them. */
  readonly children = new Map<string, string | null>()
  /** Watches this session's runs from its first drop on. */
  watchlist: Watchlist
  /** The time of its latest tool run; infinite if it has runs but no times. */
  lastRunAt = -Infinity
  /** The finding on the latest attempt of the open turn. */
  protected latest: Finding | null = null
  /** The largest prompt that succeeded although it was well past the declared window. */
  beyondWindow: { contextWindow: number; promptTokens: number } | null = null
  private turnStartedAt: number | null = null
  private promptTokens: number | null = null
  /** A masked cut left broken JSON in the history, and no request has been accepted since. */
  private brokenHistory: Finding['causedBy'] = null

  constructor(
    private readonly file: string,
    header: SessionHeader,
  ) {
    this.watchlist = new Watchlist(file, header, new WatchedKeys())
  }

  attempt(attempt: Attempt): void {
    if (streamedToEnd(attempt.finish)) {
      this.responses++
      if (attempt.usage) this.outputTokens += attempt.usage.outputTokens
      else this.responsesWithoutUsage++
    }
    if (attempt.lastRunAt !== undefined) this.lastRunAt = Math.max(this.lastRunAt, attempt.lastRunAt ?? Infinity)
    if (attempt.limits.cap !== null) this.caps.add(attempt.limits.cap)
    this.watchlist.observe(attempt)
    const verdict = judge(attempt)
    this.latest = null
    const previousPromptTokens = this.promptTokens
    this.notePrompt(attempt)
    if (!verdict) return
    const calls = judgeCalls(attempt)
    const finding = (this.latest = findingOf(verdict, attempt, this.file, calls))
    if (finding.kind === 'context-window-exceeded') finding.previousPromptTokens = previousPromptTokens
    if (finding.kind === 'error' && isBadRequest(finding.failure)) finding.causedBy = this.brokenHistory
    if (finding.kind === 'masked-truncation' && !finding.failure && calls.some(({ call }) => !call.complete))
      this.brokenHistory = { turn: finding.turn, step: finding.step, attempt: finding.attempt, line: finding.line }
    this.findings.push(finding)
    this.addDrops(attempt, finding, isCutKind(finding.kind) ? calls : calls.filter(ranInPart))
  }

  turnStart(time: number | null): void {
    this.turnStartedAt = time
    this.latest = null
  }

  turnEnd({ ending, time }: TurnEnd): void {
    if (this.latest) {
      this.latest.endedTurn = true
      // Crash repair closes a turn with a borrowed time.
      this.latest.turnMs = ending === 'interrupted' ? null : elapsed(this.turnStartedAt, time)
    }
    this.turnStartedAt = null
    this.latest = null
  }

  summaryCut(line: number, turn: number | null, time: number | null): void {
    const at = { file: this.file, line, turn, step: null, attempt: null }
    this.findings.push(bareFinding({ kind: 'summary-cut', inferredFrom: [] }, at, time))
  }

  limitNotice(notice: LimitNotice): void {
    this.notices.push(notice)
  }

  child(id: string, label: string | null): void {
    this.children.set(id, label ?? this.children.get(id) ?? null)
  }

  private notePrompt({ finish, usage, limits: { contextWindow } }: Attempt): void {
    if (!streamedToEnd(finish)) return
    const promptTokens = (this.promptTokens = usage?.promptTokens ?? null)
    this.brokenHistory = null
    if (promptTokens === null || contextWindow === null || !disprovesWindow(promptTokens, contextWindow)) return
    if (promptTokens > (this.beyondWindow?.promptTokens ?? 0)) this.beyondWindow = { contextWindow, promptTokens }
  }

  protected addDrops(attempt: Attempt, finding: Finding, calls: readonly JudgedCall[]): void {
    const lastLine = lastLineOf(attempt)
    for (const judged of calls) {
      const { call, args, action, run, finding: called } = judged
      if ((called.succeeded && !ranInPart(judged)) || action.kind === 'note') continue
      const interest = interestOf(call.name, action, call.complete ? args.values : null, run?.cwd ?? attempt.cwd)
      const wholeFile = action.kind === 'write'
      this.drops.push({ ...interest, finding, call: called, wholeFile, time: attempt.endedAt, lastLine })
      this.watchlist.keys.add(interest)
    }
  }
}
