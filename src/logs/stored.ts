// Opens a log by its path, which may lead into a ZIP: `export.zip/subagents/1f2e/session.v3.jsonl`.
import { statSync } from 'node:fs'
import { dirname, relative, sep } from 'node:path'
import { decodeLog, type Piece } from './decode.js'
import { LogFile } from './file.js'

/** Take either its bytes or its pieces, once, and then close it. */
export interface StoredLog {
  length: number
  bytes(): Iterable<Buffer> | AsyncIterable<Buffer>
  pieces(): AsyncIterable<Piece>
  close(): void
}

/** For a path that failed to open with `error`: the file that it treats as a folder, and the rest of it. */
export function splitAtFile(path: string, error: unknown): { file: string; name: string } {
  // Windows says ENOENT for a path through a file.
  const isMissing = (cause: unknown): boolean => /^ENO(?:TDIR|ENT)$/.test((cause as NodeJS.ErrnoException).code ?? '')
  for (let file = dirname(path); isMissing(error) && file !== dirname(file); file = dirname(file)) {
    try {
      if (statSync(file).isFile() && isZip(file)) return { file, name: relative(file, path).replaceAll(sep, '/') }
      break
    } catch (cause) {
      if (!isMissing(cause)) break
    }
  }
  throw error
}

export function isZip(path: string): boolean {
  const file = new LogFile(path, 4)
  try {
    return ['PK\x03\x04', 'PK\x05\x06'].includes(file.from(0, 4).toString('latin1'))
  } finally {
    file.close()
  }
}

export async function openLog(path: string, limit: number = Infinity): Promise<StoredLog> {
  try {
    const file = new LogFile(path, limit)
    return { length: file.size, bytes: () => file.chunks(), pieces: () => decodeLog(file), close: () => file.close() }
  } catch (error) {
    const { file, name } = splitAtFile(path, error)
    return (await import('./zip.js')).openEntry(file, name, limit)
  }
}

export interface StoredBytes {
  length: number
  /** No more than `length` bytes, even if a live log grows. Read it to its end, or break out, to close the log. */
  chunks: AsyncIterable<Buffer>
}

/** A log's bytes as stored, or the first `limit` of them. For an entry of a ZIP, those that unzipping would give. */
export async function storedBytes(path: string, limit?: number): Promise<StoredBytes> {
  const log = await openLog(path, limit)
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield* log.bytes()
    } finally {
      log.close()
    }
  }
  return { length: log.length, chunks: chunks() }
}
