// Matches bytes against the exact form that the writer gives them. A mismatch only means "parse it properly".
//
// One small loop serves every check. It allocates nothing and is optimised within milliseconds, where patterns on
// strings, or a call for each field, cost several times as much over a whole home.

export interface Template {
  /** Pairs of a width and a value: four literal bytes, one literal byte, or, with no width, a run of digits. */
  steps: Int32Array
  /** The value of each `#` in its latest match. */
  values: Float64Array
}

const WORD = 4
const ZERO = 0x30

/** In `text`, `#` stands for a run of digits. */
export function template(text: string): Template {
  const steps: number[] = []
  for (const [part] of text.matchAll(/#|[^#]{4}|./g))
    steps.push(...(part === '#' ? [0, 0] : [part.length, Buffer.from(part).readIntLE(0, part.length)]))
  return { steps: Int32Array.from(steps), values: new Float64Array(text.split('#').length - 1) }
}

/** Where the match ends, or -1. A `position` of -1 matches nothing, so that calls can be chained. */
export function match(view: DataView, position: number, end: number, { steps: form, values }: Template): number {
  if (position < 0) return -1
  for (let step = 0, count = 0; step < form.length; step += 2) {
    const width = form[step]!
    if (width > 0) {
      if (position + width > end) return -1
      if ((width === WORD ? view.getInt32(position, true) : view.getInt8(position)) !== form[step + 1]) return -1
      position += width
      continue
    }
    const start = position
    let value = 0
    for (let digit; position < end && (digit = view.getUint8(position) - ZERO) >= 0 && digit <= 9; position++)
      value = value * 10 + digit
    if (position === start) return -1
    values[count++] = value
  }
  return position
}
