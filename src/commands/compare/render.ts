// A comparison, in words and tables.
import type { Page } from '../../output/page.js'
import { STATUS_WORDS, headlineOf, type GateReport, type GateResult } from '../../output/reporters/report.js'
import { addTable } from '../../output/table.js'
import { command, pathArgument } from '../../output/text.js'
import { UNKNOWN, number, plural, safe, shortId } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import type { Confounder, DrillComparison, DrillCost, Rank } from './drills.js'
import type { Comparison, SessionComparison } from './index.js'
import type { Measure, Pair, Side, TaskChange } from './pair.js'

const MOST_TASKS = 10
const MOST_VALUES = 4

/** In the order of the table: each of the two ranks, and then its parts. */
const MEASURE_TITLES: Record<Measure['name'], string> = {
  undelivered: 'Sessions with work undone',
  'lost-work': 'Work lost or in doubt',
  'ended-badly': 'Sessions that ended badly',
  unfinished: 'Sessions left unfinished',
  'wasted-requests': 'Requests wasted per session',
  'cut-sessions': 'Sessions with a cut',
  'cut-responses': 'Responses cut',
  'failed-attempts': 'Attempts that failed',
  stalls: 'Attempts that stalled',
}

const GROUNDS: Record<Rank, string> = {
  delivery: 'in what it delivered',
  'exit-status': 'in its exit status, with no change shown in what it delivered',
  cost: 'in cost, with no change shown in what it delivered',
  conduct: 'in how it answers a cut, with no change shown in delivery or cost',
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

/** Wasted requests are a mean, and every other measure is a share. */
function figuresOf(measure: Measure, side: 'a' | 'b'): { rate: string; range: string } {
  const { value, count, of, interval } = measure[side]
  const isMean = measure.name === 'wasted-requests'
  const shown = (...figures: number[]): string =>
    isMean ? figures.map((one) => one.toFixed(2)).join(' to ') : `${figures.map(percentage).join(' to ')}%`
  return {
    rate: value === null ? 'none to count' : `${shown(value)} (${number(count)}/${number(of)})`,
    range: interval ? shown(...interval) : 'no interval',
  }
}

function withRange(measure: Measure, side: 'a' | 'b'): string {
  const { rate, range } = figuresOf(measure, side)
  return `${rate} [${range}]`
}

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
  const cell = ({ rate, range }: ReturnType<typeof figuresOf>): string => `${rate}\n${dim(range)}`
  const ordered = Object.keys(MEASURE_TITLES).flatMap((name) => measures.filter((one) => one.name === name))
  const wrapped = (title: string): string => (page.screen.width < 100 ? title.replace(/^(.{8}\S*) /, '$1\n  ') : title)
  addTable(
    page,
    [{ title: 'With 95% intervals' }, { title: 'A', right: true }, { title: 'B', right: true }, { title: 'B is' }],
    [
      ...ordered.map((one) => [
        wrapped(MEASURE_TITLES[one.name]),
        cell(figuresOf(one, 'a')),
        cell(figuresOf(one, 'b')),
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
      .filter(({ name }) => name === 'undelivered' || name === 'wasted-requests')
      .map((one) => figuresOf(one, key).rate),
    key === 'a' ? '' : `${painted(page, pair.verdict)}${pair.confounders.length > 0 ? ' *' : ''}`,
  ]
  const figures = ['Work undone', 'Wasted requests'].map((title) => ({ title, right: true }))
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

const spent = ({ requests, outputTokens }: DrillCost): string => `${number(requests)} / ${number(outputTokens)}`

function addDrills(page: Page, { a, b, scenarios, checks, confounders }: DrillComparison, all: boolean): void {
  page.text(`${page.style.bold('A')}  ${safe(a.label)}`)
  page.text(`${page.style.bold('B')}  ${safe(b.label)}`)
  const moved = scenarios.filter(({ decidedBy }) => decidedBy !== null)
  page.heading(`${number(moved.length)} of ${plural(scenarios.length, 'scenario')} changed`)
  const costs = ['A', 'B'].map((side) => ({ title: `${side}: reqs / tokens`, right: true, spare: 1 }))
  const ranked = (all ? scenarios : moved).map((one) => [
    safe(one.scenario),
    spent(one.a),
    spent(one.b),
    `${painted(page, one.verdict)}${one.decidedBy ? ` in ${one.decidedBy}` : ''}`,
  ])
  if (ranked.length > 0) addTable(page, [{ title: 'Scenario', least: 14 }, ...costs, { title: 'B is' }], ranked)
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
      ? `No check got worse or better, and the total cost is within a tenth.${leftOut}`
      : 'No change in delivery or cost is shown, and a large one is ruled out.'
  const sides: Pick<DrillComparison, 'a' | 'b' | 'decidedBy'>[] =
    comparison.kind === 'drills' ? [comparison] : comparison.pairs.filter((pair) => pair.verdict === verdict)
  const claims = sides.map(
    ({ a, b, decidedBy }) => `${safe(b.label)} is ${WORDS[verdict]} than ${safe(a.label)} ${GROUNDS[decidedBy!]}`,
  )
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
  const bad = runs.find(({ verdict }) => verdict === 'worse')?.b.find(({ delivered }) => !delivered)
  page.next(bad ? command(['inspect', pathArgument(bad.file)]) : null)
  page.gap()
}

const TOO_FEW = '--fail-on-regression: too few sessions to tell, so a regression is not ruled out; record more'

/** Only when `gated` does a regression fail the gate, or too little to tell keep it from passing. */
export function comparisonReport(comparison: Comparison, gated: boolean): GateReport {
  const judged = (verdict: keyof typeof WORDS, whole: Pair['verdict']): Pick<GateResult, 'status' | 'excused'> => {
    const excused = whole !== 'regression' ? 'outranked' : gated ? null : 'no --fail-on-regression'
    if (verdict === 'worse') return { status: 'fail', excused }
    if (verdict === 'too-few')
      return { status: 'unknown', excused: gated && whole === 'too-few' ? null : 'not shown to be worse' }
    return { status: verdict === 'unmatched' ? 'not-applicable' : 'pass' }
  }
  const line = `COMPARISON: verdict=${comparison.verdict.replace('-', '_')}`
  const report = { name: 'compare', headline: conclusionOf(comparison), line }
  if (comparison.kind === 'drills') {
    const results = comparison.checks.map(({ scenario: subject, rule, a, b, verdict }) => {
      const sentence = `${drillStatus(a)} with ${comparison.a.label}, ${drillStatus(b)} with ${comparison.b.label}.`
      return { subject, rule, sentence, ...judged(verdict, comparison.verdict) }
    })
    const verdict = comparison.verdict === 'regression' ? 'worse' : 'better'
    const cost = { subject: 'all scenarios', rule: 'cost', sentence: report.headline }
    if (comparison.decidedBy === 'cost') results.push({ ...cost, ...judged(verdict, comparison.verdict) })
    return { ...report, results, notes: comparison.confounders.map(confounderSentence) }
  }
  const { pairs, problems } = comparison
  const name = ({ label, simulated }: Side): string => `${label}${simulated > 0 ? ' (simulated)' : ''}`
  const subjectOf = ({ a, b }: Pair): string => `${name(b)} against ${name(a)}`
  const results = pairs.flatMap((pair) =>
    pair.measures.map((measure) => {
      const { name: rule, verdict } = measure
      const sentence = `${MEASURE_TITLES[rule]}: ${withRange(measure, 'b')} against ${withRange(measure, 'a')}; ${WORDS[verdict]}.`
      return { subject: subjectOf(pair), rule, sentence, ...judged(verdict, pair.verdict) }
    }),
  )
  const warnings = pairs.flatMap((pair) =>
    caveats(pair).map((one) => (pairs.length > 1 ? `${subjectOf(pair)}. ${one}` : one)),
  )
  const isOpen = gated && comparison.verdict !== 'regression' && pairs.some(({ verdict }) => verdict === 'too-few')
  return {
    ...report,
    results,
    problems,
    undecided: isOpen ? TOO_FEW : undefined,
    notes: [...warnings, ...notesOf(comparison)],
  }
}
