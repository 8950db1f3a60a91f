import { explain } from '../../census/explain.js'
import { reportProblems } from '../../output/exit.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { within } from '../flags.js'
import { inspect, type InspectOptions } from './index.js'
import { addInspection } from './render.js'

type InspectFlags = OutputFlags & Omit<InspectOptions, 'in'> & { in?: string }

export async function run(session: string, flags: InspectFlags): Promise<void> {
  const page = newPage(flags)
  const inspection = await inspect(session, { ...flags, in: within(flags) })
  reportProblems(inspection.problems)
  if (flags.json) {
    for (const { finding } of inspection.attempts) if (finding) Object.assign(finding, explain(finding))
    return printJson(inspection)
  }
  addInspection(page, inspection)
  return print(page)
}
