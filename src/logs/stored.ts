// A log's bytes as they are stored, for hashing or copying.
import { LogFile } from './file.js'

export interface StoredBytes {
  length: number
  /** Exactly `length` bytes, even if a live log grows meanwhile. Read it to its end, or break out, to close the log. */
  chunks: AsyncIterable<Buffer>
}

/** `path` is a session's `file`. For an entry of a ZIP, the bytes are those that unzipping it would give. */
export async function storedBytes(path: string): Promise<StoredBytes> {
  const file = new LogFile(path)
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      for (let offset = 0; offset < file.size;) {
        const bytes = file.from(offset)
        offset += bytes.length
        yield bytes
      }
    } finally {
      file.close()
    }
  }
  return { length: file.size, chunks: chunks() }
}
