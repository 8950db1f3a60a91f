// One side of a comparison: what a census says of each session, from logs or from a saved file.
import { censusOf, type Census, type SessionReport } from '../../census/census.js'
import { changesOf } from '../../census/changes.js'
import { never, type Collector } from '../../census/collector.js'
import { isCut, isFailed, type Fault } from '../../census/cost.js'
import { isLostToFailure } from '../../census/delivery.js'
import { linkFamilies, type Relative } from '../../census/family.js'
import { select, type Filters } from '../../census/filters.js'
import { load, type LoadOptions } from '../../census/load.js'
import type { Finding } from '../../session/finding.js'
import type { Attempt, Problem } from '../../session/session.js'
import { timeOf } from '../../session/time.js'

/** What the census leaves out, because it would have to parse every prompt and every write. */
interface Extras {
  /** A digest of its first prompt. */
  task: string | null
  /** How many different files its tools wrote or edited with success. */
  deliveredFiles: number | null
  /** Changes to files that failed attempts lost. Null in a census saved by 0.2. */
  lostToFailures: number | null
}

type Kept =
  'id' | 'label' | 'parent' | 'origin' | 'file' | 'harnessVersion' | 'simulated' | 'formatVersion' | 'harness' | 'caps'
type Counted =
  'createdAt' | 'lastEventAt' | 'models' | 'outcome' | 'responses' | 'outputTokens' | 'responsesWithoutUsage'

export interface Observed extends Pick<SessionReport, Kept | Counted>, Extras {
  findings: (Fault & { calls: { delivery: string | null }[] })[]
}

export interface Sample {
  sessions: Observed[]
  problems: Problem[]
}

/** A census that also has what a comparison needs. */
export interface FullCensus extends Census {
  sessions: (SessionReport & Extras)[]
}

class DeliveredFiles implements Collector {
  private readonly files = new Set<string>()

  constructor(private readonly known?: number) {}

  /** How many. */
  state(): number {
    return this.known ?? this.files.size
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    if (attempt.lastRunAt === undefined) return
    for (const { changes } of changesOf(attempt, finding, ['write', 'edit', 'unknown']))
      for (const { target, extent } of changes) if (extent === 'whole') this.files.add(target)
  }
}

/** The census of `paths`, with each session's task and delivered files. Saved as JSON, it stands in for the logs. */
export async function fullCensus(paths: readonly string[] = [], options: LoadOptions = {}): Promise<FullCensus> {
  const read = await load(paths, options, {
    newCollector: (_file, _header, state) => new DeliveredFiles(state as number | undefined),
    needsLog: never,
    name: 'delivered',
  })
  const census = await censusOf(read, isFailed)
  const sessions = census.sessions.map((session, index) => {
    const { task, detail, drops } = read.selected[index]!
    return { ...session, task, deliveredFiles: detail.state(), lostToFailures: drops.filter(isLostToFailure).length }
  })
  return { ...census, sessions }
}

export interface Compared extends Relative, Pick<Observed, 'label' | 'outcome'> {
  observed: Observed
}

/** Links the sessions into families, and keeps those that pass the filters. */
export function membersOf(sessions: readonly Observed[], filters: Filters = {}): Compared[] {
  const members = sessions.map((observed): Compared => {
    const { file, label, outcome, models } = observed
    // Deliveries are settled already, so simulated sessions can be linked as the families that they copy.
    const header = { ...observed, simulated: false, createdAt: timeOf(observed.createdAt), cwd: null }
    const links = { parent: null, family: [] }
    return { header, file, label, outcome, models, lastEventAt: timeOf(observed.lastEventAt), observed, ...links }
  })
  linkFamilies(members)
  return select(members, filters, ({ observed }) => observed.findings.length > 0)
}

export const cutsIn = ({ findings }: Observed): number => findings.filter(isCut).length

export const lostWork = ({ findings, lostToFailures }: Observed): boolean =>
  Boolean(lostToFailures) ||
  findings.some(({ calls }) => calls.some(({ delivery }) => delivery !== null && delivery !== 'recovered'))

/** A harness that hangs or is killed logs no loss and no error, and must not look the better for it. */
export const unfinished = ({ outcome }: Observed): boolean => outcome === 'open' || outcome === 'interrupted'

export const endedBadly = ({ outcome }: Observed): boolean => outcome === 'max-tokens' || outcome === 'error'

/** Its last fault dropped calls, and each was made good later in its family. */
function madeGood({ findings }: Observed): boolean {
  const deliveries = findings.at(-1)?.calls.flatMap(({ delivery }) => delivery ?? []) ?? []
  return deliveries.length > 0 && deliveries.every((delivery) => delivery === 'recovered')
}

/** To lose a file in silence, to stop with an error and to hang all leave the work undone. */
export const undelivered = (session: Observed): boolean =>
  lostWork(session) || unfinished(session) || (endedBadly(session) && !madeGood(session))

/** Requests are counted in every log. Their tokens are not, and a cost that is unknown must not look low. */
export const wastedRequests = ({ findings }: Observed): number =>
  findings.filter((finding) => isCut(finding) || isFailed(finding) || finding.kind === 'malformed-arguments').length
