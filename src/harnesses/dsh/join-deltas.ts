// A response of 32,000 tokens is logged as 32,000 tiny strings, and making each of them is most of the cost of
// parsing it. Readers only ever want them joined, so that is done in the bytes first.
import { slabOf, type Slab } from '../../logs/lines.js'
import { Unread, read } from '../../logs/skim.js'
import { plainBytesIn } from '../../logs/syntax.js'
import { sumOf } from '../../session/group.js'
import { asArray } from '../../session/json.js'
import { gapsAt } from './gaps.js'

const LIST = Buffer.from('["')
/** The end of the keys `args` and `texts`. An opening quote never follows a letter, so this is never inside text. */
const KEY_END = 's":'
const GAPS = Buffer.from(',"dt":[')
const QUOTE = 0x22
const BACKSLASH = 0x5c
const CLOSE_BRACKET = 0x5d
const WORD = 4
const BETWEEN = Buffer.from('","').readIntLE(0, 3)

const usualScratch = slabOf(Buffer.allocUnsafe(256 * 1024))

/** Lists of strings, as one JSON string. Only one can be in use at a time. */
class Joined {
  /** How many of the strings held text, and how many did not. */
  members = 0
  empty = 0
  private length = 1
  private readonly scratch: Slab

  constructor(mostBytes: number) {
    const room = mostBytes + 2 * WORD
    this.scratch = room > usualScratch.bytes.length ? slabOf(Buffer.allocUnsafe(room)) : usualScratch
  }

  /** `start` is at a list's opening bracket. Gives where the list ends, or -1 unless it holds only strings. */
  add({ bytes, view }: Slab, start: number): number {
    if (bytes[start] !== LIST[0] || bytes[start + 1] !== QUOTE) return -1
    const joined = this.scratch.view
    let { length } = this
    // Each word is copied whole, and the next copy writes over what followed its text.
    for (let at = start + LIST.length, memberStart = length; at + WORD <= bytes.length;) {
      const word = view.getInt32(at, true)
      const plain = plainBytesIn(word)
      joined.setInt32(length, word, true)
      at += plain
      length += plain
      if (plain === WORD) continue
      if (at + WORD > bytes.length) break
      const next = view.getInt32(at, true)
      if ((next & 0xff) === BACKSLASH) {
        joined.setInt32(length, next, true)
        at += 2
        length += 2
        continue
      }
      if (length > memberStart) this.members++
      else this.empty++
      memberStart = length
      if ((next & 0xffffff) !== BETWEEN) {
        this.length = length
        return bytes[at] === QUOTE && bytes[at + 1] === CLOSE_BRACKET ? at + 2 : -1
      }
      at += 3
    }
    return -1
  }

  cleared(): this {
    this.members = this.empty = 0
    this.length = 1
    return this
  }

  get json(): string {
    const { bytes } = this.scratch
    bytes[0] = bytes[this.length] = QUOTE
    return bytes.toString('utf8', 0, this.length + 1)
  }
}

/** The text of lists of deltas, read or unread, and how many of the deltas held any. */
export function joinDeltas(lists: readonly unknown[]): { text: string; members: number } {
  const unread = lists.filter((list) => list instanceof Unread)
  const joined = new Joined(sumOf(unread, ({ start, end }) => end - start))
  if (unread.length === lists.length && unread.every(({ slab, start, end }) => joined.add(slab, start) === end))
    return { text: JSON.parse(joined.json) as string, members: joined.members }
  const members = lists.flatMap((list) => asArray(read(list))).filter((member) => typeof member === 'string' && member)
  return { text: members.join(''), members: members.length }
}

/**
 * The line with each list of deltas as one string, and beside it `members` and `empty`: how many of them held text, and
 * how many did not. With `quotesGaps`, the `dt` before such a list is put in quotes.
 */
export function withJoinedDeltas(line: Buffer, quotesGaps: boolean): string {
  const slab = slabOf(line)
  const joined = new Joined(line.length)
  let text = ''
  let copied = 0
  for (let found = line.indexOf(LIST); found >= 0; found = line.indexOf(LIST, Math.max(found + 1, copied))) {
    if (line.toString('latin1', found - KEY_END.length, found) !== KEY_END) continue
    const end = joined.cleared().add(slab, found)
    if (end < 0) continue
    const gapsKey = quotesGaps ? line.subarray(copied, found).indexOf(GAPS) : -1
    const gapsStart = copied + gapsKey + GAPS.length
    if (gapsKey >= 0 && gapsAt(line, gapsStart)) {
      text += line.toString('utf8', copied, gapsStart - 1)
      copied = line.indexOf(CLOSE_BRACKET, gapsStart) + 1
      text += `"${line.toString('latin1', gapsStart - 1, copied)}"`
    }
    text += `${line.toString('utf8', copied, found + 1)}${joined.json}],"members":${joined.members}`
    if (joined.empty > 0) text += `,"empty":${joined.empty}`
    copied = end
  }
  return text + line.toString('utf8', copied)
}
