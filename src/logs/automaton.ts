// A small state machine over bytes, for runs in which a branch on each byte would mostly be guessed wrong.
// A table entry holds the next state for every state, and a state is the shift that finds its own.

/** In this state it stays. */
const STOP = 0
export const FIRST = 5
export const SECOND = 10
export const THIRD = 15
export const FOURTH = 20
const STATE = 31

export interface Automaton {
  bytes: Int32Array
  /** For two bytes at once, the first in the lower half. */
  pairs: Int32Array
}

export type Rule = [from: number, on: RegExp, to: number]

/** A byte that no rule takes stops it. */
export function automaton(rules: readonly Rule[]): Automaton {
  const bytes = new Int32Array(256)
  const alphabet = String.fromCharCode(...bytes.keys())
  for (const [from, on, to] of rules)
    for (let byte = 0; byte < 256; byte++) if (on.test(alphabet[byte]!)) bytes[byte]! |= to << from
  const states = [...new Set(rules.map(([from]) => from))]
  const kinds = [...new Set(bytes)]
  const rows = kinds.map((second) => {
    const both = kinds.map((first) => states.reduce((all, at) => all | (((second >> (first >> at)) & STATE) << at), 0))
    return bytes.map((first) => both[kinds.indexOf(first)]!)
  })
  const pairs = new Int32Array(256 * 256)
  bytes.forEach((second, byte) => pairs.set(rows[kinds.indexOf(second)]!, byte * 256))
  return { bytes, pairs }
}

/** The place of the byte that stops it, or `end`. It starts in `FIRST`. */
export function stopOf({ bytes, pairs }: Automaton, view: DataView, at: number, end: number): number {
  let state = FIRST
  for (; at + 8 <= end; at += 8) {
    const low = view.getInt32(at, true)
    const high = view.getInt32(at + 4, true)
    const half = pairs[low >>> 16]! >> (pairs[low & 0xffff]! >> state)
    const next = (pairs[high >>> 16]! >> (pairs[high & 0xffff]! >> half)) & STATE
    if (next === STOP) break
    state = next
  }
  while (at < end && (state = (bytes[view.getUint8(at)]! >> state) & STATE) !== STOP) at++
  return at
}
