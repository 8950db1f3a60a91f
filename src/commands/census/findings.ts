// Each kind of finding, explained once by its worst case.
import type { Census, SessionReport } from '../../census/census.js'
import { isCut } from '../../census/cost.js'
import { explain } from '../../census/explain.js'
import type { Page } from '../../output/page.js'
import type { Finding } from '../../session/finding.js'
import { number, place, plural, safe, sessionName, shortId } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { callSummary, deliverySummary, listed, noticeSummary } from './wording.js'

const MOST_KINDS = 6
const MOST_OTHERS = 3
const MOST_REMEDIES = 8

export interface Entry {
  session: SessionReport
  finding: Finding
}

/** Equal for findings that one explanation covers. */
const sortOf = ({ finding }: Entry): string =>
  isCut(finding) ? finding.kind : JSON.stringify([finding.kind, finding.diagnoses, finding.failure?.code])

const placeOf = (finding: Finding): string => place(finding) || 'between turns'

/** `entries` are worst first. With `all`, each is explained. */
export function addFindings(page: Page, entries: readonly Entry[], { notices }: Census, all: boolean): void {
  const told = groupBy(notices, (notice) => (notice.limit ? `${notice.cutFile}:${notice.cutLine}` : null))
  const sorts = all ? entries.map((entry) => [entry]) : [...groupBy(entries, sortOf).values()]
  const shown = all ? sorts : sorts.slice(0, MOST_KINDS)
  if (shown.length > 0) page.heading(plural(entries.length, 'finding'))
  for (const [first, ...others] of shown) {
    const { session, finding } = first!
    const times = others.length > 0 ? `, ${number(others.length + 1)} times. The worst is` : ''
    page.text(`${page.style.bold(finding.kind)}${times} in ${sessionName(session)}, ${placeOf(finding)}:`, 0, 2)
    const notice = told.get(`${finding.file}:${finding.line}`)?.[0]
    addFinding(page, first!, notice && noticeSummary(notice))
    for (const other of others.slice(0, MOST_OTHERS)) page.text(`Also ${inBrief(other)}.`, 2, 2)
    if (others.length > MOST_OTHERS)
      page.text(`And ${number(others.length - MOST_OTHERS)} more; --all lists them all.`, 2)
  }
  const rest = sorts.slice(shown.length).flat()
  const kinds = [...new Set(rest.map(({ finding }) => finding.kind))].join(', ')
  if (rest.length > 0) page.text(`And ${plural(rest.length, 'other finding')} (${kinds}); --all lists them all.`, 0, 2)
}

function addFinding(page: Page, { session, finding }: Entry, told: string | undefined): void {
  page.text(explain(finding).cause, 2)
  for (const call of finding.calls) {
    const delivery = deliverySummary(call)
    page.text(`- ${callSummary(call)}${delivery && `; ${delivery}`}.`, 2, 2)
  }
  const missing = session.missingRelatives
  if (missing.length > 0 && finding.calls.some(({ delivery }) => delivery !== null && delivery !== 'recovered')) {
    const names = `${missing.slice(0, 3).map(shortId).join(', ')}${missing.length > 3 ? ', ...' : ''}`
    page.text(`Part of its family was not read (${names}), and may have recovered this.`, 2)
  }
  if (told) page.text(told, 2)
  page.line(page.style.dim(`  ${safe(finding.file)}:${finding.line}`))
}

function inBrief({ session, finding }: Entry): string {
  const calls = finding.calls.flatMap(({ name, path, delivery }) =>
    delivery === null ? [] : safe(`${path ?? name} ${delivery}`),
  )
  const named =
    calls.length > MOST_OTHERS ? [...calls.slice(0, MOST_OTHERS), `${number(calls.length - MOST_OTHERS)} more`] : calls
  const marks = [...(finding.inferredFrom.length > 0 ? ['inferred'] : []), ...finding.diagnoses]
  const who = sessionName({ ...session, label: null })
  return `in ${who}, ${placeOf(finding)}${marks.length > 0 ? ` (${marks.join(', ')})` : ''}${named.length > 0 ? `: ${listed(named)}` : ''}`
}

/** `entries` are worst first. Those that were explained have the first claim. */
export function addRemedies(page: Page, entries: readonly Entry[], all: boolean): void {
  const explained = [...groupBy(entries, sortOf).values()].slice(0, MOST_KINDS).map(([first]) => first!)
  const findings = [...explained, ...entries].map(({ finding }) => finding)
  const namesIn = (some: readonly Finding[], key: 'kind' | 'harness'): string[] => [
    ...new Set(some.map((finding) => finding[key])),
  ]
  const byKind = groupBy(findings, ({ kind }) => kind)
  const harnessesOf = new Map([...byKind].map(([kind, same]) => [kind, namesIn(same, 'harness')]))
  const remedies = groupBy(findings, (finding) => explain(finding).remedy)
  if (remedies.size > 0) page.heading('What to do')
  for (const [remedy, own] of [...remedies].slice(0, all ? Infinity : MOST_REMEDIES)) {
    const [kinds, harnesses] = [namesIn(own, 'kind'), namesIn(own, 'harness')]
    const isForSome = kinds.some((kind) => harnessesOf.get(kind)!.length > harnesses.length)
    page.text(`${kinds.join(', ')}${isForSome ? ` in ${listed(harnesses)}` : ''}: ${remedy}`, 0, 2)
  }
  if (!all && remedies.size > MOST_REMEDIES)
    page.text(`The first ${MOST_REMEDIES} of ${number(remedies.size)} remedies; --all lists them all.`)
}
