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
  const { calls } = attempt.reply()
  const isAnothers = (id: string, name: string): boolean => calls.some((call) => call.id === id && call.name === name)
  return calls.map((call) => {
    // Providers choose the ids, and some repeat them, so each run is matched once.
    const named = runs.findIndex(({ callId, name }) => callId === call.id && name === call.name)
    const index =
      named < 0 ? runs.findIndex(({ callId, name }) => callId === call.id && !isAnothers(callId, name)) : named
    return { call, run: index < 0 ? undefined : runs.splice(index, 1)[0] }
  })
}

/** Its arguments never closed, and it ran to success on a copy that was closed for it. */
export const ranInPart = ({ call, run }: CallWithRun): boolean => run?.result === 'succeeded' && isUnclosed(call)
