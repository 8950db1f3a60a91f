// A comparison, in words and tables.
import type { Comparison, SessionComparison } from '../analysis/compare/compare.js'
import type { Confounder, DrillComparison } from '../analysis/compare/drills.js'
import type { Measure, Pair, Side, TaskChange } from '../analysis/compare/pair.js'
import type { Estimate } from '../analysis/compare/statistics.js'
import { groupBy } from '../session/group.js'
import type { Page } from './page.js'
import { STATUS_WORDS, headlineOf, type GateReport, type GateResult } from './reporters/report.js'
import { addTable } from './table.js'
import { UNKNOWN, command, number, pathArgument, plural, safe, shortId } from './text.js'

const MOST_TASKS = 10
const MOST_VALUES = 4

const MEASURE_TITLES: Record<Measure['name'], string> = {
  'lost-work': 'Work lost or in doubt',
  'ended-badly': 'Sessions that ended badly',
  'cut-sessions': 'Sessions with a cut',
  'cut-responses': 'Responses cut',
  'failed-attempts': 'Attempts that failed',
  stalls: 'Attempts that stalled',
  unfinished: 'Sessions left unfinished',
}

const WORDS = {
  worse: 'worse',
  better: 'better',
  regression: 'worse',
  improvement: 'better',
  'no-change': 'no change',
  'too-few': 'too few to tell',
  unmatched: 'not comparable',
}

function painted({ style }: Page, verdict: keyof typeof WORDS): string {
  const word = WORDS[verdict]
  return word === 'worse' ? style.red(word) : word === 'better' ? style.green(word) : word
}

const percentage = (rate: number): string => (rate * 100).toFixed(rate > 0 && rate < 0.01 ? 2 : 1)

const rate = ({ value, count, of }: Estimate): string =>
  value === null ? 'none to count' : `${percentage(value)}% (${number(count)}/${number(of)})`

const range = ({ interval }: Estimate): string =>
  interval ? `${interval.map(percentage).join(' to ')}%` : 'no interval'

const withRange = (estimate: Estimate): string => `${rate(estimate)} [${range(estimate)}]`

function costCell({ costPerFile: cost }: Side, dim: (text: string) => string): string {
  if (!cost || cost.value === null) return cost ? 'no file delivered' : UNKNOWN
  const interval = cost.interval?.map((end) => number(end)).join(' to ') ?? 'no interval'
  return `${cost.atLeast ? '≥ ' : ''}${number(cost.value)} (${plural(cost.of, 'file')})\n${dim(interval)}`
}

function sideSummary({ label, sessions, families, open, simulated }: Side): string {
  const marks = [open > 0 && `${number(open)} still open`, simulated > 0 && `${number(simulated)} simulated`]
  return `${safe(label)}: ${[`${plural(sessions, 'session')} in ${plural(families, 'family', 'families')}`, ...marks].filter(Boolean).join(', ')}`
}

function confounderSentence({ setting, a, b }: Confounder): string {
  const listed = (values: string[]): string =>
    `${values.slice(0, MOST_VALUES).map(safe).join(', ') || UNKNOWN}${values.length > MOST_VALUES ? ', ...' : ''}`
  const what = setting === 'simulated' ? 'origin of the logs' : setting
  return `Confounder: the ${what} differs (${listed(a)} against ${listed(b)}), which alone could explain a change.`
}

function caveats({ confounders, shared }: Pair): string[] {
  const overlap =
    shared > 0 ? [`${plural(shared, 'session is', 'sessions are')} on both sides, which hides change.`] : []
  return [...confounders.map(confounderSentence), ...overlap]
}

function runsSummary(runs: TaskChange['a']): string {
  const counted = [...groupBy(runs, ({ outcome }) => outcome.replace('-', ' '))]
  return counted.map(([outcome, same]) => (runs.length > 1 ? `${same.length} ${outcome}` : outcome)).join(', ')
}

