// pi-ai repairs broken arguments, so a call that ran need not have been sound. It was, if it ran as it streamed, and
// the bytes can show that.
import { argumentsStart } from './peek.js'
import type { Row } from './row.js'

const DELTAS = Buffer.from('args":["')
const QUOTE = 0x22
const BACKSLASH = 0x5c
const COMMA = 0x2c
const COLON = 0x3a
const SPACE = 0x20

/** True only if the deltas in `message` spell the arguments of `calls`, apart from a space after a colon or a comma. */
export function ranAsStreamed(message: Row, calls: readonly Row[]): boolean {
  const streamed = message.slab.bytes
  let at = message.rest
  for (const call of calls) {
    const ran = call.slab.bytes
    let other = argumentsStart(call)
    if (at < 0 || other < 0) return false
    // One call can take several lists.
    do {
      if ((at = message.find(DELTAS, at)) < 0) return false
      for (at += DELTAS.length; at < message.end; at++) {
        const byte = streamed[at]
        if (byte === QUOTE) {
          if (streamed[at + 1] !== COMMA) break
          if (streamed[(at += 2)] !== QUOTE) return false
        } else if (byte === ran[other]) {
          other++
          if (byte === BACKSLASH && streamed[++at] !== ran[other++]) return false
        } else if (byte !== SPACE || (ran[other - 1] !== COLON && ran[other - 1] !== COMMA)) return false
      }
    } while (ran[other] !== QUOTE)
  }
  return at >= 0 && message.find(DELTAS, at) < 0
}
