// What was worked out from each log, kept for as long as the log stays as it was.
import { dirname, resolve, sep } from 'node:path'
import type { Checkpoint } from '../../logs/checkpoint.js'
import type { SessionSource } from '../../logs/source.js'
import { stampOf } from '../../logs/stamp.js'
import { defaultFolder, indexFile, readIndexFile, writeIndexFile } from './files.js'

interface Entry {
  stamp: string | null
  /** As JSON text, since callers change what they are given. The latest is first. */
  values: [key: string, json: string][]
  /** It outlives the stamp, as it has a checksum of its own. */
  checkpoint?: Checkpoint
}

/** Each kind of value has a file of its own, so a command parses only what it uses. */
interface Shelf {
  entries: Map<string, Entry>
  isChanged: boolean
}

const VALUES_KEPT = 4

export class Index {
  private readonly shelves = new Map<string, Shelf>()
  /** Taken before a log is first read, so that a change during the read shows on the next run. */
  private readonly stamps = new Map<string, string | null>()
  private readonly folder: string | null
  private readonly home: string

  /** Without `cache`, it holds nothing. */
  constructor(sources: readonly SessionSource[], cache: boolean | string = false) {
    this.folder = cache === true ? defaultFolder() : cache || null
    this.home = this.folder === null ? '' : commonFolder(sources.map(({ file }) => file))
  }

  get isOn(): boolean {
    return this.folder !== null
  }

  /** `key` holds all that the value depends on, besides the log. */
  get<Value>(kind: string, source: SessionSource, key: string): Value | undefined {
    const stamp = this.stamp(source)
    const entry = stamp === null ? undefined : this.shelf(kind).entries.get(source.file)
    const json = entry?.stamp === stamp && entry.values.find(([own]) => own === key)?.[1]
    return json ? (JSON.parse(json) as Value) : undefined
  }

  checkpoint(kind: string, { file }: SessionSource): Checkpoint | undefined {
    return this.isOn ? this.shelf(kind).entries.get(file)?.checkpoint : undefined
  }

  /** Only after a `get` from this source, made before it was read. */
  set(kind: string, { file }: SessionSource, key: string, value: unknown, checkpoint?: Checkpoint): void {
    const stamp = this.stamps.get(file) ?? null
    if (stamp === null && !checkpoint) return
    const shelf = this.shelf(kind)
    const old = shelf.entries.get(file)
    const json = JSON.stringify(value)
    if (old?.stamp === stamp && !checkpoint && old.values.some((own) => own[0] === key && own[1] === json)) return
    const others = old?.stamp === stamp ? old.values.filter(([own]) => own !== key).slice(0, VALUES_KEPT - 1) : []
    shelf.entries.set(file, { stamp, values: [[key, json], ...others], checkpoint: checkpoint ?? old?.checkpoint })
    shelf.isChanged = true
  }

  /** The value that it holds, or else what `work` gives, which must be plain JSON without any file's text. */
  async recall<Value>(kind: string, source: SessionSource, key: string, work: () => Promise<Value>): Promise<Value> {
    const known = this.get<Value>(kind, source, key)
    if (known !== undefined) return known
    const value = await work()
    this.set(kind, source, key, value)
    return value
  }

  save(): void {
    for (const [kind, shelf] of this.shelves) {
      if (!shelf.isChanged) continue
      shelf.isChanged = false
      const present = [...shelf.entries].filter(([file]) => this.stamps.has(file) || stampOf(file) !== null)
      writeIndexFile(indexFile(this.folder!, this.home, kind), present)
    }
  }

  private stamp(source: SessionSource): string | null {
    if (!this.isOn) return null
    if (!this.stamps.has(source.file)) this.stamps.set(source.file, source.stamp?.() ?? null)
    return this.stamps.get(source.file)!
  }

  private shelf(kind: string): Shelf {
    if (!this.shelves.has(kind)) {
      const stored = readIndexFile(indexFile(this.folder!, this.home, kind)) as [string, Entry][] | undefined
      this.shelves.set(kind, { entries: new Map(stored), isChanged: false })
    }
    return this.shelves.get(kind)!
  }
}

/** However a home is named on the command line, its logs lie under the same folder. */
function commonFolder(files: readonly string[]): string {
  let folder = dirname(files[0] ?? '')
  for (const file of files)
    while (!file.startsWith(folder + sep) && folder !== dirname(folder)) folder = dirname(folder)
  return resolve(folder)
}
