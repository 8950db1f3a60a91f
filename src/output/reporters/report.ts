// What a gate hands to the reporters. Every text in it is plain; each reporter escapes for its own format.
import { number, plural, safe } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import type { Problem } from '../../session/session.js'
import { failsGate, isOpenQuestion, tally, type Judged, type Status, type Tally } from '../gate.js'

export interface GateResult extends Judged {
  /** What was judged: a session, or a scenario. */
  subject: string
  sentence: string
  remedy?: string | null
  locator?: { file: string; line: number } | null
}

export interface GateReport {
  /** The command, such as `check`. */
  name: string
  results: readonly GateResult[]
  /** What each rule asks, in a few words. */
  titles?: Readonly<Record<string, string>>
  /** What people call a rule, where that is not its id. */
  names?: Readonly<Record<string, string | undefined>>
  /** Sentences that every format shows. */
  notes?: readonly string[]
  problems?: readonly Problem[]
  /** Why the gate can neither pass nor fail on this input. */
  undecided?: string
  /** The next command worth running. */
  next?: string | null
  /** In place of the sentence and the verdict line that count the results. */
  headline?: string
  line?: string
}

export const STATUS_WORDS: Record<Status, string> = {
  pass: 'pass',
  fail: 'fail',
  unknown: 'cannot judge',
  'not-applicable': 'does not apply',
}

export const ruleName = ({ names }: GateReport, rule: string): string => names?.[rule] ?? rule

/** With its id, where that differs. */
export const fullRuleName = ({ names }: GateReport, rule: string): string =>
  names?.[rule] ? `${names[rule]} (${rule})` : rule

export const unreadOf = ({ problems = [] }: GateReport): Problem[] =>
  problems.filter(({ severity }) => severity !== 'note')

export type GateVerdict = 'pass' | 'fail' | 'incomplete'

export const verdictOf = (report: GateReport): GateVerdict =>
  report.results.some(failsGate) ? 'fail' : unreadOf(report).length > 0 ? 'incomplete' : 'pass'

/** Results that fail the gate, then those that are excused. */
export const openQuestions = ({ results }: GateReport): GateResult[] =>
  results.filter(isOpenQuestion).sort((a, b) => Number(failsGate(b)) - Number(failsGate(a)))

export const statusOf = (result: GateResult): string =>
  `${STATUS_WORDS[result.status]}${isOpenQuestion(result) && result.excused ? `, excused (${result.excused})` : ''}`

/** Each result is counted once: one that is excused is not also among `fail` or `unknown`. */
export function countsOf(results: readonly GateResult[]): Tally {
  const standing = results.filter((result) => failsGate(result) || !isOpenQuestion(result))
  return { ...tally(standing), excused: results.length - standing.length }
}

/** A row for each rule, in the order of the titles. */
export function rulesOf({ results, titles = {} }: GateReport): (Tally & { rule: string; word: string })[] {
  const order = Object.keys(titles)
  return [...groupBy(results, ({ rule }) => rule)]
    .sort(([one], [other]) => order.indexOf(one) - order.indexOf(other))
    .map(([rule, own]) => {
      const counts = countsOf(own)
      const word = counts.excused > 0 && !own.some(failsGate) ? 'excused' : STATUS_WORDS[counts.status]
      return { ...counts, rule, word }
    })
}

export const placeOf = ({ locator }: GateResult): string => (locator ? safe(`${locator.file}:${locator.line}`) : '')

export function headlineOf(report: GateReport): string {
  const unread = new Set(unreadOf(report).map(({ file }) => file)).size
  const warning = unread > 0 ? ` ${plural(unread, 'input')} could not be read in full.` : ''
  if (report.headline !== undefined) return report.headline + warning
  const { fail, unknown, excused, pass } = countsOf(report.results)
  const others = Object.entries({ failed: fail, 'could not be judged': unknown, excused })
  const counts = others.flatMap(([what, count]) => (count > 0 ? `${number(count)} ${what}` : []))
  const word = { pass: 'passed', fail: 'failed', incomplete: 'is incomplete' }[verdictOf(report)]
  return `The ${report.name} ${word}: ${[...counts, `${number(pass)} passed`].join(', ')}.${warning}`
}
