import { harnessNamed } from '../harnesses/index.js'
import type { Finding } from '../session/finding.js'
import type { Problem, SessionHeader } from '../session/session.js'
import { isoTime } from '../session/time.js'
import { isFailed, responsesWithCuts } from './cost.js'
import { familiesOf } from './family.js'
import { incidentsOf, type Incident } from './incidents.js'
import { load, type LoadOptions, type Loaded } from './load.js'
import { lossesOf, type Loss } from './losses.js'
import type { Member } from './member.js'
import { noticesOf, type ParentNotice } from './notices.js'
import { settleFamilies } from './relatives.js'
import type { Summary } from './summary.js'
import { totalsOf, type Totals } from './totals.js'

export interface SessionReport {
  id: string
  label: string | null
  parent: string | null
  /** The parent's log, when it was among the inputs. Ids alone can repeat. */
  parentFile: string | null
  origin: SessionHeader['origin']
  harness: SessionHeader['harness']
  /** Null when the log does not record it. */
  harnessVersion: string | null
  /** Written by `replay --emit`, not by a harness. */
  simulated: boolean
  file: string
  formatVersion: number
  createdAt: string | null
  lastEventAt: string | null
  models: string[]
  /** The output caps that its own attempts were sent with, where logged. */
  caps: number[]
  /** The last turn's ending, or `open`. */
  outcome: string
  damaged: boolean
  /** Own attempts that streamed to their end. */
  responses: number
  /** Null when it has responses or cuts, and no response logged its usage. */
  outputTokens: number | null
  responsesWithoutUsage: number
  /** For a session with dropped calls: sessions of its family that were not read, where recovery could have happened. */
  missingRelatives: string[]
  /** A prompt that succeeded well past the declared window, which shows that window to be wrong. */
  beyondWindow: Summary['beyondWindow']
  findings: Finding[]
}

export interface Census {
  schema: 'cutoff.census/1'
  totals: Totals
  /** The work that is still missing, the worst first. */
  losses: Loss[]
  sessions: SessionReport[]
  incidents: Incident[]
  notices: ParentNotice[]
  /** A sentence for each kind of cut that these sessions' logs cannot show. */
  blindSpots: string[]
  problems: Problem[]
}

/** Finds the cuts and failures in the logs under `paths`, and what became of each dropped call. */
export async function census(paths: readonly string[] = [], options: LoadOptions = {}): Promise<Census> {
  return censusOf(await load(paths, options))
}

/** Settles the deliveries of what was loaded. `alsoFollowed` picks the findings, besides cuts, whose calls are followed up. */
export async function censusOf(
  { selected, problems }: Loaded,
  alsoFollowed: (finding: Finding) => boolean = isFailed,
): Promise<Census> {
  const allProblems = [...problems, ...(await settleFamilies(selected, alsoFollowed))]
  const owing = selected.filter(({ drops }) => drops.some(({ call }) => call.delivery !== null))
  const missing = new Map(familiesOf(owing).map((family) => [family, missingRelatives(family)]))
  const missingFor = new Map(owing.map((member) => [member, member.header.simulated ? [] : missing.get(member.family)]))
  const sessions = selected.map((member) => reportOf(member, missingFor.get(member) ?? []))
  return {
    schema: 'cutoff.census/1',
    totals: totalsOf(sessions, allProblems),
    losses: lossesOf(selected),
    sessions,
    incidents: incidentsOf(selected),
    notices: noticesOf(selected),
    blindSpots: [
      ...new Set(sessions.flatMap((one) => harnessNamed(one.harness)?.blindSpot?.(one.harnessVersion) ?? [])),
    ],
    problems: allProblems,
  }
}

function missingRelatives(family: readonly Member[]): string[] {
  const present = new Set(family.map(({ header }) => header.id))
  const named = family.flatMap(({ header, children }) => [header.parent ?? header.id, ...children.keys()])
  return [...new Set(named)].filter((id) => !present.has(id))
}

function reportOf(member: Member, missing: string[]): SessionReport {
  const { header } = member
  const unmeasured = responsesWithCuts(member) > 0 && member.responsesWithoutUsage === member.responses
  return {
    id: header.id,
    label: member.label,
    parent: header.parent,
    parentFile: member.parent?.file ?? null,
    origin: header.origin,
    harness: header.harness,
    harnessVersion: header.harnessVersion,
    simulated: header.simulated,
    file: member.file,
    formatVersion: header.formatVersion,
    createdAt: isoTime(header.createdAt),
    lastEventAt: isoTime(member.lastEventAt),
    models: member.models,
    caps: member.caps,
    outcome: member.outcome,
    damaged: member.damaged,
    responses: member.responses,
    outputTokens: unmeasured ? null : member.outputTokens,
    responsesWithoutUsage: member.responsesWithoutUsage,
    missingRelatives: missing,
    beyondWindow: member.beyondWindow,
    findings: member.findings,
  }
}
