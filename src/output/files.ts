// The one place that writes results to disk. Each file is whole or absent, after a full disk or an interrupt too.
import { lstatSync, mkdirSync, realpathSync, statSync } from 'node:fs'
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { InputError } from '../session/session.js'
import { OWNER_ONLY, writeAtomically, type Content, type Placing } from './atomic.js'

export interface OutputFile<Held extends Content = string | Buffer> {
  /** Relative to the output folder, with `/` between its parts. */
  path: string
  content: Held
}

const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined

function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

/** Call this before slow work, so that a bad `--out` fails at once. It creates nothing. */
export function checkOutputFolder(folder: string): void {
  if (folder === '') throw new InputError('the output folder has an empty name')
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new InputError(`${folder}: the output folder is a file`)
}

export interface Audience {
  /** It is made to be passed on. Any other file may hold private text, so only its owner can read it. */
  shared?: boolean
}

const OWNER_ENTERS = 0o700

/** Writes one file that the user named, in place of one that `mayReplace` accepts. */
export async function writeFile(
  path: string,
  content: Content,
  { shared, mayReplace }: Audience & Pick<Placing, 'mayReplace'>,
): Promise<void> {
  mkdirSync(dirname(path), { recursive: true })
  await writeAtomically(path, content, { mayReplace, mode: shared ? undefined : OWNER_ONLY })
}

type Terms = Audience & { replace?: boolean }

/** Writes files inside `folder` and nowhere else, in the order given, so put a manifest last. */
export async function writeFiles(folder: string, files: readonly OutputFile<Content>[], terms?: Terms): Promise<void> {
  const put = makeRoom(folder, files, terms)
  for (const file of files) await put(file)
}

/**
 * Gives the function that writes each of `files`. It throws if one would land outside `folder`, go through a link, or
 * take the place of a file without `replace`.
 */
export function makeRoom(
  folder: string,
  files: readonly { path: string }[],
  { replace, shared }: Terms = {},
): (file: OutputFile<Content>) => Promise<void> {
  checkOutputFolder(folder)
  mkdirSync(dirname(resolve(folder)), { recursive: true })
  // The names of the files come from the logs too.
  mkdirSync(folder, { recursive: true, mode: shared ? undefined : OWNER_ENTERS })
  const root = realpathSync(folder)
  for (const { path } of files) {
    const target = resolve(root, path)
    const shown = join(folder, path)
    if (target === root || !isInside(root, target)) throw new InputError(`${path}: outside the output folder`)
    for (let part = target; part !== root; part = dirname(part))
      if (lstatSync(part, { throwIfNoEntry: false })?.isSymbolicLink())
        throw new InputError(`${shown}: a link is in the way, so nothing was written; give another folder`)
    if (!replace && exists(target))
      throw new InputError(`${shown}: already there, so nothing was written; give another folder`)
  }
  const mayReplace = replace ? (): boolean => true : undefined
  return ({ path, content }) => writeFile(resolve(root, path), content, { shared, mayReplace })
}
