// Paths in a log follow the rules of the machine that wrote it, not of this one.
import { posix, win32 } from 'node:path'

const WINDOWS_ROOT = /^(?:[A-Za-z]:[\\/]|\\\\)/

/** A form in which two spellings of one file are equal. */
export function resolvedPath(path: string, cwd: string | null): string {
  const base = cwd ?? '.'
  if (WINDOWS_ROOT.test(base) || WINDOWS_ROOT.test(path))
    return (WINDOWS_ROOT.test(path) ? win32.normalize(path) : win32.resolve(base, path)).toLowerCase()
  // A normalised log has a placeholder for its cwd, and paths that start with it.
  return posix.isAbsolute(path) || path.startsWith(`${base}/`) ? posix.normalize(path) : posix.join(base, path)
}

export const isAbsolute = (path: string): boolean => WINDOWS_ROOT.test(path) || posix.isAbsolute(path)

export const fileName = (path: string): string => win32.basename(path).toLowerCase()
