// Tells, without opening it, whether a file is as it was.
import { existsSync, statSync, type Stats } from 'node:fs'
import { onDisk } from './pipes.js'
import { splitAtFile } from './stored.js'

/** File systems keep time in ticks, and two writes within one leave the same times. */
const TICK_MS = 20
const WHOLE_SECONDS_TICK_MS = 2000

/** Null for a pipe, a missing file, and one that changed so lately that it could change again unseen. */
export function stampOf(path: string): string | null {
  const stats = onDisk(path) === path && statsOf(path)
  return stats ? stampFrom(stats) : null
}

export function stampFrom({ dev, ino, size, mtimeMs, ctimeMs }: Stats): string | null {
  // FAT and exFAT give one coarse time for both, which a program can set back.
  if (ctimeMs === mtimeMs && ctimeMs % 10 === 0) return null
  const changedAt = Math.max(ctimeMs, mtimeMs > Date.now() ? 0 : mtimeMs)
  const tickMs = changedAt % 1000 === 0 ? WHOLE_SECONDS_TICK_MS : TICK_MS
  return Date.now() - changedAt > tickMs ? `${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}` : null
}

/** An entry of a ZIP has those of the ZIP. */
function statsOf(path: string): Stats | null {
  try {
    try {
      return statSync(path)
    } catch (error) {
      return statSync(splitAtFile(path, error).file)
    }
  } catch {
    return null
  }
}

/** Of a file that is read with a `companion`, if that exists. */
export function stampWith(path: string, companion: string | null): string | null {
  const stamps = (companion && existsSync(companion) ? [path, companion] : [path]).map(stampOf)
  return stamps.includes(null) ? null : stamps.join()
}
