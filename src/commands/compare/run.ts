import { statSync } from 'node:fs'
import { readJson } from '../../logs/document.js'
import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { checkReporters, reportGate, type ReporterFlags } from '../../output/report-gate.js'
import { newPage, print, zoneOf } from '../../output/terminal.js'
import { command, json, pathArgument } from '../../output/text.js'
import { plural, safe } from '../../session/format.js'
import { asObject } from '../../session/json.js'
import { InputError } from '../../session/session.js'
import { filtersOf, type FilterFlags } from '../flags.js'
import { compare, compareBy, isSavedResult, type CompareOptions, type Split } from './index.js'
import { addComparison, comparisonReport } from './render.js'
import { fullCensus } from './sample.js'

interface CompareFlags extends FilterFlags, ReporterFlags, Pick<CompareOptions, 'unit'> {
  label?: string[]
  by?: Split
  save?: string
  failOnRegression?: boolean
}

export async function run(paths: string[], flags: CompareFlags): Promise<void> {
  const { by, unit, label = [] } = flags
  if (flags.save !== undefined) return save(paths, flags.save, flags)
  if (!by && paths.length !== 2) throw new InputError('give two sides to compare, or --by to split one set of logs')
  checkReporters(flags)
  const labels = label.length === 1 ? label[0]!.split(',') : label
  const result = await withProgress((onProgress) => {
    const options = { ...filtersOf(flags), labels, unit, zone: zoneOf(flags), onProgress }
    return by ? compareBy(by, paths, options) : compare(paths[0]!, paths[1]!, options)
  })
  const report = comparisonReport(result, flags.failOnRegression ?? false)
  return reportGate(report, result, flags, (page) => addComparison(page, result, report, flags.all ?? false))
}

/** Evidence and baselines are saved results too, and must not be replaced by this. */
function mayHoldCensus(file: string): boolean {
  const found = statSync(file, { throwIfNoEntry: false })
  if (!found || (found.isFile() && found.size === 0)) return true
  return isSavedResult(file) && asObject(readJson(file)).schema === 'cutoff.census/1'
}

async function save(paths: string[], file: string, flags: CompareFlags): Promise<void> {
  if (file === '' || !mayHoldCensus(file))
    throw new InputError(`--save: "${file}" is not a saved census or a new file, so it was left alone`)
  const census = await withProgress((onProgress) => fullCensus(paths, { ...filtersOf(flags), onProgress }))
  reportProblems(census.problems)
  if (census.sessions.length === 0) throw new InputError('no session passes the filters, so nothing was saved')
  const text = `${json(census, 2)}\n`
  await (await import('../../output/files.js')).writeFile(file, text, { mayReplace: mayHoldCensus })
  if (flags.json) return print(text)
  const page = newPage(flags)
  const simulated = census.sessions.some((session) => session.simulated) ? ', simulated ones among them,' : ''
  page.text(`Saved the census of ${plural(census.sessions.length, 'session')}${simulated} to ${safe(file)}.`)
  if (paths.length > 1) page.text(`The ${paths.length} paths were saved as one side, and not compared.`)
  page.next(command(['compare', pathArgument(file), 'NEW_LOGS']))
  return print(page)
}
