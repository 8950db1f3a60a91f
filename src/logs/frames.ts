// Walks Zstandard frames (RFC 8878) without decoding them. DSH writes one frame per flush and no index.

export const FRAME_MAGIC = Buffer.from([0x28, 0xb5, 0x2f, 0xfd])
export const CHECKSUM_FLAG = 0x04
export const MAX_BLOCK_BYTES = 128 * 1024
export const BLOCK_HEADER_BYTES = 3
export const CHECKSUM_BYTES = 4

const MAGIC = FRAME_MAGIC.readInt32LE()
const SKIPPABLE_MAGIC = 0x184d2a5
const SINGLE_SEGMENT_FLAG = 0x20
const RESERVED_FLAG = 0x08
const DICTIONARY_ID_BYTES = [0, 1, 2, 4]
const CONTENT_SIZE_BYTES = [0, 2, 4, 8]

/** `short`: the bytes end before it does. `invalid`: it breaks the format. */
export type Fault = 'short' | 'invalid'

export interface Frame {
  end: number
  /** Frames state no decoded size, but each block decodes to at most 128 KiB. */
  blocks: number
  checksummed: boolean
}

/** As `readUInt32LE`, whose checks show when a log has a hundred thousand frames. */
const wordAt = (bytes: Buffer, at: number): number =>
  bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24)

const isSkippable = (magic: number): boolean => magic >>> 4 === SKIPPABLE_MAGIC

export function startsWithFrame(bytes: Buffer): boolean {
  return bytes.length >= 4 && (wordAt(bytes, 0) === MAGIC || isSkippable(wordAt(bytes, 0)))
}

/** Where the first block of the frame at `start` begins. */
export function frameHeaderEnd(bytes: Buffer, start: number): number | Fault {
  if (start + 5 > bytes.length) {
    const magic = bytes.subarray(start, start + 4)
    return magic.equals(FRAME_MAGIC.subarray(0, magic.length)) ? 'short' : 'invalid'
  }
  const descriptor = bytes[start + 4]!
  if (wordAt(bytes, start) !== MAGIC || descriptor & RESERVED_FLAG) return 'invalid'
  const sizeBytes = CONTENT_SIZE_BYTES[descriptor >> 6]!
  const windowAndSize = descriptor & SINGLE_SEGMENT_FLAG ? sizeBytes || 1 : sizeBytes + 1
  const end = start + 5 + DICTIONARY_ID_BYTES[descriptor & 3]! + windowAndSize
  return end > bytes.length ? 'short' : end
}

/** How much decoded text the frame at the start of `bytes` needs kept in memory; 0 if it has no whole header. */
export function windowBytes(bytes: Buffer): number {
  const end = frameHeaderEnd(bytes, 0)
  if (typeof end !== 'number') return 0
  const descriptor = bytes[4]!
  if (!(descriptor & SINGLE_SEGMENT_FLAG)) return 2 ** (10 + (bytes[5]! >> 3)) * (1 + (bytes[5]! & 7) / 8)
  const size = bytes.subarray(end - (CONTENT_SIZE_BYTES[descriptor >> 6] || 1), end)
  return size.reduceRight((value, byte) => value * 256 + byte, 0)
}

export const hasChecksum = (bytes: Buffer, start: number): boolean => (bytes[start + 4]! & CHECKSUM_FLAG) !== 0

export const isLastBlock = (bytes: Buffer, start: number): boolean => (bytes[start]! & 1) === 1

export function blockEnd(bytes: Buffer, start: number): number | Fault {
  if (start + BLOCK_HEADER_BYTES > bytes.length) return 'short'
  const header = bytes[start]! | (bytes[start + 1]! << 8) | (bytes[start + 2]! << 16)
  const type = (header >> 1) & 3
  const size = header >> 3
  // An empty block that is not the last is what a run of zeros looks like; no writer makes one.
  if (type === 3 || size > MAX_BLOCK_BYTES || header === 0) return 'invalid'
  const end = start + BLOCK_HEADER_BYTES + (type === 1 ? 1 : size)
  return end > bytes.length ? 'short' : end
}

export function frameAt(bytes: Buffer, start: number): Frame | Fault {
  if (start + 8 <= bytes.length && isSkippable(wordAt(bytes, start))) {
    const end = start + 8 + bytes.readUInt32LE(start + 4)
    return end > bytes.length ? 'short' : { end, blocks: 0, checksummed: true }
  }
  let end = frameHeaderEnd(bytes, start)
  let blocks = 0
  for (let last = false; !last; blocks++) {
    if (typeof end !== 'number') return end
    last = isLastBlock(bytes, end)
    end = blockEnd(bytes, end)
  }
  if (typeof end !== 'number') return end
  const checksummed = hasChecksum(bytes, start)
  if (checksummed) end += CHECKSUM_BYTES
  return end > bytes.length ? 'short' : { end, blocks, checksummed }
}
