import type { Census, SessionReport } from '../../census/census.js'
import { isCut, type Cost } from '../../census/cost.js'
import { explain } from '../../census/explain.js'
import type { Incident } from '../../census/incidents.js'
import type { Page } from '../../output/page.js'
import { severityOf, worst } from '../../output/severity.js'
import { command, pathArgument } from '../../output/text.js'
import { DELIVERIES, type Finding } from '../../session/finding.js'
import { duration, number, place, plural, safe, sessionName, shortId } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { addSessionTable } from './table.js'
import { callSummary, deliverySummary, noticeSummary, windowSummary } from './wording.js'

const MOST_SESSIONS = 30
const MOST_FINDINGS = 6
const MOST_INCIDENTS = 5
const MOST_CUTS_NAMED = 4

interface Entry {
  session: SessionReport
  finding: Finding
}

/** The census as `--json` prints it: each finding with its cause and remedy in words. */
export const explained = (census: Census): Census => ({
  ...census,
  sessions: census.sessions.map((session) => ({
    ...session,
    findings: session.findings.map((finding) => ({ ...finding, ...explain(finding) })),
  })),
})

/** Everything but the next command and the verdict lines. With `all`, nothing is left out for length. */
export function addCensus(page: Page, census: Census, all: boolean): void {
  const limit = (most: number): number => (all ? Infinity : most)
  addHeadline(page, census)
  addSessionTable(page, census.sessions, limit(MOST_SESSIONS))
  const entries = census.sessions.flatMap((session) => session.findings.map((finding) => ({ session, finding })))
  const shown = worst(entries, limit(MOST_FINDINGS), ({ finding }) => severityOf(finding))
  const notices = groupBy(census.notices, (notice) => (notice.limit ? `${notice.cutFile}:${notice.cutLine}` : null))
  if (shown.length > 0) page.heading('Findings')
  for (const entry of shown) {
    const told = notices.get(`${entry.finding.file}:${entry.finding.line}`)?.[0]
    addFinding(page, entry, told && noticeSummary(told))
  }
  if (shown.length < entries.length)
    page.text(`The worst ${number(shown.length)} of ${plural(entries.length, 'finding')}; --all lists them all.`)
  const unexplained = notices.get(null) ?? []
  if (unexplained.length > 0) page.gap()
  for (const notice of unexplained.slice(-limit(MOST_FINDINGS))) page.text(noticeSummary(notice))
  if (unexplained.length > limit(MOST_FINDINGS))
    page.text(`The last ${MOST_FINDINGS} of ${plural(unexplained.length, 'such notice')}; --all lists them all.`)
  const misdeclared = groupBy(census.sessions, ({ beyondWindow }) => beyondWindow?.contextWindow)
  for (const [session] of misdeclared.values()) {
    if (!session?.beyondWindow) continue
    page.gap()
    page.text(`${sessionName(session)}: ${windowSummary(session.beyondWindow)}`)
  }
  addIncidents(page, census.incidents, all)
  addRemedies(page, entries)
}

/** The most telling command to run after a census of `paths` with the filter `flags`. */
export function nextAfterCensus(census: Census, paths: readonly string[], flags: readonly string[]): string | null {
  const findings = census.sessions.flatMap((session) => session.findings)
  if (findings.some(isCut)) return command(['replay', ...paths.map(pathArgument), ...flags])
  const [finding] = worst(findings, 1, severityOf)
  const file = finding?.file ?? census.sessions.at(-1)?.file
  return file === undefined ? null : command(['steps', pathArgument(file)])
}

