// GitHub Actions: workflow commands that become annotations, and Markdown for the step summary.
import { number, safe } from '../../session/format.js'
import { failsGate } from '../gate.js'
import { headlineOf, openQuestions, placeOf, rulesOf, statusOf, unreadOf, type GateReport } from './report.js'

/** GitHub shows only the first few annotations of a step, and drops a summary of over 1 MiB. */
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

/** `inRepository` gives a log's path as GitHub knows it. */
export function annotationsOf(report: GateReport, inRepository: (file: string) => string): string {
  const title = `cutoff ${report.name}`
  const results = openQuestions(report).slice(0, MOST_LISTED)
  return [
    ...results.map((result) => {
      const { locator, rule, subject, sentence } = result
      const where = locator && { file: inRepository(locator.file), line: locator.line }
      const properties = { ...where, title: `${title}: ${rule} ${statusOf(result)}` }
      return annotation(failsGate(result) ? 'error' : 'notice', properties, `${subject}: ${sentence}`)
    }),
    ...unreadOf(report)
      .slice(0, MOST_LISTED)
      .map(({ file, severity, message }) =>
        annotation('warning', { file: inRepository(file), title: `${title}: ${severity} log` }, message),
      ),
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
    [rule, report.titles?.[rule]].filter(Boolean).join(': '),
    word,
    ...[pass, fail, unknown, notApplicable, excused].map((count) => number(count)),
  ])
  const results = listed
    .slice(0, MOST_LISTED)
    .map((result) => [result.rule, statusOf(result), result.subject, result.sentence, placeOf(result)])
  const unread = unreadOf(report)
    .slice(0, MOST_LISTED)
    .map(({ file, severity, message }) => [file, `${severity}: ${message}`])
  const blocks = [
    `## cutoff ${report.name}`,
    `**${literal(headlineOf(report))}**`,
    ...(report.notes ?? []).map(literal),
    ...table(['Rule', 'Result', 'Pass', 'Fail', 'Unknown', 'N/A', 'Excused'], rules),
    ...table(['Rule', 'Result', 'Subject', 'Why', 'Where'], results),
    ...(listed.length > MOST_LISTED ? [`The first ${MOST_LISTED} of ${number(listed.length)}.`] : []),
    ...table(['Log', 'Problem'], unread),
  ]
  return `\n${blocks.join('\n\n')}\n`
}
