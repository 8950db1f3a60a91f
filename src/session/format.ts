// Values to words.

/** Controls that a terminal acts on, and marks that reorder or break a line. */
// oxlint-disable-next-line no-control-regex
export const UNSAFE = /[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g

export const escapedUnit = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Text from a log or a file name, made inert and kept to one line. */
export const safe = (text: string): string => text.replace(/\t/g, '  ').replace(UNSAFE, escapedUnit)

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

/** An id that starts with its time needs all of that to stand apart: a UUID of version 7, or a prefix and 12 digits. */
const TIMED_START = /^[\da-f]{8}-[\da-f]{4}(?=-7)|^[a-z]{3}_[\da-f]{12}(?=\w{14}$)/
const UUID_START = /^(?:session-)?([\da-f]{8})-[\da-f]{4}-/

export const timedStartOf = (id: string): string | null => TIMED_START.exec(id)?.[0] ?? null

export const shortId = (id: string): string => timedStartOf(id) ?? UUID_START.exec(id)?.[1] ?? safe(id).slice(0, 24)

export function sessionName(session: { id: string; label: string | null; simulated?: boolean }): string {
  const { id, label, simulated } = session
  return `${shortId(id)}${simulated ? ' (simulated)' : ''}${label === null ? '' : ` ${safe(label)}`}`
}

/** How long a call's arguments are. */
export const characters = (count: number | null): string =>
  count === null ? 'size not logged' : `${plural(count, 'character')} of arguments`

export function place(at: { turn: number | null; step: number | null; attempt: number | null }): string {
  const parts = Object.entries({ turn: at.turn, step: at.step, attempt: at.attempt })
  return parts.flatMap(([name, value]) => (value === null ? [] : `${name} ${value}`)).join(' ')
}

/** `turn.step`, with the attempt when it is a retry. */
export const shortPlace = ({ turn, step, attempt }: Parameters<typeof place>[0]): string =>
  `${turn ?? BLANK}${step === null ? '' : `.${step}`}${(attempt ?? 1) > 1 ? `#${attempt}` : ''}`
