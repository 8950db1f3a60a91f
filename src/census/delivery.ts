// Whether each dropped call was made good later, anywhere in its family.
import type { CallFinding, Delivery, Finding } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import { isCut } from './cost.js'
import { pathKey, type Interest } from './delivery-keys.js'
import type { Touch, Touches } from './watchlist.js'

/** A deliverable call that did not run whole, as a summary holds it. */
export interface PlacedDrop extends Interest {
  /** The places of its finding in the summary, and of the call in that. */
  finding: number
  index: number
  /** It was to write the whole file, so its size can be compared with what was written later. */
  wholeFile: boolean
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

/** A place in a family's history. */
interface Moment {
  file: string
  line: number
  time: number | null
}

/** The touches of one key, and those of them that can settle a delivery. */
type Evidence = Record<'all' | 'proofs' | 'parts' | 'unmeasured', Timeline> & { finalSize: number | null }

function evidenceOf(touches: readonly Touch[]): Evidence {
  const all = new Timeline(touches)
  const only = (test: (touch: Touch) => boolean): Timeline => new Timeline(all.touches.filter(test))
  return {
    all,
    proofs: only(({ effect }) => effect === 'write' || effect === 'same'),
    parts: only(({ effect }) => effect === 'part'),
    unmeasured: only(({ effect, chars }) => effect === 'may' || (effect === 'edit' && chars === null)),
    finalSize: finalSize(all.touches),
  }
}

/** Fills in the delivery of each drop, from the touches of its whole family. */
export function settleDeliveries(drops: readonly Drop[], touches: Touches): void {
  const byKey = groupBy(touches, ([key]) => key)
  const evidence = new Map([...byKey].map(([key, entries]) => [key, evidenceOf(entries.flatMap(([, own]) => own))]))
  for (const drop of drops) {
    const [delivery, later] = deliveryOf(drop, (keys) => keys.flatMap((key) => evidence.get(key) ?? []))
    drop.call.delivery = delivery
    if (!later) continue
    const { session, tool, callId, file, line } = later
    drop.call.laterCall = { session, tool, callId, file, line }
  }
}

function deliveryOf(drop: Drop, under: (keys: readonly string[]) => Evidence[]): [Delivery, Touch | undefined] {
  const { call } = drop
  const cut = { file: drop.finding.file, line: drop.lastLine, time: drop.time }
  const proving = under(drop.proof)
  const doubtAfter = (moment: Moment, kind: 'all' | 'unmeasured'): Touch | undefined =>
    [...proving, ...under(drop.doubt)]
      .map((one) => one[kind].firstAfter(moment) ?? one[kind].unordered(moment))
      .find(Boolean)
  const proof = proving.map(({ proofs }) => proofs.firstAfter(cut)).find(Boolean)
  if (!proof) {
    const part = proving.flatMap(({ parts }) => (parts.firstAfter(cut) ? parts.touches.slice(-1) : []))[0]
    const doubt = doubtAfter(part ?? cut, 'all')
    return doubt ? ['unknown', doubt] : [part || call.succeeded ? 'partial' : 'lost', part]
  }
  const [file] = proof.effect === 'write' && drop.target !== null ? under([pathKey(drop.target)]) : []
  call.recoveredChars = file?.finalSize ?? null
  call.shrunk = drop.wholeFile && call.recoveredChars !== null && call.recoveredChars < (call.streamedChars ?? 0) / 2
  if (!file || !call.shrunk) return ['recovered', proof]
  const doubt = doubtAfter(file.proofs.touches.at(-1)!, 'unmeasured')
  return doubt ? ['unknown', doubt] : ['partial', proof]
}

/** The touches of one key. Within a log, lines give their order; between logs only times do. */
class Timeline {
  readonly touches: Touch[]
  private readonly byFile: Map<string, Touch[]>

  /** Each log's touches must come in order, with times that never step back. */
  constructor(touches: readonly Touch[]) {
    this.byFile = groupBy(touches, ({ file }) => file)
    this.touches = touches.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0))
  }

  firstAfter({ file, line: lastLine, time }: Moment): Touch | undefined {
    const ownTouches = this.byFile.get(file) ?? []
    const own = ownTouches[firstIndex(ownTouches, ({ line }) => line > lastLine)]
    if (time === null) return own
    for (let index = firstIndex(this.touches, (touch) => (touch.time ?? 0) >= time); ; index++) {
      const touch = this.touches[index]
      if (!touch || touch === own) return own
      if (touch.file !== file) return touch
    }
  }

  /** A touch in another log that may have come later, since one of the two has no time. */
  unordered({ file, time }: Moment): Touch | undefined {
    if (time !== null && this.touches[0]?.time !== null) return undefined
    for (const [other, [touch]] of this.byFile)
      if (other !== file && (time === null || touch?.time === null)) return touch
    return undefined
  }
}

/** Binary search, for a test that is false up to some item and true from there on. */
function firstIndex<Item>(items: readonly Item[], test: (item: Item) => boolean): number {
  let low = 0
  for (let high = items.length; low < high;) {
    const middle = (low + high) >>> 1
    if (test(items[middle]!)) high = middle
    else low = middle + 1
  }
  return low
}

/** The last whole write, grown by the edits after it. */
function finalSize(touches: readonly Touch[]): number | null {
  let size: number | null = null
  for (const { effect, chars } of touches) {
    if (effect === 'write') size = chars
    else if (effect === 'edit' && size !== null) size = Math.max(0, size + (chars ?? 0))
  }
  return size
}
