import { compress } from '@mongodb-js/zstd'
import xxhash from 'xxhash-wasm'
import { CHECKSUM_BYTES, CHECKSUM_FLAG } from './frames.js'

let hasher: ReturnType<typeof xxhash> | undefined

/** One frame for each batch of lines, as DSH writes them. */
export async function compressBatches(batches: readonly (string | Buffer)[]): Promise<Buffer> {
  const { h64Raw } = await (hasher ??= xxhash())
  const frames: Buffer[] = []
  for (const batch of batches) {
    const content = typeof batch === 'string' ? Buffer.from(batch) : batch
    // The compressor has no checksum option. A checksum is a flag and the low half of the content's XXH64.
    const frame = Buffer.concat([await compress(content, 3), Buffer.alloc(CHECKSUM_BYTES)])
    frame[4]! |= CHECKSUM_FLAG
    frame.writeUInt32LE(Number(h64Raw(content) & 0xffffffffn), frame.length - CHECKSUM_BYTES)
    frames.push(frame)
  }
  return Buffer.concat(frames)
}
