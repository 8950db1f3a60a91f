import { context } from './index.js'
import { addContext } from './render.js'
import { reportProblems } from '../../output/exit.js'
import type { OutputFlags } from '../flags.js'
import { withInputs } from '../../cli/inputs.js'
import { newPage, print, printJson } from '../../output/terminal.js'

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
