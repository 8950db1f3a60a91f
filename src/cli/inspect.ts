import { inspect } from '../analysis/inspect.js'
import { addInspection } from '../render/inspect.js'
import { explain } from '../render/wording.js'
import { reportProblems } from './exit.js'
import type { OutputFlags } from './flags.js'
import { withInputs } from './inputs.js'
import { newPage, print, printJson } from './terminal.js'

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
