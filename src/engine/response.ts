// One request: its stream read under the guards, and whether it was cut.
import { readArguments } from '../session/arguments.js'
import { cutOf, mayHaveStoppedEarly, type CutKind } from '../session/cut.js'
import type { Message, ModelChunk } from '../session/message.js'
import { Received } from '../session/received.js'
import {
  streamedToEnd,
  type Call,
  type NormalFinish,
  type Reply,
  type ReplyBlock,
  type Usage,
} from '../session/reply.js'
import { spentTokens } from './budget.js'
import { faultOf, type Fault } from './faults.js'
import { EXPIRED, StreamTimeoutError, guardStream, within } from './guards.js'
import type { RequestLimit, Run } from './run.js'

export interface Cut {
  cause: CutKind
  /** The output limit that it ran into. Null when it is not known to have reached one. */
  cap: number | null
}

export interface Response {
  /** Null when none arrived. */
  finish: NormalFinish | null
  usage: Usage | null
  reply: Reply
  blocks: ReplyBlock[]
  cut: Cut | null
  /** Why the stream failed, possibly after its finish. */
  fault: Fault | null
}

/** `follow` hears the text as it streams, and says whether it is worth reading on. */
export async function request(
  run: Run,
  messages: readonly Message[],
  limit: RequestLimit,
  follow: (text: string) => boolean,
): Promise<Response> {
  const { ledger, policy, ports, input } = run
  const received = new Received()
  let finish: NormalFinish | null = null
  let fault: Fault | null = null
  const take = (chunk: ModelChunk): boolean => {
    received.add(chunk)
    if (chunk.type === 'text') return follow(chunk.text)
    if (chunk.type !== 'finish') return true
    if (streamedToEnd(chunk.reason)) finish = chunk.reason
    else if (chunk.error) fault = faultOf(chunk.error, input.signal, policy.readsErrors)
    else {
      const kind = chunk.reason === 'cancelled' ? 'aborted' : 'fatal'
      fault = { kind, message: `Finish: ${chunk.native ?? chunk.reason}.` }
    }
    return true
  }
  const controller = new AbortController()
  const cancel = (): void => controller.abort()
  const options = { signal: input.signal, cancel, now: (): number => ports.now(), timers: ports.timers }
  ledger.requests++
  run.emit({ type: 'request', maxTokens: limit.wire })
  try {
    const open = (): ReturnType<typeof ports.model> =>
      ports.model({ messages, maxTokens: limit.wire, signal: controller.signal })
    const stream = await within(policy.requestTimeoutMs || Infinity, open, options)
    if (stream === EXPIRED) throw new StreamTimeoutError('request', policy.requestTimeoutMs, 0, policy.requestTimeoutMs)
    if (Symbol.asyncIterator in stream) {
      for await (const chunk of guardStream(stream, policy.guards, options)) if (!take(chunk)) break
    } else for (const chunk of stream) if (!take(chunk)) break
    if (!received.finish) cancel()
  } catch (error) {
    fault = faultOf(error, input.signal, policy.readsErrors)
    cancel()
  }
  const { usage, blocks } = received
  const stoppedEarly = mayHaveStoppedEarly(finish ?? 'error', usage, { cap: limit.wire, contextWindow: null })
  const reply = received.reply(stoppedEarly, input.tools)
  ledger.outputTokens += spentTokens({ reply, usage })
  if (usage) run.noteUsage(usage)
  const filled = received.finish?.windowFilled && finish === 'max-tokens'
  const cut = filled
    ? { cause: 'window-filled' as const, cap: limit.wire }
    : finish && cutIn(run, finish, usage, reply, limit)
  return { finish, usage, fault, blocks, cut, reply: cut && policy.onCut === 'recover' ? named(reply) : reply }
}

/** A call that was cut before its name cannot go back to a provider. */
const named = (reply: Reply): Reply =>
  reply.calls.at(-1)?.name === '' ? { ...reply, calls: reply.calls.slice(0, -1), endedIn: 'text' } : reply

function cutIn(run: Run, finish: NormalFinish, usage: Usage | null, reply: Reply, limit: RequestLimit): Cut | null {
  const { maskedCuts } = run.policy
  const judge = (cap: number | null): CutKind | undefined =>
    cutOf({ finish, usage, limits: { cap, contextWindow: run.contextWindow }, reply: () => reply })?.kind
  if (finish === 'max-tokens' || maskedCuts === 'arguments-and-text') {
    const isClamped = limit.wire !== limit.unclamped && (usage?.outputTokens ?? 0) < (limit.unclamped ?? 0)
    const cap = isClamped ? limit.wire : limit.unclamped
    const kind = judge(cap)
    if (kind) return { cause: isClamped && kind !== 'server-cap' ? 'window-filled' : kind, cap }
  }
  if (maskedCuts === 'none' || !reply.calls.some(isUnclosed)) return null
  return { cause: 'masked-truncation', cap: judge(limit.wire) ? limit.wire : null }
}

/** A bracket or a string is still open. Empty arguments, and balanced but invalid JSON, are not. */
function isUnclosed({ name, complete, arguments: text }: Call): boolean {
  if (complete || name === '' || text.trim() === '') return false
  if (readArguments(text).state === 'open') return true
  let depth = 0
  let inString = false
  for (let at = 0; at < text.length; at++) {
    const char = text[at]
    if (char === '"') inString = !inString
    else if (inString) at += Number(char === '\\')
    else if (char === '{' || char === '[') depth++
    else if (char === '}' || char === ']') depth--
  }
  return inString || depth > 0
}

/** For a cut response: it is the text or the reasoning that was left unfinished. */
export const isTextCut = ({ reply }: Pick<Response, 'reply'>): boolean =>
  reply.endedIn !== 'tool-call' && reply.calls.every((call) => call.complete)
