// Whether each dropped call was made good later, anywhere in its family.
import type { CallFinding, Finding } from '../session/finding.js'
import { pathKey, type Interest, type Touch, type Watchlist } from './watchlist.js'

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
  const touches = mergeTouches(watchlists)
  const sizes = new Map<string, number | null>()
  const sizeOf = (key: string): number | null => {
    if (!sizes.has(key)) sizes.set(key, finalSize(touches.get(key) ?? []))
    return sizes.get(key) ?? null
  }
  for (const drop of drops) {
    const first = (keys: readonly string[], counts: (touch: Touch) => boolean): Touch | undefined =>
      keys.map((key) => touches.get(key)?.find(counts)).find(Boolean)
    const proof = first(
      drop.proof,
      (touch) => (touch.effect === 'write' || touch.effect === 'same') && isLater(touch, drop) === true,
    )
    const later = proof ?? first([...drop.proof, ...drop.doubt], (touch) => isLater(touch, drop) !== false)
    const { call } = drop
    call.delivery = proof ? 'recovered' : later ? 'unknown' : 'lost'
    if (later) {
      const { session, tool, callId, file, line } = later
      call.laterCall = { session, tool, callId, file, line }
    }
    if (proof?.effect === 'write' && drop.target !== null) call.recoveredChars = sizeOf(pathKey(drop.target))
    call.shrunk = drop.wholeFile && call.recoveredChars !== null && call.recoveredChars < (call.streamedChars ?? 0) / 2
  }
}

function mergeTouches(watchlists: readonly Watchlist[]): Map<string, Touch[]> {
  const merged = new Map<string, Touch[]>()
  for (const { touches } of watchlists)
    for (const [key, more] of touches) if (more.length > 0) merged.set(key, (merged.get(key) ?? []).concat(more))
  for (const touches of merged.values())
    touches.sort((a, b) => (a.file === b.file ? a.line - b.line : (a.time ?? 0) - (b.time ?? 0)))
  return merged
}

/** Within a log, lines give the order. Between logs only times do; null when one has none. */
function isLater(touch: Touch, drop: Drop): boolean | null {
  if (touch.file === drop.finding.file) return touch.line > drop.lastLine
  return touch.time === null || drop.time === null ? null : touch.time >= drop.time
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
