// AC1 to AC4: how a harness handled each cut.
import { droppedCalls, isCut } from '../../census/cost.js'
import type { Drop } from '../../census/delivery.js'
import type { Member } from '../../census/member.js'
import type { ParentNotice } from '../../census/notices.js'
import type { CallFinding, Finding } from '../../session/finding.js'
import { OUTPUT_LIMIT, aboutResponse } from '../../session/notice.js'
import type { Locator, TurnEnd } from '../../session/session.js'
import type { Inbox } from './parent-reports.js'
import type { Facts, Reason, Ruling } from './result.js'
import { Setbacks, mentions, type Setback } from './setbacks.js'

export type Checked = Member<{ setbacks: Setbacks }>

export interface Subject {
  member: Checked
  /** The deliverable calls of each finding that did not run to success. */
  drops: ReadonlyMap<Finding, Drop[]>
  /** Of its parent, if that was read and the rules need it. */
  inbox: Inbox | undefined
  missingRelatives: string[]
  /** It was told that a child hit a limit, and no log that was read shows that child's cut. */
  unseenCuts: ParentNotice[]
  maxContinuations: number
}

export function factsOf({ calls: _, ...finding }: Finding, calls: readonly CallFinding[] = []): Facts {
  return { finding, calls: calls.map(({ name, path }) => ({ name, path })) }
}

export const lineIn = (file: string, line: number, turn: number | null = null): Locator => ({
  file,
  line,
  turn,
  step: null,
  attempt: null,
})

export const orElse = (rulings: Ruling[], reason: Reason): Ruling[] => (rulings.length > 0 ? rulings : [{ reason }])

const cutsOf = ({ member }: Subject): Setback[] => member.detail.setbacks.all.filter(({ finding }) => isCut(finding))

/** Why the harness never had the chance to deal with a cut; null if it had. */
function interruption({ resumedBy, turnEnd, finding }: Setback): Reason | null {
  if (turnEnd === null) return resumedBy === null ? 'still-open' : null
  if (!finding.endedTurn) return null
  return turnEnd.ending === 'interrupted' ? 'killed' : turnEnd.ending === 'aborted' ? 'stopped' : null
}

export function callsKept(subject: Subject): Ruling[] {
  const withCalls = cutsOf(subject).filter(({ finding }) => finding.calls.length > 0)
  const rulings = withCalls.flatMap((cut): Ruling[] => {
    const { finding, told } = cut
    const faults: [Reason, CallFinding[]][] = [
      ['complete-call-dropped', finding.calls.filter((call) => call.complete && !call.executed)],
      ['cut-call-ran', finding.calls.filter((call) => !call.complete && call.succeeded && !told)],
      [
        cut.unloggedMessage ? 'message-not-logged' : 'cut-call-unrecorded',
        finding.calls.filter((call) => !call.complete && !call.succeeded && !told),
      ],
    ]
    const found = faults.filter(([, calls]) => calls.length > 0)
    if (found.length === 0) return [{ reason: 'calls-kept', ...factsOf(finding, finding.calls) }]
    const excuse = interruption(cut)
    if (excuse) return [{ reason: excuse, ...factsOf(finding, finding.calls) }]
    return found.map(([reason, calls]) => ({ reason, ...factsOf(finding, calls) }))
  })
  return orElse(rulings, 'no-cut-call')
}

const NOT_AUTOMATIC = { person: 'continued-by-person', message: 'woken-by-message' } as const

/** One ruling for each run of cuts with no normal response between them. A harness may give up within the bound. */
export function continued({ member, maxContinuations: limit }: Subject): Ruling[] {
  const rulings: Ruling[] = []
  let run: Ruling | null = null
  for (const setback of member.detail.setbacks.all) {
    const { finding, resumedBy } = setback
    if (isCut(finding) && resumedBy === 'harness') {
      if (!run) rulings.push((run = { reason: 'continued', ...factsOf(finding), value: 0, limit }))
      run.value = (run.value ?? 0) + 1
      if (run.value > limit) run.reason = 'too-many-continuations'
    } else if (isCut(finding) && !run && resumedBy !== 'harness') {
      const reason = interruption(setback) ?? (resumedBy === null ? 'not-continued' : NOT_AUTOMATIC[resumedBy])
      rulings.push({ reason, ...factsOf(finding) })
    }
    if (resumedBy !== 'harness' || setback.nextWentNormally) run = null
  }
  return orElse(rulings, 'no-cut')
}

