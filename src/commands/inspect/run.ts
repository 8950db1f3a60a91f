import { explain } from '../../census/explain.js'
import { reportProblems } from '../../output/exit.js'
import { newPage, print, printJson, type OutputFlags } from '../../output/terminal.js'
import { inspect } from './index.js'
import { addInspection } from './render.js'

interface InspectFlags extends OutputFlags {
  turn?: number
  step?: number
  all?: boolean
  in?: string
  harness?: string
}

export async function run(session: string, flags: InspectFlags): Promise<void> {
  const page = newPage(flags)
  const options = { ...flags, in: flags.in === undefined ? [] : [flags.in] }
  const inspection = await inspect(session, options)
  reportProblems(inspection.problems)
  if (flags.json) {
    for (const { finding } of inspection.attempts) if (finding) Object.assign(finding, explain(finding))
    return printJson(inspection)
  }
  addInspection(page, inspection)
  return print(page)
}
