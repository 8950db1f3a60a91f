// An attempt's calls, beside what the harness did with them.
import { isUnclosed } from './cut.js'
import type { Call } from './reply.js'
import type { Attempt, ToolRun } from './session.js'

export interface CallWithRun {
  call: Call
  run: ToolRun | undefined
}

/** Every call that the attempt began, with its run if it was dispatched. */
export function callsWithRuns(attempt: Attempt): CallWithRun[] {
  const runs = attempt.runs()
  return attempt.reply().calls.map((call) => {
    // Providers choose the ids, and some repeat them, so each run is matched once.
    const index = runs.findIndex(({ callId }) => callId === call.id)
    return { call, run: index < 0 ? undefined : runs.splice(index, 1)[0] }
  })
}

/** Its arguments never closed, and it ran to success on a copy that was closed for it. */
export const ranInPart = ({ call, run }: CallWithRun): boolean => run?.result === 'succeeded' && isUnclosed(call)
