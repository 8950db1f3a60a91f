// Filler of a text's size. It does not repeat itself, since repetition is a finding.
import { digestOf } from '../../census/delivery-keys.js'
import { inIdeographs } from '../sharing/stand-ins.js'

/** No word or command is made of these. */
const LETTERS = 'jqxz'
const POOL_CHARS = 1 << 20
const LONGEST_KEY = 64
/** For a serial number among all texts, and a letter after it. */
const ROOMY_CHARS = 9

/** From a letter to its full-width form, which takes three bytes. */
const TO_WIDE = 0xfee0

const pools: string[] = []

function fromPool(length: number, wide: boolean): string {
  const pool = (pools[Number(wide)] ??= newPool(wide))
  return length <= POOL_CHARS ? pool.slice(0, Math.max(0, length)) : ''.padEnd(length, pool)
}

function newPool(wide: boolean): string {
  const units = wide ? new Uint16Array(POOL_CHARS) : new Uint8Array(POOL_CHARS)
  for (let index = 0, state = 1; index < POOL_CHARS; index++) {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0
    units[index] = LETTERS.charCodeAt(state >>> 30) + (wide ? TO_WIDE : 0)
  }
  return Buffer.from(units.buffer).toString(wide ? 'utf16le' : 'latin1')
}

/** Letters that are the same on every run, and take `moreBytes` more than ASCII would. None needs an escape in JSON. */
export function noise(length: number, moreBytes: number = 0): string {
  if (moreBytes === 0) return fromPool(length, false)
  const wide = fromPool(Math.min(length, moreBytes >> 1), true)
  const odd = moreBytes % 2 === 1 && wide.length < length ? 'ž' : ''
  return wide + odd + fromPool(length - wide.length - odd.length, false)
}

const moreBytesIn = (text: string): number => Buffer.byteLength(text) - text.length

/** As many characters, and as many bytes. */
export const noiseFor = (text: string): string => noise(text.length, moreBytesIn(text))

function escapesIn(text: string): number {
  let count = 0
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index)
    if (unit < 0x20 || unit === 0x22 || unit === 0x5c) count++
  }
  return count
}

/** Noise with line breaks spread evenly through it. */
function lines(length: number, breaks: number, moreBytes: number): string {
  const letters = noise(length - breaks, moreBytes)
  const width = Math.floor(letters.length / (breaks + 1))
  let spread = ''
  for (let line = 0; line < breaks; line++) spread += `${letters.slice(line * width, (line + 1) * width)}\n`
  return spread + letters.slice(breaks * width)
}

export const isBlank = (text: string): boolean => !/\S/.test(text)

/**
 * Equal texts get equal filler and others never do, since a call counts as made again only when its arguments are the
 * same. A serial number sees to that; a hash would let a guess be confirmed.
 */
export class Filler {
  private readonly serials = new Map<string, Map<string, number>>()

  /** On one line. */
  word(text: string): string {
    return this.text(text, '', '', 0)
  }

  /**
   * Line breaks stand for the characters that JSON escapes, so the size holds once it is encoded too.
   * The result is longer than the text only if `head` and `tail` do not fit.
   */
  text(text: string, head: string = '', tail: string = '', breaks: number = escapesIn(text) - escapesIn(head)): string {
    const room = Math.max(0, text.length - head.length - tail.length)
    const tag = room >= ROOMY_CHARS ? String(this.serial('', text)) : this.shortTag(text, room, head + tail)
    const size = Math.max(0, room - tag.length)
    return head + tag + lines(size, Math.max(0, Math.min(breaks, (size >> 1) - 1)), moreBytesIn(text)) + tail
  }

  /** A JSON number, as written, to another of its length. */
  digits(token: string): string {
    if (token.startsWith('-')) return `-${this.digits(token.slice(1))}`
    const rest = token.length - 1
    return rest === 0
      ? token
      : `1${String(this.serial(`#${rest}`, token))
          .padStart(rest, '0')
          .slice(-rest)}`
  }

  /** Among the texts of one size, of which the first needs none. Where digits do not fit, ideographs hold more. */
  private shortTag(text: string, room: number, ends: string): string {
    const serial = this.serial(`${text.length} ${ends}`, text)
    return serial === 0 ? '' : String(serial).length <= room ? String(serial) : inIdeographs(serial)
  }

  private serial(series: string, text: string): number {
    const seen = this.serials.get(series) ?? new Map<string, number>()
    const key = text.length > LONGEST_KEY ? digestOf(text) : text
    if (!seen.has(key)) this.serials.set(series, seen.set(key, seen.size))
    return seen.get(key)!
  }
}
