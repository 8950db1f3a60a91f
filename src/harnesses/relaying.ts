// What the set-ups for `relay --harness` share. Each redirects, for one run, only the base URLs that lie under the
// upstream, so that no other provider's key can reach it.
import { readFileSync } from 'node:fs'
import stripComments from 'strip-json-comments'
import { systemErrorMessage } from '../logs/problems.js'
import { asObject, isObject, parseObject, type JsonObject } from '../session/json.js'
import { InputError } from '../session/session.js'

/** Of providers that several harnesses know by name, without the version. */
export const KNOWN_URLS: Readonly<Record<string, string>> = {
  anthropic: 'https://api.anthropic.com',
  deepseek: 'https://api.deepseek.com',
  openai: 'https://api.openai.com/v1',
  openrouter: 'https://openrouter.ai/api/v1',
}

/** Maps are merged by key. Anything else in `later` replaces what was there. */
export function merged(earlier: unknown, later: JsonObject): JsonObject {
  const over = ([key, value]: [string, unknown]): [string, unknown] => [
    key,
    isObject(value) ? merged(asObject(earlier)[key], value) : value,
  ]
  return { ...asObject(earlier), ...Object.fromEntries(Object.entries(later).map(over)) }
}

/** Empty if there is no such file. */
export function settingsText(path: string): string {
  try {
    return readFileSync(path, 'utf8').replace(/^\uFEFF/, '')
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return ''
    throw new InputError(`${path}: ${systemErrorMessage(error)}`)
  }
}

/** A parser's own message may quote a key. */
export function jsonSettings(name: string, text: string = settingsText(name)): JsonObject {
  const settings = parseObject(stripComments(text, { trailingCommas: true }).trim() || '{}')
  if (!settings) throw new InputError(`${name}: not a JSON object`)
  return settings
}

/** The values of a flag, and the words without it. */
export function takeFlag(words: readonly string[], ...names: string[]): { values: string[]; rest: string[] } {
  const values: string[] = []
  const rest: string[] = []
  const left = [...words]
  while (left.length > 0 && left[0] !== '--') {
    const word = left.shift()!
    const name = names.find((one) => word === one || word.startsWith(`${one}=`))
    if (name === undefined) rest.push(word)
    else values.push(word === name ? (left.shift() ?? '') : word.slice(name.length + 1))
  }
  return { values, rest: [...rest, ...left] }
}
