// Matches bytes against the exact form that the writer gives them. A mismatch only means "parse it properly".
//
// One small loop serves every check. It allocates nothing and is optimised within milliseconds, where patterns on
// strings, or a call for each field, cost several times as much over a whole home.

export interface Template {
  /** Pairs: a count of bytes to pass, and the eight that must end there; -1, and a single byte; or 0, for digits. */
  steps: Float64Array
  /** The value of each `#` in its latest match. */
  values: Float64Array
}

/** So many bytes are compared at once, as a double. No text in ASCII spells a NaN. */
const WIDE = 8
const ZERO = 0x30
const ONES = 0x01010101

function stepsFor(text: string): number[] {
  const bytes = Buffer.from(text)
  if (text === '#') return [0, 0]
  if (bytes.length < WIDE) return [...bytes].flatMap((byte) => [-1, byte])
  const steps: number[] = []
  for (let at = 0; at < bytes.length; at += WIDE) {
    const end = Math.min(at + WIDE, bytes.length)
    steps.push(end - at, bytes.readDoubleLE(end - WIDE))
  }
  return steps
}

/** In `text`, `#` stands for a run of digits. */
export const template = (text: string): Template => ({
  steps: Float64Array.from(text.split(/(#)/).flatMap(stepsFor)),
  values: new Float64Array(text.split('#').length - 1),
})

/** Where the match ends, or -1. A `position` of -1 matches nothing, so that calls can be chained. */
export function match(view: DataView, position: number, end: number, { steps, values }: Template): number {
  if (position < 0) return -1
  for (let step = 0, count = 0; step < steps.length; step += 2) {
    const width = steps[step]! | 0
    if (width > 0) {
      if ((position += width) > end || view.getFloat64(position - WIDE, true) !== steps[step + 1]) return -1
    } else if (width < 0) {
      if (position >= end || view.getUint8(position++) !== steps[step + 1]) return -1
    } else {
      const start = position
      let value = 0
      for (; position + 4 <= end; position += 4) {
        const digits = view.getInt32(position, true) ^ (ONES * ZERO)
        if (((digits | (digits + ONES * 6)) & (ONES * 0xf0)) !== 0) break
        const pairs = (Math.imul(digits, 10) + (digits >> 8)) & 0x00ff00ff
        value = value * 10_000 + ((pairs & 0xff) * 100 + (pairs >> 16))
      }
      for (let digit; position < end && (digit = view.getUint8(position) ^ ZERO) <= 9; position++)
        value = value * 10 + digit
      if (position === start) return -1
      values[count++] = value
    }
  }
  return position
}
