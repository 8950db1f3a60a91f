import { reportProblems } from '../../output/exit.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { within } from '../flags.js'
import { context, type ContextOptions } from './index.js'
import { addContext } from './render.js'

type ContextFlags = OutputFlags & Omit<ContextOptions, 'in'> & { in?: string }

export async function run(session: string, flags: ContextFlags): Promise<void> {
  const page = newPage(flags)
  const report = await context(session, { ...flags, in: within(flags) })
  reportProblems(report.problems)
  if (flags.json) return printJson(report)
  addContext(page, report)
  return print(page)
}
