// The work that is still missing, once for each file, however often it was tried.
import { repetition } from '../diagnoses/repetition.js'
import type { Delivery, Finding, FindingKind } from '../session/finding.js'
import { groupBy, ranked } from '../session/group.js'
import type { Locator } from '../session/session.js'
import { isCut } from './cost.js'
import { isLostToFailure, type Drop } from './delivery.js'
import type { Member } from './member.js'
import { isAbsolute } from './paths.js'
import type { Stake } from './stake.js'

/** Worst first. An `edit` is also an append, or a patch of several files. A `call` changes no file that we know of. */
export const LOSS_KINDS = ['file', 'edit', 'call', 'answer'] as const

type Missing = Exclude<Delivery, 'recovered'>

/** One call, or an answer. */
export interface LostAttempt extends Locator {
  session: string
  /** The call's place among its finding's `calls`; null for an answer. */
  call: number | null
  /** The kind of that finding. */
  cause: FindingKind
  delivery: Missing
  /** Of the text that the log holds, and that `salvage` saves. */
  chars: number
}

export interface Loss {
  kind: (typeof LOSS_KINDS)[number]
  /** As the best attempt spelled it; null if it named none. */
  path: string | null
  /** How many more files that call named. */
  otherFiles: number
  /** What a relative `path` is relative to. */
  cwd: string | null
  tool: string | null
  simulated: boolean
  /** Of the latest attempt. A cut answer is `partial`. */
  delivery: Missing
  /** How much text the best attempt can give back. */
  chars: number
  /** The place in `attempts` of the one to go on from. */
  best: number
  /** Oldest first. */
  attempts: LostAttempt[]
}

/** An attempt at some work, with no drop if that was an answer. */
export interface Try extends Pick<Stake, 'chars' | 'wholeText'> {
  member: Member
  finding: Finding
  drop: Drop | null
  kind: Loss['kind']
  delivery: Missing
}

export interface Work {
  /** Oldest first. */
  tries: Try[]
  best: Try
}

/** What fails a gate. A call that the user cancelled, or that is still streaming, is not lost. */
const isLoss = (drop: Drop): boolean => drop.counted || isLostToFailure(drop)

/** Worst first. The deliveries of `selected` must have been settled. */
export const lossesOf = (selected: readonly Member[]): Loss[] => missingWork(selected, isLoss).map(lossOf)

/** The same, among the drops that `counts` accepts. */
export function missingWork(selected: readonly Member[], counts: (drop: Drop) => boolean): Work[] {
  const places = new Map(selected.map(({ family }, place) => [family, place]))
  const all = selected.flatMap((member) => triesOf(member, counts))
  const aims = groupBy(all, (one) => aimOf(one, places.get(one.member.family)!))
  const works = [...aims.values()].map((own) => {
    const tries = own.toSorted((a, b) => timeOf(a) - timeOf(b))
    return { tries, best: bestOf(tries) }
  })
  return ranked(works, ({ tries, best }) => [
    tries.at(-1)!.delivery !== 'unknown',
    -LOSS_KINDS.indexOf(best.kind),
    best.chars,
    tries.length,
  ])
}

function triesOf(member: Member, counts: (drop: Drop) => boolean): Try[] {
  const tries = member.drops.flatMap((drop): Try | [] => {
    const { delivery } = drop.call
    if (delivery === null || delivery === 'recovered' || !counts(drop)) return []
    return { ...drop.stake, member, finding: drop.finding, drop, delivery }
  })
  const { cutAnswer, findings } = member
  const finding = cutAnswer && findings.findLast((one) => one.line === cutAnswer.line && isCut(one))
  if (!finding) return tries
  const { chars } = cutAnswer
  return [...tries, { member, finding, drop: null, kind: 'answer', delivery: 'partial', chars, wholeText: false }]
}

/** Equal for two tries at one piece of work. Only an absolute path means the same in another family. */
function aimOf(one: Try, family: number): unknown {
  const { member, finding, drop } = one
  if (!drop) return one
  const { target, call, stake } = drop
  if (target !== null && one.kind !== 'call')
    return JSON.stringify([target, isAbsolute(target) && !member.header.simulated ? null : family])
  const likeness = stake.chars > 0 ? [family, stake.opening] : [member.file, finding.turn, drop.index]
  return JSON.stringify([target, call.name, ...likeness])
}

const timeOf = ({ finding, member }: Try): number => Date.parse(finding.time ?? '') || (member.header.createdAt ?? 0)

/** A file holds one text, so what an earlier task wanted there counts only if the latest left none. */
function bestOf(tries: readonly Try[]): Try {
  const latest = tries.at(-1)!.member
  const isSound = ({ finding }: Try): boolean => !finding.diagnoses.includes(repetition.name)
  const lastStart = tries.findLast((one) => one.kind === 'file' && isSound(one))
  return ranked(tries, (one) => [
    one.chars > 0,
    one.member.family === latest.family || (one.member.task !== null && one.member.task === latest.task),
    one.kind === 'file',
    isSound(one),
    !(lastStart && startsAnew(lastStart, one) && lastStart.chars * 2 >= one.chars),
    one.wholeText,
    one.chars,
  ])[0]!
}

/** In a later turn of the same session, the file was begun in other words, so the user may have asked for another. */
export const startsAnew = (later: Try, earlier: Try): boolean =>
  later.kind === 'file' &&
  later.member === earlier.member &&
  (later.finding.turn ?? 0) > (earlier.finding.turn ?? 0) &&
  later.drop?.stake.opening !== earlier.drop?.stake.opening

function lossOf({ tries, best }: Work): Loss {
  const { kind, drop, finding, member, chars } = best
  return {
    kind,
    path: drop?.call.path ?? null,
    otherFiles: Math.max(0, (drop?.stake.files ?? 0) - 1),
    cwd: finding.cwd,
    tool: drop?.call.name ?? null,
    simulated: member.header.simulated,
    delivery: tries.at(-1)!.delivery,
    chars,
    best: tries.indexOf(best),
    attempts: tries.map(attemptOf),
  }
}

function attemptOf({ member, finding, drop, delivery, chars }: Try): LostAttempt {
  const { kind: cause, file, line, turn, step, attempt } = finding
  return {
    session: member.header.id,
    file,
    line,
    turn,
    step,
    attempt,
    call: drop?.index ?? null,
    cause,
    delivery,
    chars,
  }
}
