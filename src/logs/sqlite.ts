// A SQLite file as it stood at one moment, while its owner may be writing to it.
//
// Opening it in place would take locks and leave files beside it, so a private copy is opened. The copy is removed as
// soon as it is open, and lives on only through its descriptors.
import { constants, copyFileSync, chmodSync, existsSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import sqlite from 'node-sqlite3-wasm'
import { InputError } from '../session/session.js'
import { withCleanup } from './cleanup.js'
import { LogFile } from './file.js'
import { onDisk } from './pipes.js'
import { stampWith } from './stamp.js'

export type Row = Readonly<Record<string, unknown>>

const WAL_HEADER_BYTES = 32
const PATIENCE_MS = 20_000
/** A file that was written more lately than this may change again under the same time. */
const SETTLED_MS = 2000

const unused = new FinalizationRegistry((database: sqlite.Database) => database.close())
/** One command can look a database up several times. */
const latest = new Map<string, { state: string; snapshot: WeakRef<Snapshot> }>()

export class Snapshot {
  private constructor(private readonly database: sqlite.Database) {
    unused.register(this, database)
  }

  static async of(path: string): Promise<Snapshot> {
    // The log of a linked file lies beside its target.
    const file = realpathSync(onDisk(path))
    const state = [file, `${file}-wal`].map(stateOf).join()
    const known = latest.get(file)
    const kept = known?.state === state && known.snapshot.deref()
    if (kept) return kept
    const isSettled = [file, `${file}-wal`].every((one) => Date.now() - modifiedAt(one) > SETTLED_MS)
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(10)) {
      const database = await openCopy(file)
      if (!database) continue
      const snapshot = new Snapshot(database)
      if (isSettled) latest.set(file, { state, snapshot: new WeakRef(snapshot) })
      return snapshot
    }
    throw new InputError('it is being rewritten faster than it can be copied: try again when its harness is idle')
  }

  *rows(sql: string, ...values: string[]): Generator<Row> {
    let statement: sqlite.Statement | undefined
    try {
      statement = this.database.prepare(sql)
      yield* statement.iterate(values)
    } catch (error) {
      throw asInputError(error)
    } finally {
      // It throws again what the query threw.
      try {
        statement?.finalize()
      } catch {}
    }
  }
}

export const stampOfDatabase = (path: string): string | null => stampWith(path, `${realpathSync(onDisk(path))}-wal`)

const asInputError = (error: unknown): unknown =>
  error instanceof sqlite.SQLite3Error ? new InputError(`a damaged SQLite database (${error.message})`) : error

const modifiedAt = (file: string): number => statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0

function stateOf(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false, bigint: true })
  return `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`
}

/**
 * What must stay the same for a copy of the file, and then of its write-ahead log, to be one moment. While the log keeps
 * its header it only grows, and holds every page that was written to the file meanwhile.
 */
function eraOf(file: string): string {
  const log = existsSync(`${file}-wal`) ? new LogFile(`${file}-wal`, WAL_HEADER_BYTES) : null
  const header = log?.from(0, WAL_HEADER_BYTES).toString('hex')
  log?.close()
  return header || stateOf(file)
}

/** Null if the copy may be of two moments. */
function openCopy(file: string): Promise<sqlite.Database | null> {
  let folder: string | undefined
  const remove = (): void => void (folder && rmSync(folder, { recursive: true, force: true }))
  return withCleanup(remove, async () => {
    const copy = join((folder = mkdtempSync(join(tmpdir(), 'cutoff-'))), 'copy')
    try {
      const era = eraOf(file)
      for (const suffix of ['', '-wal']) {
        if (suffix && !existsSync(file + suffix)) continue
        copyFileSync(file + suffix, copy + suffix, constants.COPYFILE_FICLONE)
        chmodSync(copy + suffix, 0o600)
      }
      if (eraOf(file) !== era) return null
    } catch (error) {
      // The owner removes the log when it closes.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT' && existsSync(file)) return null
      throw error
    }
    const database = new sqlite.Database(copy, { readOnly: true })
    try {
      // This build has no shared memory, without which only an exclusive reader sees the log. The query opens it.
      database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; SELECT count(*) FROM sqlite_schema')
      return database
    } catch (error) {
      database.close()
      throw asInputError(error)
    }
  })
}
