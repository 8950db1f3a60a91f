// Filler of a text's size. Equal texts get equal filler and others never do, since a call counts as made again
// only when its arguments are the same. A serial number sees to that; a hash would let a guess be confirmed.
import { hash } from 'node:crypto'
import { textStopsShort } from '../../session/cut.js'

const ESCAPED = /["\\\n\r\t\b\f]/g
const LONGEST_KEY = 64
const FIRST_IDEOGRAPH = 0x4e00
const IDEOGRAPHS = 20_000

const escapesIn = (text: string): number => text.length - text.replace(ESCAPED, '').length

export class Filler {
  private readonly serials = new Map<string, Map<string, number>>()

  /** On one line. */
  word(text: string): string {
    return tag(this.serial('', text), text.length).padStart(text.length, 'x')
  }

  /**
   * Evenly spread line breaks stand for the characters that JSON escapes, so the size holds once it is encoded too.
   * The result is longer than the text only if `head` and `tail` do not fit.
   */
  text(text: string, head: string = '', tail: string = ''): string {
    const room = Math.max(0, text.length - head.length - tail.length)
    const end = tag(this.serial(head + tail, text), room)
    const size = Math.max(0, room - end.length)
    const breaks = Math.max(0, Math.min(escapesIn(text) - escapesIn(head), (size >> 1) - 1))
    const line = 'x'.repeat(Math.max(0, Math.floor(size / (breaks + 1)) - 1))
    return head + `${line}\n`.repeat(breaks).padEnd(size, 'x') + end + tail
  }

  /** An answer keeps only what shows whether it was cut: that it is blank, or ends in a fence or with a sentence. */
  prose(text: string): string {
    if (text.trim() === '') return ' '.repeat(text.length)
    const sign = textStopsShort({ text, calls: [] })
    return this.text(text, sign === 'text-in-open-fence' ? '```' : '', sign === null ? '.' : '').slice(0, text.length)
  }

  /** What each global pattern needs of its matches stays where it is, on the line that it was on. */
  keeping(text: string, patterns: readonly RegExp[]): string {
    const matches = patterns.flatMap((pattern) =>
      [...text.matchAll(pattern)].map(({ 0: found, index }) => ({ index, kept: needed(found, pattern) })),
    )
    if (matches.length === 0) return this.text(text)
    const units = this.word(text).split('')
    for (const { kept, index } of matches) units.fill(' ', Math.max(0, index - 1), index + kept.length + 1)
    let lineEnd = 0
    for (const { kept, index } of matches.sort((a, b) => a.index - b.index)) {
      units.splice(index, kept.length, ...kept.split(''))
      if (lineEnd >= 0 && lineEnd <= index) lineEnd = text.indexOf('\n', index + kept.length)
      if (lineEnd > 0) units[lineEnd] = '\n'
    }
    return units.join('')
  }

  /** A JSON number, as written, to another of its length. */
  digits(token: string): string {
    if (token.startsWith('-')) return `-${this.digits(token.slice(1))}`
    const rest = token.length - 1
    return rest === 0 ? token : `1${String(this.serial('#', token)).padStart(rest, '0').slice(-rest)}`
  }

  private serial(kind: string, text: string): number {
    const group = `${text.length} ${kind}`
    const seen = this.serials.get(group) ?? new Map<string, number>()
    const key = text.length > LONGEST_KEY ? hash('sha1', text, 'base64') : text
    if (!seen.has(key)) this.serials.set(group, seen.set(key, seen.size))
    return seen.get(key)!
  }
}

/** Nothing for the first text of a size. Where digits do not fit, ideographs hold more. */
function tag(serial: number, room: number): string {
  if (serial === 0) return ''
  if (String(serial).length <= room) return String(serial)
  let text = ''
  for (let rest = serial; rest > 0; rest = Math.floor(rest / IDEOGRAPHS))
    text += String.fromCharCode(FIRST_IDEOGRAPH + (rest % IDEOGRAPHS))
  return text
}

/** The match without the characters for which any other would do. */
function needed(match: string, { source, flags }: RegExp): string {
  const whole = new RegExp(`^(?:${source})$`, flags.replace('g', ''))
  let kept = match
  for (let index = 0; index < kept.length; index++) {
    const blanked = `${kept.slice(0, index)}x${kept.slice(index + 1)}`
    if (whole.test(blanked)) kept = blanked
  }
  return kept
}
