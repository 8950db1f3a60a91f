// opencode keeps every session in one SQLite file, beside the user's credentials. Only `session`, `message` and `part`
// are ever queried. A session's "lines" are its header and then its records.
import { hash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import { ProblemList } from '../../logs/problems.js'
import { unreadable } from '../../logs/read.js'
import type { Database, NewSink, ReadOptions, Reading, SessionSource } from '../../logs/source.js'
import { Snapshot, stampOfDatabase, type Row } from '../../logs/sqlite.js'
import { asString, asTime } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink } from '../../session/session.js'
import { Timeline } from '../transcript/timeline.js'
import { OpencodeFold } from './fold.js'
import { recordsOf } from './records.js'
import { TOOLS } from './tools.js'

const TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN ('session', 'message', 'part')"
const SESSIONS = 'SELECT id, parent_id, directory, title, version, time_created FROM session ORDER BY time_created, id'
/** Queries hold the thread, and a signal is handled only between them. */
const LINES_AT_A_TIME = 1000

export const database: Database = {
  async sources(file) {
    // Taken first, so that the snapshot is never the older of the two.
    const stamp = stampOfDatabase(file)
    const snapshot = await Snapshot.of(file)
    if ([...snapshot.rows(TABLES)].length < 3) return null
    return Array.from(
      snapshot.rows(SESSIONS),
      (row) => new StoredSession(snapshot, row, `${file}/${String(row.id)}`, () => stamp),
    )
  },
}

const lineOf = (record: object): string => `${JSON.stringify(record)}\n`

class StoredSession implements SessionSource {
  readonly certain = true
  private readonly id: string

  constructor(
    private readonly snapshot: Snapshot,
    private readonly row: Row,
    readonly file: string,
    readonly stamp: () => string | null,
  ) {
    this.id = String(row.id)
  }

  async *bytes(to: number): AsyncGenerator<Buffer> {
    for (const record of this.lines()) {
      const bytes = Buffer.from(lineOf(record))
      yield bytes.subarray(0, to)
      if ((to -= bytes.length) <= 0) return
    }
  }

  async read<Sink extends SessionSink>(newSink: NewSink<Sink>, options: ReadOptions = {}): Promise<Reading<Sink>> {
    try {
      return await this.fold(newSink, options)
    } catch (error) {
      return unreadable(this.file, error)
    }
  }

  /** The title is left out, since it changes. */
  private get heading(): object {
    const { id, parent_id: parent, time_created: createdAt, version } = this.row
    return { id, parent, createdAt, version }
  }

  private *lines(): Generator<object> {
    yield this.heading
    yield* recordsOf(this.snapshot, this.id)
  }

  private async fold<Sink extends SessionSink>(newSink: NewSink<Sink>, options: ReadOptions): Promise<Reading<Sink>> {
    const { to = Infinity, headerOnly, drained } = options
    const { row } = this
    const parent = asString(row.parent_id)
    const header: SessionHeader = {
      id: this.id,
      harness: 'opencode',
      harnessVersion: asString(row.version),
      simulated: false,
      formatVersion: 0,
      createdAt: asTime(row.time_created),
      cwd: asString(row.directory),
      parent,
      origin: parent === null ? 'root' : 'subagent',
    }
    const problems = new ProblemList(this.file)
    const sink = newSink(header)
    const timeline = Object.assign(new Timeline(sink, TOOLS), { cwd: header.cwd, title: asString(row.title) })
    const fold = new OpencodeFold(timeline)
    const openings = { opening: null as string | null, copiedOpenings: [] as string[] }
    let storedLength = Buffer.byteLength(lineOf(this.heading))
    let line = 1
    let isCopied = parent === null
    try {
      for (const record of headerOnly ? [] : recordsOf(this.snapshot, this.id)) {
        const length = storedLength + Buffer.byteLength(lineOf(record))
        if (length > to) break
        storedLength = length
        if (++line % LINES_AT_A_TIME === 2) await setImmediate()
        if (drained) await drained()
        // Nothing names a fork's parent. It starts with a copy of that one's messages, which keep their times.
        if (record.type === 'user' || record.type === 'assistant')
          isCopied &&= (record.time ?? Infinity) < (header.createdAt ?? 0)
        if (record.type === 'user' && (isCopied || openings.opening === null)) {
          const digest = hash('sha1', `${record.time} ${record.text}`, 'base64')
          if (isCopied) openings.copiedOpenings.push(digest)
          else openings.opening = digest
        }
        if (record.type === 'unreadable') problems.damage(`${record.row} is not valid JSON, and was skipped`)
        else if (!isCopied) fold.take(record, line)
      }
    } catch (error) {
      if (!(error instanceof InputError)) throw error
      problems.damage(`${error.message}; nothing after record ${line} could be read`)
    }
    fold.close(line)
    if (openings.copiedOpenings.length > 0) header.origin = 'fork'
    const label = parent === null ? null : (timeline.title?.replace(/ \(@[^()]* subagent\)$/, '') ?? null)
    const facts = { ...timeline.close(header, fold.lastEventAt, label), ...openings }
    return { session: { facts, sink, storedLength }, problems: problems.all, foreign: false }
  }
}
