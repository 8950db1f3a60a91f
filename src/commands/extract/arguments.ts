// A call's arguments, as streamed: whole, cut at any point, or broken. The copy has the same length, stops or breaks
// in the same way, and each of its strings decodes to the same length.
import { STRING_RUN, readArguments } from '../../session/arguments.js'
import { actionOf, type Action } from '../../session/tools.js'
import type { EffectStubs } from './effects.js'
import type { Filler } from './filler.js'
import type { PathAliases } from './paths.js'
import { ARGUMENT_KEYS, EDITOR_COMMANDS, PATH_KEYS } from '../sharing/vocabulary.js'

/** What all the logs of one extract share. */
export interface Disguise {
  filler: Filler
  paths: PathAliases
  stubs: EffectStubs
  /** Each subagent's label, and the form in which it may be shown. */
  labels: ReadonlyMap<string, string>
  /** The words that the rules of `check` look for in what the harness told a model. */
  ruled: readonly RegExp[]
  /** The ids of calls whose results may tell the model of a cut. */
  cutCalls: ReadonlySet<unknown>
}

const STRUCTURE = /[ \t\r\n]+|[{}[\]:,]|true|false|null|(?:t|tru?|f|fa|fal|fals|n|nul?)$/y
const OPEN_NUMBER = /-?(?:\d+(?:\.|(?:\.\d+)?[eE][+-]?))$|-$/y
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y
const OPEN_ESCAPE = /^(?:\\(?:u[\da-fA-F]{0,3})?)?$/

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at
  return pattern.exec(text)?.[0]
}

export function fillArguments(name: string, text: string, cwd: string | null, disguise: Disguise): string {
  const args = readArguments(text)
  const copy = fillTokens(text, actionOf(name, args), cwd, disguise)
  // A closing brace after broken JSON tells a model's mistake from a cut.
  return args.state === 'invalid' && text.trimEnd().endsWith('}') ? copy.replace(/[^}\s]$/, '}') : copy
}

/** From the first character that JSON does not allow, nothing of the structure is kept. */
function fillTokens(text: string, action: Action, cwd: string | null, disguise: Disguise): string {
  const { filler, paths, stubs, labels } = disguise
  const fillKey = (key: string): string => (ARGUMENT_KEYS.has(key) ? key : filler.word(key))
  const fillValue = (value: string, key: string | null, closed: boolean): string => {
    if (key !== null && key === action.payloadKey) return stubs.fill(action, cwd, filler)
    if (closed && PATH_KEYS.has(key ?? '')) return paths.of(value, cwd)
    if (key === 'command' && EDITOR_COMMANDS.has(value)) return value
    return (key === 'description' ? labels.get(value) : undefined) ?? filler.text(value)
  }

  const brackets: string[] = []
  let copy = ''
  let previous = ''
  let key: string | null = null
  for (let at = 0; at < text.length;) {
    if (text[at] === '"') {
      let end = at + 1
      for (STRING_RUN.lastIndex = end; STRING_RUN.test(text);) end = STRING_RUN.lastIndex
      const closed = text[end] === '"'
      const decoded = JSON.parse(`${text.slice(at, end)}"`) as string
      const value = closed ? decoded : decoded.replace(/[\ud800-\udbff]$/, '')
      const isKey = brackets.at(-1) === '{' && previous !== ':'
      if (isKey && brackets.length === 1) key = value
      const filled = isKey ? fillKey(value) : fillValue(value, brackets.length === 1 ? key : null, closed)
      // Escapes that the filler does not need are made up for by spaces before the string.
      copy += JSON.stringify(filled)
        .slice(0, -1)
        .padStart(end - at)
      const rest = text.slice(end)
      if (!closed)
        return copy + (OPEN_ESCAPE.test(rest) ? '\\u000'.slice(0, rest.length) : '\n'.padEnd(rest.length, 'x'))
      copy += previous = '"'
      at = end + 1
      continue
    }
    const openNumber = matchAt(OPEN_NUMBER, text, at)
    if (openNumber) return copy + openNumber.replace(/\d/g, '1')
    const number = matchAt(NUMBER, text, at)
    const token = number ?? matchAt(STRUCTURE, text, at)
    if (token === undefined) return copy + 'x'.repeat(text.length - at)
    if (token === '{' || token === '[') brackets.push(token)
    else if (token === '}' || token === ']') brackets.pop()
    if (token.trim() !== '') previous = token
    copy += number === undefined ? token : filler.digits(number)
    at += token.length
  }
  return copy
}
