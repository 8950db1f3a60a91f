// A command's own view of a session, gathered beside the summary. Collectors compose, and never inherit.
import type { Finding } from '../session/finding.js'
import type { Attempt, SessionHeader, SessionSink } from '../session/session.js'

export type Listener = Omit<SessionSink, 'attempt' | 'state'>

/** Keep the finding itself, not a copy: how its turn ended and its deliveries are filled in later. */
export interface Collector extends Listener {
  attempt(attempt: Attempt, finding: Finding | null): void
}

export type NewCollector<Detail> = (file: string, header: SessionHeader) => Detail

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
