// A response is logged in pieces that can end anywhere, so its blocks are joined, filled, and cut up as they were.
import { asArray, asObject, asString, type JsonObject } from '../../session/json.js'

interface LoggedBlock {
  type: string
  name: string
  text: string
  filled: string
  /** How much has been given back. */
  taken: number
}

export interface BlockFillers {
  prose(text: string): string
  args(name: string, text: string): string
}

export class FilledStream {
  private readonly blocks = new Map<number, LoggedBlock>()

  /** Each record is `{chunk}` or a packed run of deltas. */
  constructor(records: readonly JsonObject[], fill: BlockFillers) {
    for (const record of records) this.add(record)
    const blocks = [...this.blocks.values()]
    const isCall = (block: LoggedBlock): boolean => block.type === 'tool-call'
    for (const block of blocks.filter(isCall)) block.filled = fill.args(block.name, block.text)
    // How an answer ends is judged on all its blocks together.
    for (const isAnswer of [true, false]) {
      const parts = blocks.filter((block) => !isCall(block) && (block.type === 'text') === isAnswer)
      const filled = fill.prose(parts.map(({ text }) => text).join(''))
      let start = 0
      for (const part of parts) part.filled = filled.slice(start, (start += part.text.length))
    }
  }

  /** The filler for the next piece of a block. The last piece takes all that is left. */
  next(index: unknown, piece: string): string {
    const block = this.blocks.get(Number(index))
    if (!block || piece === '') return 'x'.repeat(piece.length)
    const start = block.taken
    block.taken += piece.length
    return block.filled.slice(start, block.taken < block.text.length ? block.taken : undefined)
  }

  private add(record: JsonObject): void {
    const source = record.chunk === undefined ? record : asObject(record.chunk)
    const closed = asObject(source.block)
    const type = /^(?:text|reasoning|tool-call)/.exec(asString(source.blockType ?? closed.type ?? source.type) ?? '')
    if (!type) return
    const index = Number(source.index)
    const block = this.blocks.get(index) ?? { type: type[0], name: '', text: '', filled: '', taken: 0 }
    this.blocks.set(index, block)
    block.name ||= asString(source.name ?? closed.name) ?? ''
    const pieces = source === record ? asArray(record.args ?? record.texts) : [source.argumentsDelta ?? source.text]
    for (const piece of pieces) block.text += asString(piece) ?? ''
  }
}