function addHeadline(page: Page, { totals, sessions }: Census): void {
  if (totals.sessions === 0) return page.text('No session passes the filters.')
  const times = sessions.flatMap(({ createdAt, lastEventAt }) => [createdAt ?? [], lastEventAt ?? []].flat()).sort()
  const span = times.length > 0 ? `, ${page.time(times[0]!)} to ${page.time(times.at(-1)!)}` : ''
  page.text(`${plural(totals.sessions, 'session')}${span}`)
  if (totals.simulated > 0)
    page.text(
      page.style.yellow(
        `${plural(totals.simulated, 'session is', 'sessions are')} simulated: written by replay --emit, not by a harness.`,
      ),
    )
  const fates = DELIVERIES.flatMap((fate) => (totals[fate] ? `${number(totals[fate])} ${fate}` : []))
  const dropped = `, dropping ${plural(totals.droppedCalls, 'tool call')}${fates.length > 0 ? ` (${fates.join(', ')})` : ''}. Wasted: ${costSummary(totals)}`
  const cut = `${plural(totals.maxTokens, 'session was', 'sessions were')} cut${totals.droppedCalls > 0 ? dropped : ''}.`
  const unread = totals.damaged + totals.unreadable
  page.text(
    page.style.bold(totals.maxTokens > 0 ? cut : `No response was cut${unread > 0 ? ' in what could be read' : ''}.`),
  )
  if (totals.maxTokens === 0 && totals.partial > 0) page.text(`${plural(totals.partial, 'call')} ran only in part.`)
  if (unread > 0)
    page.text(page.style.yellow(`${plural(unread, 'log')} could not be read in full, so counts may be low.`))
}

function costSummary({ wastedOutputTokens: tokens, wastedMs: ms, cutsWithoutUsage, cutsWithoutTimes }: Cost): string {
  const least = (missing: number): string => (missing > 0 ? 'at least ' : '')
  const spent = tokens === null ? 'an unknown number of' : `${least(cutsWithoutUsage)}${number(tokens)}`
  const time = ms === null ? 'an unknown time' : `${least(cutsWithoutTimes)}${duration(ms)}`
  return `${spent} output tokens${ms === 0 ? '' : ` and ${time}`}`
}

function addFinding(page: Page, { session, finding }: Entry, told: string | undefined): void {
  page.text(`${sessionName(session)}, ${place(finding) || 'between turns'}: ${page.style.bold(finding.kind)}`, 0, 2)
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

function addIncidents(page: Page, incidents: readonly Incident[], all: boolean): void {
  const repeated = incidents.filter(({ cuts }) => cuts.length > 1)
  const shown = worst(repeated, all ? Infinity : MOST_INCIDENTS, (incident) => incident.wastedOutputTokens ?? 0)
  if (shown.length > 0) page.heading('Repeated cuts')
  for (const incident of shown) {
    const { path, cuts, delivery } = incident
    const cost = incident.wastedOutputTokens === 0 ? '' : `, ${costSummary(incident)}`
    page.text(
      `${path === null ? 'One task' : safe(path)}: ${cuts.length} cuts${cost}${delivery ? `; ${delivery}` : ''}.`,
      0,
      2,
    )
    const bySession = groupBy(cuts, (cut) => cut.session)
    const redispatches = [...bySession.values()].map((own) => own.at(-1)!).filter((cut) => cut.redispatchOf)
    for (const { session, kind, endedTurn, redispatchOf } of redispatches.slice(0, all ? Infinity : MOST_CUTS_NAMED)) {
      const same = bySession.get(redispatchOf ?? '')?.some((earlier) => earlier.kind === kind && earlier.endedTurn)
      const fate =
        same && endedTurn && delivery !== 'recovered' ? `died the same way (${kind})` : `was cut too (${kind})`
      page.text(`${shortId(session)} was a re-dispatch of ${shortId(redispatchOf ?? '')}, and ${fate}.`, 2)
    }
    if (!all && redispatches.length > MOST_CUTS_NAMED)
      page.text(
        `The first ${MOST_CUTS_NAMED} of ${number(redispatches.length)} re-dispatches; --all lists them all.`,
        2,
      )
  }
  if (shown.length < repeated.length)
    page.text(`The costliest ${shown.length} of ${repeated.length}; --all lists them all.`)
}

function addRemedies(page: Page, entries: readonly Entry[]): void {
  const ranked = entries.map(({ finding }) => finding).sort((a, b) => severityOf(b) - severityOf(a))
  const remedies = groupBy(ranked, (finding) => explain(finding).remedy)
  if (remedies.size > 0) page.heading('What to do')
  for (const [remedy, findings] of remedies)
    page.text(`${[...new Set(findings.map(({ kind }) => kind))].join(', ')}: ${remedy}`, 0, 2)
  if (
    ranked.some((finding) =>
      finding.calls.some((call) => (call.delivery === 'lost' || call.delivery === 'partial') && call.streamedChars),
    )
  )
    page.text('cutoff salvage gets the streamed text back, and cutoff tune weighs other caps.')
}
