// Standard input and pipes. A log may have to be read twice, so each is spooled once to a private temporary file.
// It keeps its own name everywhere, and only the calls that open it ask where it lies.
import { createReadStream, createWriteStream, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { cleanAtExit } from './cleanup.js'

const PIPE = /^(?:-|\/dev\/stdin|\/(?:dev|proc\/self)\/fd\/\d+)$/

const spools = new Map<string, string>()

export async function spoolPipes(paths: readonly string[]): Promise<void> {
  for (const pipe of paths) {
    if (!PIPE.test(pipe) || spools.has(pipe)) continue
    const { pipeline } = await import('node:stream/promises')
    const folder = mkdtempSync(join(tmpdir(), 'cutoff-'))
    cleanAtExit(() => rmSync(folder, { recursive: true, force: true }))
    spools.set(pipe, join(folder, 'input'))
    await pipeline(
      pipe === '-' ? process.stdin : createReadStream(pipe),
      createWriteStream(onDisk(pipe), { mode: 0o600 }),
    )
  }
}

export const isPipe = (path: string): boolean => PIPE.test(path)

/** `path` may lead into a ZIP that was piped in. */
export function onDisk(path: string): string {
  for (const [pipe, spool] of spools)
    if (path === pipe || path.startsWith(`${pipe}/`)) return spool + path.slice(pipe.length)
  return path
}
