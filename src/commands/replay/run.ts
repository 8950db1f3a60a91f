import { addReplay, nextAfterReplay } from './render.js'
import { censusAndReplay, type ReplayOptions } from './index.js'
import { InputError } from '../../session/session.js'
import { reportProblems } from '../../output/exit.js'
import { filtersOf, type FilterFlags } from '../flags.js'
import { withInputs } from '../../cli/inputs.js'
import { withProgress } from '../../output/progress.js'
import { newPage, print, printJson } from '../../output/terminal.js'

interface ReplayFlags extends FilterFlags, Omit<ReplayOptions, keyof FilterFlags> {
  idleTimeout?: number
  maxLifetime?: number
  emit?: string
  all?: boolean
}

export async function run(paths: string[], flags: ReplayFlags): Promise<void> {
  const page = newPage(flags)
  const { emit: folder, idleTimeout: idleMs, maxLifetime: lifetimeMs, since: _since, until: _until, ...tuning } = flags
  const options = { ...tuning, ...filtersOf(flags), idleMs, lifetimeMs }
  if (folder !== undefined) {
    if ((flags.policy ?? 'corrected') !== 'corrected') throw new InputError('--emit writes only the corrected policy')
    ;(await import('../../output/files.js')).checkOutputFolder(folder)
  }
  const report = await withInputs(paths, async (files) => {
    const { replay, surveyed } = await withProgress((onProgress) => censusAndReplay(files, { ...options, onProgress }))
    if (folder === undefined) return replay
    const logs = await (await import('./emit.js')).emitLogs(surveyed, options)
    const outputs = logs.map(({ file, content }) => ({ path: file, content }))
    await (await import('../../output/files.js')).writeFiles(folder, outputs)
    return { ...replay, emitted: logs.map(({ session, from, file }) => ({ session, from, file })) }
  })
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addReplay(page, report, flags.all ?? false)
  page.next(nextAfterReplay(report, folder))
  return print(page)
}
