// The one set of numbers from which every evidence file is made.
import { censusOf } from '../../census/census.js'
import { isCut, isFailed } from '../../census/cost.js'
import { familiesOf } from '../../census/family.js'
import { load } from '../../census/load.js'
import { recall, type Member } from '../../census/member.js'
import { readEach } from '../../logs/read.js'
import { tally } from '../../output/gate.js'
import { groupBy } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { isoTime } from '../../session/time.js'
import { resultsOf } from '../check/index.js'
import { CRITERIA, type CheckResult } from '../check/result.js'
import { replayOf } from '../replay/index.js'
import { MOST_PERCENT, forEvidence, type EvidenceDetail } from './collector.js'
import { chosenControl, namedControl, shownControl } from './control.js'
import { addExcerpts } from './excerpts.js'
import { findingsIn, lossesIn, sessionOf } from './fields.js'
import { sha256Of } from './match.js'
import { storedOptions, type EvidenceOptions } from './options.js'
import { sidesOf } from './replayed.js'
import type { Evidence, EvidenceFinding, EvidenceRule, EvidenceSession } from './schema.js'
import { Shown } from './shown.js'

export type Figures = Omit<Evidence, 'schema' | 'tool' | 'command' | 'verdict'>

/** `lengths` pins logs to how they stood when they were that long. */
export async function collect(
  paths: readonly string[],
  options: EvidenceOptions,
  lengths?: ReadonlyMap<string, number>,
): Promise<Figures> {
  // Verifying selects by the stored filters alone, and they cannot pick a part of a family.
  const loaded = await load(paths, { ...options, wholeFamilies: true }, forEvidence(options.includeContent), lengths)
  const { selected } = loaded
  if (selected.length === 0) throw new InputError('no session passes the filters, so there is no evidence')
  const read = familiesOf(selected).flat()
  const census = await censusOf(loaded, isFailed)
  const results = await resultsOf(loaded, census, { rules: CRITERIA })
  const control =
    options.control === undefined
      ? await chosenControl(selected)
      : await namedControl(options.control, selected, paths, options, lengths)
  const replay = await replayOf({ selected, problems: census.problems }, { findLargest: false })
  options.onProblems?.(replay.problems)

  // A log with no finding may not have been opened.
  const tables = new Set([
    ...read.filter(({ findings }) => findings.length > 0).map(({ detail }) => detail.figures.tools),
    control?.tools,
  ])
  const shown = new Shown(
    options.keepNames ?? false,
    [...tables].flatMap((tools) => (tools ? [tools] : [])),
  )
  const logs = [...new Set([...read, ...(control ? [control.member] : [])])]
  // First, so that a session's stand-in does not depend on what a release finds.
  for (const { header } of logs) shown.name('session', header.id)
  const findingsOf = findingsIn(census, shown)
  const sessions: EvidenceSession[] = []
  const findings: EvidenceFinding[][] = []
  for (const [index, member] of selected.entries()) {
    sessions.push(await sessionOf(member, census.sessions[index]!, shown))
    findings.push(findingsOf(member))
    if (options.includeContent) await addExcerpts(member, sessions[index]!, findings[index]!)
  }
  const { wastedMs } = census.totals
  const figures = {
    options: storedOptions(options, selected, control?.member, shown),
    harnesses: harnessesOf(selected, options.harnessVersion, shown),
    totals: { ...census.totals, wastedSeconds: wastedMs === null ? null : Math.round(wastedMs / 1000) },
    losses: lossesIn(census, selected, shown),
    findings: findings.flat(),
    control: control && (await shownControl(control, shown)),
    rules: rulesOf(results, selected, shown),
    replay: sidesOf(replay),
    usage: usageOf(selected),
    sessions,
    sources: await sourcesOf(logs, shown),
  }
  options.onStandIns?.(shown.names.standIns.all)
  return figures
}

async function sourcesOf(logs: readonly Member[], shown: Shown): Promise<Evidence['sources']> {
  const sources = await readEach(logs, async (log) => ({
    session: shown.name('session', log.header.id),
    createdAt: isoTime(log.header.createdAt),
    bytes: log.storedLength,
    sha256: await recall(log, 'hashes', '', () => sha256Of(log.source, log.storedLength)),
  }))
  logs[0]?.index.save()
  return sources
}

function harnessesOf(members: readonly Member[], given: string | undefined, shown: Shown): Evidence['harnesses'] {
  const all = members.map(({ header: { harness, harnessVersion, formatVersion } }) => ({
    name: harness,
    version: shown.name('version', harnessVersion) ?? given ?? null,
    versionFrom: harnessVersion !== null ? ('log' as const) : given === undefined ? null : ('user' as const),
    formatVersion,
  }))
  return [...groupBy(all, (harness) => JSON.stringify(harness)).values()].map(([first]) => first!)
}

/** A session with no cut gives a criterion nothing to pass on, but one that was read in part leaves it open. */
function rulesOf(
  results: readonly CheckResult[],
  members: readonly Member<EvidenceDetail>[],
  shown: Shown,
): EvidenceRule[] {
  const cut = new Set(members.filter(({ findings }) => findings.some(isCut)).map(({ header }) => header.id))
  return CRITERIA.map((rule) => {
    const own = results.filter((one) => one.rule === rule && (cut.has(one.session ?? '') || one.status === 'unknown'))
    return {
      rule,
      status: tally(own).status,
      results: own.map(({ session, status, reason, locator, finding }) => {
        // A result may point into the parent's log, and a locator here is always in the session's own.
        const { line = 1, turn = null, step = null, attempt = null } = finding ?? locator ?? {}
        return { session: shown.name('session', session ?? ''), line, turn, step, attempt, status, reason }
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
