// A command's own view of a session, gathered beside the summary. Collectors compose, and never inherit.
import type { Finding } from '../session/finding.js'
import type { Attempt, SessionHeader, SessionSink } from '../session/session.js'
import type { Summary } from './summary.js'

export type Listener = Omit<SessionSink, 'attempt' | 'state'>

/** Keep the finding itself, not a copy: how its turn ended and its deliveries are filled in later. */
export interface Collector extends Listener {
  attempt(attempt: Attempt, finding: Finding | null): void
  /** Plain JSON, without any file's text, from which `NewCollector` can make it again. */
  state?(): unknown
}

export type NewCollector<Detail> = (file: string, header: SessionHeader, state?: unknown) => Detail

/** A command's collector, and when the index may spare it a log. */
export interface Gathering<Detail> {
  newCollector: NewCollector<Detail>
  /** Where it says no, the log is not opened: a new collector stands in, made from its `state` if it has a `name`. */
  needsLog(summary: Summary): boolean
  /** Under which the index keeps the collector's state. Lower-case letters. */
  name?: string
}

/** For `needsLog`. */
export const hasFindings = ({ findings }: Summary): boolean => findings.length > 0
export const never = (): boolean => false

const EVENTS = ['turnStart', 'turnEnd', 'input', 'settlement', 'compaction', 'limitNotice', 'child'] as const

/** An event that none of them listens for stays absent, which spares the reader from parsing it. */
export function broadcast(listeners: readonly Listener[]): Listener {
  const heard = EVENTS.filter((event) => listeners.some((listener) => listener[event]))
  const tell = (event: (typeof EVENTS)[number], ...args: unknown[]): void => {
    for (const listener of listeners) (listener[event] as ((...args: unknown[]) => void) | undefined)?.(...args)
  }
  return Object.fromEntries(heard.map((event) => [event, tell.bind(null, event)]))
}

/** One collector of several, each under its name. */
export function allOf<Parts extends Record<string, Collector>>(parts: Parts): Parts & Collector {
  const collectors = Object.values(parts)
  const attempt: Collector['attempt'] = (...args) => collectors.forEach((collector) => collector.attempt(...args))
  return { ...parts, ...broadcast(collectors), attempt }
}
