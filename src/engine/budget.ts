// Token arithmetic: how much room a request has, and how large a piece should be to fit it.
import type { Limits, Reply, Usage } from '../session/reply.js'

/** For a response that reports no usage. Source code runs from about 2.7 to 4. */
const USUAL_CHARS_PER_TOKEN = 3

/** A piece leaves room for its envelope, its escapes and some reasoning. */
const PIECE_SHARE = 0.75
const LEAST_WINDOW_MARGIN = 10_000
const LEAST_REQUEST = 4000

interface Measured {
  reply: Reply
  usage: Usage | null
}

const streamedChars = ({ reasoning, text, calls }: Reply): number =>
  calls.reduce((sum, call) => sum + call.arguments.length, reasoning.length + text.length)

/** As reported, or else estimated from the length. */
export const spentTokens = ({ reply, usage }: Measured): number =>
  usage?.outputTokens ?? Math.ceil(streamedChars(reply) / USUAL_CHARS_PER_TOKEN)

/** Measured on the response itself, unless it is too short to tell. */
export function charsPerToken(response: Measured): number {
  const ratio = streamedChars(response.reply) / spentTokens(response)
  return spentTokens(response) >= 100 && ratio >= 1 ? ratio : USUAL_CHARS_PER_TOKEN
}

export const pieceChars = (limitTokens: number, response: Measured): number =>
  Math.max(1, Math.floor(limitTokens * PIECE_SHARE * charsPerToken(response)))

/** The ceiling, lowered to what the window has room for. */
export function clampToWindow(ceiling: number, { contextWindow }: Limits, promptTokens: number | null): number {
  if (contextWindow === null || promptTokens === null) return ceiling
  const margin = Math.max(LEAST_WINDOW_MARGIN, Math.round(contextWindow / 20))
  return Math.min(ceiling, Math.max(LEAST_REQUEST, contextWindow - promptTokens - margin))
}
