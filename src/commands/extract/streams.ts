// A response is logged in pieces that can end anywhere, so its blocks are joined, filled and cut up again. A piece is
// usually one token, and the lengths of a text's tokens give much of it away. So a block's pieces get equal sizes.
import { KINDS } from '../../harnesses/dsh/stream.js'
import { escapedUnit } from '../../session/format.js'
import { MAX_VALUES, asArray, asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import type { BlockKind } from '../../session/reply.js'

interface LoggedBlock {
  type: BlockKind
  name: string
  text: string
  filled: string
  /** How many of its pieces are not empty, and how many of those have been given back. */
  pieces: number
  taken: number
}

export interface BlockFillers {
  prose(type: BlockKind, text: string): string
  args(name: string, text: string): string
}

/** A chunk holds one piece. A packed run holds a list, which may have been joined. */
function textsIn(source: JsonObject): string[] {
  const list = source.args ?? source.texts
  return (list === undefined ? [source.argumentsDelta ?? source.text] : asArray(list)).map((one) => asString(one) ?? '')
}

function notEmpty(texts: readonly string[], { members }: JsonObject): number {
  const joined = texts.length === 1 ? asNumber(members) : null
  return joined ? Math.min(joined, texts[0]!.length) : texts.filter(Boolean).length
}

export class FilledStream {
  private readonly blocks = new Map<number, LoggedBlock>()

  /** Each record is `{chunk}` or a packed run of deltas. */
  constructor(records: readonly JsonObject[], fill: BlockFillers) {
    for (const record of records) this.add(record)
    const blocks = [...this.blocks.values()]
    for (const block of blocks) if (block.type === 'tool-call') block.filled = fill.args(block.name, block.text)
    // How an answer ends is judged on all its blocks together.
    for (const type of ['text', 'reasoning'] as const) {
      const parts = blocks.filter((block) => block.type === type)
      const filled = parts.length > 0 ? fill.prose(type, parts.map(({ text }) => text).join('')) : ''
      let start = 0
      for (const part of parts) part.filled = filled.slice(start, (start += part.text.length))
    }
  }

  /** The filler for the pieces of a chunk or a run, as JSON strings with commas between them. */
  next(source: JsonObject): string {
    const texts = textsIn(source)
    const block = this.blocks.get(Number(source.index))
    const count = block ? Math.min(notEmpty(texts, source), block.pieces - block.taken) : 0
    const all = source.members === undefined ? texts.length : count + (asNumber(source.empty) ?? 0)
    const blanks = '"",'.repeat(Math.max(0, Math.min(all, MAX_VALUES) - count))
    if (!block || count === 0) return blanks.slice(0, -1)
    return blanks + evenPieces(block.filled, block.pieces, block.taken, (block.taken += count))
  }

  private add(record: JsonObject): void {
    const source = record.chunk === undefined ? record : asObject(record.chunk)
    const closed = asObject(source.block)
    const type = KINDS.get(source.blockType ?? closed.type ?? source.type)
    if (!type) return
    const index = Number(source.index)
    const block = this.blocks.get(index) ?? {
      type,
      name: '',
      text: '',
      filled: '',
      pieces: 0,
      taken: 0,
    }
    this.blocks.set(index, block)
    block.name ||= asString(source.name ?? closed.name) ?? ''
    if (source.type === 'block-start' || source.type === 'block-end') return
    const texts = textsIn(source)
    block.text += texts.join('')
    block.pieces += notEmpty(texts, source)
  }
}

const QUOTE = 0x22
const COMMA = 0x2c
const BACKSLASH = 0x5c
const LF = 0x0a
const LETTER_N = 0x6e
/** Past the surrogates: filler's wide letters, which are common enough to be spelled in UTF-8 here. */
const FIRST_WIDE = 0xe000
const LONGEST_ESCAPE = 6

let scratch = Buffer.alloc(0)

/** Of `text` cut into `count` pieces, those from `first` up to `last`. A log has millions, so none is made a string. */
function evenPieces(text: string, count: number, first: number, last: number): string {
  const size = Math.floor(text.length / count)
  const longer = text.length % count
  const endOf = (piece: number): number => piece * size + Math.min(piece, longer)
  const most = (endOf(last) - endOf(first)) * LONGEST_ESCAPE + (last - first) * 3
  const bytes = scratch.length < most ? (scratch = Buffer.allocUnsafe(most)) : scratch
  let length = 0
  for (let piece = first, at = endOf(first); piece < last; piece++) {
    bytes[length++] = QUOTE
    for (const end = endOf(piece + 1); at < end; at++) {
      const unit = text.charCodeAt(at)
      if (unit === QUOTE || unit === BACKSLASH || unit === LF) bytes[length++] = BACKSLASH
      if (unit >= 0x20 && unit < 0x7f) bytes[length++] = unit
      else if (unit === LF) bytes[length++] = LETTER_N
      else if (unit < FIRST_WIDE) length += bytes.write(escapedUnit(text[at]!), length)
      else
        length = bytes.writeUIntBE(0xe08080 | ((unit & 0xf000) << 4) | ((unit & 0xfc0) << 2) | (unit & 0x3f), length, 3)
    }
    bytes[length++] = QUOTE
    bytes[length++] = COMMA
  }
  return bytes.toString('utf8', 0, length - 1)
}
