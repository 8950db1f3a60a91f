// GitHub Actions: workflow commands that become annotations, and Markdown for the step summary.
import { number, safe } from '../../session/format.js'
import type { Problem } from '../../session/session.js'
import { failsGate } from '../gate.js'
import { fullRuleName, headlineOf, openQuestions, placeOf, ruleName, rulesOf, statusOf, unreadOf } from './report.js'
import type { GateReport, GateResult } from './report.js'

/** Of each level, in one step. GitHub drops the others without a word. */
const MOST_ANNOTATIONS = 10
/** GitHub drops a summary of over 1 MiB. */
const MOST_LISTED = 50
const LONGEST_TEXT = 1000

/** A runner obeys a line that starts with `::`, and `##[` anywhere. These escapes also keep JSON valid. */
export const withoutCommands = (output: string): string =>
  output.replace(/^([^\S\n]*):(?=:)/gm, '$1\\u003a').replaceAll('##[', '##\\u005b')

const clipped = (text: string): string => safe(text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text)

function annotation(level: string, properties: Record<string, string | number>, message: string): string {
  const escaped = (text: string, special: RegExp): string =>
    withoutCommands(clipped(text)).replace(special, encodeURIComponent)
  const list = Object.entries(properties).map(([key, value]) => `${key}=${escaped(String(value), /[%:,]/g)}`)
  return `::${level} ${list.join(',')}::${escaped(message, /%/g)}\n`
}

type Annotation = [properties: Record<string, string | number>, message: string]

/** `inRepository` gives a log's path as GitHub knows it. */
export function annotationsOf(report: GateReport, inRepository: (file: string) => string): string {
  const title = `cutoff ${report.name}`
  const ofResult = (result: GateResult): Annotation => {
    const { locator, rule, subject, sentence } = result
    const where = locator && { file: inRepository(locator.file), line: locator.line }
    return [{ ...where, title: `${title}: ${ruleName(report, rule)} ${statusOf(result)}` }, `${subject}: ${sentence}`]
  }
  const ofProblem = ({ file, severity, message }: Problem): Annotation => [
    { file: inRepository(file), title: `${title}: ${severity} log` },
    message,
  ]
  const fitting = (level: string, all: Annotation[], what: string, room: number = MOST_ANNOTATIONS): string[] => {
    const rest = `And ${number(all.length - room + 1)} more ${what}, of ${number(all.length)}. See the step summary.`
    const shown: Annotation[] = all.length > room ? [...all.slice(0, room - 1), [{ title }, rest]] : all
    return shown.map((one) => annotation(level, ...one))
  }
  const results = openQuestions(report)
  const excused = results.filter((result) => !failsGate(result))
  return [
    ...fitting('error', results.filter(failsGate).map(ofResult), 'results that fail the gate'),
    ...fitting('notice', excused.map(ofResult), 'excused results', MOST_ANNOTATIONS - 1),
    ...fitting('warning', unreadOf(report).map(ofProblem), 'problems with logs'),
    annotation('notice', { title }, [headlineOf(report), ...(report.notes ?? [])].join(' ')),
  ].join('')
}

/** GitHub links addresses and mentions even where they are escaped, but not inside code. */
const literal = (text: string): string =>
  clipped(text).replace(/[\w.:/@+-]+|[!-'*<->[-`{-~]/g, (piece) =>
    /:\/\/|www\.|@/i.test(piece)
      ? `\`${piece}\``
      : piece.replace(/[!-'*<->[-`{-~]/g, (char) => `&#${char.charCodeAt(0)};`),
  )

function table(titles: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const lines = [titles, titles.map(() => '---'), ...rows.map((row) => row.map(literal))]
  return rows.length > 0 ? [lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')] : []
}

export function summaryOf(report: GateReport): string {
  const listed = openQuestions(report)
  const rules = rulesOf(report).map(({ rule, word, pass, fail, unknown, notApplicable, excused }) => [
    [fullRuleName(report, rule), report.titles?.[rule]].filter(Boolean).join(': '),
    word,
    ...[pass, fail, unknown, notApplicable, excused].map((count) => number(count)),
  ])
  const results = listed
    .slice(0, MOST_LISTED)
    .map((result) => [
      ruleName(report, result.rule),
      statusOf(result),
      result.subject,
      result.sentence,
      placeOf(result),
    ])
  const problems = unreadOf(report)
  const firstOf = ({ length }: readonly unknown[]): string[] =>
    length > MOST_LISTED ? [`The first ${MOST_LISTED} of ${number(length)}.`] : []
  const unread = problems.slice(0, MOST_LISTED).map(({ file, severity, message }) => [file, `${severity}: ${message}`])
  const blocks = [
    `## cutoff ${report.name}`,
    `**${literal(headlineOf(report))}**`,
    ...(report.notes ?? []).map(literal),
    ...table(['Rule', 'Result', 'Pass', 'Fail', 'Unknown', 'N/A', 'Excused'], rules),
    ...table(['Rule', 'Result', 'Subject', 'Why', 'Where'], results),
    ...firstOf(listed),
    ...table(['Log', 'Problem'], unread),
    ...firstOf(problems),
  ]
  return `\n${blocks.join('\n\n')}\n`
}