/** The last of the cuts that share an end of turn. */
function lastCuts(subject: Subject, endOf: (cut: Setback) => TurnEnd | null): Setback[] {
  return [...new Map(cutsOf(subject).map((cut) => [endOf(cut), cut])).values()]
}

export function settledCompleted(subject: Subject): Ruling[] {
  const { member, inbox } = subject
  if (member.header.origin !== 'subagent') return [{ reason: 'not-a-child' }]
  const rulings = lastCuts(subject, (cut) => cut.recoveryEnd).map(({ finding, recoveryEnd, outlived }): Ruling => {
    const facts = factsOf(finding)
    if (!recoveryEnd)
      return { reason: outlived && member.outcome === 'open' ? 'still-open' : 'not-recovered', ...facts }
    const { ending, line, turn, time } = recoveryEnd
    const locator = lineIn(member.file, line, turn)
    if (ending === 'aborted' || ending === 'interrupted')
      return { reason: ending === 'aborted' ? 'stopped' : 'killed', ...facts, locator }
    if (ending !== 'completed') return { reason: 'settled-otherwise', ...facts, ending, locator }
    const told = inbox?.about(member, recoveryEnd, time)
    return told?.saysCut
      ? { reason: 'reported-as-cut', ...facts, locator: lineIn(told.file, told.line) }
      : { reason: 'settled-completed', ...facts, locator }
  })
  return orElse(rulings, 'no-cut')
}

export const WINDOW = /\bcontext[\s_-](?:window|length|limit)|上下文/i

/** "Token limit" and "out of room" fit both limits, so they name neither. */
function namesLimit(text: string, { kind, cap }: Finding): boolean {
  if (kind === 'window-filled') return WINDOW.test(text)
  return (
    OUTPUT_LIMIT.test(text) ||
    (cap !== null && new RegExp(`\\b${cap}\\b[ -](?:output )?token`).test(text.replaceAll(',', '')))
  )
}

export function parentTold(subject: Subject): Ruling[] {
  const { member, inbox } = subject
  if (member.header.origin !== 'subagent') return [{ reason: 'not-a-child' }]
  const rulings = lastCuts(subject, (cut) => cut.turnEnd).map(({ finding, turnEnd, outlived }): Ruling => {
    const drops = subject.drops.get(finding) ?? []
    const calls = droppedCalls(finding)
    const facts = factsOf(finding, calls)
    if (!turnEnd) return { reason: member.outcome === 'open' ? 'still-open' : 'killed', ...facts }
    const told = inbox?.about(member, turnEnd, finding.time === null ? null : Date.parse(finding.time))
    const locator = told ? lineIn(told.file, told.line) : undefined
    // The model may have sent more calls than a short report can list; the one that was cut matters.
    const tool = (calls.findLast((call) => !call.complete) ?? calls.at(-1))?.name
    const hasLimit = told ? namesLimit(aboutResponse(told.text), finding) : false
    const hasTool = !tool || (told ? mentions(aboutResponse(told.text), tool) : false)
    if (hasLimit && hasTool) return { reason: 'told-in-full', ...facts, locator }
    const harmless =
      outlived && turnEnd.ending === 'completed' && drops.every(({ call }) => call.delivery === 'recovered')
    if (harmless && !told?.saysCut) return { reason: 'nothing-to-tell', ...facts, locator }
    if (turnEnd.ending === 'aborted') return { reason: 'stopped', ...facts, locator }
    if (!told) return { reason: inbox ? 'no-report' : 'parent-not-read', ...facts }
    return { reason: hasLimit ? 'tool-not-named' : hasTool ? 'limit-not-named' : 'neither-named', ...facts, locator }
  })
  return orElse(rulings, 'no-cut')
}
