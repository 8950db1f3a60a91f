// Paths to the logs under them.
import { existsSync, readdirSync, realpathSync, statSync, type Dirent, type Stats } from 'node:fs'
import { basename, join, normalize, posix } from 'node:path'
import { groupBy } from '../session/group.js'
import type { Problem } from '../session/session.js'
import { namesLog } from './lookalikes.js'
import { UNREAD_STORE, isLogLike, isStrayLike } from './names.js'
import { onDisk, spoolPipes } from './pipes.js'
import { systemErrorMessage } from './problems.js'
import { containerOf, firstBytes, splitAtFile } from './stored.js'

export interface FoundLog {
  path: string
  /** The user named it, or its name says that it is a log. Otherwise it counts only if its content says so. */
  certain: boolean
}

export interface FoundDatabase {
  path: string
  /** The one session that the user named in it, or empty. */
  session: string
}

export interface Search {
  /** Spares the search those folders of a DSH home that are named after other sessions. */
  isWantedSession?: (id: string) => boolean
  /** Whether a file of this name, met in a folder, is surely a harness's log or database. */
  isStore?: (name: string) => boolean
}

export interface FoundLogs {
  logs: FoundLog[]
  databases: FoundDatabase[]
  problems: Problem[]
  /** Given folders that hold nothing that could be a log. */
  emptyPaths: string[]
}

/** `session.v3.jsonl.zstd` and its relatives; upstream's test logs add an ordinal or `.expected`. */
const LOG_NAME = /^(session(?:\.\d+|\.expected)?)(?:\.v([1-9]\d*))?\.jsonl(\.zstd?)?$/
/** In a DSH home, the folder that holds one project's sessions. */
export const PROJECT_FOLDER = /^--.*--$|^_no-cwd$/
/** These surely hold sessions, so the user should hear if one cannot be read. */
const PACKED_LOG = /^dsh-session-.*\.zip$|^session.*\.jsonl\.gz$/
/** Beside a log in an unzipped export, these hold attachments, which can have any name. */
const ATTACHMENT_FOLDERS = new Set(['media', 'files'])
/** Claude Code keeps long tool results here, and those can quote any log. */
const RESULTS_FOLDER = 'tool-results'

/** A ZIP, or the entry or folder in it that `name` gives. */
interface Archive extends FoundLog {
  real: string
  name: string
  /** The user named it, so it should not be empty. */
  given: boolean
}

export async function findLogs(paths: readonly string[], search: Search = {}): Promise<FoundLogs> {
  await spoolPipes(paths)
  const finder = new Finder(search)
  const emptyPaths = [...new Set(paths)].filter((path) => !finder.addPath(path))
  for (const archive of finder.archives.values())
    if (!(await finder.addArchive(archive)) && archive.given) emptyPaths.push(join(archive.path, archive.name))
  return {
    logs: [...finder.logs.values()],
    databases: [...finder.databases.values()],
    problems: finder.problems,
    emptyPaths,
  }
}

class Finder {
  /** By real path, so that a log that is reached twice is read once. */
  readonly logs = new Map<string, FoundLog>()
  readonly archives = new Map<string, Archive>()
  readonly databases = new Map<string, FoundDatabase>()
  readonly problems: Problem[] = []
  private readonly folders = new Set<string>()
  /** Logs met, and folders met again. */
  private hits = 0
  /** The path that is being searched. */
  private given = ''

  constructor(private readonly search: Search) {}

  /** False when the path led to no log and no problem. */
  addPath(path: string): boolean {
    this.given = normalize(path).replace(/^\.[\\/]?$/, '')
    const before = this.hits + this.problems.length
    this.attempt(path, () => {
      let real: string
      try {
        real = realpathSync.native(onDisk(path))
      } catch (error) {
        const { file, name } = splitAtFile(path, error)
        return this.addFile(realpathSync.native(onDisk(file)), { path: file, certain: true }, true, name)
      }
      const stats = statSync(real)
      if (stats.isDirectory()) this.addFolder(path, real)
      else if (stats.isFile()) this.addFile(real, { path, certain: true }, true)
      else this.problems.push({ file: path, severity: 'unreadable', message: 'not a regular file or a folder' })
    })
    return this.hits + this.problems.length > before
  }

