// What filled one session's window, request by request, and what compaction did or could have done about it.
import { mean } from 'simple-statistics'
import type { Collector } from '../../census/collector.js'
import { loadOne, type LocateOptions } from '../../census/locate.js'
import { reread, type Member } from '../../census/member.js'
import { DshHistory, type HistoryChange, type Rewrite } from '../../harnesses/dsh/history.js'
import { dsh } from '../../harnesses/dsh/index.js'
import { dshFormat } from '../../harnesses/dsh/reader.js'
import type { Finding, FindingKind } from '../../session/finding.js'
import { firstIndex, sumOf } from '../../session/group.js'
import type { Attempt, Problem, SessionHeader } from '../../session/session.js'
import { isoTime } from '../../session/time.js'
import { replayCompaction, type CompactionReplay, type ReplayStep } from './replay.js'
import { ContextView, tokensOf, type Breakdown, type Weighed } from './view.js'

export interface ContextOptions extends LocateOptions {
  /** The window to replay at. By default, the logged one. */
  window?: number
}

interface Request extends Pick<Attempt, 'turn' | 'step' | 'attempt' | 'line'> {
  contextWindow: number | null
  finding: FindingKind | null
}

export interface ContextRequest extends Request, Breakdown {
  /** `promptTokens` is not logged. The parts are estimates in any case. */
  estimated: boolean
}

export interface LoggedCompaction extends Omit<Rewrite, 'time'> {
  line: number
  time: string | null
  /** It happened in the session that this one was forked from. */
  inherited: boolean
  hiddenMessages: number
  /** What it hid, less what it put in. */
  estimatedFreedTokens: number
}

export interface ContextReport {
  schema: 'cutoff.context/1'
  session: Pick<SessionHeader, 'id' | 'harness' | 'simulated'> & { label: string | null; file: string }
  /** False when the log does not show what its prompts held. All of each prompt is then `unexplained`. */
  hasHistory: boolean
  window: {
    /** At the last request. */
    logged: number | null
    given: number | null
    /** The window that an overflow error names. */
    stated: number | null
    /** A prompt succeeded well past the logged window. */
    disproved: boolean
  }
  requests: ContextRequest[]
  compactions: LoggedCompaction[]
  /** Null without a history, a request or a window. */
  replay: CompactionReplay | null
  problems: Problem[]
}

interface Happened {
  rewrite: Rewrite
  line: number
  inherited: boolean
  hidden: Weighed[]
  added: Weighed[]
}

/** Walks a log's changes and requests in the order of their lines. */
class Timeline implements Collector {
  readonly requests: ContextRequest[] = []
  readonly steps: (Omit<ReplayStep, 'contextWindow'> & Pick<Request, 'contextWindow'>)[] = []
  readonly happened: Happened[] = []
  /** At the last request. */
  loggedWindow: number | null = null
  private readonly view = new ContextView()
  private readonly byRewrite = new Map<Rewrite, Happened>()
  private added: Weighed[] = []
  private done = 0
  /** Results are pruned one event each; those with no request between them are one pass. */
  private pruning: Happened | null = null
  private readonly inheritedChanges: number

  /** `history` grows as the log is read, and what has been walked is taken from it. */
  constructor(private readonly history: DshHistory | null) {
    this.inheritedChanges = history?.changes.length ?? 0
  }

  attempt(
    { turn, step, attempt, line, finish, usage, limits: { contextWindow } }: Attempt,
    finding: Finding | null,
  ): void {
    // These may have left no row of their own, so the log does not show which messages they held.
    if (!usage && (finish === 'unfinished' || finish === 'cancelled')) return
    // A subagent's request that only its parent's log holds did not use this window.
    if (step === null) return
    this.loggedWindow = contextWindow
    const loggedTokens = usage?.promptTokens ?? null
    if (!this.history && loggedTokens === null) return
    const { view } = this
    this.advanceTo(line)
    const { promptTokens, parts, resultsByTool } = view.request(loggedTokens)
    const [kind, estimated] = [finding?.kind ?? null, loggedTokens === null]
    // Spread, each would take twice the room.
    this.requests.push({
      turn,
      step,
      attempt,
      line,
      contextWindow,
      finding: kind,
      estimated,
      promptTokens,
      parts,
      resultsByTool,
    })
    // A fork starts from its source's history as that was left, compactions included.
    const added = this.steps.length === 0 ? [...view.messages] : this.added
    this.steps.push({ turn, step, attempt, contextWindow, added, fixedTokens: view.fixedTokens, scale: view.scale })
    this.added = []
    this.pruning = null
  }