function addPair(page: Page, pair: Pair, all: boolean): void {
  const { a, b, measures, changedTasks, matchedTasks } = pair
  const { bold, dim } = page.style
  page.gap()
  page.text(`${bold('A')}  ${sideSummary(a)}`, 0, 3)
  page.text(`${bold('B')}  ${sideSummary(b)}`, 0, 3)
  page.gap()
  const cell = (estimate: Estimate): string => `${rate(estimate)}\n${dim(range(estimate))}`
  const wrapped = (title: string): string => (page.screen.width < 100 ? title.replace(/^(.{8}\S*) /, '$1\n  ') : title)
  addTable(
    page,
    [{ title: 'With 95% intervals' }, { title: 'A', right: true }, { title: 'B', right: true }, { title: 'B is' }],
    [
      ...measures.map((one) => [
        wrapped(MEASURE_TITLES[one.name]),
        cell(one.a),
        cell(one.b),
        painted(page, one.verdict),
      ]),
      ['Output tokens per\n  delivered file', costCell(a, dim), costCell(b, dim), dim('not judged')],
    ],
  )
  if (matchedTasks > 0)
    page.heading(`${number(changedTasks.length)} of ${plural(matchedTasks, 'matched task')} changed outcome`)
  const shown = all ? changedTasks : changedTasks.slice(0, MOST_TASKS)
  if (shown.length > 0)
    addTable(
      page,
      [{ title: 'Task', least: 16 }, { title: 'A', least: 16 }, { title: 'B', least: 16 }, { title: 'B is' }],
      shown.map((one) => [
        one.task === null ? shortId(one.b[0]?.session ?? '') : safe(one.task),
        runsSummary(one.a),
        runsSummary(one.b),
        painted(page, one.verdict),
      ]),
    )
  if (shown.length < changedTasks.length) page.text(`The first ${shown.length}; --all lists them all.`)
  page.gap()
  for (const caveat of caveats(pair)) page.text(page.style.yellow(caveat))
}

/** Many pairs, such as the days of a month, are one row each. */
function addOverview(page: Page, { pairs, by }: SessionComparison): void {
  const row = (side: Side, pair: Pair, key: 'a' | 'b'): string[] => [
    `${safe(side.label)}${side.simulated > 0 ? ' (simulated)' : ''}`,
    ...pair.measures
      .filter(({ name }) => name === 'lost-work' || name === 'cut-responses')
      .map((one) => rate(one[key])),
    key === 'a' ? '' : `${painted(page, pair.verdict)}${pair.confounders.length > 0 ? ' *' : ''}`,
  ]
  const figures = ['Lost work', 'Responses cut'].map((title) => ({ title, right: true }))
  const against = by === 'model' ? 'Against the first' : 'Against the last'
  addTable(
    page,
    [{ title: `By ${by}`, least: 12 }, ...figures, { title: against }],
    [row(pairs[0]!.a, pairs[0]!, 'a'), ...pairs.map((pair) => row(pair.b, pair, 'b'))],
  )
  const confounded = pairs.some(({ confounders }) => confounders.length > 0)
  page.text(`${confounded ? '* marks settings that differ. ' : ''}--all shows every pair in full, with intervals.`)
}

const drillStatus = (status: DrillComparison['checks'][number]['a']): string =>
  status ? STATUS_WORDS[status] : 'not run'

function addDrills(page: Page, { a, b, checks, confounders }: DrillComparison, all: boolean): void {
  page.text(`${page.style.bold('A')}  ${safe(a.label)}`)
  page.text(`${page.style.bold('B')}  ${safe(b.label)}`)
  const changed = checks.filter((one) => one.a !== one.b)
  page.heading(`${number(changed.length)} of ${plural(checks.length, 'check')} changed`)
  const rows = (all ? checks : changed).map((one) => [
    safe(one.scenario),
    safe(one.rule),
    drillStatus(one.a),
    drillStatus(one.b),
    painted(page, one.verdict),
  ])
  const columns = [
    { title: 'Scenario', least: 14 },
    { title: 'Rule', least: 12 },
    { title: 'A' },
    { title: 'B' },
    { title: 'B is' },
  ]
  if (rows.length > 0) addTable(page, columns, rows)
  page.gap()
  for (const confounder of confounders) page.text(page.style.yellow(confounderSentence(confounder)))
}

