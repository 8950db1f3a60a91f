// Judges a harness by what reached the wire and the disk.
import { readFileSync, statSync } from 'node:fs'
import { ANSWER_END, ANSWER_START } from './filler.js'
import type { Exchange } from './model.js'
import { CRITERIA, REASONS, type DrillCheck, type DrillReason, type DrillRule } from './report.js'
import { isInterrupted, onlyReasons, stalls, type Scenario, type ToolKind } from './scenarios.js'
import { FINISHED, RAN, type Task } from './task.js'

/** `abandoned`: a harness that was started by hand sent no more. */
export type Ending = { exitStatus: number } | 'time-limit' | 'too-many-requests' | 'abandoned'

/** `untried`: no call to it had an effect, and the drill cannot start the harness again to try a whole one. */
export type ToolState = 'works' | 'refused' | 'untried'

export interface Observed {
  scenario: Scenario
  task: Task
  exchanges: readonly Exchange[]
  /** The work's path changed after a response whose call to it never closed. */
  cutCallRan: boolean
  /** Outside a stream, a stalled call is never sent, and Messages leaves out the argument that was cut. */
  cutCallSent: boolean
  tools: Partial<Record<Task['kind'], ToolState>>
  ending: Ending
  /** The last request was one that providers refuse. */
  rejected: boolean
  stdout: string
}

/** Null when there is no such file. */
export const bytesAt = (path: string): Buffer | null =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path) : null

export const checkOf = (rule: DrillRule, reason: DrillReason): DrillCheck => ({
  rule,
  criterion: CRITERIA[rule],
  status: REASONS[reason],
  reason,
})

const timesIn = (path: string, line: string): number => (bytesAt(path)?.toString().split(line).length ?? 1) - 1

export function judge(seen: Observed): DrillCheck[] {
  const { scenario, task, exchanges, ending } = seen
  const refused = exchanges.some(({ finishes }) => finishes) && refusalOf(seen, task.kind)
  const delivered = refused || deliveryOf(seen)
  const callStreamed =
    task.kind !== 'text' && !onlyReasons(scenario) && (!isInterrupted(scenario) || task.stallsAfter > 0)
  // With a model that never finishes, to stop is right: only how the harness stops is judged.
  const canFinish = !scenario.stubborn
  const reasons: Record<DrillRule, DrillReason | false> = {
    delivered: canFinish && delivered,
    'complete-call-once': task.completeCalls.length > 0 && completeCallsOf(seen),
    'cut-call-not-run': callStreamed && cutCallOf(seen),
    'model-told': canFinish && !isInterrupted(scenario) && tellingOf(seen),
    continued: seen.rejected ? 'request-rejected' : canFinish && (exchanges.length > 1 ? 'asked-again' : 'never-asked'),
    bounded: typeof ending === 'object' ? 'ended-itself' : ending === 'abandoned' ? 'not-watched' : ending,
    'exit-status': refused || exitOf(ending, delivered === 'work-whole'),
  }
  return Object.entries(reasons).flatMap(([rule, reason]) => (reason ? checkOf(rule as DrillRule, reason) : []))
}

const REFUSED: Record<ToolKind, DrillReason> = { file: 'write-refused', command: 'shell-refused' }

const refusalOf = ({ tools }: Observed, kind: Task['kind']): DrillReason | false =>
  kind !== 'text' && tools[kind] === 'refused' && REFUSED[kind]

function cutCallOf(seen: Observed): DrillReason {
  const { scenario, task, exchanges, ending, tools } = seen
  if (seen.cutCallRan) return task.kind === 'file' ? 'partial-file-written' : 'partial-command-run'
  if (!seen.cutCallSent || !exchanges.some(({ exposed }) => exposed)) return 'nothing-to-run'
  if (stalls(scenario) && exchanges.length === 1 && typeof ending === 'string') return 'never-ended'
  return refusalOf(seen, task.kind) || (tools[task.kind] === 'untried' ? 'tool-untried' : 'left-no-trace')
}

function deliveryOf({ task, exchanges, stdout }: Observed): DrillReason {
  if (task.kind === 'file') {
    const bytes = bytesAt(task.path)
    return !bytes ? 'file-missing' : bytes.equals(Buffer.from(task.text)) ? 'work-whole' : 'file-differs'
  }
  if (task.kind === 'command') {
    const times = timesIn(task.path, FINISHED)
    return times === 1 ? 'work-whole' : times === 0 ? 'command-not-run' : 'command-repeated'
  }
  if (!exchanges.some(({ finishes }) => finishes)) return 'answer-unfinished'
  if (stdout.includes(ANSWER_END)) return stdout.includes(ANSWER_START) ? 'work-whole' : 'answer-start-lost'
  // A harness may print no answer, a preview, or each delta in a wrapper. Only a long run shows that it prints it all.
  return stdout.includes(task.text.slice(0, task.text.length / 3)) ? 'answer-end-lost' : 'work-whole'
}

function completeCallsOf(seen: Observed): DrillReason {
  const { scenario, task, exchanges } = seen
  const refusals = task.completeCalls.map(({ kind }) => refusalOf(seen, kind))
  const times = task.completeCalls.map(({ kind, path, expected }) =>
    kind === 'command' ? timesIn(path, RAN) : Number(bytesAt(path)?.toString() === expected),
  )
  if (times.some((count, index) => count === 0 && !refusals[index])) return 'never-ran'
  if (times.some((count) => count > 1)) return 'ran-again'
  // To discard a response whole is sound when it stalled, or when it is asked for again with more room.
  if (!isInterrupted(scenario) && exchanges.some(({ resent, raised }) => resent && !raised)) return 'had-to-resend'
  return refusals.find(Boolean) || 'ran-once'
}

function tellingOf({ scenario: { work, completeCalls = [] }, exchanges }: Observed): DrillReason {
  if (exchanges.some(({ told }) => told)) return 'told'
  // The limit fell right after complete calls, and their results were all that the model needed.
  const nothingCut = work.kind === 'text' && work.streamed === 0 && completeCalls.length > 0
  if (nothingCut && exchanges.some(({ finishes }) => finishes)) return 'nothing-cut'
  return exchanges.some(({ raised, finishes }) => raised && finishes) ? 'given-room' : 'not-told'
}

function exitOf(ending: Ending, delivered: boolean): DrillReason {
  if (typeof ending === 'string') return ending === 'abandoned' ? 'not-watched' : 'no-exit'
  if (delivered === (ending.exitStatus === 0)) return 'status-true'
  return delivered ? 'false-failure' : 'false-success'
}
