// Values to words.
import { quote } from 'shell-quote'

/** Controls that a terminal acts on, and marks that reorder or break a line. */
// oxlint-disable-next-line no-control-regex
const UNSAFE = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g

/** JSON escapes the low controls by itself. */
const UNSAFE_IN_JSON = new RegExp(UNSAFE.source.replace(String.raw`\0-\x1f`, ''), 'g')

const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Text from a log or a file name, made inert and kept to one line. */
export const safe = (text: string): string => text.replace(/\t/g, '  ').replace(UNSAFE, escaped)

/** JSON that is also safe to print. */
export const json = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(UNSAFE_IN_JSON, escaped)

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

export const UNKNOWN = 'unknown'
/** For an unknown value in a table. */
export const BLANK = '?'

export const number = (value: number | null, unknown: string = UNKNOWN): string =>
  value === null ? unknown : String(Math.round(value)).replace(/\B(?=(?:\d{3})+$)/g, ',')

export const plural = (count: number, noun: string, nouns: string = `${noun}s`): string =>
  `${number(count)} ${count === 1 ? noun : nouns}`

export const percent = (part: number | null, whole: number | null, unknown: string = UNKNOWN): string =>
  part === null || whole === null ? unknown : `${((part / whole) * 100).toFixed(1)}%`

export const minutes = (ms: number): string => (ms / 60_000).toFixed(1)

export function duration(ms: number | null, unknown: string = UNKNOWN): string {
  if (ms === null) return unknown
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${minutes(ms)} min`
}

const UUID_START = /^(?:session-)?([\da-f]{8})-[\da-f]{4}-/

export const shortId = (id: string): string => UUID_START.exec(id)?.[1] ?? safe(id).slice(0, 24)

export function sessionName(session: { id: string; label: string | null; simulated?: boolean }): string {
  const { id, label, simulated } = session
  return `${shortId(id)}${simulated ? ' (simulated)' : ''}${label === null ? '' : ` ${safe(label)}`}`
}

/** How long a call's arguments are. */
export const characters = (count: number | null): string =>
  count === null ? 'size not logged' : `${plural(count, 'character')} of JSON`

export function place(at: { turn: number | null; step: number | null; attempt: number | null }): string {
  const parts = Object.entries({ turn: at.turn, step: at.step, attempt: at.attempt })
  return parts.flatMap(([name, value]) => (value === null ? [] : `${name} ${value}`)).join(' ')
}

/** `turn.step`, with the attempt when it is a retry. */
export const shortPlace = ({ turn, step, attempt }: Parameters<typeof place>[0]): string =>
  `${turn ?? BLANK}${step === null ? '' : `.${step}`}${(attempt ?? 1) > 1 ? `#${attempt}` : ''}`

/** A line to paste into a shell. */
export const command = (words: readonly (string | number)[]): string =>
  ['cutoff', ...words.map((word) => (/^[\w@%+=:,./-]+$/.test(String(word)) ? word : quote([safe(String(word))])))].join(
    ' ',
  )

/** A path as an argument, which must not be taken for an option. */
export const pathArgument = (path: string): string => (/^-./.test(path) ? `./${path}` : path)
