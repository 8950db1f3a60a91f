import type { Delivery } from '../session/finding.js'
import { sumOf } from '../session/group.js'
import type { Problem } from '../session/session.js'
import type { SessionReport } from './census.js'
import { costOf, droppedCalls, isCut, isFailed, sumKnown, type Cost } from './cost.js'

export interface Outcomes {
  completed: number
  maxTokens: number
  error: number
  aborted: number
  open: number
  other: number
}

export interface Totals extends Cost {
  sessions: number
  /** Sessions with a cut. */
  maxTokens: number
  /** Sessions with a cut that held a call. */
  truncatedToolcall: number
  /** Sessions with no cut and no damage. */
  clean: number
  responses: number
  /** Of the responses that logged their usage. */
  outputTokens: number | null
  responsesWithoutUsage: number
  droppedCalls: number
  recovered: number
  partial: number
  lost: number
  unknown: number
  stalls: number
  contextOverflows: number
  /** Stalls and overflows included. */
  failedAttempts: number
  /** Sessions that `replay --emit` wrote. The other figures include them. */
  simulated: number
  logs: number
  damaged: number
  unreadable: number
  outcomes: Outcomes
}

const OUTCOME_KEYS = new Map<string, keyof Outcomes>([
  ['completed', 'completed'],
  ['max-tokens', 'maxTokens'],
  ['error', 'error'],
  ['aborted', 'aborted'],
  ['open', 'open'],
])

const count = <Item>(items: readonly Item[], test: (item: Item) => boolean): number => items.filter(test).length

export function totalsOf(sessions: readonly SessionReport[], problems: readonly Problem[]): Totals {
  const findings = sessions.flatMap((session) => session.findings)
  const dropped = findings.flatMap(droppedCalls)
  const deliveries = (delivery: Delivery): number => count(dropped, (call) => call.delivery === delivery)
  const unreadable = count(problems, ({ severity }) => severity === 'unreadable')
  const outcomes: Outcomes = { completed: 0, maxTokens: 0, error: 0, aborted: 0, open: 0, other: 0 }
  for (const { outcome } of sessions) outcomes[OUTCOME_KEYS.get(outcome) ?? 'other']++
  return {
    sessions: sessions.length,
    maxTokens: count(sessions, (session) => session.findings.some(isCut)),
    truncatedToolcall: count(sessions, (session) => session.findings.some((one) => isCut(one) && one.calls.length > 0)),
    clean: count(sessions, (session) => !session.damaged && !session.findings.some(isCut)),
    responses: sumOf(sessions, (session) => session.responses),
    outputTokens: sumKnown(sessions.map((session) => session.outputTokens)),
    responsesWithoutUsage: sumOf(sessions, (session) => session.responsesWithoutUsage),
    droppedCalls: dropped.length,
    recovered: deliveries('recovered'),
    partial: deliveries('partial'),
    lost: deliveries('lost'),
    unknown: deliveries('unknown'),
    ...costOf(findings),
    stalls: count(findings, ({ kind }) => kind === 'stall'),
    contextOverflows: count(findings, ({ kind }) => kind === 'context-window-exceeded'),
    failedAttempts: count(findings, isFailed),
    simulated: count(sessions, (session) => session.simulated),
    logs: sessions.length + unreadable,
    damaged: count(sessions, (session) => session.damaged),
    unreadable,
    outcomes,
  }
}
