// JSON, markup and shell commands that are safe to print.
import { quote } from 'shell-quote'
import { UNSAFE, escapedUnit, safe } from '../session/format.js'

/** JSON escapes the low controls by itself. */
const UNSAFE_IN_JSON = new RegExp(UNSAFE.source.replace(String.raw`\0-\x1f`, ''), 'g')

/** JSON that is also safe to print. */
export const json = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE_IN_JSON, escapedUnit)

/** `json(document, 2)`, with each member of a top-level list apart, since a large home would pass a string's limit. */
export function* jsonParts(document: object): Generator<string> {
  // Inside two lists, a member is indented as it is inside the document's list.
  const nested = (member: unknown): string => json([[member]], 2).slice('[\n  ['.length, -'\n  ]\n]'.length)
  let before = '{'
  for (const [key, value] of Object.entries(document).filter((entry) => entry[1] !== undefined)) {
    if (Array.isArray(value) && value.length > 0) {
      yield `${before}\n  ${json(key)}: [`
      for (const [index, member] of value.entries()) yield (index > 0 ? ',' : '') + nested(member)
      yield '\n  ]'
    } else yield before + json({ [key]: value }, 2).slice('{'.length, -'\n}'.length)
    before = ','
  }
  yield before === '{' ? '{}' : '\n}'
}

/** Text or an attribute's value, in HTML or XML. */
export const escaped = (text: string): string => safe(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)

/** A line to paste into a shell. */
export const command = (words: readonly (string | number)[]): string =>
  ['cutoff', ...words.map((word) => (/^[\w@%+=:,./-]+$/.test(String(word)) ? word : quote([safe(String(word))])))].join(
    ' ',
  )

/** A path as an argument, which must not be taken for an option. */
export const pathArgument = (path: string): string => (/^-./.test(path) ? `./${path}` : path)
