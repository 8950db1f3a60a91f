// A model that is stuck repeats one piece, which is a finding. Filler repeats where its text does, and nowhere else.
import { loopIn, type Loop } from '../../diagnoses/repetition.js'
import { escapedUnit } from '../../session/format.js'
import { noise } from './filler.js'

/** `filler` is as long as `text`. It keeps its first `head` characters, and how it ends. */
export function withLoop(text: string, filler: string, head: number = 0): string {
  const loop = loopIn(text)
  if (!loop) return filler
  const start = Math.max(loop.start, head)
  const pieces = filler.slice(-loop.period).repeat(Math.ceil(text.length / loop.period))
  return filler.slice(0, start) + pieces.slice(pieces.length - (filler.length - start))
}

/** For one piece of an argument. Each character takes as much room in JSON as the one that it stands for. */
export function pieceFor(text: string, { start, period }: Loop): string {
  const letters = noise(period)
  return text.slice(start, start + period).replace(/[^]/g, (unit, at: number) => {
    if (unit < ' ' || unit === '"' || unit === '\\') return '\n'
    return unit < '\ud800' || unit > '\udfff' ? letters[at]! : unit < '\udc00' ? '\ud83d' : '\ude00'
  })
}

/** How many characters of a JSON string spell the one that starts at `at`. */
const spelledLength = (raw: string, at: number): number => (raw[at] !== '\\' ? 1 : raw[at + 1] === 'u' ? 6 : 2)

/** For a string that was cut in a loop, and is spelled `raw`: that loop as JSON, with the same kinds of escape. */
export function spelledLoop(raw: string, text: string, loop: Loop): string {
  let start = 0
  for (let count = 0; count < loop.start; count++) start += spelledLength(raw, start)
  let piece = ''
  for (const unit of pieceFor(text, loop).split('')) {
    const length = spelledLength(raw, start + piece.length)
    piece += length === 1 ? unit : length === 2 ? '\\n' : escapedUnit(unit)
  }
  return ''.padEnd(raw.length - start, piece)
}
