// Logs inside a ZIP, streamed from where they are. Nothing is unpacked to disk.
import { statSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import yauzl, { type Entry, type ZipFile } from 'yauzl'
import { InputError } from '../session/session.js'
import { decodeLog, type Piece } from './decode.js'
import { LogFile } from './file.js'
import { startsWithFrame } from './frames.js'
import { MAX_HELD_BYTES, MAX_ZIP_ENTRIES, mebibytes } from './limits.js'
import { onDisk } from './pipes.js'
import type { StoredLog } from './stored.js'

type Directory = ReadonlyMap<string, Entry>

/** Each entry is opened by its path, so the latest directories are kept, or reading would be quadratic. */
const directories = new Map<string, Promise<Directory>>()
const DIRECTORIES_KEPT = 8

/** The files in the archive, by name. */
export function directoryOf(archive: string): Promise<Directory> {
  const { dev, ino, size, ctimeMs } = statSync(onDisk(archive))
  const key = [archive, dev, ino, size, ctimeMs].join()
  const directory = directories.get(key) ?? readDirectory(archive)
  directories.delete(key)
  directories.set(key, directory)
  if (directories.size > DIRECTORIES_KEPT) directories.delete(directories.keys().next().value!)
  return directory
}

async function readDirectory(archive: string): Promise<Directory> {
  const zip = await openZip(archive)
  try {
    if (zip.entryCount > MAX_ZIP_ENTRIES)
      throw new InputError(`a ZIP of ${zip.entryCount} entries, which is past the limit of ${MAX_ZIP_ENTRIES}`)
    const entries = new Map<string, Entry>()
    let packedBytes = 0
    for await (const entry of zip.eachEntry()) {
      const name = entry.fileName.replace(/^(?:\.\/)+/, '')
      if (entries.has(name)) throw new Error(`two entries are named ${name}`)
      if ((packedBytes += entry.compressedSize) > zip.fileSize) throw new Error('its entries overlap')
      if (!name.endsWith('/')) entries.set(name, entry)
    }
    return entries
  } catch (error) {
    throw zipError(error)
  } finally {
    zip.close()
  }
}

const openZip = (archive: string): Promise<ZipFile> =>
  yauzl.openPromise(onDisk(archive), { autoClose: false }).catch((error: unknown) => Promise.reject(zipError(error)))

const zipError = (error: unknown): unknown =>
  error instanceof InputError || (error as NodeJS.ErrnoException).syscall !== undefined
    ? error
    : new InputError(`a damaged or incomplete ZIP (${(error as Error).message})`)

export async function openEntry(archive: string, name: string, limit: number): Promise<StoredLog> {
  const entry = (await directoryOf(archive)).get(name)
  if (!entry) throw new InputError('no such entry in the ZIP')
  if (!entry.canDecodeFileData())
    throw new InputError(`${entry.isEncrypted() ? 'encrypted' : 'not packed with deflate'}: unzip it first`)
  const bytes = (): AsyncGenerator<Buffer> => entryBytes(archive, entry, limit)
  const length = Math.min(entry.uncompressedSize, limit)
  return { length, bytes, pieces: () => entryPieces(entry, bytes()), close: (): void => {} }
}

async function* entryBytes(archive: string, entry: Entry, limit: number): AsyncGenerator<Buffer> {
  const zip = await openZip(archive)
  let length = 0
  let checksum = 0
  try {
    for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
      yield chunk.subarray(0, limit - length)
      if ((length += chunk.length) > limit) return
      checksum = crc32(chunk, checksum)
    }
    if (checksum !== entry.crc32) throw new Error("the entry's checksum is wrong")
  } catch (error) {
    throw zipError(error)
  } finally {
    zip.close()
  }
}

/** Deflate cannot resume after damage, so what came before it is all that there is. */
async function* entryPieces(entry: Entry, chunks: AsyncIterable<Buffer>): AsyncGenerator<Piece> {
  let held: Buffer[] | null = null
  let offset = 0
  let damage: Piece | null = null
  try {
    for await (const bytes of chunks) {
      if (offset === 0 && startsWithFrame(bytes)) held = []
      if (held && entry.uncompressedSize > MAX_HELD_BYTES) break
      offset += bytes.length
      const stored = Math.ceil((offset / entry.uncompressedSize) * entry.compressedSize)
      if (held) held.push(bytes)
      else yield { kind: 'text', bytes, checked: false, stored }
    }
  } catch (error) {
    if (!(error instanceof InputError) || offset === 0) throw error
    damage = { kind: 'damage', offset, resumedAt: null, cause: error.message }
  }
  if (held?.length === 0)
    throw new InputError(`a zstd log inside a ZIP, past the limit of ${mebibytes(MAX_HELD_BYTES)}: unzip it first`)
  const packing = entry.compressedSize / entry.uncompressedSize
  if (held)
    for await (const piece of decodeLog(new LogFile(Buffer.concat(held.splice(0)))))
      yield piece.kind === 'text' ? { ...piece, start: undefined, stored: Math.ceil(piece.stored * packing) } : piece
  if (damage) yield damage
}
