import type { Census } from '../../census/census.js'
import type { Page } from '../../output/page.js'
import { command, json, pathArgument } from '../../output/text.js'
import { plural, safe, shortId } from '../../session/format.js'
import type { Difference } from '../sharing/differences.js'

const MOST_DIFFERENCES = 10
const LONGEST_VALUE = 60

export function addDifferences(page: Page, differences: readonly Difference[], now: string): void {
  const shown = (value: unknown): string => json(value).slice(0, LONGEST_VALUE)
  for (const { at, expected, actual } of differences.slice(0, MOST_DIFFERENCES))
    page.text(`${safe(at)}: ${shown(expected)}, but ${shown(actual)} ${now}`, 2, 2)
  if (differences.length > MOST_DIFFERENCES) page.text('--json lists them all.', 2)
}

export function addExtract(page: Page, result: { census: Census; differences: Difference[] }, out: string): void {
  const { sessions } = result.census
  const findings = sessions.flatMap((session) => session.findings).length
  const simulated = sessions.some((session) => session.simulated) ? 'simulated ' : ''
  page.line(`Copied ${plural(sessions.length, `${simulated}session`)} to ${safe(out)}`)
  if (result.differences.length === 0)
    page.text(
      `The copy was read back, and its census and checks equal the original's (${plural(findings, 'finding')}).`,
    )
  else page.text(page.style.red('The copy was read back, and its findings are not the same:'))
  addDifferences(page, result.differences, 'in the copy')
  const missing = [...new Set(sessions.flatMap((session) => session.missingRelatives))]
  if (missing.length > 0) {
    const names = `${missing.slice(0, 3).map(shortId).join(', ')}${missing.length > 3 ? ', ...' : ''}`
    page.text(`Part of the family is not in it (${names}), so a call that was recovered there counts as lost.`)
  }
  page.text(
    'Kept: ids, model and tool names, error codes, subagent labels, project-relative paths, sizes and times. All other text is filler.',
  )
  page.next(command(['census', pathArgument(out)]))
}
