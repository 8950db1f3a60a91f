import { join } from 'node:path'
import { quote } from 'shell-quote'
import { harnessNamed } from '../../harnesses/index.js'
import type { Page } from '../../output/page.js'
import { pathArgument } from '../../output/text.js'
import { number, place, plural, safe, shortId } from '../../session/format.js'
import type { ListedFile, Salvage } from './index.js'

const MOST_LISTED = 10

/** `fresh` is false when the folder held all of it already. */
export function addSalvage(page: Page, result: Salvage<ListedFile>, folder: string, fresh: boolean): void {
  const { files, prompts } = result
  if (files.length === 0) page.text('The logs hold no lost text to salvage, so nothing was written.')
  else addFiles(page, result, folder, fresh)
  addTextless(page, result)
  page.next(prompts[0] ? quote(['cat', safe(pathArgument(join(folder, prompts[0])))]) : null)
}

export function addTextless(page: Page, { files, empty, unloggedCuts }: Salvage<ListedFile>): void {
  if (empty.length > 0) page.heading(`${plural(empty.length, 'call')} with no text in the log`)
  for (const { session, at, tool, path, simulated, delivery } of empty.slice(0, MOST_LISTED)) {
    const call = `${safe(tool || 'unnamed call')}${path === null ? '' : ` ${safe(path)}`}${delivery ? `; ${delivery}` : ''}`
    page.text(`${shortId(session)}${simulated ? ' (simulated)' : ''} ${place(at)}: ${call}`, 2, 2)
  }
  if (empty.length > MOST_LISTED) page.text(`and ${number(empty.length - MOST_LISTED)} more; --json lists them.`, 2)
  if (
    unloggedCuts > 0 ||
    files.some(({ abridged }) => abridged) ||
    [...files, ...empty].some(
      ({ harness, complete, tool }) => !harnessNamed(harness)?.logsCutText && !complete && tool !== null,
    )
  ) {
    page.gap()
    page.text('These logs do not hold all that streamed: of some calls they keep a repaired part, or nothing.')
  }
}

function addFiles(page: Page, { files, prompts }: Salvage<ListedFile>, folder: string, fresh: boolean): void {
  const byPrompt = new Map(files.map((file) => [file.prompt, file]))
  const needed = prompts.map((prompt) => byPrompt.get(prompt)!)
  const related = new Set(needed.flatMap((file) => file.related))
  const rest = files.length - needed.length - related.size
  const parts = [
    needed.length > 0 && `${number(needed.length)} to go on from`,
    related.size > 0 && plural(related.size, 'other attempt'),
    rest > 0 && `${number(rest)} that the agent went on to replace or continue`,
  ]
  page.heading(
    `${fresh ? 'Saved' : 'Already saved:'} ${plural(files.length, 'text')} in ${safe(folder)}: ${parts.filter(Boolean).join(', ')}.`,
  )
  for (const file of needed.slice(0, MOST_LISTED)) {
    page.gap()
    page.text(`${page.style.bold(nameOf(file))}: ${stateOf(file)}`, 0, 2)
    page.line(`  text    ${safe(join(folder, file.file))}`)
    page.line(`  prompt  ${safe(join(folder, file.prompt!))}`)
  }
  page.gap()
  if (needed.length > MOST_LISTED) page.text(`And ${number(needed.length - MOST_LISTED)} more to go on from.`)
  const advice = [
    needed.length > 0 && 'To finish one, give its prompt to an agent.',
    files.some(({ complete, form }) => !complete && form !== 'answer') &&
      'A .partial file stops where the stream did: do not run it.',
    'manifest.json lists every text.',
  ]
  page.text(advice.filter(Boolean).join(' '))
}

function nameOf({ form, path, tool, session }: ListedFile): string {
  if (path !== null) return `${form === 'file' ? '' : `${safe(tool ?? '')} `}${safe(path)}`
  return `${form === 'answer' ? 'The answer' : form === 'file' ? 'An unnamed file' : `A call to ${safe(tool ?? '')}`} of ${shortId(session)}`
}

function stateOf({ chars, stoppedAt, delivery, simulated, cause, causeInferred }: ListedFile): string {
  const end = stoppedAt ? `up to line ${number(stoppedAt.line)}` : 'whole'
  const doubt = delivery === 'unknown' ? '; it may have been redone' : ''
  return `${plural(chars, 'character')}, ${end} (${causeInferred ? 'inferred ' : ''}${cause})${doubt}${simulated ? ' (simulated)' : ''}`
}
