// The index's files. It is only ever a saving, so a file that cannot be read is absent, and one that cannot be written
// is left unwritten.
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { crc32 } from 'node:zlib'
import envPaths from 'env-paths'

/** A digest of the source, which the build fills in. */
declare const BUILD: string

export const MOST_BYTES = 256 * 2 ** 20
export const MOST_FILES = 200
/** So that what was known of a deleted home does not stay for good. */
export const OLDEST_MS = 30 * 86_400_000
const LARGEST_FILE = MOST_BYTES / 4
/** The folder may be one that the user chose, so nothing else in it is touched. */
const OWN_NAME = /^[\da-f]{8}\.[a-z]+\.index(?:\.[\w.]+\.tmp)?$/

export const defaultFolder = (): string => process.env.CUTOFF_CACHE_DIR || envPaths('cutoff', { suffix: '' }).cache

const digest = (content: string | Buffer): string => crc32(content).toString(16).padStart(8, '0')

/** Two homes that share a name only take turns in it: each entry has its own path and stamp. */
export const indexFile = (folder: string, home: string, kind: string): string =>
  join(folder, `${digest(home)}.${kind}.index`)

const firstLine = (body: Buffer): string => `${BUILD} ${digest(body)}\n`

/** Undefined unless this build wrote all of it. */
export function readIndexFile(file: string): unknown {
  try {
    const content = readFileSync(file)
    const body = content.subarray(content.indexOf('\n') + 1)
    const isWhole = content.toString('latin1', 0, content.length - body.length) === firstLine(body)
    return isWhole ? JSON.parse(String(body)) : undefined
  } catch {
    return undefined
  }
}

/** It is not flushed to disk, since a file that a crash spoils fails its digest. */
export function writeIndexFile(file: string, value: unknown): void {
  const draft = `${file}.${process.pid}${Math.random().toString(36)}.tmp`
  try {
    const body = Buffer.from(JSON.stringify(value))
    if (body.length > LARGEST_FILE) return
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    try {
      writeFileSync(draft, Buffer.concat([Buffer.from(firstLine(body)), body]), { flag: 'wx', mode: 0o600 })
      renameSync(draft, file)
    } finally {
      rmSync(draft, { force: true })
    }
    dropOldest(dirname(file))
  } catch {}
}

function dropOldest(folder: string): void {
  const newestFirst = readdirSync(folder)
    .filter((name) => OWN_NAME.test(name))
    .map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
  let bytes = 0
  for (const [place, { path, stats }] of newestFirst.entries())
    if ((bytes += stats.size) > MOST_BYTES || place >= MOST_FILES || Date.now() - stats.mtimeMs > OLDEST_MS)
      rmSync(path, { force: true })
}
