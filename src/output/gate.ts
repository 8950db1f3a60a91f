// What every gate has in common: results, and when they fail it.
import { groupBy } from '../session/group.js'

export const STATUSES = ['fail', 'unknown', 'pass', 'not-applicable'] as const

/** `unknown`: the evidence to judge it is missing. */
export type Status = (typeof STATUSES)[number]

export interface Judged {
  rule: string
  status: Status
  /** Why a result that is `fail` or `unknown` does not fail the gate, such as `baseline`. */
  excused?: string | null
}

export const isOpenQuestion = ({ status }: Judged): boolean => status === 'fail' || status === 'unknown'

/** What cannot be judged is not a pass. */
export const failsGate = (result: Judged): boolean => isOpenQuestion(result) && !result.excused

export interface Tally {
  /** The worst among the results. */
  status: Status
  pass: number
  fail: number
  unknown: number
  notApplicable: number
  /** Of `fail` and `unknown`. */
  excused: number
}

export function tally(results: readonly Judged[]): Tally {
  const counts = { pass: 0, fail: 0, unknown: 0, 'not-applicable': 0 }
  let excused = 0
  for (const result of results) {
    counts[result.status]++
    if (isOpenQuestion(result) && result.excused) excused++
  }
  const { 'not-applicable': notApplicable, ...judged } = counts
  const status = STATUSES.find((one) => counts[one] > 0) ?? 'not-applicable'
  return { status, ...judged, notApplicable, excused }
}

export const tallyByRule = <Result extends Judged>(results: readonly Result[]): (Tally & Pick<Result, 'rule'>)[] =>
  [...groupBy(results, ({ rule }) => rule)].map(([rule, own]) => ({ rule, ...tally(own) }))
