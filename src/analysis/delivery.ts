// Whether each dropped call was made good later, anywhere in its family.
import type { CallFinding, Finding } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import { pathKey, type Interest } from './interests.js'
import type { Touch, Watchlist } from './watchlist.js'

/** A deliverable call of a cut that did not run to success. */
export interface Drop extends Interest {
  finding: Finding
  call: CallFinding
  /** It was to write the whole file, so its size can be compared with what was written later. */
  wholeFile: boolean
  time: number | null
  /** The last line of its response, or of that response's own tool calls, which are not "later". */
  lastLine: number
}

/** Fills in the delivery of each drop, from the watchlists of its whole family. */
export function settleDeliveries(drops: readonly Drop[], watchlists: readonly Watchlist[]): void {
  const evidence = new Map(
    [
      ...groupBy(
        watchlists.flatMap(({ touches }) => [...touches]),
        ([key]) => key,
      ),
    ].map(([key, entries]) => {
      const all = new Timeline(entries.flatMap(([, touches]) => touches))
      const proofs = new Timeline(all.touches.filter(({ effect }) => effect === 'write' || effect === 'same'))
      return [key, { all, proofs, finalSize: finalSize(all.touches) }]
    }),
  )
  for (const drop of drops) {
    const proof = drop.proof.map((key) => evidence.get(key)?.proofs.firstAfter(drop)).find(Boolean)
    const doubts = [...drop.proof, ...drop.doubt].flatMap((key) => evidence.get(key)?.all ?? [])
    const later = proof ?? doubts.map((all) => all.firstAfter(drop) ?? all.unordered(drop)).find(Boolean)
    const { call } = drop
    call.delivery = proof ? 'recovered' : later ? 'unknown' : 'lost'
    if (later) {
      const { session, tool, callId, file, line } = later
      call.laterCall = { session, tool, callId, file, line }
    }
    if (proof?.effect === 'write' && drop.target !== null)
      call.recoveredChars = evidence.get(pathKey(drop.target))?.finalSize ?? null
    call.shrunk = drop.wholeFile && call.recoveredChars !== null && call.recoveredChars < (call.streamedChars ?? 0) / 2
  }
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

  firstAfter({ finding: { file }, lastLine, time }: Drop): Touch | undefined {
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
  unordered({ finding: { file }, time }: Drop): Touch | undefined {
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
