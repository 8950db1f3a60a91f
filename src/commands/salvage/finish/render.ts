import { join } from 'node:path'
import type { Page } from '../../../output/page.js'
import { number, plural, safe } from '../../../session/format.js'
import type { ListedFile } from '../index.js'
import type { Applied } from './apply.js'
import type { Finished, Whole } from './index.js'

const MOST_DIFF_LINES = 60

const EARLIER = ' (in an earlier run; to ask again, give another --out)'

const OUTCOMES: Readonly<Record<Applied['outcome'], string>> = {
  written: 'written',
  same: 'already the same',
  differs: 'another file is there, and was left alone',
  refused: 'not written',
}

function originOf({ model, recordedChars, newFromLine }: Whole, { chars }: ListedFile): string {
  if (newFromLine === null) return 'all from the log'
  const kept = `${number(recordedChars)} of the ${number(chars)} recorded are kept`
  return `${kept}, and ${model === null ? 'it was changed' : `${safe(model)} wrote the rest,`} from line ${number(newFromLine)}`
}

function addApplied(page: Page, { target, outcome, reason, diff }: Applied): void {
  page.line(`  target  ${[target, OUTCOMES[outcome], reason].flatMap((part) => (part ? safe(part) : [])).join(': ')}`)
  if (outcome !== 'differs') return
  const lines = diff?.trimEnd().split('\n') ?? ['The two have too little in common to show a difference.']
  for (const line of lines.slice(0, MOST_DIFF_LINES)) page.line(`    ${safe(line)}`)
  if (lines.length > MOST_DIFF_LINES)
    page.line(`    and ${plural(lines.length - MOST_DIFF_LINES, 'more line')}; --json has them.`)
}

export function addFinished(page: Page, results: readonly Finished[], files: readonly ListedFile[], out: string): void {
  const byName = new Map(files.map((file) => [file.file, file]))
  const unplaced = results.filter(({ applied }) => applied?.outcome === 'differs' || applied?.outcome === 'refused')
  const wholes = number(results.filter(({ whole }) => whole).length)
  page.heading(
    `Whole: ${wholes} of ${number(results.length)}.${unplaced.length > 0 ? ` Not put in place: ${number(unplaced.length)}.` : ''}`,
  )
  for (const { from, path, whole, reason, requests, outputTokens, laterEdits, applied } of results) {
    const file = byName.get(from)!
    const state = whole
      ? `${plural(whole.chars, 'character')}; ${originOf(whole, file)}`
      : `not whole: ${safe(reason!)}`
    const tokens = outputTokens === null ? '' : `, ${plural(outputTokens, 'output token')}`
    const cost = requests > 0 ? ` (${plural(requests, 'request')}${tokens})` : whole?.model ? EARLIER : ''
    page.gap()
    page.text(`${page.style.bold(safe(path ?? from))}: ${state}${cost}${file.simulated ? ' (simulated)' : ''}`, 0, 2)
    page.line(whole ? `  file    ${safe(join(out, whole.file))}` : `  prompt  ${safe(join(out, file.prompt!))}`)
    if (whole && laterEdits > 0)
      page.line(`  lacks   ${plural(laterEdits, 'later edit')}; see ${safe(join(out, file.prompt!))}`)
    if (applied) addApplied(page, applied)
  }
  page.gap()
  page.text('Nothing has run or tested these files. manifest.json lists every saved text.')
}