  advanceTo(line: number): void {
    const changes = this.history?.changes ?? []
    for (const change of changes.splice(
      0,
      firstIndex(changes, (one) => one.line >= line),
    )) {
      this.apply(change)
      this.done++
    }
  }

  private apply(change: HistoryChange): void {
    if (change.type === 'header') this.view.setHeader(change.message)
    else if (change.type === 'append') this.added.push(this.view.append(change.message))
    else if (change.type === 'compaction') this.begin(change.rewrite, change.line)
    else {
      const { added, hidden } = this.view.replace(change.message, change.ends)
      const happened = change.rewrite && this.byRewrite.get(change.rewrite)
      happened?.added.push(added)
      for (const message of hidden) happened?.hidden.push(message)
    }
  }

  private begin(rewrite: Rewrite, line: number): void {
    const inherited = this.done < this.inheritedChanges
    const isPrune = rewrite.kind === 'prune'
    const happened = (isPrune && this.pruning) || { rewrite, line, inherited, hidden: [], added: [] }
    if (happened !== this.pruning) this.happened.push(happened)
    this.byRewrite.set(rewrite, happened)
    this.pruning = isPrune ? happened : null
  }
}

const compactionOf = ({ rewrite, line, inherited, hidden, added }: Happened): LoggedCompaction => ({
  ...rewrite,
  time: isoTime(rewrite.time),
  line,
  inherited,
  hiddenMessages: hidden.length,
  estimatedFreedTokens: Math.round(sumOf(hidden, tokensOf) - sumOf(added, tokensOf)),
})

function replayOf({ steps, happened }: Timeline, window: number | undefined): CompactionReplay | null {
  const known = window ?? steps.findLast(({ contextWindow }) => contextWindow !== null)?.contextWindow
  if (!known || steps.length === 0) return null
  const summaries = happened.flatMap(({ rewrite, added }) => (rewrite.kind === 'summary' ? added.map(tokensOf) : []))
  return replayCompaction(
    steps.map((step) => ({ ...step, contextWindow: window ?? step.contextWindow ?? known })),
    summaries.length > 0 ? Math.round(mean(summaries)) : null,
  )
}

/** Only a DSH log shows what its prompts held. */
function timelineOf(member: Member): Promise<Timeline> {
  const history = new DshHistory()
  return reread(member, () => new Timeline(history), dshFormat({ onRow: (row, seq) => history.take(row, seq) }))
}

/** `session` is a log, a session's folder or an id prefix. */
export async function context(session: string, options: ContextOptions = {}): Promise<ContextReport> {
  const { member, problems } = await loadOne(session, options, (_, { harness }) =>
    harness === dsh.name ? { attempt(): void {} } : new Timeline(null),
  )
  const { header, label, file, detail } = member
  const hasHistory = header.harness === dsh.name
  const timeline = detail instanceof Timeline ? detail : await timelineOf(member)
  timeline.advanceTo(Infinity)
  return {
    schema: 'cutoff.context/1',
    session: { id: header.id, label, harness: header.harness, simulated: header.simulated, file },
    hasHistory,
    window: {
      logged: timeline.loggedWindow,
      given: options.window ?? null,
      stated: member.findings.findLast(({ statedWindow }) => statedWindow !== null)?.statedWindow ?? null,
      disproved: member.beyondWindow !== null,
    },
    requests: timeline.requests,
    compactions: timeline.happened.map(compactionOf),
    replay: hasHistory ? replayOf(timeline, options.window) : null,
    problems,
  }
}
