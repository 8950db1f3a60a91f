import { context } from '../analysis/context.js'
import { addContext } from '../render/context.js'
import { reportProblems } from './exit.js'
import type { OutputFlags } from './flags.js'
import { withInputs } from './inputs.js'
import { newPage, print, printJson } from './terminal.js'

interface ContextFlags extends OutputFlags {
  window?: number
  in?: string
  harness?: string
}

export async function run(session: string, flags: ContextFlags): Promise<void> {
  const page = newPage(flags)
  const options = { ...flags, in: flags.in === undefined ? [] : [flags.in] }
  const report = await withInputs([session], ([file = session]) => context(file, options))
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addContext(page, report)
  return print(page)
}
