import { locate } from '../../census/locate.js'
import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { InputError } from '../../session/session.js'
import { filtersOf, within, type FilterFlags } from '../flags.js'
import { steps } from './index.js'
import { addSteps, nextAfterSteps } from './render.js'

interface StepsFlags extends FilterFlags {
  format?: 'csv' | 'ndjson'
}

export async function run(sessions: string[], flags: StepsFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  if (sessions.length === 0 && !flags.format && !flags.json && !flags.parent)
    throw new InputError(
      'name a session (`cutoff census` lists the affected ones), or use --format csv for all of them',
    )
  const paths: string[] = []
  for (const session of sessions) paths.push(...(await locate(session, within(flags), flags.harness)))
  const ledger = await withProgress((onProgress) => steps(paths, { ...filters, onProgress }))
  reportProblems(ledger.problems)
  if (flags.json) return printJson(ledger)
  if (flags.format) {
    const formats = await import('./records.js')
    for (const records of formats[flags.format](ledger.sessions)) await print(records)
    return
  }
  if (ledger.sessions.length === 0) page.text('No session passes the filters.')
  for (const session of ledger.sessions) addSteps(page, session)
  page.next(nextAfterSteps(ledger.sessions))
  return print(page)
}
