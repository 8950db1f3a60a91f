import { believedOutput, isCutKind } from '../session/cut.js'
import { isFailureKind, type CallFinding, type Finding } from '../session/finding.js'
import { sumOf } from '../session/group.js'

/** Each figure is a lower bound when some cut lacks it, and null when every cut does. */
export interface Cost {
  /** The output of every cut response with a call that did not run to success, whatever was delivered later, or that left neither text nor a call. */
  wastedOutputTokens: number | null
  /** From start to end of each turn that ended on such a cut. */
  wastedMs: number | null
  cutsWithoutUsage: number
  cutsWithoutTimes: number
}

/** All that a saved census need hold of a finding, to count it. */
export interface Fault {
  kind: string
  failure: object | null
}

export const isCut = (finding: Fault): boolean => isCutKind(finding.kind)

/** The attempt ended in an error that was no cut. An adapter can refuse bad arguments in that way. */
export const isFailed = (finding: Fault): boolean =>
  isFailureKind(finding.kind) || (finding.failure !== null && !isCut(finding))

/** The calls of a cut that did not run whole, and any other that ran in part. */
export const droppedCalls = (finding: Finding): CallFinding[] =>
  finding.calls.filter((call) => (call.succeeded ? call.delivery !== null : isCut(finding)))

/** A cut that arrived as an error is not among a session's `responses`, but a rate of cuts must count it. */
export const responsesWithCuts = ({ responses, findings }: { responses: number; findings: Fault[] }): number =>
  responses + findings.filter((finding) => isCut(finding) && finding.failure).length

/** The sum of the known values; null if there are values and none is known. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null)
  return known.length === 0 && values.length > 0 ? null : sumOf(known, Number)
}

/** A harness keeps nothing of a cut that it took for an error. */
const leftNothing = (finding: Finding): boolean =>
  isCut(finding) && finding.calls.length === 0 && (finding.textChars === 0 || finding.failure !== null)

export function costOf(findings: readonly Finding[]): Cost {
  const wasteful = findings.filter((finding) => droppedCalls(finding).length > 0 || leftNothing(finding))
  const tokens = wasteful.map(believedOutput)
  const times = wasteful.filter((finding) => finding.endedTurn).map((finding) => finding.turnMs)
  return {
    wastedOutputTokens: sumKnown(tokens),
    wastedMs: sumKnown(times),
    cutsWithoutUsage: tokens.filter((value) => value === null).length,
    cutsWithoutTimes: times.filter((value) => value === null).length,
  }
}
