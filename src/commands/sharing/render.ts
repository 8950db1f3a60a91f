// What `evidence` and `extract` both print.
import type { Page } from '../../output/page.js'
import { json } from '../../output/text.js'
import { safe } from '../../session/format.js'
import type { Difference } from './differences.js'
import type { StandIn } from './stand-ins.js'

const MOST_DIFFERENCES = 10
const LONGEST_VALUE = 60
const LONGEST_NAME = 200

export function addDifferences(page: Page, differences: readonly Difference[], now: string): void {
  const shown = (value: unknown): string => json(value).slice(0, LONGEST_VALUE)
  for (const { at, expected, actual } of differences.slice(0, MOST_DIFFERENCES))
    page.text(`${safe(at)}: ${shown(expected)}, but ${shown(actual)} ${now}`, 2, 2)
  if (differences.length > MOST_DIFFERENCES) page.text('--json lists them all.', 2)
}

/** Ids of calls and messages are left out: a locator finds those. */
export function addStandIns(page: Page, standIns: readonly StandIn[]): void {
  const shown = standIns.filter(({ kind }) => kind !== 'call' && kind !== 'other')
  if (shown.length === 0) return
  const width = shown.reduce((most, { standIn }) => Math.max(most, standIn.length), 0)
  page.text('Stand-ins, for you alone (no file holds this list):')
  for (const { standIn, name } of shown)
    page.line(
      `  ${standIn.padEnd(width)}  ${safe(name.slice(0, LONGEST_NAME))}${name.length > LONGEST_NAME ? '…' : ''}`,
    )
  page.gap()
}
