import { census } from '../../census/census.js'
import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { verdictLines } from '../../output/verdict.js'
import { filterWords, filtersOf, type FilterFlags } from '../flags.js'
import { addCensus, explained, nextAfterCensus } from './render.js'

interface CensusFlags extends FilterFlags {
  quiet?: boolean
  all?: boolean
}

export async function run(paths: string[], flags: CensusFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  const result = await withProgress((onProgress) => census(paths, { ...filters, onProgress }))
  reportProblems(result.problems)
  if (flags.json) return printJson(explained(result))
  if (!flags.quiet) {
    addCensus(page, result, flags.all ?? false)
    if (flags.parent !== undefined && result.totals.sessions === 0)
      page.text("--parent keeps a session's descendants, and not that session itself.")
    page.next(nextAfterCensus(result, paths, filterWords(flags)))
    page.gap()
  }
  for (const line of verdictLines(result.totals)) page.line(line)
  return print(page)
}
