// JUnit XML, in the form that Jenkins, GitLab and Azure Pipelines read: a suite for each rule, a case for each result.
import { create } from 'xmlbuilder2'
import { safe } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { failsGate } from '../gate.js'
import { placeOf, statusOf, unreadOf, type GateReport, type GateResult } from './report.js'

/** The library takes `&name;` for an entity that is already escaped, so every ampersand is made one. */
const text = (value: string): string => safe(value).replaceAll('&', '&amp;')

function countsOf(results: readonly GateResult[], errors: number): Record<string, number> {
  const failures = results.filter(failsGate).length
  const skipped = results.filter(({ status }) => status !== 'pass').length - failures
  return { tests: results.length + errors, failures, errors, skipped }
}

export function junitOf(report: GateReport): string {
  const name = `cutoff.${report.name}`
  const unread = unreadOf(report)
  const root = create({ version: '1.0', encoding: 'UTF-8', invalidCharReplacement: '\ufffd' }).ele('testsuites', {
    name,
    ...countsOf(report.results, unread.length),
  })
  for (const [rule, results] of groupBy(report.results, (result) => result.rule)) {
    const classname = text(`${name}.${rule}`)
    const suite = root.ele('testsuite', { name: classname, ...countsOf(results, 0) })
    // Readers merge cases that have the same name.
    const seen = new Map<string, number>()
    for (const result of results) {
      const { subject, locator, sentence, remedy } = result
      const nth = (seen.get(subject) ?? 0) + 1
      seen.set(subject, nth)
      const where = locator ? { file: text(locator.file), line: locator.line } : {}
      const test = suite.ele('testcase', { name: text(nth > 1 ? `${subject} (${nth})` : subject), classname, ...where })
      if (failsGate(result)) {
        const lines = [sentence, remedy ?? '', placeOf(result)].filter(Boolean).map(text)
        test.ele('failure', { type: result.status, message: text(sentence) }).txt(lines.join('\n'))
      } else if (result.status !== 'pass') test.ele('skipped', { message: text(`${statusOf(result)}: ${sentence}`) })
    }
    if (report.notes?.length) suite.ele('system-out').txt(report.notes.map(text).join('\n'))
  }
  if (unread.length > 0) {
    const classname = `${name}.read`
    const suite = root.ele('testsuite', { name: classname, ...countsOf([], unread.length) })
    for (const { file, severity, message } of unread)
      suite.ele('testcase', { name: text(file), classname }).ele('error', { type: severity, message: text(message) })
  }
  return `${root.end({ prettyPrint: true })}\n`
}
