// What a request tells the model about its last response.
import { OUTPUT_LIMIT } from '../check/criteria.js'
import type { WireMessage } from './wire/protocol.js'

export interface Notice {
  /** How much of the file the harness says that it holds. */
  keptChars: number | null
  pieceChars: number | null
}

/** That it stopped short, the limit that it met, or what to do about it. */
const NOTICE_WORDS = [
  /\bcut\b|\b(?:was|got|been) cutoff\b|truncat|\bincomplete\b|\b(?:stopped|ended) (?:early|short|prematurely|mid)|截断/i,
  OUTPUT_LIMIT,
  /\b(?:token|length) (?:limit|cap|budget|maximum)\b|\bmax(?:imum)? (?:length|number of (?:output )?tokens)\b/i,
  /\bout of (?:output )?(?:tokens|room)\b|\b(?:finish|stop)[ _]reason\W+(?:was\W+)?length\b|too (?:long|large|big)\b|[太过][长大]/i,
  /\b(?:in|into|smaller|shorter) (?:pieces|parts|chunks)\b|\b(?:smaller|shorter) (?:calls|writes|edits|steps)\b|\bsplit (?:it|the|your)\b|分[段块批]/i,
]
const KEPT = /(\d[\d,]*) characters\b(?:(?!characters).){0,400}?\b(?:kept|saved|staged)\b/gi
const PIECE = /(?:at most|no more than|up to) (\d[\d,]*) characters/gi

const linesOf = (messages: readonly WireMessage[]): string[] => messages.flatMap(({ text }) => text.split('\n'))

/** The system prompt and all that follows the model's last message, less the lines that it had at the start. */
export function newsIn(messages: readonly WireMessage[], opening: readonly WireMessage[]): string {
  const old = new Set(linesOf(opening))
  const last = messages.findLastIndex(({ role }) => role === 'assistant')
  return linesOf(messages.filter(({ role }, index) => role === 'system' || index > last))
    .filter((line) => !old.has(line))
    .join('\n')
}

/** Null unless the news says that a response was cut. A bare complaint about bad JSON does not. */
export function noticeIn(news: string): Notice | null {
  const lastFigure = (pattern: RegExp): number | null => {
    const digits = [...news.matchAll(pattern)].at(-1)?.[1]
    return digits === undefined ? null : Number(digits.replaceAll(',', ''))
  }
  return NOTICE_WORDS.some((pattern) => pattern.test(news))
    ? { keptChars: lastFigure(KEPT), pieceChars: lastFigure(PIECE) }
    : null
}

const ANCHOR_CHARS = 40
/** A harness may trim the end of what it kept, or stop at a whole line. */
const LOST_CHARS = 200

/** How much of the `sent` start of an answer the request shows, as the model's own message or as a quotation. */
export function shownChars(sent: string, messages: readonly WireMessage[]): number {
  const history = messages.map(({ text }) => text).join('\n')
  for (let end = sent.length; end >= Math.max(ANCHOR_CHARS, sent.length - LOST_CHARS); end--)
    if (history.includes(sent.slice(end - ANCHOR_CHARS, end))) return end
  return 0
}
