import type { Census } from '../../census/census.js'
import type { Page } from '../../output/page.js'
import { command, pathArgument } from '../../output/text.js'
import { plural, safe, shortId } from '../../session/format.js'
import type { Difference } from '../sharing/differences.js'
import { addDifferences, addStandIns } from '../sharing/render.js'
import type { NameOptions, StandIn } from '../sharing/stand-ins.js'

interface Result {
  census: Census
  differences: Difference[]
  standIns: StandIn[]
  added: string[]
}

const MOST_IDS = 3

const someIds = (ids: readonly string[]): string =>
  `${ids.slice(0, MOST_IDS).map(shortId).join(', ')}${ids.length > MOST_IDS ? ', ...' : ''}`

export function addExtract(page: Page, result: Result, { out, keepNames }: { out: string } & NameOptions): void {
  const { sessions } = result.census
  addStandIns(page, result.standIns)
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
  if (missing.length > 0) page.text(`Part of the family is not in it (${someIds(missing)}).`)
  if (result.added.length > 0)
    page.text(`The rest of the family is in it too (${someIds(result.added)}), since it bears on a dropped call.`)
  page.text(
    keepNames
      ? 'Kept: ids, model and tool names, error codes, subagent labels, project-relative paths, sizes and times. All other text is filler.'
      : 'Kept: generated ids, public names, file extensions, sizes and times. Other names are stand-ins, and all other text is filler.',
  )
  page.next(command(['census', pathArgument(out)]))
}
