import { readEach } from '../logs/read.js'
import type { Finding } from '../session/finding.js'
import type { Problem, SessionHeader } from '../session/session.js'
import { isoTime } from '../session/time.js'
import { CensusFold } from './summary.js'
import { settleDeliveries } from './delivery.js'
import type { Member } from './family.js'
import { incidentsOf, type Incident } from './incidents.js'
import { noticesOf, type ParentNotice } from './notices.js'
import { familyWatch, mayHaveRecovered, watchAgain } from './relatives.js'
import { familiesOf, survey, type Survey, type SurveyOptions } from './load.js'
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
  /** Null when it has responses and none logged its usage. */
  outputTokens: number | null
  responsesWithoutUsage: number
  /** For a session with dropped calls: sessions of its family that were not read, where recovery could have happened. */
  missingRelatives: string[]
  /** A prompt that succeeded well past the declared window, which shows that window to be wrong. */
  beyondWindow: CensusFold['beyondWindow']
  findings: Finding[]
}

export interface Census {
  schema: 'cutoff.census/1'
  totals: Totals
  sessions: SessionReport[]
  incidents: Incident[]
  notices: ParentNotice[]
  problems: Problem[]
}

/** Finds the cuts and failures in the logs under `paths`, and what became of each dropped call. */
export async function census(paths: readonly string[] = [], options: SurveyOptions = {}): Promise<Census> {
  return censusOf(await survey(paths, options, (file, header) => new CensusFold(file, header)), options)
}

export async function censusOf({ selected, problems }: Survey<CensusFold>, options: SurveyOptions): Promise<Census> {
  const chosen = new Set(selected)
  const families = familiesOf(selected)
    .map((members) => ({ members, drops: members.flatMap((member) => (chosen.has(member) ? member.sink.drops : [])) }))
    .filter(({ drops }) => drops.length > 0)
  const watchers = families.flatMap(({ members, drops }) => {
    const watch = familyWatch(drops)
    return members.filter((member) => mayHaveRecovered(member, watch)).map((member) => ({ member, watch }))
  })
  const rereads = await readEach(watchers, ({ member, watch }) => watchAgain(member, watch, options))
  const missing = new Map<unknown, string[]>()
  for (const { members, drops } of families) {
    const watchlists = members.map((member) => member.sink.watchlist)
    settleDeliveries(drops, watchlists)
    missing.set(members, missingRelatives(members))
  }
  const sessions = selected.map((member) => reportOf(member, missing.get(member.family) ?? []))
  const allProblems = [...problems, ...rereads.flat()]
  return {
    schema: 'cutoff.census/1',
    totals: totalsOf(sessions, allProblems),
    sessions,
    incidents: incidentsOf(selected),
    notices: noticesOf(selected),
    problems: allProblems,
  }
}

function missingRelatives(family: readonly Member<CensusFold>[]): string[] {
  const present = new Set(family.map(({ header }) => header.id))
  const named = family.flatMap(({ header, sink }) => [header.parent ?? header.id, ...sink.children.keys()])
  return [...new Set(named)].filter((id) => !present.has(id))
}

function reportOf(member: Member<CensusFold>, missing: string[]): SessionReport {
  const { header, sink } = member
  const unmeasured = sink.responses > 0 && sink.responsesWithoutUsage === sink.responses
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
    caps: [...sink.caps],
    outcome: member.outcome,
    damaged: member.damaged,
    responses: sink.responses,
    outputTokens: unmeasured ? null : sink.outputTokens,
    responsesWithoutUsage: sink.responsesWithoutUsage,
    missingRelatives: sink.drops.length > 0 && !header.simulated ? missing : [],
    beyondWindow: sink.beyondWindow,
    findings: sink.findings,
  }
}
