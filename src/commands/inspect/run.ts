import { inspect } from './index.js'
import { addInspection } from './render.js'
import { explain } from '../census/wording.js'
import { reportProblems } from '../../output/exit.js'
import type { OutputFlags } from '../flags.js'
import { withInputs } from '../../cli/inputs.js'
import { newPage, print, printJson } from '../../output/terminal.js'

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
  const inspection = await withInputs([session], ([file = session]) => inspect(file, options))
  reportProblems(inspection.problems)
  if (flags.json) {
    for (const { finding } of inspection.attempts) if (finding) Object.assign(finding, explain(finding))
    return printJson(inspection)
  }
  addInspection(page, inspection)
  return print(page)
}
