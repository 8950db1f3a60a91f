// The decoder takes a tenth of a repeat's time to load, and a repeat has no use for it.
let library: Promise<typeof import('@mongodb-js/zstd')> | undefined
let decode: ((frames: Buffer) => Promise<Buffer>) | undefined

/** Null if a frame is damaged. */
export async function decompress(frames: Buffer): Promise<Buffer | null> {
  decode ??= (await (library ??= import('@mongodb-js/zstd'))).decompress
  return decode(frames).catch(() => null)
}
