// A model that is stuck repeats one piece until a limit stops it. More room would only cost more.
import { streamedChars, type Reply } from '../session/reply.js'
import { STATED, type Refinement } from './diagnosis.js'

const PROBE_CHARS = 48
const LONGEST_PIECE = 4000
const LEAST_REPEATS = 4
const MOST_TRIES = 32

export interface Loop {
  start: number
  period: number
}

/** From where on `text` is one piece, from a character to a paragraph, over and over. */
export function loopIn(text: string): Loop | null {
  const tail = text.slice(-LONGEST_PIECE - PROBE_CHARS)
  const probe = tail.slice(-PROBE_CHARS)
  let loop = null as Loop | null
  let at = tail.length - probe.length
  for (let tries = 0; tries < MOST_TRIES && at > 0 && (at = tail.lastIndexOf(probe, at - 1)) >= 0; tries++) {
    const period = tail.length - probe.length - at
    let start = text.length - period
    while (start > 0 && text[start - 1] === text[start - 1 + period]) start--
    if (text.length - start >= period * LEAST_REPEATS && start < (loop?.start ?? Infinity)) loop = { start, period }
    if (loop && loop.start < text.length / 2) break
  }
  return loop
}

export const repeatedChars = (text: string): number => text.length - (loopIn(text)?.start ?? text.length)

export function isRepetition(reply: Reply): boolean {
  const { endedIn, calls } = reply
  const text = endedIn === 'tool-call' ? calls.at(-1)?.arguments : endedIn && reply[endedIn]
  return repeatedChars(text ?? '') > streamedChars(reply) / 2
}

export const repetition: Refinement = {
  name: 'repetition',
  refines: ['output-cap', 'window-filled', 'server-cap', 'masked-truncation', 'malformed-arguments'],
  detect: (_, attempt) => (isRepetition(attempt.reply()) ? STATED : null),
  cause: (_, cause) => `${cause}; the model was stuck, and most of the response repeats one piece`,
  remedy: () =>
    'More room would not help. Start the step afresh, with a repetition penalty, another temperature or another model.',
}
