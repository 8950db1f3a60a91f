// The two cases that the batch decoder cannot take: a frame too long to hold, and a torn last frame.
import type { LogFile } from './file.js'
import {
  BLOCK_HEADER_BYTES,
  CHECKSUM_BYTES,
  MAX_BLOCK_BYTES,
  blockEnd,
  frameHeaderEnd,
  hasChecksum,
  isLastBlock,
  type Fault,
} from './frames.js'

const LONGEST_PART = BLOCK_HEADER_BYTES + MAX_BLOCK_BYTES

export interface LongFrame {
  /** The header, the whole blocks and the checksum: where each ends in the file. */
  partEnds: number[]
  checksummed: boolean
  fault: Fault | null
}

/** Walks the frame at `start`, reading no further than `limit`. */
export function walkLongFrame(file: LogFile, start: number, limit: number = file.size): LongFrame {
  const frame: LongFrame = { partEnds: [], checksummed: false, fault: null }
  const bytesAt = (offset: number): Buffer => file.from(offset, LONGEST_PART).subarray(0, Math.max(0, limit - offset))
  let offset = start
  const take = (length: number | Fault): boolean => {
    if (typeof length === 'number') frame.partEnds.push((offset += length))
    else frame.fault = length
    return frame.fault === null
  }
  const header = bytesAt(start)
  if (!take(frameHeaderEnd(header, 0))) return frame
  for (let last = false; !last;) {
    const block = bytesAt(offset)
    if (!take(blockEnd(block, 0))) return frame
    last = isLastBlock(block, 0)
  }
  frame.checksummed = hasChecksum(header, 0) && take(offset + CHECKSUM_BYTES > limit ? 'short' : CHECKSUM_BYTES)
  return frame
}

/** Yields what the frame's parts decode to, a block at a time, and returns whether it decoded to its end. */
export async function* streamLongFrame(
  file: LogFile,
  start: number,
  frame: LongFrame,
): AsyncGenerator<{ bytes: Buffer; stored: number }, boolean> {
  if (frame.partEnds.length < 2) return false
  const { ZSTDDecoder } = await import('zstddec/stream')
  const decoder = new ZSTDDecoder()
  await decoder.init()
  let idleTurns = 0
  let stored = start
  function* parts(): Generator<Buffer> {
    for (const end of frame.partEnds) {
      idleTurns = 0
      const part = file.from(stored, end - stored).subarray(0, end - stored)
      stored = end
      yield part
    }
  }
  try {
    for (const output of decoder.decodeStreaming(parts())) {
      if (output.length > 0) yield { bytes: Buffer.from(output.buffer, output.byteOffset, output.length), stored }
      // This decoder ignores zstd's error codes: on damage it stops taking input and yields nothing, for ever.
      else if (++idleTurns > 1) return false
    }
    return true
  } catch {
    return false
  }
}
