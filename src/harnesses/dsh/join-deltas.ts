// A response of 32,000 tokens is logged as 32,000 tiny strings, and making each of them is most of the cost of
// parsing it. Readers only ever want them joined, and their gaps summed, so that is done in the bytes first.
import { gapsAt } from './gaps.js'

const LIST = Buffer.from('["')
/** The end of the keys `args` and `texts`. An opening quote never follows a letter, so this is never inside text. */
const KEY_END = 's":'
const GAPS = Buffer.from(',"dt":[')
const QUOTE = 0x22
const BACKSLASH = 0x5c
const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d

/** What becomes of the `dt` before a list: it stays, it is put in quotes, or it is summed. */
export type GapForm = 'list' | 'text' | 'sum'

const usualScratch = Buffer.allocUnsafe(256 * 1024)

/**
 * The line with each list of deltas as one string, and beside it `members` and `empty`: how many of them held text, and
 * how many did not. A `dt` that is summed holds only the longest gap, and `otherGapsMs` the sum of the rest.
 */
export function withJoinedDeltas(line: Buffer, gapForm: GapForm): string {
  const scratch = line.length > usualScratch.length ? Buffer.allocUnsafe(line.length) : usualScratch
  let text = ''
  let copied = 0
  for (let found = line.indexOf(LIST); found >= 0; found = line.indexOf(LIST, Math.max(found + 1, copied))) {
    const start = found + LIST.length
    const list = line.toString('latin1', found - KEY_END.length, found) === KEY_END && joinList(line, start, scratch)
    if (!list) continue
    const gapsKey = gapForm !== 'list' ? line.subarray(copied, found).indexOf(GAPS) : -1
    const gapsStart = copied + gapsKey + GAPS.length
    const gaps = gapsKey >= 0 && gapsAt(line, gapsStart)
    if (gaps) {
      text += line.toString('utf8', copied, gapsStart - 1)
      if (gapForm === 'text') text += `"${line.toString('latin1', gapsStart - 1, gaps.end)}"`
      else text += `[${gaps.longestMs}],"otherGapsMs":${gaps.sumMs - gaps.longestMs}`
      copied = gaps.end
    }
    text += `${line.toString('utf8', copied, start)}${scratch.toString('utf8', 0, list.length)}"],"members":${list.members}`
    if (list.empty > 0) text += `,"empty":${list.empty}`
    copied = list.end
  }
  return text + line.toString('utf8', copied)
}

/** Copies the insides of the strings to `joined`. Null unless the list holds only strings. */
function joinList(
  line: Buffer,
  start: number,
  joined: Buffer,
): { end: number; length: number; members: number; empty: number } | null {
  let length = 0
  let members = 0
  let empty = 0
  for (let position = start, memberStart = 0; position + 2 < line.length; position++) {
    const byte = line[position]!
    if (byte !== QUOTE) {
      joined[length++] = byte
      if (byte === BACKSLASH) joined[length++] = line[++position]!
      continue
    }
    if (length > memberStart) members++
    else empty++
    memberStart = length
    if (line[position + 1] === CLOSE_BRACKET) return { end: position + 2, length, members, empty }
    if (line[position + 1] !== COMMA || line[position + 2] !== QUOTE) return null
    position += 2
  }
  return null
}
