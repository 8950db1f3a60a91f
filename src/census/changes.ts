// What an attempt's tool runs did to the workspace.
import type { Arguments } from '../session/arguments.js'
import { callsWithRuns } from '../session/calls.js'
import type { Finding } from '../session/finding.js'
import type { JsonObject } from '../session/json.js'
import type { Call } from '../session/reply.js'
import type { Attempt, ToolRun } from '../session/session.js'
import { actionWith, kindOfTool, type Action, type FileChange, type ToolKind } from '../session/tools.js'
import { resolvedPath } from './paths.js'

/** `part`: it ran on repaired arguments, or stopped partway. `unknown`: the log does not say. */
export type Extent = 'whole' | 'part' | 'unknown' | 'failed'

export interface Change extends FileChange {
  /** The resolved path. */
  target: string
  extent: Extent
}

export interface RunEffect {
  run: ToolRun
  values: JsonObject
  action: Action
  extent: Extent
  changes: Change[]
}

/** One for each run that does more than read, or that is of one of `kinds`. Only an attempt with a finding has a broken call. */
export function changesOf(attempt: Attempt, finding: Finding | null, kinds?: readonly ToolKind[]): RunEffect[] {
  const { tools } = attempt
  const isWanted = (kind: ToolKind): boolean => kinds?.includes(kind) ?? kind !== 'note'
  const runs = attempt.runs().filter(({ name }) => isWanted(kindOfTool(name, tools)))
  const broken = finding ? callsWithRuns(attempt).filter(({ call }) => !call.complete) : []
  return runs.flatMap((run) => {
    const values = run.arguments()
    const action = values && actionWith(run.name, values, tools)
    if (!action || action.kind === 'note') return []
    const isRepaired = broken.some((one) => one.run?.line === run.line)
    const extent = run.result !== 'succeeded' ? run.result : isRepaired || run.stopped ? 'part' : 'whole'
    const extentAt = (operation: number = 0): Extent => {
      if (!run.stopped) return extent
      return operation < run.stopped.completed ? 'whole' : operation < run.stopped.reached ? 'unknown' : 'failed'
    }
    const changes = action.changes.map((change) => ({
      ...change,
      target: resolvedPath(change.path, run.cwd),
      extent: extentAt(change.operation),
    }))
    return [{ run, values, action, extent, changes }]
  })
}

/** What a patch, or the JSON around a text, may take for its path and its markup. */
const MARKUP_CHARS = 200

/** How much text a call had streamed for its file. Where the log keeps only a part, the least that it shows. */
export function leastChars(call: Call, args: Arguments, { kind, payload, changes }: Action): number {
  if (kind !== 'write' && kind !== 'edit') return 0
  // A patch has markup among its text, and an edit can stop before its new text or hold several.
  const isPlain = payload === null ? kind === 'write' : changes[0]?.operation === undefined
  const shown = isPlain ? (payload ?? '').length : (payload ?? args.open?.text ?? call.arguments).length - MARKUP_CHARS
  const scale = call.wholeBytes === undefined ? 1 : call.wholeBytes / (Buffer.byteLength(call.arguments) || 1)
  // No cap cuts a call that had nothing to write.
  return Math.max(Math.floor(shown * scale), Number(!call.complete))
}
