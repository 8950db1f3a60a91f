import { tune } from '../analysis/tune.js'
import { settingsOf } from '../render/settings.js'
import { command, pathArgument } from '../render/text.js'
import { addTuning } from '../render/tune.js'
import { reportProblems } from './exit.js'
import { filterWords, filtersOf, type FilterFlags } from './flags.js'
import { withInputs } from './inputs.js'
import { withProgress } from './progress.js'
import { newPage, print, printJson } from './terminal.js'

export async function run(paths: string[], flags: FilterFlags): Promise<void> {
  const page = newPage(flags)
  const filters = filtersOf(flags)
  const tuning = await withInputs(paths, (files) =>
    withProgress((onProgress) => tune(files, { ...filters, onProgress })),
  )
  reportProblems(tuning.problems)
  if (flags.json) return printJson({ ...tuning, settings: settingsOf(tuning.models) })
  addTuning(page, tuning)
  const hasCuts = tuning.models.some(({ cuts }) => cuts > 0)
  page.next(command([hasCuts ? 'replay' : 'census', ...paths.map(pathArgument), ...filterWords(flags)]))
  return print(page)
}