  /** False when it holds no log and gave no problem. */
  async addArchive({ path, certain, real, name }: Archive): Promise<boolean> {
    try {
      const entries = await (await import('./zip.js')).directoryOf(path)
      const within = [...entries.keys()].filter((entry) => name === '' || entry.startsWith(`${name}/`))
      const logs = name !== '' && within.length === 0 ? [{ path: name, certain }] : logsAmong(within, this.search)
      for (const log of logs) this.addLog(join(real, log.path), { ...log, path: join(path, log.path) })
      const store = within.find((entry) => entry.split('/').includes(UNREAD_STORE))
      if (store !== undefined) this.noteSqlite(join(path, store.slice(0, store.indexOf(UNREAD_STORE)), UNREAD_STORE))
      return logs.length > 0
    } catch (error) {
      const message = systemErrorMessage(error)
      if (certain || namesLog(firstBytes(path, 512)))
        this.problems.push({ file: path, severity: 'unreadable', message })
      else this.problems.push({ file: path, severity: 'note', message: `not searched: ${message}` })
      return true
    }
  }

  private addFile(real: string, log: FoundLog, given: boolean, name: string = ''): void {
    const container = containerOf(log.path)
    if (container === 'zip') return this.queueArchive({ ...log, real, name, given })
    if (container === null || !log.certain) return this.addLog(real, log)
    this.hits++
    this.databases.set(join(real, name), { path: log.path, session: name })
  }

  private queueArchive(archive: Archive): void {
    this.hits++
    const key = join(archive.real, archive.name)
    if (!this.archives.get(key)?.given) this.archives.set(key, archive)
  }

  private addLog(real: string, log: FoundLog): void {
    this.hits++
    if (!this.logs.get(real)?.certain) this.logs.set(real, log)
  }

  private addFolder(folder: string, realFolder: string): void {
    if (this.folders.has(realFolder)) return void this.hits++
    this.folders.add(realFolder)
    const keeps = PROJECT_FOLDER.test(basename(folder)) ? this.search.isWantedSession : undefined
    const entries = readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => keeps?.(name) ?? true)
      .sort((a, b) => (a.name < b.name ? -1 : 1))
    const newest = newestGenerations(entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name))
    for (const entry of entries) {
      const { name } = entry
      const path = join(folder, name)
      const wanted = isWanted(name, newest, path.slice(this.given.length)) || this.isStore(name)
      if (name === UNREAD_STORE) this.noteSqlite(path)
      else if (holdsAttachments(name, newest)) continue
      else if (entry.isSymbolicLink() && !(wanted && isLogLike(name)) && !existsSync(path)) continue
      else this.attempt(path, () => this.addEntry(entry, path, join(realFolder, name), wanted))
    }
  }

  private addEntry(entry: Dirent, path: string, joinedPath: string, wanted: boolean): void {
    const real = entry.isSymbolicLink() ? realpathSync.native(path) : joinedPath
    const target: Dirent | Stats = entry.isSymbolicLink() ? statSync(real) : entry
    if (target.isDirectory()) this.addFolder(path, real)
    else if (!wanted || !target.isFile()) return
    else if (LOG_NAME.test(entry.name) || entry.name.endsWith('.jsonl'))
      this.addLog(real, { path, certain: isCertain(entry.name) || this.isStore(entry.name) })
    else this.addFile(real, { path, certain: isCertain(entry.name) || this.isStore(entry.name) }, false)
  }

  private isStore(name: string): boolean {
    return this.search.isStore?.(name) ?? false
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

const isWanted = (name: string, newest: ReadonlySet<string>, path: string): boolean =>
  LOG_NAME.test(name) ? newest.has(name) : isLogLike(name) || isStrayLike(path)

/** `newest` are the logs beside the folder. */
const holdsAttachments = (name: string, newest: ReadonlySet<string> | undefined): boolean =>
  name === RESULTS_FOLDER || (ATTACHMENT_FOLDERS.has(name) && Boolean(newest?.size))

const isCertain = (name: string): boolean => LOG_NAME.test(name) || PACKED_LOG.test(name)

/** The entries of a ZIP that would be read if it were a folder. */
function logsAmong(entries: readonly string[], { isStore }: Search): FoundLog[] {
  const folders = groupBy(entries.toSorted(), (entry) => posix.dirname(entry))
  const newest = new Map(
    [...folders].map(([folder, paths]) => [folder, newestGenerations(paths.map((path) => posix.basename(path)))]),
  )
  const isSkipped = (folder: string): boolean =>
    folder
      .split('/')
      .some((part, index, parts) => holdsAttachments(part, newest.get(parts.slice(0, index).join('/') || '.')))
  return [...folders]
    .filter(([folder]) => !isSkipped(folder))
    .flatMap(([folder, paths]) => paths.filter((path) => isWanted(posix.basename(path), newest.get(folder)!, path)))
    .map((path) => ({ path, certain: isCertain(posix.basename(path)) || Boolean(isStore?.(posix.basename(path))) }))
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
