// What a harness's reader provides.
import type { JsonObject } from '../session/json.js'
import type { SessionHeader, SessionSink } from '../session/session.js'
import type { Slab } from './lines.js'
import type { ProblemList } from './problems.js'

/** What a reader learns of a session besides the events that it gives to the sink. */
export interface SessionFacts<Sink> {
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
  responseLines?: ReadonlyMap<string, number>
  /** A digest of its first own message, and of each one's whose history it starts with, oldest first. */
  opening?: string | null
  copiedOpenings?: string[]
  /** The sink that received the session's own events. */
  sink: Sink
}

export interface LogReader<Sink> {
  readonly hasHeader: boolean
  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void
  /** Records were lost just here, and that has been reported. */
  skipGap(): void
  finish(): SessionFacts<Sink>
}

/** History that another log holds too. */
export interface Inheritance {
  from: string
  /** The line of the last shared response. */
  line: number
}

export interface ReaderContext<Sink> {
  path: string
  /** The record by which the log was recognised. */
  first: JsonObject
  newSink: (header: SessionHeader) => Sink
  problems: ProblemList
  inherited?: Inheritance
}

export interface Harness {
  /** The folders in which it keeps its logs on this machine, the usual one first. They need not exist. */
  homes(): string[]
  /** True for a record that only this harness writes. */
  recognises(record: JsonObject): boolean
  open<Sink extends SessionSink>(context: ReaderContext<Sink>): Promise<LogReader<Sink>>
}
