// Checks stored evidence by making it again.
import { load } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import { defaultLogFolders } from '../../census/sources.js'
import type { Problem } from '../../session/session.js'
import type { Difference } from '../sharing/differences.js'
import type { StandIn } from '../sharing/stand-ins.js'
import { changesSince } from './changes.js'
import { TOOL, evidenceAt, readEvidence, verdictOf } from './index.js'
import { matchSources, type Match, type MatchedSource } from './match.js'
import { commandOf, originalOptions, type EvidenceOptions } from './options.js'
import type { Evidence } from './schema.js'

export interface Verification {
  schema: 'cutoff.verify/1'
  /** Every source starts with the recorded bytes, and those give the recorded figures. */
  verified: boolean
  madeBy: string
  checkedBy: string
  /** Some of its sessions were written by `replay --emit`. */
  simulated: boolean
  sources: MatchedSource[]
  /** Logs that the evidence counts as unreadable. It cannot name them, so as many must be found. */
  unreadable: number
  /** Up to that count. */
  unreadableFound: number
  /** Null when a source is missing, so that nothing could be recomputed. */
  differences: Difference[] | null
  /** The sources and the measurements are as recorded, whether or not the judgements are. */
  intact: boolean
  /** Where this release judges, or replays, otherwise than the one that made the file. Only that one can check these. */
  judgementChanges: Difference[]
  replayChanges: Difference[]
  /** The name behind each stand-in. */
  standIns: StandIn[]
  problems: Problem[]
}

/** Recomputes stored evidence from the logs under `paths`, as far as they had been written when it was made. */
export async function verifyEvidence(file: string, givenPaths: readonly string[] = []): Promise<Verification> {
  const stored = await readEvidence(file)
  const paths = givenPaths.length > 0 ? givenPaths : defaultLogFolders(stored.options.harness ?? undefined)
  const matches = await matchSources(stored, paths)
  const local: Pick<Verification, 'standIns' | 'problems'> = { standIns: [], problems: [] }
  const listeners: EvidenceOptions = {
    onProblems: (problems) => (local.problems = problems),
    onStandIns: (standIns) => (local.standIns = standIns),
  }
  const complete = matches.length > 0 && matches.every(({ log }) => log)
  const changes = complete ? changesSince(stored, await recomputed(stored, matches, listeners)) : null
  const { differences = null, judgementChanges = [], replayChanges = [] } = changes ?? {}
  const intact = differences?.length === 0 && matches.every(({ state }) => state === 'same')
  const { unreadable } = stored.totals
  const unreadableFound = unreadable > 0 ? Math.min(unreadable, await countUnreadable(paths)) : 0
  return {
    schema: 'cutoff.verify/1',
    verified: intact && judgementChanges.length + replayChanges.length === 0 && unreadableFound === unreadable,
    madeBy: stored.tool.version,
    checkedBy: TOOL.version,
    simulated: stored.sessions.some(({ simulated }) => simulated),
    sources: stored.sources.map(({ session, bytes }, index) => {
      const { state, log } = matches[index]!
      return { session, state, file: log?.file ?? null, bytes }
    }),
    unreadable,
    unreadableFound,
    differences,
    intact,
    judgementChanges,
    replayChanges,
    ...local,
  }
}

const countUnreadable = async (paths: readonly string[]): Promise<number> =>
  (await load(paths, {})).problems.filter(({ severity }) => severity === 'unreadable').length

async function recomputed(stored: Evidence, matches: readonly Match[], listeners: EvidenceOptions): Promise<Evidence> {
  const logs = matches.map(({ log }) => log as Member)
  const lengths = new Map(
    matches.flatMap(({ state, log }, index) => (state === 'same' ? [[log!.file, stored.sources[index]!.bytes]] : [])),
  )
  const options = { ...(await originalOptions(stored, logs, lengths)), ...listeners }
  const fresh = await evidenceAt(
    logs.map(({ file }) => file),
    options,
    lengths,
  )
  fresh.totals.unreadable += stored.totals.unreadable
  fresh.totals.logs += stored.totals.unreadable
  // A source that has changed is reported as that, so that it can be said whether the figures have too.
  const changed = stored.sources.filter((_, index) => matches[index]!.state === 'changed')
  for (const { session, bytes, sha256 } of changed)
    Object.assign(fresh.sources.find((one) => one.session === session) ?? {}, { bytes, sha256 })
  const command = commandOf({ ...fresh.options, keepNames: stored.options.keepNames })
  return { ...fresh, command, verdict: verdictOf(fresh.totals) }
}
