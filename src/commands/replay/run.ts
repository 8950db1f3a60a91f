import { reportProblems } from '../../output/exit.js'
import { checkOutputFolder, writeFiles } from '../../output/files.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'
import { InputError } from '../../session/session.js'
import { filtersOf, within, type FilterFlags } from '../flags.js'
import { censusAndReplay, type ReplayOptions } from './index.js'
import { addReplay, listedCuts, nextAfterReplay } from './render.js'

interface ReplayFlags extends FilterFlags, Omit<ReplayOptions, keyof FilterFlags> {
  idleTimeout?: number
  maxLifetime?: number
  emit?: string
  all?: boolean
}

export async function run(paths: string[], flags: ReplayFlags): Promise<void> {
  const page = newPage(flags)
  const { emit: folder, idleTimeout: idleMs, maxLifetime: lifetimeMs, since: _since, until: _until, ...tuning } = flags
  const options = { ...tuning, ...filtersOf(flags), in: within(flags), idleMs, lifetimeMs }
  if (folder !== undefined) {
    if ((flags.policy ?? 'corrected') !== 'corrected') throw new InputError('--emit writes only the corrected policy')
    checkOutputFolder(folder)
  }
  const { replay: report, loaded } = await withProgress((onProgress) =>
    censusAndReplay(paths, { ...options, onProgress }, flags.json || flags.all ? undefined : listedCuts),
  )
  if (folder !== undefined) {
    const logs = await (await import('./emit.js')).emitLogs(loaded.selected, report, options)
    await writeFiles(
      folder,
      logs.map(({ file, content }) => ({ path: file, content })),
    )
    report.emitted = logs.map(({ session, from, file }) => ({ session, from, file }))
  }
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addReplay(page, report, flags.all ?? false)
  page.next(nextAfterReplay(report, folder))
  return print(page)
}
