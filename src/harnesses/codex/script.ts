// The patches in a code-mode script. They are string literals in JavaScript, which a cut leaves unparsable.
import type { FileChange } from '../../session/patch.js'

const OPENS_PATCH = /(String\.raw)?(["'`])(?=(?:\s|\\n)?\*\*\* Begin Patch)/
const ESCAPE = /\\(?:u\{([\da-f]{1,5})\}|u([\da-f]{4})|x([\da-f]{2})|(?:u\{?[\da-f]{0,5}|x[\da-f]?)?$|([^]))/gi
const SHORT_ESCAPES: Readonly<Record<string, string>> = {
  n: '\n',
  r: '\r',
  t: '\t',
  b: '\b',
  f: '\f',
  v: '\v',
  0: '\0',
  '\n': '',
}
const NAMES_FILE = /\*\*\* (Add|Update) File: ((?:\\\\|[^\\\n"'`])+)(?:\\[rn]|["'`\n])/g

const unescaped = (text: string): string =>
  text.replace(ESCAPE, (_, wide?: string, unit?: string, byte?: string, char?: string) => {
    const code = wide ?? unit ?? byte
    return code ? String.fromCodePoint(parseInt(code, 16)) : (SHORT_ESCAPES[char ?? ''] ?? char ?? '')
  })

/** The files that its patches name, however it puts them together. */
export const scriptChanges = (script: string): FileChange[] =>
  [...script.matchAll(NAMES_FILE)].map(([, verb, path = '']) => ({
    kind: verb === 'Add' ? 'write' : 'edit',
    path: unescaped(path).trim(),
    chars: null,
  }))

/** The patch in which a script stops, and whether that is all that the script had set out to do so far. */
export function openPatchIn(script: string): { patch: string; isAll: boolean } | null {
  for (let rest = script, opening; (opening = OPENS_PATCH.exec(rest));) {
    const [whole, raw, quote] = opening
    const start = opening.index + whole.length
    let end = start
    let isComputed = false
    for (; end < rest.length && rest[end] !== quote; end += rest[end] === '\\' ? 2 : 1)
      isComputed ||= quote === '`' && rest.startsWith('${', end)
    if (end >= rest.length) {
      const before = script.slice(0, script.length - rest.length + opening.index)
      const isAll = rest === script && !isComputed && !/\btools\.(?!apply_patch\s*\(\s*$)/.test(before)
      return { patch: raw ? rest.slice(start) : unescaped(rest.slice(start)), isAll }
    }
    rest = rest.slice(end + 1)
  }
  return null
}
