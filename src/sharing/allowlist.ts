// The text that may leave a log by default: ids, names, codes, subagent labels and project-relative paths.
// A field's name is no promise of what a model or a user put in it, so each kind is checked for its form too.
import { win32 } from 'node:path'
import { resolvedPath } from '../analysis/paths.js'
import { maskSecrets } from './secrets.js'

const LONGEST_NAME = 200
const LONGEST_PATH = 1024

/** From a root, a drive, a share, a home or a URL's scheme, up to the next space or quote. */
const ABSOLUTE_PATH =
  /(?<![\w./\\-])(?:[A-Za-z]:[\\/]|\\\\|~[\w.-]*[\\/]|[a-z]+:\/\/|\/(?=[^\s/]+\/)|(?<!\p{L})\/(?=\S))[^\s"'`<>]*/gu
/** `</b>` is markup, which each format escapes, and not a path. */
const CLOSING_TAG = /^<\/\w+>/

export const hidden = (text: string): string => '*'.repeat(text.length)

const withoutAbsolutePaths = (text: string): string =>
  text.replace(ABSOLUTE_PATH, (path, at: number) => (CLOSING_TAG.test(text.slice(at - 1)) ? path : hidden(path)))

/** An id, a tool's name or an error code. Null for anything that reads as prose or as a path. */
export const publicName = (text: string): string | null =>
  text.length <= LONGEST_NAME && /^(?![/\\~])(?![A-Za-z]:[\\/])[^\s\p{Cc}]*$/u.test(text) ? text : null

/** A model that is served from a file is often named by that file's path. Its folders are hidden. */
export function publicModel(name: string): string | null {
  if (name.length > LONGEST_NAME || /\p{Cc}/u.test(name)) return null
  const folders = name.slice(0, name.length - win32.basename(name).length)
  return withoutAbsolutePaths(name) === name && !name.startsWith('.')
    ? name
    : hidden(folders) + name.slice(folders.length)
}

/** Shorter folder names, such as `app`, tell nothing and are common words. */
const SHORTEST_FOLDER_NAME = 4

/** Free text without secrets, absolute paths or the name of the project's folder. The length is kept. */
export async function masked(text: string, cwd: string | null): Promise<string> {
  // A path in prose is taken to end at a space, so the project's own goes first, with its spaces closed up.
  const whole = cwd ? text.replaceAll(cwd, () => cwd.replaceAll(' ', '*')) : text
  const rest = withoutAbsolutePaths(await maskSecrets(whole))
  const folder = win32.basename(cwd ?? '')
  return folder.length < SHORTEST_FOLDER_NAME ? rest : rest.replace(wordsPattern([folder]), hidden)
}

/** A model writes the label, and may put into it whatever it has seen. */
export async function publicLabel(label: string, cwd: string | null): Promise<string> {
  const text = await masked(label, cwd)
  return text.slice(0, LONGEST_NAME) + hidden(text.slice(LONGEST_NAME))
}

/** Matches each of the texts where it stands as a whole word. */
export const wordsPattern = (words: readonly string[]): RegExp =>
  new RegExp(`(?<!\\w)(?:${words.map((word) => word.replace(/\W/g, escapedUnit)).join('|') || '(?!)'})(?!\\w)`, 'g')

const escapedUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Models sometimes send a file's content as its path. */
export const isPathLike = (text: string): boolean => text.length <= LONGEST_PATH && !/\p{Cc}/u.test(text)

/** A home, a variable, a drive, a URL or another system's way up: these only look relative. */
const LEADS_ELSEWHERE = /^(?:[/\\~%]|\$\{?[A-Z_]+\}?[\\/]|[^/\\]*:)|(?:^|[\\/])\.\.(?:[\\/]|$)/

/** What follows the project's folder in a resolved path, or null if it is not inside. A root folder is no project. */
export function withinProject(resolved: string, cwd: string | null): string | null {
  const root = cwd === null ? '' : resolvedPath(`${cwd}/`, cwd)
  if (/^(?:[a-z]:)?[\\/]+$/.test(root) || !resolved.startsWith(root)) return null
  const rest = resolved.slice(root.length)
  return rest === '' || LEADS_ELSEWHERE.test(rest) ? null : rest
}

/** The path from the project's folder, with `/` between its parts. Null if it leads anywhere else. */
export function projectPath(path: string, cwd: string | null): string | null {
  const rest = isPathLike(path) ? withinProject(resolvedPath(path, cwd), cwd) : null
  if (rest === null) return null
  // A Windows path is resolved in lower case, so the spelling is taken from the path itself.
  const spelled = win32.normalize(path).slice(-rest.length)
  return (spelled.toLowerCase() === rest ? spelled : rest).replaceAll('\\', '/')
}
