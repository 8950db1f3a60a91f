// What is hidden even of the text that a user chooses to keep: secrets, and whatever lies outside the project.
// A field's name is no promise of what a model or a user put in it, so each kind is checked for its form too.
import { win32 } from 'node:path'
import { resolvedPath } from '../../census/paths.js'
import { maskKeys, maskSecrets } from './secrets.js'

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

/** A call that is parsed wrongly leaves its arguments in its name, and Chinese prose has no spaces. */
const NAME = /^(?!~)(?!.*[:=|]\/)(?:[\w.:|@+=#~{}-]+\/?)?[\w.:|@+=#~{}-]*$/

/** An id, a tool's name or an error code. Null for anything that reads as prose, as a path or as a key. */
export const plainName = (text: string): string | null =>
  text.length <= LONGEST_NAME && NAME.test(text) && maskKeys(text) === text ? text : null

/** A model that is served from a file is often named by that file's path. Its folders are hidden. */
export function maskedModel(name: string): string | null {
  if (name.length > LONGEST_NAME || /\p{Cc}/u.test(name)) return null
  const folders = name.slice(0, name.length - win32.basename(name).length)
  const isPath = withoutAbsolutePaths(name) !== name || name.startsWith('.')
  return maskKeys(isPath ? hidden(folders) + name.slice(folders.length) : name)
}

/** Shorter names, such as `app`, tell nothing and are common words. Two ideographs are a whole name. */
const TELLING_NAME = /^.{4}|\p{Ideographic}./u
const HOME_FOLDER = /^(?:\/mnt\/[a-z]|[a-z]:)?[\\/](?:home|users)[\\/]([^\\/]+)/i
const EMAIL = /(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}/gi

/** The names of the project's folder and of the user, in any case and however their words are joined. */
function privateNames(cwd: string): RegExp {
  const names = [win32.basename(cwd), HOME_FOLDER.exec(cwd)?.[1] ?? ''].filter((name) => TELLING_NAME.test(name))
  const spellings = names.map((name) => {
    const words = name.match(/[^\s._-]+/g) ?? [name]
    const [before, after] = [/^\w/.test(name) ? '(?<![a-z\\d])' : '', /\w$/.test(name) ? '(?![a-z\\d])' : '']
    return before + words.map(literal).join('[\\s._-]{0,3}') + after
  })
  return new RegExp(spellings.join('|') || '(?!)', 'gi')
}

/** Free text without secrets, absolute paths, addresses, or the project's or the user's name. The length is kept. */
export async function masked(text: string, cwd: string | null): Promise<string> {
  // A path in prose is taken to end at a space, so the project's own goes first, with its spaces closed up.
  const whole = cwd ? text.replaceAll(cwd, () => cwd.replaceAll(' ', '*')) : text
  return withoutAbsolutePaths(await maskSecrets(whole))
    .replace(EMAIL, hidden)
    .replace(privateNames(cwd ?? ''), hidden)
}

/** A model writes the label, and may put into it whatever it has seen. */
export async function maskedLabel(label: string, cwd: string | null): Promise<string> {
  const text = await masked(label, cwd)
  return text.slice(0, LONGEST_NAME) + hidden(text.slice(LONGEST_NAME))
}

/** Matches each of the texts where it stands as a whole word, in any case. */
export const wordsPattern = (words: readonly string[]): RegExp =>
  new RegExp(`(?<!\\w)(?:${words.map(literal).join('|') || '(?!)'})(?!\\w)`, 'gi')

const literal = (text: string): string =>
  text.replace(/\W/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Models sometimes send a file's content as its path. */
export const isPathLike = (text: string): boolean => text.length <= LONGEST_PATH && !/\p{Cc}/u.test(text)

/** A home, a variable, a drive, a URL or another system's way up: these only look relative. */
const LEADS_ELSEWHERE = /^(?:[/\\~%]|\$\{?[A-Z_]+\}?[\\/]|[^/\\]*:)|(?:^|[\\/])\.\.(?:[\\/]|$)/

/** What lies in a root, in a home or in the folder of homes is named after users and their projects. */
const NO_PROJECT = /^(?:\/mnt\/[a-z]|[a-z]:)?[\\/]+(?:(?:home|users)[\\/](?:[^\\/]+[\\/])?|root\/)?$/i

/** How a resolved path starts if it is in the project. */
export const projectRoot = (cwd: string | null): string => (cwd === null ? '' : resolvedPath(`${cwd}/`, cwd))

/** What follows the project's folder in a resolved path, or null if it is not inside or holds a key. */
export function withinProject(resolved: string, cwd: string | null): string | null {
  const root = projectRoot(cwd)
  if (NO_PROJECT.test(root) || !resolved.startsWith(root)) return null
  const rest = resolved.slice(root.length)
  return rest === '' || LEADS_ELSEWHERE.test(rest) || maskKeys(rest) !== rest ? null : rest
}

/** The path from the project's folder, with `/` between its parts. Null if it leads anywhere else. */
export function projectPath(path: string, cwd: string | null): string | null {
  const rest = isPathLike(path) ? withinProject(resolvedPath(path, cwd), cwd) : null
  if (rest === null) return null
  // A Windows path is resolved in lower case, so the spelling is taken from the path itself.
  const spelled = win32.normalize(path).slice(-rest.length)
  return (spelled.toLowerCase() === rest ? spelled : rest).replaceAll('\\', '/')
}
