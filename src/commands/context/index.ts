// What filled one session's window, request by request, and what compaction did or could have done about it.
import { mean } from 'simple-statistics'
import { DshHistory, type HistoryChange, type Rewrite } from '../../harnesses/dsh/history.js'
import { readLog } from '../../logs/read.js'
import type { FindingKind } from '../../session/finding.js'
import type { Attempt, Problem, SessionHeader } from '../../session/session.js'
import { isoTime } from '../../session/time.js'
import { CensusFold } from '../../census/summary.js'
import { replayCompaction, type CompactionReplay, type ReplayStep } from './replay.js'
import { ContextView, tokensOf, type Breakdown, type Weighed } from './view.js'
import { surveyOne, type LocateOptions } from '../../census/locate.js'
import { NothingReadError } from '../../census/load.js'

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

class RequestFold extends CensusFold {
  readonly requests: (Request & { loggedTokens: number | null })[] = []

  override attempt(attempt: Attempt): void {
    super.attempt(attempt)
    const { turn, step, line, finish, usage, limits } = attempt
    // These may have left no row of their own, so the log does not show which messages they held.
    if (!usage && (finish === 'unfinished' || finish === 'cancelled')) return
    // A subagent's request that only its parent's log holds did not use this window.
    if (step === null) return
    const request = { turn, step, attempt: attempt.attempt, line, contextWindow: limits.contextWindow }
    this.requests.push({ ...request, finding: this.latest?.kind ?? null, loggedTokens: usage?.promptTokens ?? null })
  }
}

interface Happened {
  rewrite: Rewrite
  line: number
  inherited: boolean
  hidden: Weighed[]
  added: Weighed[]
}

/** Walks a log's changes and requests in the order of their lines. */
class Timeline {
  readonly requests: ContextRequest[] = []
  readonly steps: (Omit<ReplayStep, 'contextWindow'> & Pick<Request, 'contextWindow'>)[] = []
  readonly happened: Happened[] = []
  private readonly view = new ContextView()
  private readonly byRewrite = new Map<Rewrite, Happened>()
  private added: Weighed[] = []
  private done = 0
  /** Results are pruned one event each; those with no request between them are one pass. */
  private pruning: Happened | null = null

  constructor(
    private readonly changes: readonly HistoryChange[],
    private readonly inheritedChanges: number,
  ) {}

  request({ loggedTokens, ...request }: RequestFold['requests'][number]): void {
    const { view } = this
    const { turn, step, attempt, line, contextWindow } = request
    this.advanceTo(line)
    this.requests.push({ ...request, estimated: loggedTokens === null, ...view.request(loggedTokens) })
    // A fork starts from its source's history as that was left, compactions included.
    const added = this.steps.length === 0 ? [...view.messages] : this.added
    this.steps.push({ turn, step, attempt, contextWindow, added, fixedTokens: view.fixedTokens, scale: view.scale })
    this.added = []
    this.pruning = null
  }

  advanceTo(line: number): void {
    for (; (this.changes[this.done]?.line ?? Infinity) < line; this.done++) this.apply(this.changes[this.done]!)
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

const sumTokens = (messages: readonly Weighed[]): number => messages.reduce((sum, one) => sum + tokensOf(one), 0)

const compactionOf = ({ rewrite, line, inherited, hidden, added }: Happened): LoggedCompaction => ({
  ...rewrite,
  time: isoTime(rewrite.time),
  line,
  inherited,
  hiddenMessages: hidden.length,
  estimatedFreedTokens: Math.round(sumTokens(hidden) - sumTokens(added)),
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

/** Only a DSH log shows what its prompts held. Its requests come from the same read, since a live log grows. */
async function readHistory(file: string): Promise<{ sink: RequestFold; timeline: Timeline; problems: Problem[] }> {
  const history = new DshHistory()
  let inheritedChanges = 0
  const newSink = (header: SessionHeader): RequestFold => {
    inheritedChanges = history.changes.length
    return new RequestFold(file, header)
  }
  const { session, problems } = await readLog(file, newSink, { onDshRow: (row, seq) => history.take(row, seq) })
  if (!session) throw new NothingReadError(problems)
  return { sink: session.sink, timeline: new Timeline(history.changes, inheritedChanges), problems }
}

/** `session` is a log, a session's folder or an id prefix. */
export async function context(session: string, options: ContextOptions = {}): Promise<ContextReport> {
  const { member, problems } = await surveyOne(session, options, (file, header) => new RequestFold(file, header))
  const { header, label, file } = member
  const hasHistory = header.harness === 'dsh'
  const read = hasHistory ? await readHistory(file) : null
  const { sink, timeline } = read ?? { sink: member.sink, timeline: new Timeline([], 0) }
  for (const request of sink.requests) if (hasHistory || request.loggedTokens !== null) timeline.request(request)
  timeline.advanceTo(Infinity)
  return {
    schema: 'cutoff.context/1',
    session: { id: header.id, label, harness: header.harness, simulated: header.simulated, file },
    hasHistory,
    window: {
      logged: sink.requests.at(-1)?.contextWindow ?? null,
      given: options.window ?? null,
      stated: sink.findings.findLast(({ statedWindow }) => statedWindow !== null)?.statedWindow ?? null,
      disproved: sink.beyondWindow !== null,
    },
    requests: timeline.requests,
    compactions: timeline.happened.map(compactionOf),
    replay: hasHistory ? replayOf(timeline, options.window) : null,
    problems: read ? [...problems.filter((problem) => problem.file !== file), ...read.problems] : problems,
  }
}
