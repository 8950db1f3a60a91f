// Folds one session's attempts into its counts and findings. Normal attempts leave nothing behind.
import { isCutKind } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { streamedToEnd } from '../session/reply.js'
import type { Attempt, LimitNotice, SessionHeader, SessionSink, TurnEnd } from '../session/session.js'
import { elapsed } from '../session/time.js'
import type { Drop } from './delivery.js'
import { bareFinding, findingOf, judge, judgeCalls, type JudgedCall } from './judge.js'
import { Watchlist, interestOf } from './watchlist.js'

export class CensusFold implements SessionSink {
  responses = 0
  responsesWithoutUsage = 0
  outputTokens = 0
  readonly findings: Finding[] = []
  readonly drops: Drop[] = []
  readonly notices: LimitNotice[] = []
  readonly children = new Set<string>()
  /** Watches this session's runs from its first drop on. */
  watchlist: Watchlist
  /** The time of its latest tool run; infinite if it has runs but no times. */
  lastRunAt = -Infinity
  /** The finding on the latest attempt of the open turn. */
  protected latest: Finding | null = null
  private turnStartedAt: number | null = null

  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
  ) {
    this.watchlist = new Watchlist(file, header)
  }

  attempt(attempt: Attempt): void {
    if (streamedToEnd(attempt.finish)) {
      this.responses++
      if (attempt.usage) this.outputTokens += attempt.usage.outputTokens
      else this.responsesWithoutUsage++
    }
    if (attempt.lastRunAt !== undefined) {
      this.lastRunAt = Math.max(this.lastRunAt, attempt.lastRunAt ?? Infinity)
      if (this.watchlist.active) for (const run of attempt.runs()) this.watchlist.observe(run)
    }
    const verdict = judge(attempt)
    this.latest = null
    if (!verdict) return
    const calls = judgeCalls(attempt)
    const finding = (this.latest = findingOf(verdict, attempt, this.file, calls))
    this.findings.push(finding)
    if (isCutKind(finding.kind)) this.addDrops(attempt, finding, calls)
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

  child(id: string): void {
    this.children.add(id)
  }

  private addDrops(attempt: Attempt, finding: Finding, calls: readonly JudgedCall[]): void {
    const lastLine = attempt.runs().at(-1)?.line ?? attempt.line
    for (const { call, args, action, finding: called } of calls) {
      if (called.succeeded || action.kind === 'note') continue
      const interest = interestOf(call.name, action, call.complete ? args.values : null, this.header.cwd)
      const wholeFile = action.kind === 'write'
      this.drops.push({ ...interest, finding, call: called, wholeFile, time: attempt.endedAt, lastLine })
      this.watchlist.watch(interest)
    }
  }
}
