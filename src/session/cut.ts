// Decides whether a response was cut, and by which limit. The census and the engine both ask here.
import { readArguments } from './arguments.js'
import { isInFence } from './markup.js'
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

/** More than one token could hold. */
const SEVERAL_TOKENS_CHARS = 64
const MANY_CAPS = 2

/** The output by which to judge, and the sign if it is not the reported one. Null if the stream disproves that. */
function outputOf({
  usage,
  limits: { cap },
  reply,
}: Omit<Ending, 'finish'>): [tokens: number | null, signs: Inference[]] {
  if (!usage) return [null, []]
  const { outputTokens, reasoningTokens } = usage
  if ((reasoningTokens ?? 0) > outputTokens) return [outputTokens + reasoningTokens!, ['reasoning-apart']]
  const isDisproved =
    outputTokens <= 1
      ? streamedChars(reply()) > SEVERAL_TOKENS_CHARS
      : outputTokens >= (cap ?? Infinity) * MANY_CAPS && reply().deltas < outputTokens / MANY_CAPS
  return isDisproved ? [null, ['output-disproved']] : [outputTokens, []]
}

/** What a finding's response really used, as far as the log shows. */
export function believedOutput({
  outputTokens,
  reasoningTokens,
  inferredFrom,
}: Record<'outputTokens' | 'reasoningTokens', number | null> & Pick<Cut, 'inferredFrom'>): number | null {
  if (outputTokens === null || inferredFrom.includes('output-disproved')) return null
  return outputTokens + (inferredFrom.includes('reasoning-apart') ? (reasoningTokens ?? 0) : 0)
}

function reportedCut(ending: Omit<Ending, 'finish'>): Cut {
  const {
    usage,
    limits: { cap, contextWindow },
  } = ending
  const [believed, signs] = outputOf(ending)
  const unlogged: Inference[] = cap === null ? ['cap-not-logged', ...signs] : signs
  if (!usage) return { kind: 'output-cap', inferredFrom: [...unlogged, 'usage-not-logged'] }
  const output = believed ?? ending.reply().deltas
  if (isAtCap(output, cap))
    return { kind: 'output-cap', inferredFrom: believed === null ? [...signs, 'deltas-at-cap'] : signs }
  if (contextWindow === null || usage.promptTokens === null) {
    if (cap !== null) unlogged.push(contextWindow === null ? 'window-not-logged' : 'usage-not-logged')
  } else if (disprovesWindow(usage.promptTokens, contextWindow)) {
    unlogged.push('window-disproved')
  } else {
    const room = contextWindow - usage.promptTokens - output
    if (room < Math.max(contextWindow / 10, FULL_WINDOW_ROOM_TOKENS))
      return { kind: 'window-filled', inferredFrom: unlogged }
  }
  return { kind: cap === null || believed === null ? 'output-cap' : 'server-cap', inferredFrom: unlogged }
}

function maskedCut(ending: Ending): Cut | null {
  const { cap } = ending.limits
  if (cap === null) return null
  const [believed, signs] = outputOf(ending)
  const spent = believed ?? ending.reply().deltas
  if (!isAtCap(spent, cap)) return null
  const reply = ending.reply()
  const textSign = spent >= cap && reply.endedIn !== 'tool-call' ? textStopsShort(reply) : null
  const sign = reply.calls.map(stopsShort).find(Boolean) ?? textSign
  const size = believed === null ? 'deltas-at-cap' : 'output-at-cap'
  return sign ? { kind: 'masked-truncation', inferredFrom: [...signs, size, sign] } : null
}

/** Closed but invalid JSON is the model's mistake, wherever it ends. */
function stopsShort(call: Call): Inference | null {
  if (call.complete) return null
  const { state } = readArguments(call.arguments)
  if (state === 'complete') return 'main-text-missing'
  return state === 'open' || !call.arguments.trimEnd().endsWith('}') ? 'arguments-unclosed' : null
}

const SENTENCE_END = /(?:[.!?。!?…|]|```|~~~|\p{Extended_Pictographic}\uFE0F?)[*_`"'”’)\])」』]*$/u

export function textStopsShort({ text, calls }: Pick<Reply, 'text' | 'calls'>): Inference | null {
  const visible = text.trimEnd()
  if (visible === '') return calls.length === 0 ? 'reasoning-only' : null
  if (isInFence(visible)) return 'text-in-open-fence'
  return SENTENCE_END.test(visible.slice(-16)) ? null : 'text-mid-sentence'
}
