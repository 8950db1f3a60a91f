import { failsGate, tally, tallyByRule, type Status } from '../../analysis/gate.js'
import { groupBy } from '../../session/group.js'
import type { Page } from '../page.js'
import { addTable } from '../table.js'
import { number, safe } from '../text.js'
import { STATUS_WORDS, headlineOf, openQuestions, placeOf, statusOf, verdictOf, type GateReport } from './report.js'

const MOST_LISTED = 20
const COLORS = { pass: 'green', fail: 'red', unknown: 'yellow', 'not-applicable': 'dim' } as const

const painted = (page: Page, status: Status, text: string): string => page.style[COLORS[status]](text)

/** The table of rules, the results that need attention (with `all`, every result) and the headline. */
export function addGate(page: Page, report: GateReport, all: boolean): void {
  addRules(page, report)
  const listed = all ? report.results : openQuestions(report)
  const shown = all ? listed : listed.slice(0, MOST_LISTED)
  for (const [subject, results] of groupBy(shown, (result) => result.subject)) {
    page.heading(safe(subject))
    for (const [index, result] of results.entries()) {
      const status = painted(page, result.excused ? 'not-applicable' : result.status, statusOf(result))
      page.text(`${safe(result.rule)} ${status}: ${safe(result.sentence)}`, 2, 2)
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
  for (const note of report.notes ?? []) page.text(safe(note))
  const status = ({ pass: 'pass', fail: 'fail', incomplete: 'unknown' } as const)[verdictOf(report)]
  page.text(page.style.bold(painted(page, status, headlineOf(report))))
  page.next(report.next ?? null)
  page.gap()
}

function addRules(page: Page, { results, titles }: GateReport): void {
  const counts = ['Pass', 'Fail', 'Unknown', 'N/A'].map((title) => ({ title, right: true }))
  addTable(
    page,
    [{ title: 'Rule' }, { title: 'Result' }, ...counts, ...(titles ? [{ title: 'Asks', least: 20, spare: 1 }] : [])],
    tallyByRule(results).map(({ rule, status, pass, fail, unknown, notApplicable, excused }) => [
      safe(rule),
      excused > 0 && excused === fail + unknown ? 'excused' : painted(page, status, STATUS_WORDS[status]),
      ...[pass, fail, unknown, notApplicable].map((count) => number(count)),
      safe(titles?.[rule] ?? ''),
    ]),
  )
}

/** The plain line that scripts parse. */
export function gateLine(report: GateReport): string {
  if (report.line !== undefined) return report.line
  const { pass, fail, unknown, notApplicable, excused } = tally(report.results)
  const counts = `pass=${pass} fail=${fail} unknown=${unknown} not_applicable=${notApplicable} excused=${excused}`
  return `${report.name.toUpperCase()}_GATE: result=${verdictOf(report)} ${counts}`
}
