// Names for a task and a file that stay the same when the work is recorded again.
import { hash } from 'node:crypto'
import { resolvedPath } from './paths.js'

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi

/** Text without what differs between two runs of one task: the working directory and generated ids. */
export const portableText = (text: string, cwd: string | null): string =>
  (cwd !== null && cwd.length > 1 ? text.replaceAll(cwd, '.') : text).replace(UUID, '<id>')

export const taskDigest = (prompt: string, cwd: string | null): string =>
  hash('sha256', portableText(prompt, cwd).replace(/\s+/g, ' ').trim()).slice(0, 12)

/** Relative to the working directory, if it lies inside. */
export function portablePath(path: string, cwd: string | null): string {
  const slashed = (one: string): string => resolvedPath(one, cwd).replaceAll('\\', '/')
  const [whole, root] = [slashed(path), slashed('.').replace(/\/?$/, '/')]
  return portableText(whole.startsWith(root) ? whole.slice(root.length) : whole, null)
}
