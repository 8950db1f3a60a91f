// Evidence as it is stored: the figures, with the lines that word them and the command that makes them again.
import { createRequire } from 'node:module'
import { defaultLogFolders } from '../../census/sources.js'
import type { Problem } from '../../session/session.js'
import type { Difference } from '../sharing/differences.js'
import { changesSince } from './changes.js'
import { collect, type EvidenceOptions, type Figures } from './collect.js'
import { matchSources, type MatchedSource } from './match.js'
import type { Evidence } from './schema.js'
import { command } from '../../output/text.js'
import { verdictLines } from '../../output/verdict.js'

const TOOL = createRequire(import.meta.url)('agent-cutoff/package.json') as { name: string; version: string }

/** The paths are left to a variable, since they hold the names of folders. */
function commandOf({ harnessVersion, includeContent, ...others }: Figures['options']): string {
  const flags = Object.entries({ ...others, 'harness-version': harnessVersion })
  const words = flags.flatMap(([flag, value]) => (value === null ? [] : [`--${flag}`, value]))
  const line = command([
    'evidence',
    'LOGS',
    ...words,
    ...(includeContent ? ['--include-content'] : []),
    '--out',
    'evidence',
  ])
  return line.replace('LOGS', '"$LOGS"')
}

function documentOf({ options, harnesses, ...figures }: Figures): Evidence {
  return {
    schema: 'cutoff.evidence/1',
    tool: { name: TOOL.name, version: TOOL.version },
    command: commandOf(options),
    options,
    harnesses,
    verdict: verdictLines({ partial: 0, ...figures.totals }),
    ...figures,
  }
}

/** What the logs under `paths` show, holding no text of theirs but that on the allowlist. */
export async function evidence(paths: readonly string[] = [], options: EvidenceOptions = {}): Promise<Evidence> {
  return documentOf(await collect(paths, options))
}

/** Opens an `evidence.json` of this or any earlier release. */
export async function readEvidence(file: string): Promise<Evidence> {
  const [{ readJson, validated }, { EVIDENCE }] = await Promise.all([
    import('../../logs/document.js'),
    import('./schema.js'),
  ])
  return validated(file, readJson(file), EVIDENCE, 'an evidence file')
}

export interface Verification {
  schema: 'cutoff.verify/1'
  /** Every source starts with the recorded bytes, and those give the recorded figures. */
  verified: boolean
  madeBy: string
  checkedBy: string
  /** Some of its sessions were written by `replay --emit`. */
  simulated: boolean
  sources: MatchedSource[]
  /** Logs that the evidence counts as unreadable. It cannot name them, so that count is taken as it stands. */
  unreadable: number
  /** Null when a source is missing, so that nothing could be recomputed. */
  differences: Difference[] | null
  /** The sources and the measurements are as recorded, whether or not the judgements are. */
  intact: boolean
  /** Where this release judges, or replays, otherwise than the one that made the file. Only that one can check these. */
  judgementChanges: Difference[]
  replayChanges: Difference[]
  problems: Problem[]
}

/** Recomputes stored evidence from the logs under `paths`, as far as they had been written when it was made. */
export async function verifyEvidence(file: string, paths: readonly string[] = []): Promise<Verification> {
  const stored = await readEvidence(file)
  const sources = await matchSources(
    stored.sources,
    paths.length > 0 ? paths : defaultLogFolders(stored.options.harness ?? undefined),
  )
  const problems: Problem[] = []
  const complete = sources.length > 0 && sources.every(({ state }) => state !== 'missing')
  const changes = complete ? changesSince(stored, await recomputed(stored, sources, problems)) : null
  const { differences = null, judgementChanges = [], replayChanges = [] } = changes ?? {}
  const intact = differences?.length === 0 && sources.every(({ state }) => state === 'same')
  return {
    schema: 'cutoff.verify/1',
    verified: intact && judgementChanges.length + replayChanges.length === 0,
    madeBy: stored.tool.version,
    checkedBy: TOOL.version,
    simulated: stored.sessions.some(({ simulated }) => simulated),
    sources,
    unreadable: stored.totals.unreadable,
    differences,
    intact,
    judgementChanges,
    replayChanges,
    problems,
  }
}

async function recomputed(stored: Evidence, sources: readonly MatchedSource[], problems: Problem[]): Promise<Evidence> {
  const { parent, since, until, model, harness, control, harnessVersion, includeContent } = stored.options
  const lengths = new Map(sources.filter(({ state }) => state === 'same').map(({ file, bytes }) => [file!, bytes]))
  const figures = await collect(
    sources.flatMap(({ file }) => file ?? []),
    {
      parent: parent ?? undefined,
      since: since === null ? undefined : new Date(since),
      until: until === null ? undefined : new Date(until),
      model: model ?? undefined,
      harness: harness ?? undefined,
      control: control ?? undefined,
      harnessVersion: harnessVersion ?? undefined,
      includeContent,
      onProblems: (found) => problems.push(...found),
    },
    lengths,
  )
  figures.totals.unreadable += stored.totals.unreadable
  figures.totals.logs += stored.totals.unreadable
  return documentOf(figures)
}
