// Matches bytes against the exact form that the writer gives them. A mismatch only means "parse it properly".
//
// One small loop serves every check. It allocates nothing and is optimised within milliseconds, where patterns on
// strings, or a call for each field, cost several times as much over a whole home.

/** Literal text, in which `#` stands for a run of digits. */
export type Template = Uint8Array

export const template = (text: string): Template => new TextEncoder().encode(text)

const DIGITS = 0x23
const ZERO = 0x30

/** The value of each `#` in the latest match. */
export const captured = new Float64Array(4)

/** Where the match ends, or -1. A `position` of -1 matches nothing, so that calls can be chained. */
export function match(bytes: Buffer, position: number, form: Template): number {
  if (position < 0) return -1
  const { length } = bytes
  for (let index = 0, count = 0; index < form.length; index++) {
    if (form[index] !== DIGITS) {
      if (position >= length || bytes[position++] !== form[index]) return -1
      continue
    }
    const start = position
    let value = 0
    for (let digit; position < length && (digit = bytes[position]! - ZERO) >= 0 && digit <= 9; position++)
      value = value * 10 + digit
    if (position === start) return -1
    captured[count++] = value
  }
  return position
}
