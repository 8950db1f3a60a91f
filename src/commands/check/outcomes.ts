// The rules on what became of a session and its work.
import type { Census } from '../../census/census.js'
import { isCut, responsesWithCuts } from '../../census/cost.js'
import { isLostToFailure } from '../../census/delivery.js'
import { isUnlogged } from '../../diagnoses/cut-unlogged.js'
import type { CallFinding, FindingKind } from '../../session/finding.js'
import { sumOf } from '../../session/group.js'
import { factsOf, lineIn, orElse, type Subject } from './criteria.js'
import type { Reason, Ruling } from './result.js'
import type { Setback } from './setbacks.js'

const DELIVERY_REASONS = {
  recovered: 'recovered',
  partial: 'partial',
  lost: 'lost',
  unknown: 'delivery-unknown',
} as const

export function delivered({ member, missingRelatives, unseenCuts }: Subject): Ruling[] {
  const unended = member.outcome === 'open' ? member.detail.setbacks.all.filter(({ turnEnd }) => !turnEnd) : []
  const pending = new Set(unended.map(({ finding }) => finding))
  const rulings = member.drops.flatMap((drop): Ruling[] => {
    const { finding, call, counted } = drop
    if (call.delivery === null || !(counted || isLostToFailure(drop))) return []
    if (!counted && pending.has(finding)) return [{ reason: 'still-open', ...factsOf(finding, [call]) }]
    const more = { shrunk: call.shrunk, ...(call.delivery !== 'recovered' && { missingRelatives }) }
    return [{ reason: DELIVERY_REASONS[call.delivery], ...factsOf(finding, [call]), ...more }]
  })
  for (const finding of member.findings.filter(isUnlogged))
    rulings.push({ reason: 'cut-unlogged', ...factsOf(finding) })
  for (const { file, line } of unseenCuts) rulings.push({ reason: 'child-not-read', locator: lineIn(file, line) })
  return orElse(rulings, 'nothing-dropped')
}

/** The deliverable calls of these setbacks, and any that ran whole. */
const workOf = (setbacks: readonly Setback[], drops: Subject['drops']): CallFinding[] =>
  setbacks.flatMap(({ finding }) => [
    ...(drops.get(finding) ?? []).map(({ call }) => call),
    ...(finding.calls.every((call) => call.complete && call.succeeded) ? finding.calls : []),
  ])

function fateOf(last: Setback, { member, drops, missingRelatives }: Subject): Ruling {
  const { finding, outlived, turnEnd } = last
  if (outlived) return { reason: 'went-on', ...factsOf(finding) }
  // A retry that fails before its first token holds no call, but the attempts before it show what the work was.
  const calls = workOf(
    member.detail.setbacks.all.filter((one) => !one.outlived && one.turnEnd === turnEnd),
    drops,
  )
  const owed = calls.filter((call) => !(call.succeeded && call.complete) && call.delivery !== 'recovered')
  const ruling = (reason: Reason): Ruling => ({ reason, ...factsOf(finding, owed.length > 0 ? owed : calls) })
  if (calls.length > 0 && owed.length === 0 && !isUnlogged(finding)) return ruling('family-delivered')
  if (turnEnd === null && member.outcome === 'open') return ruling('still-open')
  // Someone who gives up on a silent stream has not chosen to cancel.
  if (turnEnd?.ending === 'aborted' && finding.kind !== 'stall') return ruling('cancelled')
  if (owed.length > 0 && owed.every((call) => call.delivery === 'unknown')) return ruling('delivery-unknown')
  return { ...ruling('died'), ...(owed.length > 0 && { missingRelatives }) }
}

/** Queued input carried the turn past its cut, but only for a step whose results went unseen. */
function fateOfStranded({ finding }: Setback, { drops }: Subject): Ruling {
  const calls = (drops.get(finding) ?? []).map(({ call }) => call)
  const isDelivered = calls.length > 0 && calls.every(({ delivery }) => delivery === 'recovered')
  return { reason: isDelivered ? 'family-delivered' : 'results-unseen', ...factsOf(finding, calls) }
}

/** Judges the last setback, or the last of one kind. */
export const survived =
  (kind?: FindingKind) =>
  (subject: Subject): Ruling[] => {
    const { all, stranded } = subject.member.detail.setbacks
    const own = all.filter(({ finding }) => kind === undefined || finding.kind === kind)
    const last = own.findLast(({ outlived }) => !outlived) ?? own.at(-1)
    if (kind === undefined && stranded && last?.outlived) return [fateOfStranded(stranded, subject)]
    return [last ? fateOf(last, subject) : { reason: 'no-setback' }]
  }

export function closed({ member: { file, outcome, lastLine } }: Subject): Ruling[] {
  return [{ reason: outcome === 'open' ? 'open' : 'ended', ending: outcome, locator: lineIn(file, lastLine) }]
}

export function cutRate({ sessions }: Census, limit: number): Ruling {
  const responses = sumOf(sessions, responsesWithCuts)
  const cuts = sumOf(sessions, ({ findings }) => findings.filter(isCut).length)
  return ceiling(responses === 0 ? null : cuts / responses, limit, false)
}

export const wastedTokens = ({ totals }: Census, limit: number): Ruling =>
  ceiling(totals.wastedOutputTokens, limit, totals.cutsWithoutUsage > 0)

function ceiling(value: number | null, limit: number, atLeast: boolean): Ruling {
  const reason = (value ?? 0) > limit ? 'over-ceiling' : value === null || atLeast ? 'not-measured' : 'within-ceiling'
  return { reason, value, limit, atLeast }
}
