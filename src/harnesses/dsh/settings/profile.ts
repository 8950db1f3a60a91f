// The settings as one profile sees them. The last patch row with a `config` replaces all of that entry's earlier ones:
// a bundle's, the profile's, then the home's. `settings.yaml` is merged over the result by key, and a list is one key.
import { isAbsolute, join } from 'node:path'
import { asArray, asObject, asString, isObject, type JsonObject } from '../../../session/json.js'
import { bundlesOf, type Bundles } from './bundles.js'
import { readSettingsFile, type SettingsFile } from './file.js'
import { COMPACTION, DEEPSEEK, keyName, type Key, type Keys, type Release, type Step } from './keys.js'
import { PATCH_FILE, PROFILES, SETTINGS_FILE } from './locate.js'
import { Undecided } from './undecided.js'
import { childOf, valueAt } from './values.js'

/** Where a key is, or would have to be put to win. */
export interface Place {
  file: SettingsFile
  path: readonly Step[]
  /** The bundle whose `config` a new one in `file` would erase. */
  bundle?: string
}

interface Row extends Place {
  fields: JsonObject
}

interface Layer extends Place {
  config: unknown
}

function rowsOf(file: SettingsFile, rows: unknown, within: readonly Step[] = []): Row[] {
  return asArray(rows).flatMap((row, position) => {
    const [fields, path] = [asObject(row), [...within, position]]
    return fields.insert ? rowsOf(file, fields.insert, [...path, 'insert']) : { file, path, fields }
  })
}

function readAs(path: string, isRight: (value: unknown) => boolean, what: string): SettingsFile {
  const file = readSettingsFile(path)
  if (file.value === null || isRight(file.value)) return file
  throw new Undecided('unreadable', `${path}: not ${what}.`)
}

const readPatch = (folder: string): SettingsFile =>
  readAs(join(folder, PATCH_FILE), (value) => Array.isArray(value) && value.every(isObject), 'a list of entries')

/** How many steps of the path the layer has; infinite if it settles the value, or a list on the way. */
function depthIn({ config }: Layer, path: readonly Step[]): number {
  let value = config
  for (const [depth, step] of path.entries()) {
    if (value === undefined || value === null) return depth
    if (!isObject(value)) return Infinity
    value = childOf(value, step)
  }
  return value === undefined || value === null ? path.length : Infinity
}

export class Profile {
  readonly bundles: Bundles
  private readonly patch: SettingsFile
  private readonly homePatch: SettingsFile
  private readonly rows: Row[]
  private readonly settings: SettingsFile | null

  /** A home in which no profile has been made yet has the one named `''`, whose patch is the home's. */
  constructor(
    home: string,
    readonly name: string,
    readonly release: Release,
  ) {
    const folder = name === '' ? home : join(home, PROFILES, name)
    this.bundles = bundlesOf(folder)
    this.patch = readPatch(folder)
    this.homePatch = name === '' ? this.patch : readPatch(home)
    this.rows = [
      ...this.bundles.patches.flatMap(({ bundle, rows }) =>
        rowsOf(this.patch, rows).map((row) => ({ ...row, bundle })),
      ),
      ...[this.patch, this.homePatch].flatMap((file) => rowsOf(file, file.value)),
    ]
    this.settings = this.readSettings(home)
  }

  /** False only if it is surely off. */
  runs(entry: string): boolean {
    return this.lastRow(entry, 'disabled')?.fields.disabled !== true
  }

  value(key: Key): unknown {
    return valueAt(this.layerOf(key).config, key.path) ?? null
  }

  /** Null if no file sets it. */
  number(key: Key): number | null {
    const layer = this.layerOf(key)
    let value = layer.config ?? null
    for (const step of key.path) if (typeof value === 'object') value = childOf(value, step) ?? null
    if (value === null || (typeof value === 'number' && value === this.value(key))) return value
    const cause = 'is an expression or text, not a plain number'
    throw new Undecided('uneditable', `In ${layer.bundle ?? layer.file.path}, ${keyName(key)} ${cause}.`)
  }

  /** The one of them that is set and wins. */
  winner({ own, shared }: Keys): Key | null {
    return [own, shared].find((key) => key !== null && this.number(key) !== null) ?? null
  }

  place(key: Key): Place {
    const { file, path, bundle } = this.layerOf(key)
    return { file, path: [...path, ...key.path], bundle }
  }

  private lastRow(entry: string, field: string): Row | undefined {
    return this.rows.findLast(({ fields }) => fields.id === entry && Object.hasOwn(fields, field))
  }

  private readSettings(home: string): SettingsFile | null {
    if (!this.bundles.readsSettingsFile || !this.runs('settings')) return null
    const row = this.release === '0.1' ? this.lastRow('settings', 'config') : undefined
    const path = asString(asObject(row?.fields.config).path) ?? join(home, SETTINGS_FILE)
    if (isAbsolute(path)) return readAs(path, isObject, 'a map of entries')
    throw new Undecided('unreadable', `${row!.file.path} moves ${SETTINGS_FILE} to a path that is not absolute.`)
  }

  /** DSH passes over a row that names another package than the entry's, and 0.2 renamed one. */
  private checkNames(entry: string): void {
    const name = `@deepseek-ai/dsh-${entry}${entry === DEEPSEEK && this.release === '0.2' ? '-api-key' : ''}`
    const odd = this.rows.find(({ fields, bundle }) => !bundle && fields.id === entry && (fields.name ?? name) !== name)
    if (!odd) return
    const cause = `has a name other than ${name}, so DSH ${this.release} may pass over it; remove the name`
    throw new Undecided('uneditable', `In ${odd.file.path}, the ${entry} entry ${cause}.`)
  }

  /** The layer that sets the key, or else the one that comes nearest. */
  private layerOf({ entry, path }: Key): Layer {
    this.checkNames(entry)
    const row = this.lastRow(entry, 'config')
    const patched: Layer = row
      ? { ...row, path: [...row.path, 'config'], config: row.fields.config }
      : { file: this.patch, path: [{ id: entry }, 'config'], config: undefined }
    // 0.2 moves the file into the profile's patch when it next starts, less the entries that the home's patch has.
    const isRead = entry !== COMPACTION && (this.release === '0.1' || row?.file !== this.homePatch)
    const config = isRead ? childOf(this.settings?.value, entry) : undefined
    if (!isObject(config)) return patched
    const merged: Layer = { file: this.settings!, path: [entry], config }
    return depthIn(merged, path) >= depthIn(patched, path) ? merged : patched
  }
}
