// Where one text repeats another. Comparison is exact, and takes linear time.

/** A shorter repeat may be chance. */
export const LEAST_REPEAT = 40

/** The length of the longest proper start of `text` that is also its end. */
function borderOf(text: string): number {
  const borders = new Int32Array(text.length)
  for (let at = 1, length = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    while (length > 0 && code !== text.charCodeAt(length)) length = borders[length - 1]!
    if (code === text.charCodeAt(length)) length++
    borders[at] = length
  }
  return borders.at(-1) ?? 0
}

/** The longest start of `next` with which `earlier` ends. */
export function overlapOf(earlier: string, next: string): string {
  const shorter = Math.min(earlier.length, next.length)
  // A long overlap starts where the start of `next` occurs, and the native search for that is far quicker.
  const first = earlier.indexOf(next.slice(0, LEAST_REPEAT), earlier.length - shorter)
  const most = Math.min(shorter, first < 0 ? LEAST_REPEAT : earlier.length - first)
  if (most === 0) return ''
  // U+FFFF is no character, so a border that passed it would not be text.
  const length = borderOf(`${next.slice(0, most)}\uffff${earlier.slice(-most)}`)
  return length <= most ? next.slice(0, length) : ''
}

export function commonStart(one: string, other: string): string {
  let length = 0
  while (length < one.length && one.charCodeAt(length) === other.charCodeAt(length)) length++
  return one.slice(0, length)
}

export const occursOnce = (part: string, text: string): boolean => {
  const at = text.indexOf(part)
  return at >= 0 && !text.includes(part, at + 1)
}

/** `part` marks one place in `text`: it is there once, and does not repeat itself as equal rows do. */
export const isDistinct = (part: string, text: string): boolean =>
  borderOf(part) < Math.min(LEAST_REPEAT, part.length / 2) && occursOnce(part, text)

/** `at`, or just before it if that would part a surrogate pair. */
export const characterAt = (text: string, at: number): number =>
  at > 0 && /[\udc00-\udfff]/.test(text.charAt(at)) ? at - 1 : at

/** A line is not worth repeating from further back. */
const LONGEST_LINE = 200

/** The start of the line that holds `at`; in a long line, `at` itself. */
export function lineStart(text: string, at: number): number {
  if (at <= 0) return 0
  const from = Math.max(0, at - LONGEST_LINE - 1)
  const start = from + text.slice(from, at).lastIndexOf('\n') + 1
  return at - start > LONGEST_LINE ? characterAt(text, at) : start
}

/** The end of `kept` that a follow-up is asked to repeat: long enough to fit in one place, or else all of it. */
export function quoteOf(kept: string): string {
  for (let length = LEAST_REPEAT + 10; ; length *= 2) {
    const start = lineStart(kept, kept.trimEnd().length - length)
    const nextWord = start > 0 && kept[start - 1] !== '\n' ? kept.slice(start, start + 10).indexOf(' ') + 1 : 0
    const quote = kept.slice(start + nextWord)
    if (start === 0 || (quote.trim().length >= LEAST_REPEAT && isDistinct(quote.trimStart(), kept))) return quote
  }
}

/** What follows the repeat of `kept`'s end with which `next` begins. Null unless that fits in one place only. */
export function afterRepeat(kept: string, next: string): string | null {
  // Blank space before a repeat is easily lost or added, and says nothing of its place.
  const [earlier, later] = [kept.trimStart(), next.trimStart()]
  if (earlier.length < LEAST_REPEAT) return later.startsWith(earlier) ? later.slice(earlier.length) : null
  const overlap = overlapOf(earlier, later)
  return overlap.length >= LEAST_REPEAT && isDistinct(overlap, earlier) ? later.slice(overlap.length) : null
}
