// JUnit XML, in the form that Jenkins, GitLab and Azure Pipelines read: a suite for each rule, a case for each result.
import { groupBy } from '../../session/group.js'
import { failsGate } from '../gate.js'
import { escaped } from '../text.js'
import { placeOf, statusOf, unreadOf, type GateReport, type GateResult } from './report.js'

const NOT_IN_XML = /[\p{Surrogate}\ufffe\uffff]/gu

type Attributes = Record<string, string | number>

/** `content` is markup already. */
function element(name: string, attributes: Attributes, content: string = ''): string {
  const start = [name, ...Object.entries(attributes).map(([key, value]) => `${key}="${escaped(String(value))}"`)]
  return `<${start.join(' ')}${content ? `>${content}</${name}>` : '/>'}`
}

const textOf = (lines: readonly string[]): string => lines.map(escaped).join('\n')
const listOf = (elements: readonly string[]): string => (elements.length > 0 ? `\n${elements.join('\n')}\n` : '')

function countsOf(results: readonly GateResult[], errors: number): Record<string, number> {
  const failures = results.filter(failsGate).length
  const skipped = results.filter(({ status }) => status !== 'pass').length - failures
  return { tests: results.length + errors, failures, errors, skipped }
}

function outcomeOf(result: GateResult): string {
  const { status, sentence, remedy } = result
  if (!failsGate(result))
    return status === 'pass' ? '' : element('skipped', { message: `${statusOf(result)}: ${sentence}` })
  const lines = [sentence, remedy ?? '', placeOf(result)].filter(Boolean)
  return element('failure', { type: status, message: sentence }, textOf(lines))
}

export function junitOf(report: GateReport): string {
  const name = `cutoff.${report.name}`
  const unread = unreadOf(report)
  const notes = report.notes?.length ? [element('system-out', {}, textOf(report.notes))] : []
  const suites = [...groupBy(report.results, (result) => result.rule)].map(([rule, results]) => {
    const classname = `${name}.${rule}`
    // Readers merge cases that have the same name.
    const seen = new Map<string, number>()
    const cases = results.map((result) => {
      const { subject, locator } = result
      const nth = (seen.get(subject) ?? 0) + 1
      seen.set(subject, nth)
      const where: Attributes = locator ? { file: locator.file, line: locator.line } : {}
      const title = nth > 1 ? `${subject} (${nth})` : subject
      return element('testcase', { name: title, classname, ...where }, outcomeOf(result))
    })
    return element('testsuite', { name: classname, ...countsOf(results, 0) }, listOf([...cases, ...notes]))
  })
  if (unread.length > 0) {
    const classname = `${name}.read`
    const cases = unread.map(({ file, severity, message }) =>
      element('testcase', { name: file, classname }, element('error', { type: severity, message })),
    )
    suites.push(element('testsuite', { name: classname, ...countsOf([], unread.length) }, listOf(cases)))
  }
  const root = element('testsuites', { name, ...countsOf(report.results, unread.length) }, listOf(suites))
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root.replace(NOT_IN_XML, '\ufffd')}\n`
}
