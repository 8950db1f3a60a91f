// A call's arguments, as streamed: whole, cut at any point, or broken. The copy has the same length, and stops or
// breaks in the same way.
import { loopIn } from '../../diagnoses/repetition.js'
import { STRING_RUN, readArguments } from '../../session/arguments.js'
import { actionOf } from '../../session/tools.js'
import type { Disguise } from './disguise.js'
import { noise } from './filler.js'
import { spelledLoop, withLoop } from './loops.js'
import { ValueFiller, unrolled } from './values.js'

const STRUCTURE = /[ \t\r\n]+|[{}[\]:,]|true|false|null|(?:t|tru?|f|fa|fal|fals|n|nul?)$/y
const OPEN_NUMBER = /-?(?:\d+(?:\.|(?:\.\d+)?[eE][+-]?))$|-$/y
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y
const OPEN_ESCAPE = /^(?:\\(?:u[\da-fA-F]{0,3})?)?$/

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at
  return pattern.exec(text)?.[0]
}

/** For JSON that has the arguments one level down: the copy of each of its own texts. */
export type Wrapper = (text: string, key: string | null) => string

export function fillArguments(name: string, text: string, cwd: string | null, disguise: Disguise): string {
  return fillJson(text, new ValueFiller(actionOf(name, readArguments(text)), cwd, disguise))
}

export function fillJson(text: string, values: ValueFiller, wrapper?: Wrapper): string {
  const { state } = readArguments(text)
  const { copy, last } = fillTokens(text, values, wrapper)
  if (state === 'complete') return copy
  // Equal texts get equal filler, so a loop of whole values lacks only the start of the one that was cut.
  const loop = loopIn(text)
  if (loop && loop.start + 2 * loop.period <= last && text.length - last <= loop.period)
    return copy.slice(0, last).padEnd(text.length, copy.slice(last - loop.period, last))
  // A closing brace after broken JSON tells a model's mistake from a cut.
  return state === 'invalid' && text.trimEnd().endsWith('}') ? copy.replace(/[^}\s]$/, '}') : copy
}

/** From the first character that JSON does not allow, nothing of the structure is kept. */
const broken = (rest: string, first: string): string =>
  withLoop(rest, first + noise(rest.length - 1).replace(/.$/, (end) => (rest.trimEnd().endsWith('}') ? '}' : end)), 1)

/** Escapes that the filler does not need, and what a stand-in is shorter by, are made up for by spaces before it. */
const opening = (filled: string, length: number, loop: string = ''): string =>
  (JSON.stringify(filled).slice(0, -1) + loop).padStart(length)

/** `last` is where its last token starts. */
function fillTokens(text: string, values: ValueFiller, wrapper?: Wrapper): { copy: string; last: number } {
  const depth = wrapper ? 2 : 1
  const brackets: string[] = []
  const keys: string[] = []
  let copy = ''
  let previous = ''
  let last = 0
  for (let at = 0; at < text.length;) {
    last = at
    if (text[at] === '"') {
      let end = at + 1
      for (STRING_RUN.lastIndex = end; STRING_RUN.test(text);) end = STRING_RUN.lastIndex
      const closed = text[end] === '"'
      const decoded = JSON.parse(closed ? text.slice(at, end + 1) : `${text.slice(at, end)}"`) as string
      const value = closed ? decoded : decoded.replace(/[\ud800-\udbff]$/, '')
      const isKey = brackets.at(-1) === '{' && previous !== ':'
      if (isKey) keys[brackets.length] = value
      const key = isKey || brackets.length > depth ? null : (keys[brackets.length] ?? null)
      const filled = (): string =>
        wrapper && brackets.length === 1 ? wrapper(value, key) : isKey ? values.key(value) : values.whole(value, key)
      if (closed) {
        copy += opening(filled(), end - at) + (previous = '"')
        at = end + 1
        continue
      }
      const { head, loop } = isKey || brackets.length < depth ? { head: filled(), loop: null } : values.open(value, key)
      const rest = text.slice(end)
      const isCut = OPEN_ESCAPE.test(rest)
      if (loop && isCut && loopIn(text))
        return { copy: copy + opening(head, text.length - at, spelledLoop(text.slice(at + 1), value, loop)), last }
      const start = opening(unrolled(value, { head, loop }), end - at)
      return { copy: copy + start + (isCut ? '\\u000'.slice(0, rest.length) : broken(rest, '\n')), last }
    }
    const openNumber = matchAt(OPEN_NUMBER, text, at)
    if (openNumber) return { copy: copy + openNumber.replace(/\d/g, '1'), last }
    const number = matchAt(NUMBER, text, at)
    const token = number ?? matchAt(STRUCTURE, text, at)
    if (token === undefined) return { copy: copy + broken(text.slice(at), 'x'), last }
    if (token === '{' || token === '[') brackets.push(token)
    else if (token === '}' || token === ']') brackets.pop()
    if (token.trim() !== '') previous = token
    copy += number === undefined ? token : values.disguise.filler.digits(number)
    at += token.length
  }
  return { copy, last }
}
