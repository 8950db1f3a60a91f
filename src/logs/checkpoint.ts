// A place in a log from which a later read can go on, so that a log that grew is not decoded again.
import { crc32 } from 'node:zlib'
import type { Piece } from './decode.js'
import type { Slab } from './lines.js'
import type { LineReader } from './source.js'
import type { StoredLog } from './stored.js'

/** Plain JSON. */
export interface Checkpoint {
  /** Decode from this stored byte, and pass over `skip` bytes of the text, which then goes on after `line`. */
  offset: number
  skip: number
  line: number
  /** Of the stored bytes up to `end`, which hold all that was read. */
  end: number
  checksum: number
  /** Which of the line formats was reading, and its reader's `state()`. */
  format: number
  state: unknown
}

export async function checksumOf(log: StoredLog, end: number): Promise<number> {
  let checksum = 0
  for await (const bytes of log.bytes()) {
    checksum = crc32(bytes.subarray(0, end), checksum)
    if ((end -= bytes.length) <= 0) break
  }
  return checksum
}

type Text = Extract<Piece, { kind: 'text' }>

const LF = 0x0a
/** Only this much text before the end is worth the cost of a copy of the state. */
const TAIL_BYTES = 4 * 2 ** 20
const USUAL_EXPANSION = 4

/** A read cannot know which record is the last with no attempt open, so it takes one each time the text left halves. */
export class CheckpointTaker {
  latest: Omit<Checkpoint, 'checksum' | 'format'> | null = null
  private due = TAIL_BYTES

  constructor(private readonly storedLength: number) {}

  /** The record that ends at `end` of `slab` has just been read from `piece`. */
  offer(reader: LineReader<unknown>, piece: Text, { bytes }: Slab, end: number, line: number): void {
    const left = (this.storedLength - piece.stored) * USUAL_EXPANSION + bytes.length - end
    // A record that was put together from parts is not in the piece's own bytes.
    if (left > this.due || piece.start === undefined || bytes.buffer !== piece.bytes.buffer) return
    const state = reader.state?.()
    if (!state) return
    const skip = bytes.byteOffset - piece.bytes.byteOffset + bytes.indexOf(LF, end) + 1
    this.latest = { offset: piece.start, skip, line, end: piece.stored, state: structuredClone(state) }
    this.due = left / 2
  }
}
