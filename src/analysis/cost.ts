import { isCutKind } from '../session/cut.js'
import type { CallFinding, Finding } from '../session/finding.js'

/** Each figure is a lower bound when some cut lacks it, and null when every cut does. */
export interface Cost {
  /** The output of every cut response with a call that did not run to success, whatever was delivered later. */
  wastedOutputTokens: number | null
  /** From start to end of each turn that ended on such a cut. */
  wastedMs: number | null
  cutsWithoutUsage: number
  cutsWithoutTimes: number
}

export const isCut = (finding: Finding): boolean => isCutKind(finding.kind)

export const droppedCalls = (finding: Finding): CallFinding[] =>
  isCut(finding) ? finding.calls.filter((call) => !call.succeeded) : []

/** The sum of the known values; null if there are values and none is known. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null)
  return known.length === 0 && values.length > 0 ? null : known.reduce((sum, value) => sum + value, 0)
}

export function costOf(findings: readonly Finding[]): Cost {
  const wasteful = findings.filter((finding) => droppedCalls(finding).length > 0)
  const tokens = wasteful.map((finding) => finding.outputTokens)
  const times = wasteful.filter((finding) => finding.endedTurn).map((finding) => finding.turnMs)
  return {
    wastedOutputTokens: sumKnown(tokens),
    wastedMs: sumKnown(times),
    cutsWithoutUsage: tokens.filter((value) => value === null).length,
    cutsWithoutTimes: times.filter((value) => value === null).length,
  }
}
