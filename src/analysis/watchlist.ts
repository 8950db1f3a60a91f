// Looks through a session's tool runs for ones that bear on a dropped call, and keeps only those.
//
// A dropped call names the keys that it cares about, and each run announces the keys that it touches.
// So the cost of a run does not depend on how many calls were dropped.
import type { LaterCall } from '../session/finding.js'
import { asString, type JsonObject } from '../session/json.js'
import type { SessionHeader, ToolRun } from '../session/session.js'
import { actionOf, isNoteTool, type Action } from '../session/tools.js'
import { fileName, resolvedPath } from './paths.js'
import { namesIn, shellEffects } from './shell.js'

export interface Touch extends LaterCall {
  time: number | null
  /** A successful `write` or `edit` of the path, the `same` call again, or something that `may` have done it. */
  effect: 'write' | 'edit' | 'same' | 'may'
  /** The size after a write; the growth from an edit. */
  chars: number | null
}

/** The keys under which later runs prove that a call was delivered, or put its loss in doubt. */
export interface Interest {
  /** The resolved path of the file that it was to change. */
  target: string | null
  proof: string[]
  doubt: string[]
}

const ANY_WRITE = 'any-write'
const ANY_EDIT = 'any-edit'
const ANY_COMMAND = 'any-command'
const BULK = 'bulk'
const NAME = 'name:'
const SAME = 'same:'
export const pathKey = (target: string): string => `path:${target}`

const WRITES_FILES = /writeFile|appendFile|createWriteStream|write_text|write_bytes|\bopen\(|\btee\b|\bcat\b.*>/
/** Arguments that do not change what a call does. */
const INCIDENTAL = new Set(['description', 'timeout', 'timeoutMs', 'run_in_background', 'file_path', 'path'])

function sameCallKey(name: string, action: Action, values: JsonObject, cwd: string | null): string {
  const entries = Object.entries(values).filter(([key]) => !INCIDENTAL.has(key))
  const path = action.path ?? asString(values.path)
  const sorted = entries.sort(([a], [b]) => (a < b ? -1 : 1))
  return `${SAME}${JSON.stringify([name, path === null ? null : resolvedPath(path, cwd), sorted])}`
}

/** `values` is null for a call whose arguments were cut. */
export function interestOf(name: string, action: Action, values: JsonObject | null, cwd: string | null): Interest {
  const same = values ? [sameCallKey(name, action, values, cwd)] : []
  const sameTool = `tool:${name}`
  const { kind, path } = action
  if (kind === 'command') {
    const outputs = shellEffects(action.payload ?? '').outputs.map((output) => pathKey(resolvedPath(output, cwd)))
    return { target: null, proof: same, doubt: [ANY_COMMAND, ...outputs] }
  }
  if (kind === 'program') return { target: null, proof: same, doubt: [ANY_COMMAND, ANY_WRITE, ANY_EDIT] }
  if (path === null) {
    const doubt = kind === 'write' ? [ANY_WRITE] : kind === 'edit' ? [ANY_WRITE, ANY_EDIT] : [sameTool]
    return { target: null, proof: same, doubt }
  }
  const target = resolvedPath(path, cwd)
  const doubt = [pathKey(target), NAME + fileName(target), BULK]
  return kind === 'unknown'
    ? { target, proof: same, doubt: [...doubt, sameTool] }
    : { target, proof: [...same, pathKey(target)], doubt }
}

export class Watchlist {
  /** Under a proof key, every touch. Under the others, the latest is enough. */
  readonly touches = new Map<string, Touch[]>()
  private watchesCalls = false
  private readonly proofKeys = new Set<string>()
  /** Files that the session wrote whose text could write a watched file, and the keys of those. */
  private readonly generators = new Map<string, string[]>()

  constructor(
    private readonly file: string,
    private readonly header: SessionHeader,
  ) {}

  get active(): boolean {
    return this.touches.size > 0
  }

  watch({ proof, doubt }: Interest): void {
    for (const key of proof) this.proofKeys.add(key)
    this.watchesCalls ||= proof.some((key) => key.startsWith(SAME))
    for (const key of [...proof, ...doubt]) if (!this.touches.has(key)) this.touches.set(key, [])
  }

  observe(run: ToolRun): void {
    const values = isNoteTool(run.name) ? null : run.arguments()
    if (!values) return
    const { cwd, id: session } = this.header
    const action = actionOf(run.name, { state: 'complete', values, open: null })
    const { name: tool, callId, line, time, result } = run
    const touch = (key: string, effect: Touch['effect'] = 'may', chars: number | null = null): void => {
      const touches = this.touches.get(key)
      const index = this.proofKeys.has(key) ? touches?.length : 0
      if (touches) touches[index ?? 0] = { session, tool, callId, file: this.file, line, time, effect, chars }
    }
    const text = action.payload ?? ''
    // A command or a program can do its work and then fail.
    if (action.kind === 'command') for (const key of this.commandKeys(text)) touch(key)
    if (action.kind === 'program') for (const key of [ANY_COMMAND, ...this.writtenBy(text)]) touch(key)
    if (result === 'failed' || action.kind === 'note') return
    touch(`tool:${tool}`)
    if (action.kind !== 'write' && this.watchesCalls)
      touch(sameCallKey(tool, action, values, cwd), result === 'succeeded' ? 'same' : 'may')
    if (action.kind === 'unknown' && action.path !== null) touch(pathKey(resolvedPath(action.path, cwd)))
    for (const { kind, path, chars } of action.changes) {
      touch(pathKey(resolvedPath(path, cwd)), result === 'succeeded' ? kind : 'may', chars)
      touch(kind === 'write' ? ANY_WRITE : ANY_EDIT)
      const written = this.writtenBy(text)
      if (written.length > 0) this.generators.set(fileName(path), written)
    }
  }

  private commandKeys(command: string): string[] {
    const { names, scripts, outputs, bulk } = shellEffects(command)
    return [
      ANY_COMMAND,
      ...names.map((name) => NAME + name),
      ...[...scripts, ...names].flatMap((script) => this.generators.get(script) ?? []),
      ...(outputs.length > 0 ? [ANY_WRITE] : []),
      ...(bulk ? [BULK] : []),
    ]
  }

  /** The watched files that this source code names, if it writes files at all. */
  private writtenBy(code: string): string[] {
    const names = WRITES_FILES.test(code) ? new Set(namesIn(code)) : []
    return [...names].map((name) => NAME + name).filter((key) => this.touches.has(key))
  }
}
