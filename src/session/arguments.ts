// Reads tool arguments up to the point where they stop, and repairs nothing.
import { getManyValues, isMany } from 'stream-chain/defs.js'
import { jsonParser, type Token } from 'stream-json/core/parser.js'
import { parseObject, passedLimit, type JsonObject } from './json.js'

export interface Arguments {
  /** `open`: valid as far as it goes. `invalid`: no continuation could make it a JSON object. */
  state: 'complete' | 'open' | 'invalid'
  /** Top-level arguments that arrived whole. Of unfinished JSON, only the strings and booleans. */
  values: JsonObject
  /** The argument that was streaming, decoded up to its last whole character; `text` is null unless it is a string. */
  open: { key: string; text: string | null } | null
}

/** Of what lies outside strings: several times what the largest cap could hold. */
const LONGEST_OUTLINE = 2_000_000

/** The latest whole and the latest unfinished text. A large call is asked about several times in a row. */
const latest: [text: string, args: Arguments][] = []

/** The result may be shared, so it is not to be changed. */
export function readArguments(text: string): Arguments {
  const known = latest.find((entry) => entry?.[0] === text)
  if (known) return known[1]
  const args = read(text)
  latest[Number(args.state === 'complete')] = [text, args]
  return args
}

function read(text: string): Arguments {
  const values = text.trim() === '' ? null : parseObject(text)
  if (values) return { state: 'complete', values, open: null }
  const { outline, strings, broken } = liftStrings(text)
  if (outline.length > LONGEST_OUTLINE || passedLimit(outline)) return { state: 'invalid', values: {}, open: null }
  const { tokens, valid } = tokenize(outline)
  const isObjectSoFar = tokens.length === 0 || tokens[0]?.name === 'startObject'
  return isObjectSoFar
    ? { state: valid && !broken ? 'open' : 'invalid', ...collect(tokens, strings) }
    : { state: 'invalid', values: {}, open: null }
}

/** The text of a string argument, whole or as far as it streamed. */
export function streamedText(args: Arguments, key: string): string | null {
  const value = args.values[key]
  if (typeof value === 'string') return value
  return args.open?.key === key ? args.open.text : null
}

// oxlint-disable-next-line no-control-regex
export const STRING_RUN = /(?:[^"\\\0-\x1f]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){1,1024}/y
const ESCAPE_START = /^(?:\\(?:u[\da-fA-F]{0,3})?)?$/

/**
 * Takes the valid start of each string out and leaves its index. Nearly all of a cut call is one string, which the
 * native parser decodes many times faster; the streaming one is left to judge the structure.
 */
function liftStrings(text: string): { outline: string; strings: string[]; broken: boolean } {
  const strings: string[] = []
  let outline = ''
  let end = 0
  for (let quote = text.indexOf('"'); quote >= 0; quote = text[end] === '"' ? text.indexOf('"', end + 1) : -1) {
    if (outline.length > LONGEST_OUTLINE) break
    outline += text.slice(end, quote + 1) + strings.length
    for (STRING_RUN.lastIndex = end = quote + 1; STRING_RUN.test(text);) end = STRING_RUN.lastIndex
    strings.push(JSON.parse(`"${text.slice(quote + 1, end)}"`) as string)
  }
  const rest = text.slice(end)
  // The streaming parser puts off an error in the last few characters of a string, in case more are coming.
  const broken = strings.length > 0 && !rest.startsWith('"') && !ESCAPE_START.test(rest)
  return { outline: outline + rest, strings, broken }
}

/** The tokens before the first error. The parser discards the piece in which it fails, so that one is halved. */
function tokenize(text: string): { tokens: Token[]; valid: boolean } {
  const whole = tokensOf(text)
  if (whole) return { tokens: whole, valid: true }
  let tokens: Token[] = []
  for (let good = 0, bad = text.length; bad - good > 1;) {
    const middle = (good + bad) >>> 1
    const attempt = tokensOf(text.slice(0, middle))
    if (attempt) [good, tokens] = [middle, attempt]
    else bad = middle
  }
  return { tokens, valid: false }
}

function tokensOf(text: string): Token[] | null {
  try {
    const result = jsonParser({ packValues: false, packKeys: true, streamKeys: false })(text)
    return isMany(result) ? (getManyValues(result) as Token[]) : []
  } catch {
    return null
  }
}

const withoutHalfPair = (text: string): string => (/[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(0, -1) : text)

function collect(tokens: readonly Token[], strings: readonly string[]): Pick<Arguments, 'values' | 'open'> {
  const values = new Map<string, unknown>()
  let open = null as Arguments['open']
  let depth = 0
  for (const token of tokens) {
    if (token.name === 'startObject' || token.name === 'startArray') depth++
    else if (token.name === 'endObject' || token.name === 'endArray') open = --depth > 1 ? open : null
    else if (depth !== 1) continue
    else if (token.name === 'keyValue') open = { key: strings[Number(token.value)] ?? '', text: null }
    else if (!open || token.name === 'startNumber' || token.name === 'numberChunk') continue
    else if (token.name === 'startString') open.text = ''
    else if (token.name === 'stringChunk') open.text = strings[Number(token.value)] ?? ''
    else {
      if (token.name === 'endString') values.set(open.key, open.text)
      if (token.name === 'trueValue' || token.name === 'falseValue') values.set(open.key, token.value)
      open = null
    }
  }
  if (open?.text) open.text = withoutHalfPair(open.text)
  return { values: Object.fromEntries(values), open }
}