function conclusionOf(comparison: Comparison): string {
  const { verdict } = comparison
  if (verdict === 'too-few')
    return 'Too few to tell: chance could explain the rates, and a large change is not ruled out.'
  const unmatched = comparison.kind === 'drills' ? comparison.checks.filter((one) => one.verdict === 'unmatched') : []
  const leftOut = unmatched.length > 0 ? ` ${plural(unmatched.length, 'check')} could not be compared.` : ''
  if (verdict === 'no-change')
    return comparison.kind === 'drills'
      ? `No check got worse or better.${leftOut}`
      : 'No change is shown, and a large one is ruled out.'
  const sides: Pick<DrillComparison, 'a' | 'b'>[] =
    comparison.kind === 'drills' ? [comparison] : comparison.pairs.filter((pair) => pair.verdict === verdict)
  const claims = sides.map(({ a, b }) => `${safe(b.label)} is ${WORDS[verdict]} than ${safe(a.label)}`)
  return `${verdict === 'regression' ? 'Regression' : 'Improvement'}: ${claims.join('; ')}.${leftOut}`
}

function notesOf({ pairs, unit, verdict, ungrouped, by }: SessionComparison): string[] {
  const sides = pairs.flatMap(({ a, b }) => [a, b])
  const clustered =
    unit === 'family' && verdict === 'too-few' && sides.some((side) => side.sessions >= 3 * side.families)
  return [
    ungrouped > 0 && `${plural(ungrouped, 'session')} with no single ${by} had to be left out.`,
    unit === 'session' && 'Sessions are taken to be independent, even within a family.',
    clustered && 'Each family counts as one observation. If its sessions are unrelated tasks, give --unit session.',
    sides.some(({ costPerFile }) => !costPerFile) &&
      'The cost per file needs logs with usage, or a census saved by compare --save.',
  ].filter((note) => note !== false)
}

export function addComparison(page: Page, comparison: Comparison, report: GateReport, all: boolean): void {
  if (comparison.kind === 'drills') addDrills(page, comparison, all)
  else {
    const { pairs } = comparison
    if (pairs.length > 1) addOverview(page, comparison)
    for (const pair of pairs) if (all || pairs.length === 1 || pair.verdict === 'regression') addPair(page, pair, all)
    for (const note of notesOf(comparison)) page.text(note)
  }
  page.gap()
  page.text(page.style.bold(headlineOf(report)))
  const runs = comparison.kind === 'drills' ? [] : comparison.pairs.flatMap((pair) => pair.changedTasks)
  const bad = runs.find(({ verdict }) => verdict === 'worse')?.b.find(({ outcome }) => outcome !== 'completed')
  page.next(bad ? command(['inspect', pathArgument(bad.file)]) : null)
  page.gap()
}

/** Only a regression can fail the gate, and only when `gated`. */
export function comparisonReport(comparison: Comparison, gated: boolean): GateReport {
  const judged = (verdict: keyof typeof WORDS): Pick<GateResult, 'status' | 'excused'> => {
    if (verdict === 'worse') return { status: 'fail', excused: gated ? null : 'no --fail-on-regression' }
    if (verdict === 'too-few') return { status: 'unknown', excused: 'not shown to be worse' }
    return { status: verdict === 'unmatched' ? 'not-applicable' : 'pass' }
  }
  const line = `COMPARISON: verdict=${comparison.verdict.replace('-', '_')}`
  const report = { name: 'compare', headline: conclusionOf(comparison), line }
  if (comparison.kind === 'drills') {
    const results = comparison.checks.map(({ scenario: subject, rule, a, b, verdict }) => {
      const sentence = `${drillStatus(a)} with ${comparison.a.label}, ${drillStatus(b)} with ${comparison.b.label}.`
      return { subject, rule, sentence, ...judged(verdict) }
    })
    return { ...report, results, notes: comparison.confounders.map(confounderSentence) }
  }
  const { pairs, problems } = comparison
  const name = ({ label, simulated }: Side): string => `${label}${simulated > 0 ? ' (simulated)' : ''}`
  const subjectOf = ({ a, b }: Pair): string => `${name(b)} against ${name(a)}`
  const results = pairs.flatMap((pair) =>
    pair.measures.map(({ name: rule, a, b, verdict }) => {
      const sentence = `${MEASURE_TITLES[rule]}: ${withRange(b)} against ${withRange(a)}; ${WORDS[verdict]}.`
      return { subject: subjectOf(pair), rule, sentence, ...judged(verdict) }
    }),
  )
  const warnings = pairs.flatMap((pair) =>
    caveats(pair).map((one) => (pairs.length > 1 ? `${subjectOf(pair)}. ${one}` : one)),
  )
  return { ...report, results, problems, notes: [...warnings, ...notesOf(comparison)] }
}
