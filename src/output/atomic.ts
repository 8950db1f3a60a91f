// `write-file-atomic` makes one write call and ignores its count, so on a full disk it puts part of a file in place.
import { randomUUID } from 'node:crypto'
import {
  closeSync,
  fsyncSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFile,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { systemErrorMessage } from '../logs/problems.js'
import { InputError } from '../session/session.js'
import { withCleanup } from '../logs/cleanup.js'

export const OWNER_ONLY = 0o600

export interface Placing {
  /** Whether the file that is there may go. It is asked at the last moment, so it also sees one that has just come. */
  mayReplace?: (path: string) => boolean
  /** By default, that of the file that it replaces. */
  mode?: number
  /** It is given the new file while that is empty. */
  prepare?: (descriptor: number) => void
}

/** Takes a name that is free. Of two processes that try at once, one fails. */
function claim(path: string): boolean {
  try {
    closeSync(openSync(path, 'wx', OWNER_ONLY))
    return true
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false
    throw error
  }
}

/** `part` may be used again once this has settled. */
export type Write = (part: string | Buffer) => Promise<void>

/** Content that may not fit in memory is a function, which writes it part by part. */
export type Content = string | Buffer | ((write: Write) => Promise<void>)

async function writeContent(descriptor: number, content: Content): Promise<void> {
  const write: Write = (part) => promisify(writeFile)(descriptor, part)
  await (typeof content === 'function' ? content(write) : write(content))
}

/** Afterwards `path` holds all of `content`, or is as it was. */
export async function writeAtomically(
  path: string,
  content: Content,
  { mayReplace, mode, prepare }: Placing = {},
): Promise<void> {
  try {
    const earlier = mayReplace && statSync(path, { throwIfNoEntry: false })
    // A device or a pipe, such as /dev/stdout, must not be replaced.
    if (earlier && !earlier.isFile() && typeof content !== 'function') return writeFileSync(path, content)
    const target = earlier ? realpathSync(path) : path
    const draft = join(dirname(target), `.cutoff-${randomUUID()}.tmp`)
    const discard = (): void => rmSync(draft, { force: true })
    await withCleanup(discard, async () => {
      const descriptor = openSync(draft, 'wx', mode ?? earlier?.mode)
      try {
        prepare?.(descriptor)
        await writeContent(descriptor, content)
        fsyncSync(descriptor)
      } finally {
        closeSync(descriptor)
      }
      if (!claim(target) && !mayReplace?.(target))
        throw new InputError('something else has written a file there, which was left alone')
      renameSync(draft, target)
    })
  } catch (error) {
    throw new InputError(`${path}: not written: ${systemErrorMessage(error)}`)
  }
}
