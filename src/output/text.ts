// JSON, markup and shell commands that are safe to print.
import { quote } from 'shell-quote'
import { UNSAFE, escapedUnit, safe } from '../session/format.js'

/** JSON escapes the low controls by itself. */
const UNSAFE_IN_JSON = new RegExp(UNSAFE.source.replace(String.raw`\0-\x1f`, ''), 'g')

/** JSON that is also safe to print. */
export const json = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE_IN_JSON, escapedUnit)

const isLongList = (value: unknown): boolean => Array.isArray(value) && value.length > 100

/** `json(value, 2)` in parts, since a large home would pass a string's limit, and one long session would fill memory. */
export function* jsonParts(value: unknown, newline: string = '\n'): Generator<string> {
  const isList = Array.isArray(value)
  const isSplit =
    typeof value === 'object' && value !== null && (isList || newline === '\n' || Object.values(value).some(isLongList))
  let before = isList ? '[' : '{'
  for (const [key, member] of isSplit ? Object.entries(value) : []) {
    if (member === undefined && !isList) continue
    yield `${before}${newline}  ${isList ? '' : `${json(key)}: `}`
    yield* jsonParts(member ?? null, `${newline}  `)
    before = ','
  }
  yield before === ',' ? newline + (isList ? ']' : '}') : json(value, 2).replaceAll('\n', newline)
}

/** Text or an attribute's value, in HTML or XML. */
export const escaped = (text: string): string => safe(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

const PLAIN_WORD = /^[\w@%+=:,./-]+$/

/** A character that is unsafe to print is left for the shell to make. */
function shellWord(word: string): string {
  if (PLAIN_WORD.test(word)) return word
  if (safe(word) === word) return quote([word])
  const octal = (char: string): string =>
    [...Buffer.from(char)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')
  return `"$(printf '${word.replace(/^-|[^\w./-]/gu, octal)}')"`
}

/** A line to paste into a shell. */
export const command = (words: readonly (string | number)[]): string =>
  ['cutoff', ...words.map((word) => shellWord(String(word)))].join(' ')

/** A path as an argument, which must not be taken for an option. */
export const pathArgument = (path: string): string => (/^-./.test(path) ? `./${path}` : path)
