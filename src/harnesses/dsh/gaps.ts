// A packed run's `dt`, read from its bytes: the milliseconds between one delta and the next.

const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30

export interface Gaps {
  /** Just past the list's closing bracket. */
  end: number
  /** Of those under the limit. */
  sumMs: number
  longestMs: number
}

/** `start` is just inside the list. Null unless it holds whole numbers alone. */
export function gapsAt(bytes: Buffer, start: number, limitMs: number = Infinity): Gaps | null {
  for (let position = start, gapStart = start, gap = 0, sumMs = 0, longestMs = 0; position < bytes.length; position++) {
    const byte = bytes[position]!
    if (byte >= ZERO && byte <= ZERO + 9) gap = gap * 10 + byte - ZERO
    else if ((byte !== COMMA && byte !== CLOSE_BRACKET) || position === gapStart) break
    else {
      if (gap < limitMs) sumMs += gap
      if (gap > longestMs) longestMs = gap
      if (byte === CLOSE_BRACKET) return { end: position + 1, sumMs, longestMs }
      gap = 0
      gapStart = position + 1
    }
  }
  return null
}
