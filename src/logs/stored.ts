// Opens a log by its path, which may lead into a ZIP: `export.zip/subagents/1f2e/session.v3.jsonl`.
import { statSync } from 'node:fs'
import { dirname, relative, sep } from 'node:path'
import { decodeLog, type Piece } from './decode.js'
import { LogFile } from './file.js'
import { onDisk } from './pipes.js'

export interface StoredLog {
  length: number
  bytes(): Iterable<Buffer> | AsyncIterable<Buffer>
  /** `start` is that of an earlier piece. */
  pieces(start?: number): AsyncIterable<Piece>
  close(): void
}

/** For a path that failed to open with `error`: the file that it treats as a folder, and the rest of it. */
export function splitAtFile(path: string, error: unknown): { file: string; name: string } {
  // Windows says ENOENT for a path through a file.
  const isMissing = (cause: unknown): boolean => /^ENO(?:TDIR|ENT)$/.test((cause as NodeJS.ErrnoException).code ?? '')
  for (let file = dirname(path); isMissing(error) && file !== dirname(file); file = dirname(file)) {
    try {
      if (statSync(onDisk(file)).isFile() && containerOf(file))
        return { file, name: relative(file, path).replaceAll(sep, '/') }
      break
    } catch (cause) {
      if (!isMissing(cause)) break
    }
  }
  throw error
}

export function firstBytes(path: string, count: number): Buffer {
  const file = new LogFile(path, count)
  try {
    return Buffer.from(file.from(0, count))
  } finally {
    file.close()
  }
}

/** A file that holds many sessions, told by its first bytes. */
export function containerOf(path: string): 'zip' | 'database' | null {
  const start = firstBytes(path, 16).toString('latin1')
  if (start === 'SQLite format 3\0') return 'database'
  return ['PK\x03\x04', 'PK\x05\x06'].includes(start.slice(0, 4)) ? 'zip' : null
}

export async function openLog(path: string, limit: number = Infinity): Promise<StoredLog> {
  try {
    const file = new LogFile(path, limit)
    return {
      length: file.size,
      bytes: () => file.chunks(),
      pieces: (start) => decodeLog(file, start),
      close: () => file.close(),
    }
  } catch (error) {
    const { file, name } = splitAtFile(path, error)
    return (await import('./zip.js')).openEntry(file, name, limit)
  }
}

/** The first `limit` of a log's bytes as stored. For an entry of a ZIP, those that unzipping would give. */
export async function* storedBytes(path: string, limit: number): AsyncGenerator<Buffer> {
  const log = await openLog(path, limit)
  try {
    yield* log.bytes()
  } finally {
    log.close()
  }
}
