import { census, type Census } from '../../census/census.js'
import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { verdictLines } from '../../output/verdict.js'
import { InputError } from '../../session/session.js'
import { filterWords, filtersOf, type FilterFlags } from '../flags.js'
import { censusOfHomes, foldersOf, type MachineCensus } from './homes.js'
import { addNext } from './next.js'
import { addCensus, explained } from './render.js'

interface CensusFlags extends FilterFlags {
  quiet?: boolean
  all?: boolean
  allHomes?: boolean
}

export async function run(paths: string[], flags: CensusFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  if (flags.allHomes && paths.length > 0)
    throw new InputError(`${paths[0]}: a census of all homes takes no path; put the command before its options`)
  const result = await withProgress<Census | MachineCensus>((onProgress) =>
    flags.allHomes ? censusOfHomes({ ...filters, onProgress }) : census(paths, { ...filters, onProgress }),
  )
  reportProblems(result.problems)
  if (flags.json) return printJson(explained(result))
  if (!flags.quiet) {
    addCensus(page, result, flags.all ?? false)
    if (flags.parent !== undefined && result.totals.sessions === 0)
      page.text("--parent keeps a session's descendants, and not that session itself.")
    const pathsTo = (files: readonly string[]): string[] => ('homes' in result ? foldersOf(result.homes, files) : paths)
    addNext(page, result, { pathsTo, filters: filterWords(flags) })
    page.gap()
  }
  for (const line of verdictLines(result.totals)) page.line(line)
  return print(page)
}
