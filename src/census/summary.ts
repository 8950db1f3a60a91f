// What one log says by itself. Normal attempts leave nothing behind but their counts.
import { diagnose, review } from '../diagnoses/index.js'
import type { Past } from '../diagnoses/diagnosis.js'
import type { SessionFacts } from '../logs/source.js'
import { disprovesWindow } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { streamedToEnd } from '../session/reply.js'
import type { Attempt, Compaction, Input, LimitNotice, Problem } from '../session/session.js'
import type { SessionHeader, SessionSink, TurnEnd } from '../session/session.js'
import { elapsed } from '../session/time.js'
import { leastChars } from './changes.js'
import { cutAnswerOf } from './content.js'
import { isCut } from './cost.js'
import type { PlacedDrop } from './delivery.js'
import { WatchedKeys, interestOf } from './delivery-keys.js'
import { findingOf, judgeCalls, lastLineOf, type JudgedCall } from './findings.js'
import { stakeOf } from './stake.js'
import { taskDigest } from './task.js'
import { Watchlist, type Touches } from './watchlist.js'

/** Stands for the time of a run in a log that has no times. */
const ANY_TIME = Number.MAX_SAFE_INTEGER

interface Tally {
  /** Attempts that streamed to their end. */
  responses: number
  responsesWithoutUsage: number
  outputTokens: number
  caps: number[]
  findings: Finding[]
  /** For each finding, the end of its turn; null if it has none. */
  turnEnds: (Pick<TurnEnd, 'ending' | 'line'> | null)[]
  drops: PlacedDrop[]
  notices: LimitNotice[]
  /** The largest prompt that was served although it was well past the declared window. */
  beyondWindow: { contextWindow: number; promptTokens: number } | null
  /** The time of its latest tool run; null if it has none. */
  lastRunAt: number | null
  /** The line of its first own attempt. Until a fork's inherited part ends, a reader takes that for its own. */
  firstLine: number | null
  /** The line of its latest own attempt or turn end. */
  lastLine: number
  /** A digest of its first prompt. */
  task: string | null
  /** The lines on which a turn ended `max-tokens` although none of its responses shows a cut. */
  unseenCuts: number[]
  /** Its last response, if that is an answer which was cut. */
  cutAnswer: { line: number; chars: number } | null
}

/** Plain JSON. */
export interface Summary extends SessionFacts, Tally {
  file: string
  /** How much was stored when it was read. */
  storedLength: number
  /** Its own later runs that bear on its drops. */
  touches: Touches
  /** The children that it names, and the labels that it gave them. */
  children: [id: string, label: string | null][]
  problems: Problem[]
}

interface Progress extends Omit<Past, 'findings'> {
  turnStartedAt: number | null
  /** The latest attempt of the open turn has the last finding. */
  endsOnFinding: boolean
  /** An attempt of the open turn was cut. */
  turnWasCut: boolean
}

interface State extends Pick<Summary, 'children'> {
  tally: Tally
  progress: Progress
  watch?: ReturnType<Watchlist['state']>
}

const firstState = (): State => ({
  tally: {
    responses: 0,
    responsesWithoutUsage: 0,
    outputTokens: 0,
    caps: [],
    findings: [],
    turnEnds: [],
    drops: [],
    notices: [],
    beyondWindow: null,
    lastRunAt: null,
    firstLine: null,
    lastLine: 1,
    task: null,
    unseenCuts: [],
    cutAnswer: null,
  },
  progress: { accepted: null, compactions: [], turnStartedAt: null, endsOnFinding: false, turnWasCut: false },
  children: [],
})

export class SummaryFold implements SessionSink {
  /** Taken away after the first prompt, so that no other is parsed. */
  input?: (text: string, input: Input) => void
  private readonly tally: Tally
  private readonly past: Progress & Past
  private readonly children: Map<string, string | null>
  private readonly watchlist: Watchlist

