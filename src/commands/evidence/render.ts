// What `evidence` and `evidence --verify` print.
import { join } from 'node:path'
import type { Page } from '../../output/page.js'
import { command, pathArgument } from '../../output/text.js'
import { number, plural, safe, shortId } from '../../session/format.js'
import { addDifferences } from '../sharing/render.js'
import type { EvidenceFile } from './documents/files.js'
import { titleOf } from './documents/summary.js'
import { View } from './documents/view.js'
import type { Verification } from './verify.js'
import type { Evidence } from './schema.js'

const MOST_SOURCES = 10

export function addEvidence(
  page: Page,
  evidence: Evidence,
  files: readonly EvidenceFile[],
  { out, paths }: { out: string; paths: readonly string[] },
): void {
  const view = new View(evidence, {})
  page.text(page.style.bold(titleOf(view)))
  page.gap()
  for (const { path } of files.toReversed()) page.line(`  ${safe(join(out, path))}`)
  page.gap()
  page.text(evidence.options.includeContent ? page.style.yellow(view.words.withContent) : view.privacy)
  if (evidence.harnesses.some(({ version }) => version === null))
    page.text("The logs do not record the harness's version; --harness-version adds it.")
  const file = pathArgument(join(out, 'evidence.json'))
  page.next(command(['evidence', '--verify', file, ...paths.map(pathArgument)]))
}

export function addVerification(page: Page, result: Verification): void {
  const { verified, intact, sources, differences, madeBy, checkedBy, unreadable, unreadableFound } = result
  const changes = [...result.judgementChanges, ...result.replayChanges]
  const others = sources.filter(({ state }) => state !== 'same')
  const logs = plural(
    sources.length,
    result.simulated ? 'log (some simulated)' : 'log',
    `logs${result.simulated ? ' (some simulated)' : ''}`,
  )
  const same = `the same ${changes.length > 0 ? 'measurements' : 'figures'}`
  const headline = verified ? page.style.green('Verified:') : page.style.yellow('Partly verified:')
  if (intact) page.text(`${headline} the recorded bytes of ${logs} are there, and give ${same}.`)
  else
    page.text(
      `${page.style.red('Not verified:')} ${number(sources.length - others.length)} of ${logs} start with the recorded bytes.`,
    )
  for (const { session, state, file, bytes } of others.slice(0, MOST_SOURCES)) {
    const cause = `its first ${plural(bytes, 'byte')} are not the recorded ones: it was edited, cut short, recompressed or migrated, or is an extract`
    page.text(`${shortId(session)}: ${state === 'missing' ? 'no log of this session was found' : cause}`, 2, 2)
    if (file !== null) page.line(`    ${safe(file)}`)
  }
  if (others.length > MOST_SOURCES) page.text('--json lists them all.', 2)
  if (differences === null) page.text('Without all its logs, the figures cannot be recomputed.')
  else if (differences.length > 0) page.text(`${plural(differences.length, 'figure differs', 'figures differ')}:`)
  else if (!intact) page.text(`The logs as they are now give ${same}.`)
  addDifferences(page, differences ?? [], 'from the logs')
  if (changes.length > 0)
    page.text(
      `Not verified: ${plural(changes.length, 'judgement')} that only version ${safe(madeBy)} can check, since ${checkedBy} judges or replays otherwise:`,
    )
  addDifferences(page, changes, 'in this version')
  if (unreadableFound < unreadable)
    page.text(
      `Not verified: it counts ${plural(unreadable, 'unreadable log')}, and ${number(unreadableFound)} were found.`,
    )
}
