import { addReplay, nextAfterReplay } from '../render/replay.js'
import { replay, type ReplayOptions } from '../replay/replay.js'
import { InputError } from '../session/session.js'
import { reportProblems } from './exit.js'
import { filtersOf, type FilterFlags } from './flags.js'
import { withInputs } from './inputs.js'
import { withProgress } from './progress.js'
import { newPage, print, printJson } from './terminal.js'

interface ReplayFlags
  extends FilterFlags, Pick<ReplayOptions, 'policy' | 'escalate' | 'size' | 'maxCallCuts' | 'maxTextCuts'> {
  all?: boolean
}

export async function run(paths: string[], flags: ReplayFlags): Promise<void> {
  const page = newPage(flags)
  const { policy, escalate, size, maxCallCuts, maxTextCuts } = flags
  if (policy === 'dsh' && escalate) throw new InputError('--escalate needs the corrected policy: dsh never escalates')
  const options = { ...filtersOf(flags), policy, escalate, size, maxCallCuts, maxTextCuts }
  const report = await withInputs(paths, (files) =>
    withProgress((onProgress) => replay(files, { ...options, onProgress })),
  )
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addReplay(page, report, flags.all ?? false)
  page.next(nextAfterReplay(report))
  return print(page)
}
