// What a request tells the model about its last response.
import { tellsOfCut } from '../../session/notice.js'
import type { WireMessage } from './wire/protocol.js'

export interface Notice {
  /** How much of the file the harness says that it holds. */
  keptChars: number | null
  pieceChars: number | null
}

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

/** Null unless the news says that a response was cut. */
export function noticeIn(news: string): Notice | null {
  const lastFigure = (pattern: RegExp): number | null => {
    const digits = [...news.matchAll(pattern)].at(-1)?.[1]
    return digits === undefined ? null : Number(digits.replaceAll(',', ''))
  }
  return tellsOfCut(news) ? { keptChars: lastFigure(KEPT), pieceChars: lastFigure(PIECE) } : null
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
