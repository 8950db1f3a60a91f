// Token arithmetic: how much room a request has, and how large a piece should be to fit it.
import type { Message } from '../session/message.js'
import { streamedChars, type Reply, type Usage } from '../session/reply.js'

/** For a response that reports no usage. Source code runs from about 2.7 to 4. */
const USUAL_CHARS_PER_TOKEN = 3

/** A piece leaves room for its envelope, its escapes and some reasoning. */
export const PIECE_SHARE = 0.75
/** In JSON, source code keeps at least this share of its length for the text itself. */
const USUAL_TEXT_SHARE = 0.85
const LEAST_WINDOW_MARGIN = 10_000
export const LEAST_REQUEST = 4000

/** Stands in for the system prompt and the tool schemas, until a response reports its usage. */
const UNSEEN_PROMPT_TOKENS = 20_000
const NEW_MESSAGE_FACTOR = 1.5

export interface Measured {
  reply: Reply
  usage: Usage | null
}

/** As reported, or else estimated from the length. */
export const spentTokens = ({ reply, usage }: Measured): number =>
  usage?.outputTokens ?? Math.ceil(streamedChars(reply) / USUAL_CHARS_PER_TOKEN)

/** Measured on the response itself, unless it is too short to tell. */
export function charsPerToken(response: Measured): number {
  const ratio = streamedChars(response.reply) / spentTokens(response)
  return spentTokens(response) >= 100 && ratio >= 1 ? ratio : USUAL_CHARS_PER_TOKEN
}

const ESCAPE_SAMPLE_CHARS = 8000

/** A piece is stated in characters of text, but streams as JSON. Below 1 when escapes outgrow the room left for them. */
export function escapeFactor({ calls }: Reply): number {
  const json = calls.at(-1)?.arguments.slice(-ESCAPE_SAMPLE_CHARS) ?? ''
  const textShare = json.replace(/\\(?:u....|.)/g, '_').length / json.length
  return textShare < USUAL_TEXT_SHARE ? textShare / USUAL_TEXT_SHARE : 1
}

/** At the density of `response`, if there is one to go by. */
export function pieceChars(limitTokens: number, response?: Measured): number {
  const density = response ? charsPerToken(response) * escapeFactor(response.reply) : USUAL_CHARS_PER_TOKEN
  return Math.max(1, Math.floor(limitTokens * PIECE_SHARE * density))
}

/** The ceiling, lowered to what the window has room for. */
export function clampToWindow(ceiling: number, contextWindow: number | null, promptTokens: number): number {
  if (contextWindow === null) return ceiling
  const margin = Math.max(LEAST_WINDOW_MARGIN, Math.round(contextWindow / 20))
  return Math.min(ceiling, Math.max(LEAST_REQUEST, contextWindow - promptTokens - margin))
}

function tokensOf(messages: readonly Message[]): number {
  let chars = 0
  for (const message of messages) {
    chars += message.text.length
    if (message.role === 'assistant') for (const call of message.calls) chars += call.arguments.length
  }
  return Math.ceil(chars / 4)
}

/** `usedTokens` is the prompt and output of the latest response, if it reported them. */
export function estimatePrompt(messages: readonly Message[], usedTokens: number | null): number {
  if (usedTokens === null) return tokensOf(messages) + UNSEEN_PROMPT_TOKENS
  const added = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
  return usedTokens + Math.ceil(NEW_MESSAGE_FACTOR * tokensOf(added))
}
