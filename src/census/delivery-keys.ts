// What would bear on a dropped call. The call names the keys that it cares about, and each later run announces the
// keys that it touches, so the cost of a run does not depend on how many calls were dropped.
import { hash } from 'node:crypto'
import { posix } from 'node:path'
import { asString, type JsonObject } from '../session/json.js'
import type { Action } from '../session/tools.js'
import { fileName, resolvedPath } from './paths.js'
import { shellEffects } from './shell.js'

export interface Interest {
  /** The resolved path of the file that it was to change; of the last, if there were several. */
  target: string | null
  /** Keys under which a later run can prove that the call was delivered. */
  proof: string[]
  /** Keys under which a later run puts its loss in doubt. */
  doubt: string[]
}

export const ANY_WRITE = 'any-write'
export const ANY_EDIT = 'any-edit'
export const ANY_COMMAND = 'any-command'
export const BULK = 'bulk'
const SAME = 'same:'

export const pathKey = (target: string): string => `path:${target}`
export const toolKey = (name: string): string => `tool:${name}`

/** A name with a wildcard or a variable in it stands for every file of its extension. */
export const nameKey = (name: string): string => (/[*?$]/.test(name) ? extensionKey(name) : `name:${name}`)
const extensionKey = (name: string): string => `extension:${posix.extname(name) || name}`

const FOLDER_KEYS = ['workdir', 'directory']
const BACKGROUND_KEYS = ['run_in_background', 'is_background']

/** Arguments that do not change what a call does, and the path, which is compared once resolved. */
const INCIDENTAL = new Set(['description', 'timeout', 'timeoutMs', ...BACKGROUND_KEYS, 'file_path', 'path'])

export const runsInBackground = (values: JsonObject): boolean => BACKGROUND_KEYS.some((key) => values[key] === true)

/** A summary holds no file's text. */
export const digestOf = (text: string): string => hash('sha1', text, 'base64')

export function sameCallKey(name: string, action: Action, values: JsonObject, cwd: string | null): string {
  const isCommand = action.kind === 'command'
  const folderKey = isCommand ? FOLDER_KEYS.find((key) => typeof values[key] === 'string') : undefined
  const entries = Object.entries(values).filter(([key]) => !INCIDENTAL.has(key) && key !== folderKey)
  const sorted = entries.sort(([a], [b]) => (a < b ? -1 : 1))
  const place = action.path ?? asString(values[folderKey ?? 'path']) ?? (isCommand ? '.' : null)
  const resolved = place === null ? null : resolvedPath(place, cwd).replace(/\/$/, '')
  return SAME + digestOf(JSON.stringify([name, resolved, sorted]))
}

const fileKeys = (target: string): string[] => [
  pathKey(target),
  nameKey(fileName(target)),
  extensionKey(fileName(target)),
  BULK,
]

/** `values` is null for a call whose arguments were cut. */
export function interestOf(name: string, action: Action, values: JsonObject | null, cwd: string | null): Interest {
  const same = values ? [sameCallKey(name, action, values, cwd)] : []
  const { kind, path, changes } = action
  if (kind === 'command') {
    const outputs = shellEffects(action.payload ?? '').outputs.map((output) => pathKey(resolvedPath(output, cwd)))
    return { target: null, proof: same, doubt: [ANY_COMMAND, ...outputs] }
  }
  if (kind === 'program') return { target: null, proof: same, doubt: [ANY_COMMAND, ANY_WRITE, ANY_EDIT] }
  if (path === null) {
    const doubt = kind === 'write' ? [ANY_WRITE] : kind === 'edit' ? [ANY_WRITE, ANY_EDIT] : [toolKey(name)]
    return { target: null, proof: same, doubt }
  }
  const target = resolvedPath(path, cwd)
  if (kind === 'unknown') return { target, proof: same, doubt: [...fileKeys(target), toolKey(name)] }
  // Writing one file of several does not deliver the call.
  const proof = changes.length > 1 ? same : [...same, pathKey(target)]
  return { target, proof, doubt: changes.flatMap((change) => fileKeys(resolvedPath(change.path, cwd))) }
}

/** The keys of a set of dropped calls. A whole family's watchlists share one. */
export class WatchedKeys {
  readonly all = new Set<string>()
  readonly proofs = new Set<string>()
  /** Some key is a whole call, which is costly to spell out for every run. */
  hasCalls = false

  constructor(interests: readonly Interest[]) {
    for (const interest of interests) this.add(interest)
  }

  add({ proof, doubt }: Interest): void {
    for (const key of [...proof, ...doubt]) this.all.add(key)
    for (const key of proof) this.proofs.add(key)
    this.hasCalls ||= proof.some((key) => key.startsWith(SAME))
  }
}
