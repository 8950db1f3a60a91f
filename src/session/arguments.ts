// Reads tool arguments up to the point where they stop, and repairs nothing.
import { getManyValues, isMany } from 'stream-chain/defs.js'
import { jsonParser, type Token } from 'stream-json/core/parser.js'
import { parseObject, type JsonObject } from './json.js'

export interface Arguments {
  /** `open`: valid as far as it goes. `invalid`: no continuation could make it a JSON object. */
  state: 'complete' | 'open' | 'invalid'
  /** Top-level arguments that arrived whole. Of unfinished JSON, only the strings and booleans. */
  values: JsonObject
  /** The argument that was streaming, decoded up to its last whole character; `text` is null unless it is a string. */
  open: { key: string; text: string | null } | null
}

export function readArguments(text: string): Arguments {
  const values = text.trim() === '' ? null : parseObject(text)
  if (values) return { state: 'complete', values, open: null }
  const { tokens, valid } = tokenize(text)
  const isObjectSoFar = tokens.length === 0 || tokens[0]?.name === 'startObject'
  return isObjectSoFar
    ? { state: valid ? 'open' : 'invalid', ...collect(tokens) }
    : { state: 'invalid', values: {}, open: null }
}

/** The text of a string argument, whole or as far as it streamed. */
export function streamedText(args: Arguments, key: string): string | null {
  const value = args.values[key]
  if (typeof value === 'string') return value
  return args.open?.key === key ? args.open.text : null
}

/** The tokens before the first error. The parser discards the piece in which it fails, so that one is halved. */
function tokenize(text: string): { tokens: Token[]; valid: boolean } {
  const whole = tokensOf(text)
  if (whole) return { tokens: whole, valid: true }
  let tokens: Token[] = []
  for (let good = 0, bad = text.length; bad - good > 1; ) {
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

function collect(tokens: readonly Token[]): Pick<Arguments, 'values' | 'open'> {
  const values = new Map<string, unknown>()
  let open = null as Arguments['open']
  let depth = 0
  for (const token of tokens) {
    if (token.name === 'startObject' || token.name === 'startArray') depth++
    else if (token.name === 'endObject' || token.name === 'endArray') open = --depth > 1 ? open : null
    else if (depth !== 1) continue
    else if (token.name === 'keyValue') open = { key: token.value, text: null }
    else if (!open || token.name === 'startNumber' || token.name === 'numberChunk') continue
    else if (token.name === 'startString') open.text = ''
    else if (token.name === 'stringChunk') open.text += token.value
    else {
      if (token.name === 'endString') values.set(open.key, open.text)
      if (token.name === 'trueValue' || token.name === 'falseValue') values.set(open.key, token.value)
      open = null
    }
  }
  return { values: Object.fromEntries(values), open }
}
