// The one set of numbers from which every evidence file is made.
import { censusOf } from '../../census/census.js'
import { isCut, isFailed } from '../../census/cost.js'
import { familiesOf } from '../../census/family.js'
import { load, type LoadOptions } from '../../census/load.js'
import { recall, type Member } from '../../census/member.js'
import { readEach } from '../../logs/read.js'
import { tally } from '../../output/gate.js'
import { groupBy } from '../../session/group.js'
import { InputError, type Problem } from '../../session/session.js'
import { resultsOf } from '../check/index.js'
import { CRITERIA, type CheckResult } from '../check/result.js'
import { replayOf } from '../replay/index.js'
import { FOR_EVIDENCE, MOST_PERCENT, type EvidenceDetail } from './collector.js'
import { chosenControl, namedControl, type Control } from './control.js'
import { addExcerpts } from './excerpts.js'
import { findingsIn, orNull, sessionOf, shownEnding, shownLabel, shownModel, shownName } from './fields.js'
import { sha256Of } from './match.js'
import { sidesOf } from './replayed.js'
import type { Evidence, EvidenceControl, EvidenceFinding, EvidenceRule, EvidenceSession } from './schema.js'

export interface EvidenceOptions extends LoadOptions {
  /** For logs that do not record it, as DSH's do not. */
  harnessVersion?: string
  /** The id, or the start of the id, of a session that succeeded at the same task. By default one is looked for. */
  control?: string
  /** Add excerpts, with secrets masked. */
  includeContent?: boolean
  /** Gets what could not be read. These name files, so they are no part of the evidence. */
  onProblems?: (problems: Problem[]) => void
}

export type Figures = Omit<Evidence, 'schema' | 'tool' | 'command' | 'verdict'>

/** `lengths` pins logs to how they stood when they were that long. */
export async function collect(
  paths: readonly string[],
  options: EvidenceOptions,
  lengths?: ReadonlyMap<string, number>,
): Promise<Figures> {
  const loaded = await load(paths, options, FOR_EVIDENCE, lengths)
  const { selected } = loaded
  if (selected.length === 0) throw new InputError('no session passes the filters, so there is no evidence')
  const read = familiesOf(selected).flat()
  const census = await censusOf(loaded, isFailed)
  const results = await resultsOf(loaded, census, { rules: CRITERIA })
  const control =
    options.control === undefined
      ? await chosenControl(selected)
      : await namedControl(options.control, selected, paths, options, lengths)
  options.onProblems?.(census.problems)

  const findingsOf = findingsIn(census)
  const sessions: EvidenceSession[] = []
  const findings: EvidenceFinding[][] = []
  for (const [index, member] of selected.entries()) {
    sessions.push(await sessionOf(member, census.sessions[index]!))
    findings.push(findingsOf(member))
    if (options.includeContent) await addExcerpts(member, sessions[index]!, findings[index]!)
  }
  const { wastedMs } = census.totals
  return {
    options: {
      parent: orNull(options.parent, shownName),
      since: options.since?.toISOString() ?? null,
      until: options.until?.toISOString() ?? null,
      model: orNull(options.model, shownModel),
      harness: options.harness ?? null,
      control: options.control === undefined ? null : orNull(control?.member.header.id, shownName),
      harnessVersion: options.harnessVersion ?? null,
      includeContent: options.includeContent ?? false,
    },
    harnesses: harnessesOf(selected, options.harnessVersion),
    totals: { ...census.totals, wastedSeconds: wastedMs === null ? null : Math.round(wastedMs / 1000) },
    findings: findings.flat(),
    control: control && (await shownControl(control)),
    rules: rulesOf(results, selected),
    replay: sidesOf(await replayOf(loaded, { findLargest: false })),
    usage: usageOf(selected),
    sessions,
    sources: await sourcesOf([...new Set([...read, ...(control ? [control.member] : [])])]),
  }
}

async function sourcesOf(logs: readonly Member[]): Promise<Evidence['sources']> {
  const sources = await readEach(logs, async (log) => ({
    session: shownName(log.header.id),
    bytes: log.storedLength,
    sha256: await recall(log, 'hashes', '', () => sha256Of(log.source, log.storedLength)),
  }))
  logs[0]?.index.save()
  return sources
}

async function shownControl({ member, ...control }: Control): Promise<EvidenceControl> {
  const { header, outcome } = member
  return { session: shownName(header.id), label: await shownLabel(member), outcome: shownEnding(outcome), ...control }
}

function harnessesOf(members: readonly Member[], given: string | undefined): Evidence['harnesses'] {
  const all = members.map(({ header: { harness, harnessVersion, formatVersion } }) => ({
    name: shownName(harness),
    version: orNull(harnessVersion, shownName) ?? given ?? null,
    versionFrom: harnessVersion !== null ? ('log' as const) : given === undefined ? null : ('user' as const),
    formatVersion,
  }))
  return [...groupBy(all, (harness) => JSON.stringify(harness)).values()].map(([first]) => first!)
}

/** A session with no cut gives a criterion nothing to pass on, but one that was read in part leaves it open. */
function rulesOf(results: readonly CheckResult[], members: readonly Member<EvidenceDetail>[]): EvidenceRule[] {
  const cut = new Set(members.filter(({ findings }) => findings.some(isCut)).map(({ header }) => header.id))
  return CRITERIA.map((rule) => {
    const own = results.filter((one) => one.rule === rule && (cut.has(one.session ?? '') || one.status === 'unknown'))
    return {
      rule,
      status: tally(own).status,
      results: own.map(({ session, status, reason, locator, finding }) => {
        // A result may point into the parent's log, and a locator here is always in the session's own.
        const { line = 1, turn = null, step = null, attempt = null } = finding ?? locator ?? {}
        return { session: shownName(session ?? ''), line, turn, step, attempt, status, reason }
      }),
    }
  })
}

function usageOf(members: readonly Member<EvidenceDetail>[]): Evidence['usage'] {
  const cells = new Map<number, number>()
  for (const { detail } of members)
    for (const [cell, count] of detail.figures.usage) cells.set(cell, (cells.get(cell) ?? 0) + count)
  return [...cells]
    .sort(([a], [b]) => a - b)
    .map(([cell, responses]) => ({
      windowPercent: Math.floor(cell / (MOST_PERCENT + 1)),
      capPercent: cell % (MOST_PERCENT + 1),
      responses,
    }))
}
