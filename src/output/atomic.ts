// `write-file-atomic` makes one write call and ignores its count, so on a full disk it puts part of a file in place.
import { randomUUID } from 'node:crypto'
import { closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFile, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { systemErrorMessage } from '../logs/problems.js'
import { InputError } from '../session/session.js'
import { withCleanup } from '../logs/cleanup.js'

/** Afterwards `path` holds all of `content`, or is as it was. `prepare` is given the new file while it is empty. */
export async function writeAtomically(
  path: string,
  content: string | Buffer,
  prepare?: (descriptor: number) => void,
): Promise<void> {
  try {
    const earlier = statSync(path, { throwIfNoEntry: false })
    // A device or a pipe, such as /dev/stdout, must not be replaced.
    if (earlier && !earlier.isFile()) return writeFileSync(path, content)
    const target = earlier ? realpathSync(path) : path
    const draft = join(dirname(target), `.cutoff-${randomUUID()}.tmp`)
    const discard = (): void => rmSync(draft, { force: true })
    await withCleanup(discard, async () => {
      const descriptor = openSync(draft, 'wx', earlier?.mode)
      try {
        prepare?.(descriptor)
        await promisify(writeFile)(descriptor, content, { flush: true })
      } finally {
        closeSync(descriptor)
      }
      renameSync(draft, target)
    })
  } catch (error) {
    throw new InputError(`${path}: not written: ${systemErrorMessage(error)}`)
  }
}
