// A live log grows, so each is pinned to the bytes that were first read of it.
import { createHash } from 'node:crypto'
import type { ReadOptions } from '../../logs/read.js'
import { storedBytes } from '../../logs/stored.js'

export function pinnedTo(logs: readonly { file: string; storedLength: number }[]): Pick<ReadOptions, 'byteLimit'> {
  const lengths = new Map(logs.map(({ file, storedLength }) => [file, storedLength]))
  return { byteLimit: (path) => lengths.get(path) }
}

/** Of the log's first `length` bytes as they are stored, or of all if it has fewer. */
export async function sha256Of(path: string, length: number): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of (await storedBytes(path, length)).chunks) hash.update(chunk)
  return hash.digest('hex')
}
