// One side of a comparison: what a census says of each session, from logs or from a saved file.
import type { Attempt, Input, Problem, SessionHeader } from '../../session/session.js'
import { actionOf } from '../../session/tools.js'
import { CensusFold } from '../../census/summary.js'
import { censusOf, type Census, type SessionReport } from '../../census/census.js'
import { isCut, isFailed, type Fault } from '../../census/cost.js'
import { linkFamilies, type Member } from '../../census/family.js'
import { select, type Filters } from '../../census/filters.js'
import { resolvedPath } from '../../census/paths.js'
import { survey, type SurveyOptions } from '../../census/load.js'
import { taskDigest } from '../../census/task.js'

/** What the census leaves out, because it would have to parse every prompt and every write. */
interface Extras {
  /** A digest of its first prompt. */
  task: string | null
  /** How many different files its tools wrote or edited with success. */
  deliveredFiles: number | null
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

const mayChangeFiles = (name: string): boolean =>
  /^(?:write|edit)$/.test(actionOf(name, { state: 'complete', values: {}, open: null }).kind)

class SampleFold extends CensusFold {
  task: string | null = null
  readonly files = new Set<string>()
  private readonly cwd: string | null

  constructor(file: string, header: SessionHeader) {
    super(file, header)
    this.cwd = header.cwd
  }

  input(text: string, { source }: Input): void {
    if (source === 'user') this.task ??= taskDigest(text, this.cwd)
  }

  override attempt(attempt: Attempt): void {
    super.attempt(attempt)
    if (attempt.lastRunAt === undefined) return
    // A call that ran on repaired arguments delivered only a part.
    const broken = this.latest?.calls.filter((call) => !call.complete) ?? []
    for (const run of attempt.runs()) {
      const counts =
        run.result === 'succeeded' && mayChangeFiles(run.name) && !broken.some(({ id }) => id === run.callId)
      const values = counts ? run.arguments() : null
      const changes = values ? actionOf(run.name, { state: 'complete', values, open: null }).changes : []
      for (const { path } of changes) this.files.add(resolvedPath(path, this.cwd))
    }
  }
}

/** The census of `paths`, with each session's task and delivered files. Saved as JSON, it stands in for the logs. */
export async function fullCensus(paths: readonly string[] = [], options: SurveyOptions = {}): Promise<FullCensus> {
  const read = await survey(paths, options, (file, header) => new SampleFold(file, header))
  const census = await censusOf(read, options)
  const sessions = census.sessions.map((session, index) => {
    const { task, files } = read.selected[index]!.sink
    return { ...session, task, deliveredFiles: files.size }
  })
  return { ...census, sessions }
}

const timeOf = (iso: string | null): number | null => (iso === null ? null : Date.parse(iso))

/** Links the sessions into families, and keeps those that pass the filters. */
export function membersOf(sessions: readonly Observed[], filters: Filters = {}): Member<Observed>[] {
  const members = sessions.map((sink): Member<Observed> => {
    const { id, parent, origin, harnessVersion, formatVersion, file, label, outcome, models } = sink
    // Deliveries are settled already, so simulated sessions can be linked as the families that they copy.
    const known = {
      id,
      parent,
      origin,
      harnessVersion,
      simulated: false,
      formatVersion,
      createdAt: timeOf(sink.createdAt),
    }
    const header = { ...known, harness: sink.harness, cwd: null }
    const links = { storedLength: 0, subagentLabel: null, damaged: false, parent: null, family: [] }
    return { header, file, label, outcome, models, lastEventAt: timeOf(sink.lastEventAt), sink, ...links }
  })
  linkFamilies(members)
  return select(members, filters)
}

export const cutsIn = ({ findings }: Observed): number => findings.filter(isCut).length

export const lostWork = ({ findings }: Observed): boolean =>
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