  /** `state` is what `state()` gave. */
  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
    state: unknown = firstState(),
  ) {
    const { tally, progress, children, watch } = state as State
    this.tally = tally
    this.past = { ...progress, findings: tally.findings }
    this.children = new Map(children)
    this.watchlist = new Watchlist(file, header, new WatchedKeys(tally.drops), watch)
    this.input = tally.task === null ? this.firstPrompt : undefined
  }

  attempt(attempt: Attempt): Finding | null {
    const { tally, past } = this
    const verdict = diagnose(attempt, past)
    const calls = verdict ? judgeCalls(attempt) : []
    const finding = verdict && findingOf(verdict, attempt, calls, this.file, this.header.harness, past)
    this.count(attempt)
    const answer = cutAnswerOf(attempt, finding)
    if (answer) tally.cutAnswer = { line: attempt.line, chars: answer.text.length }
    this.watchlist.observe(attempt, finding)
    past.endsOnFinding = finding !== null
    past.turnWasCut ||= attempt.finish === 'max-tokens' || (finding !== null && isCut(finding))
    if (finding) this.addDrops(attempt, tally.findings.push(finding) - 1, calls)
    return finding
  }

  turnStart(time: number | null): void {
    this.closeTurn(null)
    Object.assign(this.past, { turnStartedAt: time, endsOnFinding: false, turnWasCut: false })
  }

  turnEnd({ ending, line, time }: TurnEnd): void {
    const { tally, past } = this
    // Crash repair closes a turn with a borrowed time.
    const turnMs = ending === 'interrupted' ? null : elapsed(past.turnStartedAt, time)
    if (past.endsOnFinding) Object.assign(tally.findings.at(-1)!, { endedTurn: true, turnMs })
    if (ending === 'max-tokens' && !past.turnWasCut) tally.unseenCuts.push(line)
    tally.lastLine = line
    this.closeTurn({ ending, line })
    this.turnStart(null)
  }

  compaction(compaction: Compaction): void {
    const { past, tally } = this
    past.compactions.push({
      ...compaction,
      responses: tally.responses,
      promptBefore: past.accepted?.promptTokens ?? null,
    })
  }

  limitNotice(notice: LimitNotice): void {
    this.tally.notices.push(notice)
  }

  child(id: string, label: string | null): void {
    this.children.set(id, label ?? this.children.get(id) ?? null)
  }

  state(): State {
    const { findings: _, ...progress } = this.past
    return { tally: this.tally, progress, children: [...this.children], watch: this.watchlist.state() }
  }

  /** The end of the fold. `revised`: a finding that `attempt` gave has changed its kind since. */
  finish(): Tally & Pick<Summary, 'touches' | 'children'> & { revised: boolean } {
    const { tally, file, header } = this
    const kinds = tally.findings.map(({ kind }) => kind)
    const findings = review(this.past, { file, harness: header.harness })
    const places = new Map(findings.map((finding, index) => [finding, index]))
    const ends = new Map(tally.findings.map((finding, index) => [finding, tally.turnEnds[index]]))
    return {
      ...tally,
      findings,
      turnEnds: findings.map((finding) => ends.get(finding) ?? null),
      drops: tally.drops.map((drop) => ({ ...drop, finding: places.get(tally.findings[drop.finding]!)! })),
      touches: this.watchlist.state().touches,
      children: [...this.children],
      revised: tally.findings.some(({ kind }, index) => kind !== kinds[index]),
    }
  }

  private closeTurn(end: Tally['turnEnds'][number]): void {
    const { turnEnds, findings } = this.tally
    while (turnEnds.length < findings.length) turnEnds.push(end)
  }

  private firstPrompt(text: string, { source }: Input): void {
    if (source !== 'user') return
    this.tally.task = taskDigest(text, this.header.cwd)
    this.input = undefined
  }

  private count(attempt: Attempt): void {
    const { tally } = this
    const {
      usage,
      limits: { cap, contextWindow },
      lastRunAt,
    } = attempt
    const promptTokens = usage?.promptTokens ?? null
    tally.firstLine = Math.min(tally.firstLine ?? Infinity, attempt.line)
    if (!attempt.isAside) tally.lastLine = attempt.line
    if (lastRunAt !== undefined) tally.lastRunAt = Math.max(tally.lastRunAt ?? 0, lastRunAt ?? ANY_TIME)
    if (cap !== null && !tally.caps.includes(cap)) tally.caps.push(cap)
    if (streamedToEnd(attempt.finish)) this.accept(attempt, promptTokens)
    // A failed attempt with output was served too.
    else if (!usage?.outputTokens) return
    if (promptTokens === null || contextWindow === null || !disprovesWindow(promptTokens, contextWindow)) return
    if (promptTokens > (tally.beyondWindow?.promptTokens ?? 0)) tally.beyondWindow = { contextWindow, promptTokens }
  }

  private accept(attempt: Attempt, promptTokens: number | null): void {
    const { tally, past } = this
    const { usage, line } = attempt
    tally.responses++
    if (usage) tally.outputTokens += usage.outputTokens
    else tally.responsesWithoutUsage++
    if (attempt.isAside) return
    tally.cutAnswer = null
    past.accepted = { line, promptTokens, resultSize: attempt.resultSize() }
    // An attempt arrives only after its results, and so can arrive after the compaction that followed it.
    for (
      let index = past.compactions.length - 1;
      index >= 0 && past.compactions[index]!.promptAfter === undefined;
      index--
    ) {
      const compaction = past.compactions[index]!
      if (line > compaction.line) compaction.promptAfter = promptTokens
      else Object.assign(compaction, { responses: tally.responses, promptBefore: promptTokens })
    }
  }

  /** Of every finding: a review may yet make it a cut, and `check` and `salvage` follow up failed attempts too. */
  private addDrops(attempt: Attempt, finding: number, calls: readonly JudgedCall[]): void {
    for (const [index, judged] of calls.entries()) {
      const { call, args, action, run, ranInPart } = judged
      if ((run?.result === 'succeeded' && !ranInPart) || action.kind === 'note') continue
      const interest = interestOf(call.name, action, call.complete ? args.values : null, run?.cwd ?? attempt.cwd)
      const when = { time: attempt.endedAt, lastLine: lastLineOf(attempt) }
      const text = {
        wholeFile: action.kind === 'write',
        changesFile: action.kind === 'write' || action.kind === 'edit',
        leastChars: leastChars(call, args, action),
      }
      this.tally.drops.push({ ...interest, ...when, ...text, stake: stakeOf(judged), finding, index })
      this.watchlist.keys.add(interest)
    }
  }
}
