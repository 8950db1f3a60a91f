import { join } from 'node:path'
import { quote } from 'shell-quote'
import { harnessNamed } from '../../harnesses/index.js'
import type { Page } from '../../output/page.js'
import { addTable, type Column } from '../../output/table.js'
import { pathArgument } from '../../output/text.js'
import { BLANK, number, place, plural, safe, shortId, shortPlace } from '../../session/format.js'
import type { Salvage, SalvagedFile } from './index.js'

const COLUMNS: Column[] = [
  { title: 'Saved as', least: 52 },
  { title: 'Target', least: 24, spare: 3 },
  { title: 'Step', right: true, spare: 4 },
  { title: 'Chars', right: true },
  { title: 'Stops at', spare: 2 },
  { title: 'Cause', spare: 5 },
  { title: 'Delivery' },
]

const MOST_ROWS = 30

/** Work that is still missing comes first, and the largest of it first. */
const byWorth = (files: readonly SalvagedFile[]): SalvagedFile[] =>
  files.toSorted((a, b) => Number(a.prompt === null) - Number(b.prompt === null) || b.chars - a.chars)

const rowOf = (file: SalvagedFile): string[] => [
  file.file,
  file.path === null ? (file.form === 'file' ? BLANK : '') : safe(file.path),
  shortPlace(file.at),
  number(file.chars),
  file.stoppedAt ? `line ${number(file.stoppedAt.line)}` : 'its end',
  `${file.cause}${file.causeInferred ? ' (inferred)' : ''}`,
  `${file.delivery ?? 'ran in part'}${file.simulated ? ' (simulated)' : ''}`,
]

/** `fresh` is false when the folder held all of it already. */
export function addSalvage(page: Page, result: Salvage, folder: string, fresh: boolean): void {
  const { files, empty, unloggedCuts } = result
  if (files.length === 0) page.text('No dropped or cut call has text to salvage, so nothing was written.')
  else addFiles(page, files, folder, fresh)
  if (empty.length > 0) page.heading(`${plural(empty.length, 'call')} with no text in the log`)
  for (const { session, at, tool, path, simulated } of empty.slice(0, MOST_ROWS)) {
    const call = `${safe(tool) || 'unnamed call'}${path === null ? '' : ` ${safe(path)}`}`
    page.text(`${shortId(session)}${simulated ? ' (simulated)' : ''} ${place(at)}: ${call}`, 2, 2)
  }
  if (empty.length > MOST_ROWS) page.text(`and ${number(empty.length - MOST_ROWS)} more; --json lists them.`, 2)
  if (
    unloggedCuts > 0 ||
    files.some(({ abridged }) => abridged) ||
    [...files, ...empty].some(({ harness, complete }) => !harnessNamed(harness)?.logsCutText && !complete)
  ) {
    page.gap()
    page.text('These logs do not hold all that streamed: of some calls they keep a repaired part, or nothing.')
  }
  const prompt = byWorth(files)[0]?.prompt
  page.next(prompt ? quote(['cat', safe(pathArgument(join(folder, prompt)))]) : null)
}

function addFiles(page: Page, files: readonly SalvagedFile[], folder: string, fresh: boolean): void {
  const chars = files.reduce((sum, file) => sum + file.chars, 0)
  const partial = files.filter(({ complete }) => !complete).length
  page.heading(
    `${fresh ? 'Salvaged' : 'Already salvaged:'} ${plural(chars, 'character')} of ${plural(files.length, 'call')} (${number(partial)} partial) in ${safe(folder)}`,
  )
  page.gap()
  addTable(page, COLUMNS, byWorth(files).slice(0, MOST_ROWS).map(rowOf))
  if (files.length > MOST_ROWS) page.text(`and ${number(files.length - MOST_ROWS)} more.`)
  page.gap()
  page.text(
    'A .partial file stops where the stream did: do not run it. manifest.json has each target, size and hash. Beside each file that is still needed is a prompt that has an agent finish it.',
  )
}
