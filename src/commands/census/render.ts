import type { Census } from '../../census/census.js'
import type { Cost } from '../../census/cost.js'
import { explain } from '../../census/explain.js'
import type { Incident } from '../../census/incidents.js'
import type { Page } from '../../output/page.js'
import { DELIVERIES } from '../../session/finding.js'
import { duration, number, plural, safe, sessionName, shortId } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { addFindings, addRemedies } from './findings.js'
import { addHomes, type MachineCensus } from './homes.js'
import { addLosses } from './losses.js'
import { weigher, worstFirst } from './ranking.js'
import { addSessionTable } from './table.js'
import { noticeSummary, windowSummary } from './wording.js'

const MOST_LOSSES = 10
const MOST_SESSIONS = 30
const MOST_NOTICES = 6
const MOST_INCIDENTS = 5
const MOST_CUTS_NAMED = 4

/** The census as `--json` prints it: each finding with its cause and remedy in words. */
export const explained = (census: Census): Census => ({
  ...census,
  sessions: census.sessions.map((session) => ({
    ...session,
    findings: session.findings.map((finding) => ({ ...finding, ...explain(finding) })),
  })),
})

/** Everything but the next commands and the verdict lines. With `all`, nothing is left out for length. */
export function addCensus(page: Page, census: Census | MachineCensus, all: boolean): void {
  const limit = (most: number): number => (all ? Infinity : most)
  const weigh = weigher(census)
  const entries = worstFirst(
    census.sessions.flatMap((session) => session.findings.map((finding) => ({ session, finding }))),
    ({ finding }) => weigh(finding),
  )
  addLosses(page, census.losses, limit(MOST_LOSSES))
  page.gap()
  addHeadline(page, census)
  if ('homes' in census) addHomes(page, census)
  addSessionTable(page, census.sessions, limit(MOST_SESSIONS), weigh)
  addFindings(page, entries, census, all)
  const unexplained = census.notices.filter((notice) => !notice.limit)
  if (unexplained.length > 0) page.gap()
  for (const notice of unexplained.slice(-limit(MOST_NOTICES))) page.text(noticeSummary(notice))
  if (unexplained.length > limit(MOST_NOTICES))
    page.text(`The last ${MOST_NOTICES} of ${plural(unexplained.length, 'such notice')}; --all lists them all.`)
  const misdeclared = groupBy(census.sessions, ({ beyondWindow }) => beyondWindow?.contextWindow)
  for (const [session] of misdeclared.values()) {
    if (!session?.beyondWindow) continue
    page.gap()
    page.text(`${sessionName(session)}: ${windowSummary(session.beyondWindow)}`)
  }
  addIncidents(page, census.incidents, all)
  addRemedies(page, entries, all)
}

function addHeadline(page: Page, { totals, sessions, losses, blindSpots }: Census): void {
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
  const unread = totals.damaged + totals.unreadable
  const cut =
    totals.maxTokens > 0
      ? `${plural(totals.maxTokens, 'session was', 'sessions were')} cut.`
      : `No response was cut${unread > 0 ? ' in what could be read' : ''}.`
  const wasted = totals.wastedOutputTokens === 0 && totals.wastedMs === 0 ? [] : [`Wasted: ${costSummary(totals)}.`]
  const summary = [cut, ...droppedSummary(totals), ...otherLosses(totals, losses), ...wasted].join(' ')
  page.text(losses.length > 0 ? summary : page.style.bold(summary))
  if (unread > 0)
    page.text(page.style.yellow(`${plural(unread, 'log')} could not be read in full, so counts may be low.`))
  for (const sentence of blindSpots) page.text(sentence)
}

function droppedSummary(totals: Census['totals']): string[] {
  const { droppedCalls, maxTokens } = totals
  const harmless = DELIVERIES.reduce((rest, fate) => rest - totals[fate], droppedCalls)
  const fates = [
    ...DELIVERIES.flatMap((fate) => (totals[fate] ? `${number(totals[fate])} ${fate}` : [])),
    ...(harmless > 0 ? [`${number(harmless)} with nothing to deliver`] : []),
  ]
  const what = maxTokens === 0 ? 'ran only in part' : droppedCalls === 1 ? 'was dropped' : 'were dropped'
  return droppedCalls > 0 ? [`${plural(droppedCalls, 'tool call')} ${what} (${fates.join(', ')}).`] : []
}

/** The attempts at lost work that are not among the dropped calls. */
function otherLosses({ lost, partial, unknown }: Census['totals'], losses: Census['losses']): string[] {
  const attempts = losses.flatMap((loss) => loss.attempts)
  const answers = attempts.filter(({ call }) => call === null).length
  const failed = attempts.length - answers - lost - partial - unknown
  return [
    ...(answers > 0 ? [`${plural(answers, 'answer stops', 'answers stop')} short.`] : []),
    ...(failed > 0 ? [`Stalls and errors stopped ${plural(failed, 'write or edit', 'writes or edits')}.`] : []),
  ]
}

function costSummary({ wastedOutputTokens: tokens, wastedMs: ms, cutsWithoutUsage, cutsWithoutTimes }: Cost): string {
  const least = (missing: number): string => (missing > 0 ? 'at least ' : '')
  const spent = tokens === null ? 'an unknown number of' : `${least(cutsWithoutUsage)}${number(tokens)}`
  const time = ms === null ? 'an unknown time' : `${least(cutsWithoutTimes)}${duration(ms)}`
  return `${spent} output tokens${ms === 0 ? '' : ` and ${time}`}`
}

function addIncidents(page: Page, incidents: readonly Incident[], all: boolean): void {
  const repeated = incidents.filter(({ cuts }) => cuts.length > 1)
  const shown = worstFirst(repeated, (incident) => incident.wastedOutputTokens ?? 0).slice(
    0,
    all ? Infinity : MOST_INCIDENTS,
  )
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
