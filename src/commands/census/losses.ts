// The work that is still missing, by file.
import stringWidth from 'fast-string-width'
import { wrapAnsi } from 'fast-wrap-ansi'
import { LOSS_KINDS, type Loss } from '../../census/losses.js'
import { resolvedPath } from '../../census/paths.js'
import type { Page } from '../../output/page.js'
import { addTable, type Column } from '../../output/table.js'
import { number, plural, safe, shortId } from '../../session/format.js'
import { sumOf } from '../../session/group.js'
import { listed } from './wording.js'

const COLUMNS: Column[] = [
  { title: 'Work' },
  { title: 'State', spare: 1 },
  { title: 'Attempts', right: true, spare: 2 },
  { title: 'Characters', right: true },
  { title: 'Best in', spare: 3 },
]
const NARROWEST_NAME = 24
const STATES = { lost: 'lost', partial: 'left incomplete', unknown: 'perhaps lost' }

const attemptsIn = (losses: readonly Loss[]): number => sumOf(losses, ({ attempts }) => attempts.length)

const charsIn = (losses: readonly Loss[]): number => sumOf(losses, ({ chars }) => chars)

/** Such as `2 files lost in 4 attempts`. */
function lossSummary(losses: readonly Loss[]): string {
  const parts = Object.entries(STATES).flatMap(([delivery, state]) => {
    const counts = LOSS_KINDS.flatMap((kind) => {
      const { length } = losses.filter((loss) => loss.delivery === delivery && loss.kind === kind)
      return length > 0 ? plural(length, kind) : []
    })
    return counts.length > 0 ? `${listed(counts)} ${state}` : []
  })
  return `${parts.join('; ')}${parts.length > 1 ? ';' : ''} in ${plural(attemptsIn(losses), 'attempt')}`
}

export function addLosses(page: Page, losses: readonly Loss[], limit: number): void {
  if (losses.length === 0) return
  const chars = charsIn(losses)
  const back = chars > 0 ? `${plural(chars, 'character')} can be had back.` : 'The logs hold none of that text.'
  page.heading(`${lossSummary(losses)}. ${back}`)
  const [shown, rest] = [losses.slice(0, limit), losses.slice(limit)]
  const inFull = new Set(shown.flatMap(({ path, cwd }) => (path === null ? [] : [cwd]))).size > 1
  const rows = shown.map((loss) => [
    nameOf(loss, inFull),
    loss.delivery,
    number(loss.attempts.length),
    number(loss.chars),
    shortId(loss.attempts[loss.best]!.session),
  ])
  if (rest.length > 0)
    rows.push([`and ${number(rest.length)} more`, '', number(attemptsIn(rest)), number(charsIn(rest))])
  // A table would cut off a path's end, which is the file's name.
  const taken = COLUMNS.slice(1).reduce(
    (sum, { title }, index) =>
      sum + rows.reduce((most, row) => Math.max(most, stringWidth(row[index + 1] ?? '')), title.length) + 2,
    0,
  )
  const room = Math.max(NARROWEST_NAME, page.screen.width - taken)
  page.gap()
  addTable(
    page,
    COLUMNS,
    rows.map(([name, ...cells]) => [wrapAnsi(name!, room, { hard: true }), ...cells]),
  )
  if (rest.length > 0) page.text(`The worst ${number(shown.length)} of ${number(losses.length)}; --all lists them all.`)
}

/** Where there are several working folders, a path is shown `inFull`. */
function nameOf({ kind, path, cwd, otherFiles, tool, simulated }: Loss, inFull: boolean): string {
  const file = path === null ? null : safe(inFull ? resolvedPath(path, cwd) : path)
  const names = {
    file: file ?? 'an unnamed file',
    edit: `an edit of ${file ?? 'an unnamed file'}`,
    call: `a call to ${safe(tool || 'an unnamed tool')}${file === null ? '' : ` on ${file}`}`,
    answer: 'an answer',
  }
  const others = otherFiles > 0 ? ` and ${plural(otherFiles, 'other file')}` : ''
  return `${names[kind]}${others}${simulated ? ' (simulated)' : ''}`
}
