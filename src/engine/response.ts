// One request: its stream read under the guards, and whether it was cut.
import { readArguments } from '../session/arguments.js'
import { cutOf, mayHaveStoppedEarly, type CutKind } from '../session/cut.js'
import { ReplyBuilder, streamedToEnd, type Call, type NormalFinish, type Reply, type Usage } from '../session/reply.js'
import { spentTokens } from './budget.js'
import { faultOf, type Fault } from './faults.js'
import { EXPIRED, StreamTimeoutError, guardStream, within } from './guards.js'
import type { Message, ModelChunk } from './ports.js'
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
  cut: Cut | null
  /** Why the stream failed, possibly after its finish. */
  fault: Fault | null
}

export async function request(run: Run, messages: readonly Message[], limit: RequestLimit): Promise<Response> {
  const { ledger, policy, ports, input } = run
  const builder = new ReplyBuilder()
  const end: Pick<Response, 'finish' | 'usage' | 'fault'> = { finish: null, usage: null, fault: null }
  let windowFilled = false
  const take = (chunk: ModelChunk): void => {
    if (chunk.type === 'finish') windowFilled = chunk.windowFilled === true
    if (chunk.type === 'usage') end.usage = chunk.usage
    else if (chunk.type === 'keep-alive') return
    else if (chunk.type !== 'finish') builder.add(chunk)
    else if (streamedToEnd(chunk.reason)) end.finish = chunk.reason
    else end.fault = { kind: chunk.reason === 'error' ? 'fatal' : 'aborted', message: `Finish: ${chunk.reason}.` }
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
    if (Symbol.asyncIterator in stream)
      for await (const chunk of guardStream(stream, policy.guards, options)) take(chunk)
    else for (const chunk of stream) take(chunk)
  } catch (error) {
    end.fault = faultOf(error, input.signal)
    cancel()
  }
  const { finish, usage } = end
  const reply = builder.build(mayHaveStoppedEarly(finish ?? 'error', usage, { cap: limit.wire, contextWindow: null }))
  ledger.outputTokens += spentTokens({ reply, usage })
  const stated = windowFilled && finish === 'max-tokens' ? { cause: 'window-filled' as const, cap: limit.wire } : null
  return { ...end, reply, cut: stated ?? (finish && cutIn(run, finish, usage, reply, limit)) }
}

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
