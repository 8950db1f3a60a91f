// Decides whether a response was cut, and by which limit. The census and the engine both ask here.
import { readArguments } from './arguments.js'
import { streamedChars, type Call, type Limits, type NormalFinish, type Reply, type Usage } from './reply.js'

const CUT_KINDS = ['output-cap', 'window-filled', 'server-cap', 'masked-truncation'] as const
export type CutKind = (typeof CUT_KINDS)[number]

export const isCutKind = (kind: string): kind is CutKind => (CUT_KINDS as readonly string[]).includes(kind)

/** Why a kind is an inference and not something that the log states. The rule that gives a sign has its words. */
export type Inference = string

export interface Cut {
  kind: CutKind
  inferredFrom: Inference[]
}

export interface Ending {
  finish: NormalFinish
  usage: Usage | null
  limits: Limits
  /** Called only when the figures leave the question open, since a reply can be costly to rebuild. */
  reply(): Reply
}

const AT_CAP_SHARE = 0.99
const FULL_WINDOW_ROOM_TOKENS = 10_000

const isAtCap = (outputTokens: number | undefined, cap: number | null): boolean =>
  outputTokens !== undefined && cap !== null && outputTokens >= cap * AT_CAP_SHARE

/** The model did not clearly end the stream itself, so an empty last call may have been cut short. */
export const mayHaveStoppedEarly = (finish: string, usage: Usage | null, { cap }: Limits): boolean =>
  (finish !== 'stop' && finish !== 'tool-calls') || isAtCap(usage?.outputTokens, cap)

/** A prompt this far past the declared window was accepted, so the real one is larger. */
export const disprovesWindow = (promptTokens: number, contextWindow: number): boolean =>
  promptTokens > contextWindow * 1.1

export function cutOf(ending: Ending): Cut | null {
  return ending.finish === 'max-tokens' ? reportedCut(ending) : maskedCut(ending)
}

/** A finish reason that the adapter did not know, as the error's code or in its message. */
export const STOP_REASON =
  /\b(?:(?:stop|finish)[ _]?reason|stopped|incomplete)\W{1,4}(max_(?:output_)?tokens|length|model_context_window_exceeded)\b/i
export const BLOCK_LEFT_OPEN = /without settled blocks/

/** For an attempt that ended in an error. A request that was refused has a status, and streamed nothing. */
export function cutInError(
  { code, message, status }: { code: string | null; message: string; status: number | null },
  ending: Omit<Ending, 'finish'>,
): Cut | null {
  if ((status ?? 200) >= 400) return null
  const reason = (STOP_REASON.exec(`stopped: ${code}`) ?? STOP_REASON.exec(message))?.[1]
  if (reason) return /window/i.test(reason) ? { kind: 'window-filled', inferredFrom: [] } : reportedCut(ending)
  const { cap } = ending.limits
  if (code !== 'MALFORMED_RESPONSE' || cap === null) return null
  // There is no usage, and a delta can hold many tokens; but each token is at least a character.
  const reply = ending.reply()
  if (streamedChars(reply) < cap) return null
  const size = isAtCap(reply.deltas, cap) ? 'deltas-at-cap' : 'characters-at-cap'
  if (reply.calls.some(isUnclosed)) return { kind: 'masked-truncation', inferredFrom: [size, 'arguments-unclosed'] }
  if (!BLOCK_LEFT_OPEN.test(message)) return null
  const sign = reply.endedIn === 'tool-call' ? null : textStopsShort(reply)
  return sign || size === 'deltas-at-cap'
    ? { kind: 'masked-truncation', inferredFrom: sign ? [size, sign] : [size] }
    : null
}

/** Its arguments are the start of valid JSON. */
export const isUnclosed = (call: Call): boolean => !call.complete && readArguments(call.arguments).state === 'open'

function reportedCut({ usage, limits: { cap, contextWindow } }: Pick<Ending, 'usage' | 'limits'>): Cut {
  const unlogged: Inference[] = cap === null ? ['cap-not-logged'] : []
  if (!usage) return { kind: 'output-cap', inferredFrom: [...unlogged, 'usage-not-logged'] }
  if (isAtCap(usage.outputTokens, cap)) return { kind: 'output-cap', inferredFrom: [] }
  if (contextWindow === null || usage.promptTokens === null) {
    if (cap !== null) unlogged.push(contextWindow === null ? 'window-not-logged' : 'usage-not-logged')
  } else if (disprovesWindow(usage.promptTokens, contextWindow)) {
    unlogged.push('window-disproved')
  } else {
    const room = contextWindow - usage.promptTokens - usage.outputTokens
    if (room < Math.max(contextWindow / 10, FULL_WINDOW_ROOM_TOKENS))
      return { kind: 'window-filled', inferredFrom: unlogged }
  }
  return { kind: cap === null ? 'output-cap' : 'server-cap', inferredFrom: unlogged }
}

function maskedCut(ending: Ending): Cut | null {
  const { usage, limits } = ending
  if (limits.cap === null) return null
  const spent = usage?.outputTokens ?? ending.reply().deltas
  if (!isAtCap(spent, limits.cap)) return null
  const reply = ending.reply()
  const textSign = spent >= limits.cap && reply.endedIn !== 'tool-call' ? textStopsShort(reply) : null
  const sign = reply.calls.some(stopsShort) ? 'arguments-unclosed' : textSign
  return sign ? { kind: 'masked-truncation', inferredFrom: [usage ? 'output-at-cap' : 'deltas-at-cap', sign] } : null
}

/** Closed but invalid JSON is the model's mistake, wherever it ends. */
const stopsShort = (call: Call): boolean =>
  !call.complete && (!call.arguments.trimEnd().endsWith('}') || isUnclosed(call))

const FENCE = /^ {0,3}(?:```|~~~)/gm
const SENTENCE_END = /(?:[.!?。!?…|]|```|~~~|\p{Extended_Pictographic}\uFE0F?)[*_`"'”’)\])」』]*$/u

export function textStopsShort({ text, calls }: Pick<Reply, 'text' | 'calls'>): Inference | null {
  const visible = text.trimEnd()
  if (visible === '') return calls.length === 0 ? 'reasoning-only' : null
  if ((visible.match(FENCE)?.length ?? 0) % 2 === 1) return 'text-in-open-fence'
  return SENTENCE_END.test(visible.slice(-16)) ? null : 'text-mid-sentence'
}
