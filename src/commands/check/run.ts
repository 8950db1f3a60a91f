import { existsSync, readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { reportProblems } from '../../output/exit.js'
import { withProgress } from '../../output/progress.js'
import { checkReporters, reportGate, type ReporterFlags } from '../../output/report-gate.js'
import { plural } from '../../session/format.js'
import { InputError } from '../../session/session.js'
import { filtersOf, within, type FilterFlags } from '../flags.js'
import { baselineText } from './baseline.js'
import { check, type CheckSettings } from './index.js'
import { checkReport, explainedCheck } from './render.js'

interface CheckFlags extends CheckSettings, FilterFlags, ReporterFlags {
  /** False for `--no-config`. */
  config?: string | false
  updateBaseline?: boolean
}

const DEFAULT_CONFIG = 'cutoff.config.json'

export async function run(paths: string[], flags: CheckFlags): Promise<void> {
  checkReporters(flags)
  const config = flags.config ?? (existsSync(DEFAULT_CONFIG) && DEFAULT_CONFIG)
  const stored = config === false ? {} : (await import('./stored.js')).readConfig(config)
  const { since, until } = filtersOf(flags)
  const settings = { ...stored, ...flags, since, until, in: within(flags) }
  const { baseline, updateBaseline } = settings
  if (updateBaseline && !baseline) throw new InputError('--update-baseline needs --baseline FILE')
  if (baseline !== undefined && flags.junit !== undefined && resolve(baseline) === resolve(flags.junit))
    throw new InputError('--junit and --baseline name the same file')
  const isNew = baseline !== undefined && !statSync(baseline, { throwIfNoEntry: false })?.size
  if (isNew && !updateBaseline) throw new InputError(`${baseline}: no baseline is there; --update-baseline creates it`)
  const held = updateBaseline && baseline && !isNew ? readFileSync(baseline) : Buffer.alloc(0)
  const { updatedBaseline, ...result } = await withProgress((onProgress) =>
    check(paths, { ...settings, baseline: isNew ? undefined : baseline, onProgress }),
  )
  const notes = config === false ? [] : [`Settings are from ${config}.`]
  if (updatedBaseline && baseline) {
    if (result.problems.some(({ severity }) => severity !== 'note')) {
      reportProblems(result.problems)
      throw new InputError(`${baseline}: not written, since some logs could not be read in full`)
    }
    const before = isNew ? null : (await import('./stored.js')).readBaseline(baseline).entries.length
    const { writeFile } = await import('../../output/files.js')
    const mayReplace = (file: string): boolean => readFileSync(file).equals(held)
    await writeFile(baseline, baselineText(updatedBaseline), { shared: true, mayReplace })
    notes.push(
      `Wrote ${plural(updatedBaseline.entries.length, 'entry', 'entries')} to ${baseline}${before === null ? '' : `, in place of ${before}`}.`,
    )
  }
  return reportGate(checkReport(result, notes), flags.json && explainedCheck(result), flags)
}
