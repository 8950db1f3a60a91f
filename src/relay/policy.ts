// How the engine is set for one request of a harness that knows nothing of it.
import { guessTool } from '../engine/aim.js'
import { DEFAULT_CEILING } from '../engine/limits.js'
import { modelRowOf } from '../engine/model-table.js'
import { CHECKED, type Policy } from '../engine/policy.js'
import type { TurnInput } from '../engine/run.js'
import { readArguments } from '../session/arguments.js'
import { isUnclosed, mayHaveStoppedEarly } from '../session/cut.js'
import { asArray, asObject } from '../session/json.js'
import type { Received } from '../session/received.js'
import { USUAL_TOOLS, type ToolTable } from '../session/tools.js'
import type { CodecName, OfferedTool, WireRequest } from '../wire/codec.js'
import type { Settings } from './options.js'

/** Without the conversation, which would otherwise stay in memory for as long as its reply streams. */
export type RequestFacts = Omit<WireRequest, 'history' | 'messages'>

const RELAY: Policy = {
  ...CHECKED,
  // The model port reports a masked cut as a cut: see `isMaskedCut`.
  maskedCuts: 'none',
  // The harness has retries of its own, so only a first request that stalls or drops is tried again, and only once.
  retryDelaysMs: { transport: [0], unclosed: [], invalid: [], 'leaked-tags': [], 'rate-limit': [], server: [] },
  stallContinuationDelaysMs: [0],
  retriesEveryRequest: false,
}

/** A reply that is not streamed is silent until it is whole, so only the lifetime can bound it. */
export function policyFor({ streamed, maxTokens }: RequestFacts, { idleMs, lifetimeMs }: Settings): Policy {
  return {
    ...RELAY,
    guards: { idleMs: streamed ? idleMs : 0, lifetimeMs },
    requestTimeoutMs: Math.min((streamed && idleMs) || Infinity, lifetimeMs || Infinity),
    escalatedCap: Math.max(DEFAULT_CEILING, 2 * (maxTokens ?? 0)),
  }
}

export function inputFor({ model, maxTokens, tools }: RequestFacts, { escalate }: Settings): TurnInput {
  const believed = escalate ? modelRowOf(model)?.outputLimit : null
  return {
    messages: [],
    limits: { cap: maxTokens, contextWindow: null },
    capIsUsers: !escalate,
    modelLimit: believed ? Math.max(believed, maxTokens ?? 0) : null,
    tools: tableOf(tools),
  }
}

/** A tool is told by its schema, unless its name is known for something other than writing. Plain text is a script. */
function tableOf(tools: readonly OfferedTool[]): ToolTable {
  const table = new Map(USUAL_TOOLS)
  for (const { name, parameters, plain } of tools) {
    const keys = Object.keys(asObject(parameters.properties))
    const known = USUAL_TOOLS.get(name)
    const mayGuess = known === undefined || (typeof known === 'object' && /write|edit/.test(known.kind))
    const guess = plain ? { kind: 'program' as const, payloadKey: 'input' } : mayGuess && guessTool(name, keys)
    // A patch that is asked for again may come in parts, so no one of its files is its target.
    if (name === 'apply_patch') table.set(name, { kind: 'edit', payloadKey: keys[0] ?? 'input' })
    else if (guess) table.set(name, guess)
  }
  return table
}

/** A normal finish on a reply that stops short. With no cap or no usage to go by, only an open call shows it. */
export function isMaskedCut(received: Received, request: RequestFacts, cap: number | null, codec: CodecName): boolean {
  const { usage } = received
  const atCap = mayHaveStoppedEarly('stop', usage, { cap, contextWindow: null })
  if (usage && cap !== null && !atCap) return false
  const { calls, endedIn } = received.reply(atCap, new Map())
  const call = endedIn === 'tool-call' ? calls.at(-1) : undefined
  if (!call) return codec === 'responses' && usage !== null && usage.outputTokens >= (cap ?? Infinity)
  const text = received.blocks.findLast(({ type }) => type === 'tool-call')!.text
  if (call.plain) return text.startsWith('*** Begin Patch') ? !text.includes('\n*** End Patch') : atCap
  if (!call.complete) return isUnclosed(call)
  // vLLM closes such a call, without the argument that was cut.
  const { values } = readArguments(call.arguments)
  const { required } = request.tools.find(({ name }) => name === call.name)?.parameters ?? {}
  return atCap && asArray(required).some((key) => !(String(key) in values))
}
