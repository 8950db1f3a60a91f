// Paths to the logs under them.
import { existsSync, readdirSync, realpathSync, statSync, type Dirent, type Stats } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Problem } from '../session/session.js'
import { systemErrorMessage } from './problems.js'

export interface FoundLog {
  path: string
  /** The user named it, or its name says that it is a log. Otherwise it counts only if its content says so. */
  certain: boolean
}

export interface FoundLogs {
  logs: FoundLog[]
  problems: Problem[]
  /** Given folders that hold nothing that could be a log. */
  emptyPaths: string[]
}

/** `session.v3.jsonl.zstd` and its relatives; upstream's test logs add an ordinal or `.expected`. */
const LOG_NAME = /^(session(?:\.\d+|\.expected)?)(?:\.v([1-9]\d*))?\.jsonl(\.zstd?)?$/
const RENAMED_LOG = /\.(?:jsonl|ndjson|zstd?|txt|log)$/i
/** These hold sessions but cannot be read as they are, which the user should hear. */
const PACKED_LOG = /^dsh-session-.*\.zip$|^session.*\.jsonl\.gz$/
/** Beside a log in an unzipped export, these hold attachments, which can have any name. */
const ATTACHMENT_FOLDERS = new Set(['media', 'files'])

export function defaultLogFolder(): string {
  return join(process.env.DSH_HOME?.trim() || join(homedir(), '.dsh'), 'sessions')
}

export function findLogs(paths: readonly string[]): FoundLogs {
  const finder = new Finder()
  const emptyPaths = [...new Set(paths)].filter((path) => !finder.addPath(path))
  return { logs: [...finder.logs.values()], problems: finder.problems, emptyPaths }
}

class Finder {
  /** By real path, so that a log that is reached twice is read once. */
  readonly logs = new Map<string, FoundLog>()
  readonly problems: Problem[] = []
  private readonly folders = new Set<string>()
  /** Logs met, and folders met again. */
  private hits = 0

  /** False when the path led to no log and no problem. */
  addPath(path: string): boolean {
    const before = this.hits + this.problems.length
    this.attempt(path, () => {
      const real = realpathSync.native(path)
      const stats = statSync(real)
      if (stats.isDirectory()) this.addFolder(path, real)
      else if (stats.isFile()) this.addLog(real, { path, certain: true })
      else this.problems.push({ file: path, severity: 'unreadable', message: 'not a regular file or a folder' })
    })
    return this.hits + this.problems.length > before
  }

  private addLog(real: string, log: FoundLog): void {
    this.hits++
    if (!this.logs.get(real)?.certain) this.logs.set(real, log)
  }

  private addFolder(folder: string, realFolder: string): void {
    if (this.folders.has(realFolder)) return void this.hits++
    this.folders.add(realFolder)
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))
    const newest = newestGenerations(entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name))
    for (const entry of entries) {
      const { name } = entry
      const path = join(folder, name)
      const wanted = LOG_NAME.test(name) ? newest.has(name) : RENAMED_LOG.test(name) || PACKED_LOG.test(name)
      if (name === '.segments') this.noteSqlite(path)
      else if (newest.size > 0 && ATTACHMENT_FOLDERS.has(name)) continue
      else if (entry.isSymbolicLink() && !wanted && !existsSync(path)) continue
      else this.attempt(path, () => this.addEntry(entry, path, join(realFolder, name), wanted))
    }
  }

  private addEntry(entry: Dirent, path: string, joinedPath: string, wanted: boolean): void {
    const real = entry.isSymbolicLink() ? realpathSync.native(path) : joinedPath
    const target: Dirent | Stats = entry.isSymbolicLink() ? statSync(real) : entry
    if (target.isDirectory()) this.addFolder(path, real)
    else if (wanted && target.isFile())
      this.addLog(real, { path, certain: LOG_NAME.test(entry.name) || PACKED_LOG.test(entry.name) })
  }

  private noteSqlite(file: string): void {
    const message = 'this home has a SQLite store, so its JSONL logs may be stale; the ZIP export is always current'
    this.problems.push({ file, severity: 'note', message })
  }

  private attempt(file: string, action: () => void): void {
    try {
      action()
    } catch (error) {
      this.problems.push({ file, severity: 'unreadable', message: systemErrorMessage(error) })
    }
  }
}

/** The highest generation holds the whole history. A plain file beside its compressed twin is a copy. */
function newestGenerations(names: readonly string[]): Set<string> {
  const best = new Map<string, { name: string; rank: number }>()
  for (const name of names) {
    const [, stem, generation = '0', suffix = ''] = LOG_NAME.exec(name) ?? []
    const rank = Number(generation) * 10 + suffix.length
    if (stem !== undefined && rank > (best.get(stem)?.rank ?? -1)) best.set(stem, { name, rank })
  }
  return new Set([...best.values()].map(({ name }) => name))
}
