import { number, safe } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { failsGate, type Status } from '../gate.js'
import type { Page } from '../page.js'
import { addTable } from '../table.js'
import {
  countsOf,
  fullRuleName,
  headlineOf,
  openQuestions,
  placeOf,
  ruleName,
  rulesOf,
  statusOf,
  verdictOf,
  type GateReport,
} from './report.js'

const MOST_LISTED = 20
const COLORS = { pass: 'green', fail: 'red', unknown: 'yellow', 'not-applicable': 'dim' } as const

const painted = (page: Page, status: Status, text: string): string => page.style[COLORS[status]](text)

/** The table of rules, the results that fail the gate (with `all`, every result) and the headline. */
export function addGate(page: Page, report: GateReport, all: boolean): void {
  addRules(page, report)
  const listed = all ? report.results : report.results.filter(failsGate)
  const shown = all ? listed : listed.slice(0, MOST_LISTED)
  for (const [subject, results] of groupBy(shown, (result) => result.subject)) {
    page.heading(safe(subject))
    for (const [index, result] of results.entries()) {
      const status = painted(page, result.excused ? 'not-applicable' : result.status, statusOf(result))
      page.text(`${safe(ruleName(report, result.rule))} ${status}: ${safe(result.sentence)}`, 2, 2)
      const next = results[index + 1]
      if (result.locator && (!next || placeOf(next) !== placeOf(result)))
        page.line(page.style.dim(`    ${placeOf(result)}`))
    }
  }
  page.gap()
  if (shown.length < listed.length)
    page.text(`The first ${number(shown.length)} of ${number(listed.length)}; --all lists every result.`)
  const remedies = new Set(report.results.filter(failsGate).flatMap(({ remedy }) => remedy ?? []))
  if (remedies.size > 0) page.heading('What to do')
  for (const remedy of remedies) page.text(`- ${safe(remedy)}`, 0, 2)
  page.gap()
  const excuses = groupBy(openQuestions(report), ({ excused }) => excused)
  const excused = [...excuses].flatMap(([why, same]) => (why ? `${number(same.length)} (${why})` : []))
  if (!all && excused.length > 0) page.text(`Excused: ${excused.join(', ')}. --all lists them.`)
  for (const note of report.notes ?? []) page.text(safe(note))
  const status = ({ pass: 'pass', fail: 'fail', incomplete: 'unknown' } as const)[verdictOf(report)]
  page.text(page.style.bold(painted(page, status, headlineOf(report))))
  page.next(report.next ?? null)
  page.gap()
}

function addRules(page: Page, report: GateReport): void {
  const { titles } = report
  const rules = rulesOf(report)
  const columns = ['Pass', 'Fail', 'Unknown', 'N/A', ...(rules.some(({ excused }) => excused > 0) ? ['Excused'] : [])]
  const counts = columns.map((title) => ({ title, right: true }))
  addTable(
    page,
    [{ title: 'Rule' }, { title: 'Result' }, ...counts, ...(titles ? [{ title: 'Asks', least: 20, spare: 1 }] : [])],
    rules.map(({ rule, word, status, pass, fail, unknown, notApplicable, excused }) => [
      safe(fullRuleName(report, rule)),
      word === 'excused' ? word : painted(page, status, word),
      ...[pass, fail, unknown, notApplicable, excused].slice(0, columns.length).map((count) => number(count)),
      safe(titles?.[rule] ?? ''),
    ]),
  )
}

/** The plain line that scripts parse. */
export function gateLine(report: GateReport): string {
  if (report.line !== undefined) return report.line
  const { pass, fail, unknown, notApplicable, excused } = countsOf(report.results)
  const counts = `pass=${pass} fail=${fail} unknown=${unknown} not_applicable=${notApplicable} excused=${excused}`
  return `${report.name.toUpperCase()}_GATE: result=${verdictOf(report)} ${counts}`
}
