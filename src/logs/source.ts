// What a harness's store gives the rest of the program, and what a harness provides to read it.
import type { JsonObject } from '../session/json.js'
import type { InputError, Problem, SessionHeader, SessionSink } from '../session/session.js'
import type { Checkpoint } from './checkpoint.js'
import type { Slab } from './lines.js'
import type { ProblemList } from './problems.js'

/** A fork's inherited part can end more than once, so this may be called again. `state` is a checkpoint's. */
export type NewSink<Sink> = (header: SessionHeader, state?: unknown) => Sink

/** What a reader learns of a session besides the events that it gives to the sink. Plain JSON. */
export interface SessionFacts {
  header: SessionHeader
  /** A subagent's label, or else the session's last title. */
  label: string | null
  /** The label alone. A title comes from a prompt, so it may be private where this is not. */
  subagentLabel: string | null
  /** The last turn's ending, or `open`. */
  outcome: string
  /** The models that its own attempts asked. */
  models: string[]
  lastEventAt: number | null
  /** Where a harness copies history from log to log unmarked: the line of each response, by keys that copies share. */
  responseLines?: [key: string, line: number][]
  /** A digest of its first own message, and of each one's whose history it starts with, oldest first. */
  opening?: string | null
  copiedOpenings?: string[]
  /** Each line was under a checksum, or was found to be JSON with no spaces. */
  isCompact?: boolean
}

/** What a log's two ends say. */
export type Glance = Pick<SessionFacts, 'header' | 'lastEventAt'>

/** History that another log holds too. */
export interface Inheritance {
  from: string
  /** The line of the last shared response. */
  line: number
}

export interface ReadOptions {
  /** Go on from here, if the log still starts as it did; otherwise it is read afresh. */
  from?: Checkpoint
  /** Read it as it stood at this `storedLength`, before it grew. */
  to?: number
  /** Leave out history that another log holds too. */
  inherited?: Inheritance
  /** An earlier read found this much of it to be so, and its lines need no second check. */
  isCompact?: boolean
  /** Give a checkpoint near the end, if at least this much is stored, and the reader and the sink can. */
  checkpointFrom?: number
  /** Stop as soon as the header is known. */
  headerOnly?: boolean
  /** Read its lines with this, and not with the format that recognises them. */
  format?: LineFormat
  /** Reading waits for this now and then, so that what is made from the records need not pile up. */
  drained?(): Promise<void> | undefined
  /** Asked after `drained`. If nothing more is wanted, the rest of the log may go unread. */
  isDone?(): boolean | undefined
}

export interface Reading<Sink> {
  /** Null when it is unreadable. */
  session: { facts: SessionFacts; sink: Sink; storedLength: number; checkpoint?: Checkpoint } | null
  problems: Problem[]
  /** It is unreadable because it is some other kind of file. */
  foreign: boolean
}

/** A file, an entry of a ZIP, or a session of a database. */
export interface SessionSource {
  /** Inside a ZIP or a database, that file's path and then the entry's name or the session's id. */
  file: string
  /** The user named it, or its name says that it is a log. Otherwise it counts only if its content says so. */
  certain: boolean
  /** Another thread can read it, given only `file`. */
  isPortable?: boolean
  /** Nothing that is in a log makes this throw: it ends up in `problems`. */
  read<Sink extends SessionSink>(newSink: NewSink<Sink>, options?: ReadOptions): Promise<Reading<Sink>>
  /** Changes whenever the session does; null if that cannot be told. Without one, the index does not hold it. */
  stamp?(): string | null
  /** Null unless its ends are enough to filter it and to place it in its family. */
  glance?(): Promise<Glance | null>
  /** What is stored, as far as a `storedLength`, for evidence to hash. */
  bytes(to: number): AsyncIterable<Buffer>
}

export interface LineReader<Sink> {
  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void
  /** Records were lost just here, and that has been reported. */
  skipGap(): void
  /** Plain JSON from which it and its sink can go on after the latest record; null while an attempt is open. */
  state?(): unknown
  finish(): { facts: SessionFacts; sink: Sink }
}

export interface ReaderContext<Sink> {
  path: string
  /** The record by which the log was recognised. It is still given to `record`, unless there is a `state`. */
  first: JsonObject
  newSink: NewSink<Sink>
  problems: ProblemList
  inherited?: Inheritance
  /** What `state()` gave. */
  state?: unknown
}

/** A harness that keeps each session as JSON lines. */
export interface LineFormat {
  /** True for a record that only this harness writes. `index` counts the records before it. */
  recognises(record: JsonObject, index: number): boolean
  /** Why a log that no format recognises is not this harness's, given its first line. */
  refusal?(text: string, line: number): InputError | null
  /** From the first and the last record of a log that it recognises, as `SessionSource.glance`. */
  glance?(first: JsonObject, last: JsonObject, modifiedAt: number): Glance | null
  open<Sink extends SessionSink>(context: ReaderContext<Sink>): LineReader<Sink> | Promise<LineReader<Sink>>
}

/** A harness that keeps all its sessions in one SQLite file. */
export interface Database {
  /** One for each session, named `file/id`; null if the file is not this harness's. */
  sources(file: string): Promise<SessionSource[] | null>
}
