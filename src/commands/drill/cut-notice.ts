// What a request tells the model about its last response.
import { tellsOfCut } from '../../session/notice.js'
import type { WireMessage } from '../../wire/codec.js'

export interface Notice {
  /** How much of the file the harness says that it holds. */
  keptChars: number | null
  pieceChars: number | null
}

const KEPT = /(\d[\d,]*) characters\b(?:(?!characters).){0,400}?\b(?:kept|saved|staged)\b/gi
const PIECE = /(?:at most|no more than|up to) (\d[\d,]*) characters/gi

const lastMatch = (news: string, pattern: RegExp): RegExpExecArray | undefined => [...news.matchAll(pattern)].at(-1)

function lastFigure(news: string, pattern: RegExp): number | null {
  const digits = lastMatch(news, pattern)?.[1]
  return digits === undefined ? null : Number(digits.replaceAll(',', ''))
}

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
  return tellsOfCut(news) ? { keptChars: lastFigure(news, KEPT), pieceChars: lastFigure(news, PIECE) } : null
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

/** A request to send the work again from a given place, as the relay makes. */
export interface Resumption {
  from: number
  pieceChars: number | null
  /** What to end the text with, when it stops short of the work's end. */
  moreMark: string | null
}

const REPEAT =
  /\b(?:begin|start)(?:ning|ing)? with (?:exactly )?(?:the|these|this) (?:\w+ )?(?:lines|words|text)|\brepeat (?:this|these|the following)\b/gi
const MORE_MARK = /\bend (?:it|the text) with (\S+?)[,.]?(?:\s|$)/gi

/** Null unless the news quotes a place in `work` to begin at, or offers a mark for sending it from its start. */
export function resumptionIn(news: string, work: string): Resumption | null {
  const asked = { pieceChars: lastFigure(news, PIECE), moreMark: lastMatch(news, MORE_MARK)?.[1] ?? null }
  const repeat = lastMatch(news, REPEAT)
  if (!repeat) return asked.moreMark === null ? null : { from: 0, ...asked }
  // A patch marks each line that it adds, and its quotation does too.
  const quoted = news.slice(repeat.index).replace(/^\+/gm, '')
  for (let at = 0; at + ANCHOR_CHARS <= quoted.length; at++) {
    const from = /\s/.test(quoted.charAt(at)) ? -1 : work.indexOf(quoted.slice(at, at + ANCHOR_CHARS))
    if (from >= 0) return { from, ...asked }
  }
  return { from: 0, ...asked }
}
