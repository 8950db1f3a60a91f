import { reportProblems } from '../../output/exit.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { context } from './index.js'
import { addContext } from './render.js'

interface ContextFlags extends OutputFlags {
  window?: number
  in?: string
  harness?: string
}

export async function run(session: string, flags: ContextFlags): Promise<void> {
  const page = newPage(flags)
  const options = { ...flags, in: flags.in === undefined ? [] : [flags.in] }
  const report = await context(session, options)
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addContext(page, report)
  return print(page)
}
