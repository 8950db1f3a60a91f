// A cooperative model, as replay and drill both play it. It knows its work only by size, and no protocol.
//
// Told nothing, it sends the whole of what is left, however large. Told that it was cut, it goes on in pieces from
// whatever was kept.
import { PIECE_SHARE } from '../../engine/budget.js'
import type { Reply } from '../../session/reply.js'

/** The characters `from` up to `to` of the work. */
export interface Part {
  from: number
  to: number
  isFirst: boolean
  isLast: boolean
}

export interface Told {
  /** How much of the work the harness says that it holds. Null leaves it at what has landed. */
  keptChars: number | null
  /** Null when the harness names no size: the model then picks one from its room. */
  pieceChars: number | null
}

export class StandIn {
  /** How much has landed, or is held by the harness. */
  kept = 0
  done = false
  /** How often it has been told of a cut. */
  cuts = 0
  private started = false
  private pieceChars: number | null = null

  constructor(readonly size: number) {}

  next(roomChars: number): Part {
    const piece = this.cuts === 0 ? Infinity : (this.pieceChars ?? Math.max(1, Math.floor(roomChars * PIECE_SHARE)))
    const to = Math.min(this.size, this.kept + piece)
    return { from: this.kept, to, isFirst: !this.started, isLast: to === this.size }
  }

  landed({ to, isLast }: Pick<Part, 'to' | 'isLast'>): void {
    this.kept = to
    this.started = true
    this.done = isLast
  }

  toldCut({ keptChars, pieceChars }: Told): void {
    this.cuts++
    this.pieceChars = pieceChars
    if (keptChars !== null) this.landed({ to: keptChars, isLast: false })
  }
}

/** As much of the reply as there is room for: its reasoning, then its text, then each call. */
export function fit(whole: Reply, roomChars: number): { reply: Reply; isCut: boolean } {
  let left = roomChars
  let endedIn = whole.endedIn
  const take = (text: string, block: Reply['endedIn']): string => {
    if (left >= 0 && left < text.length) endedIn = block
    const taken = text.slice(0, Math.max(0, left))
    left -= text.length
    return taken
  }
  const [reasoning, text] = [take(whole.reasoning, 'reasoning'), take(whole.text, 'text')]
  const calls = whole.calls.flatMap((call) => {
    if (left < 0) return []
    const sent = take(call.arguments, 'tool-call')
    return { ...call, arguments: sent, complete: call.complete && left >= 0 }
  })
  return { reply: { ...whole, reasoning, text, calls, endedIn }, isCut: left < 0 }
}
