// Whether each dropped call was made good later, anywhere in its family.
import type { CallFinding, Delivery, Finding } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import { isCut, isFailed } from './cost.js'
import { pathKey, type Interest } from './delivery-keys.js'
import type { Stake } from './stake.js'
import { Timeline, type Moment } from './timeline.js'
import type { TextDigest, Touch, Touches } from './watchlist.js'

/** A deliverable call that did not run whole, as a summary holds it. */
export interface PlacedDrop extends Interest {
  /** The places of its finding in the summary, and of the call in that. */
  finding: number
  index: number
  /** It was to write the whole file. */
  wholeFile: boolean
  /** It was to write or edit a file. */
  changesFile: boolean
  /** How much text it had streamed for its file, as far as the log shows. */
  leastChars: number
  stake: Stake
  time: number | null
  /** The last line of its response, or of that response's own tool calls, which are not "later". */
  lastLine: number
}

export interface Drop extends Omit<PlacedDrop, 'finding'> {
  finding: Finding
  /** A cut dropped it, or it ran in part. Otherwise `call` is a copy, so that the finding's own keeps its null delivery. */
  counted: boolean
  call: CallFinding
}

export const dropsOf = ({ drops, findings }: { drops: PlacedDrop[]; findings: Finding[] }): Drop[] =>
  drops.map((drop) => {
    const finding = findings[drop.finding]!
    const call = finding.calls[drop.index]!
    const counted = isCut(finding) || call.succeeded
    return { ...drop, finding, counted, call: counted ? call : { ...call } }
  })

/**
 * A failed attempt was changing a file, and no retry made that good. A retry seldom repeats an edit word for word, and
 * need not be matched to a write whose path never streamed, so doubt counts only for a write of a known file.
 */
export function isLostToFailure({ finding, counted, changesFile, wholeFile, target, call }: Drop): boolean {
  if (counted || !changesFile || !isFailed(finding)) return false
  return call.delivery === 'unknown'
    ? wholeFile && target !== null
    : call.delivery === 'lost' || call.delivery === 'partial'
}

/** A file as the logs leave it: its last whole write, grown by the edits after that. */
interface Final {
  write: Touch
  growth: number
}

/** The touches of one key, and those of them that can settle a delivery. */
type Evidence = Record<'all' | 'proofs' | 'parts' | 'unmeasured', Timeline> & { final: Final | null }

function evidenceOf(touches: readonly Touch[]): Evidence {
  const all = new Timeline(touches)
  const only = (test: (touch: Touch) => boolean): Timeline => new Timeline(all.touches.filter(test))
  return {
    all,
    proofs: only(({ effect }) => effect === 'write' || effect === 'same'),
    parts: only(({ effect }) => effect === 'part'),
    unmeasured: only(({ effect, chars }) => effect === 'may' || (effect === 'edit' && chars === null)),
    final: finalOf(all.touches),
  }
}

function finalOf(touches: readonly Touch[]): Final | null {
  let final: Final | null = null
  for (const touch of touches) {
    if (touch.effect === 'write') final = { write: touch, growth: 0 }
    else if (touch.effect === 'edit' && final) final.growth += touch.chars ?? 0
  }
  return final
}

/** Hands the later calls out among the drops of one response, so that none stands for two. */
class Proofs {
  private readonly queues = new Map<Timeline, Iterator<Touch, undefined>>()
  private readonly taken = new Set<string>()

  take(timelines: readonly Timeline[], cut: Moment, target: string | null): Touch | undefined {
    for (const timeline of timelines) {
      const queue = this.queues.get(timeline) ?? timeline.after(cut)
      this.queues.set(timeline, queue)
      for (let touch = queue.next().value; touch; touch = queue.next().value) {
        // A patch can deliver several files.
        const key = JSON.stringify([touch.file, touch.line, touch.callId, target])
        if (this.taken.has(key)) continue
        this.taken.add(key)
        return touch
      }
    }
    return undefined
  }
}

/** A drop that counts as recovered, unless what was `written` proves to be only the start of what it had streamed. */
export interface Suspect {
  drop: Drop
  written: TextDigest
  confirm(): void
}

type Outcome = [Delivery, Touch | undefined]

function record({ call }: Drop, [delivery, later]: Outcome): void {
  call.delivery = delivery
  if (!later) return
  const { session, tool, callId, file, line } = later
  call.laterCall = { session, tool, callId, file, line }
}

/** Fills in the delivery of each drop, from the touches of its whole family. */
export function settleDeliveries(drops: readonly Drop[], touches: Touches): Suspect[] {
  const byKey = groupBy(touches, ([key]) => key)
  const evidence = new Map([...byKey].map(([key, entries]) => [key, evidenceOf(entries.flatMap(([, own]) => own))]))
  const under = (keys: readonly string[]): Evidence[] => keys.flatMap((key) => evidence.get(key) ?? [])
  return [...groupBy(drops, ({ finding }) => finding).values()].flatMap((ofResponse) => {
    const proofs = new Proofs()
    return ofResponse.flatMap((drop) => settle(drop, under, proofs) ?? [])
  })
}

function settle(drop: Drop, under: (keys: readonly string[]) => Evidence[], proofs: Proofs): Suspect | undefined {
  const { call, target, leastChars } = drop
  const cut = { file: drop.finding.file, line: drop.lastLine, time: drop.time }
  const proving = under(drop.proof)
  const unlessDoubted = (outcome: Outcome, moment: Moment, kind: 'all' | 'unmeasured'): Outcome => {
    const doubt = [...proving, ...under(drop.doubt)]
      .map((one) => one[kind].firstAfter(moment) ?? one[kind].unordered(moment))
      .find(Boolean)
    return doubt ? ['unknown', doubt] : outcome
  }
  const proof = proofs.take(
    proving.map((one) => one.proofs),
    cut,
    target,
  )
  if (!proof) {
    const part = proving.flatMap(({ parts }) => (parts.firstAfter(cut) ? parts.touches.slice(-1) : []))[0]
    return void record(drop, unlessDoubted([part || call.succeeded ? 'partial' : 'lost', part], part ?? cut, 'all'))
  }
  record(drop, ['recovered', proof])
  const final = proof.effect === 'write' && target !== null ? under([pathKey(target)])[0]?.final : null
  if (!final) return undefined
  const { write, growth } = final
  const confirm = (): void => record(drop, unlessDoubted(['partial', proof], write, 'unmeasured'))
  call.recoveredChars = write.chars === null ? null : Math.max(0, write.chars + growth)
  call.shrunk = (call.recoveredChars ?? (write.mostChars ?? Infinity) + growth) < leastChars / 2
  if (call.shrunk) return void confirm()
  const written = drop.wholeFile && growth <= 0 ? write.text : undefined
  return written && written.chars < leastChars ? { drop, written, confirm } : undefined
}
