import { createRequire } from 'node:module'
import { dirname, join, relative } from 'node:path'
import { reportProblems } from '../../output/exit.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { command } from '../../output/text.js'
import { verdictLines } from '../../output/verdict.js'
import { addCensus, explained } from '../census/render.js'
import { censusAndReplay } from '../replay/index.js'
import { addReplay } from '../replay/render.js'

/** The start of the id that `fixtures/incident.ts` gives the parent. */
const PARENT = '0d5e22a7'

export async function run(flags: OutputFlags): Promise<void> {
  const page = newPage(flags)
  const home = join(
    dirname(createRequire(import.meta.url).resolve('agent-cutoff/package.json')),
    'fixtures',
    'incident',
  )
  const nearby = relative('.', home)
  const path = nearby === '' || nearby.startsWith('..') ? home : nearby
  const { census, replay } = await censusAndReplay([path], { parent: PARENT })
  reportProblems(census.problems)
  if (flags.json) return printJson({ schema: 'cutoff.demo/1', synthetic: true, census: explained(census), replay })
  const show = (name: string): void => {
    page.gap()
    page.line(page.style.cyan(`$ ${command([name, path, '--parent', PARENT])}`))
    page.gap()
  }
  page.text(
    'These logs are a synthetic reconstruction of a reported incident. Every figure below is computed from them.',
  )
  show('census')
  addCensus(page, census, false)
  page.gap()
  for (const line of verdictLines(census.totals)) page.line(line)
  show('replay')
  addReplay(page, replay, false)
  page.next(command([]))
  page.text(page.style.dim('takes a census of your own sessions'), 'Next: '.length)
  return print(page)
}
