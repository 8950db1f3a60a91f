// Plays a scenario, in the shape of the qwen-code recordings, to the engine on a virtual clock.
import { POLICIES, resolveGuards, resolveLimits, runTurn } from '../../src/engine/index.js'
import { VirtualClock } from '../../src/commands/replay/virtual-clock.js'

const FINISHES = { stop: 'stop', length: 'max-tokens', tool_calls: 'tool-calls' }

export function limitsOf({ model, env = {}, generationConfig = {} }) {
  return resolveLimits({
    model,
    maxTokens: generationConfig.samplingParams?.max_tokens,
    maxTokensVariable: env.QWEN_CODE_MAX_OUTPUT_TOKENS,
    contextWindow: generationConfig.contextWindowSize,
    hasSamplingSettings: generationConfig.samplingParams !== undefined,
  })
}

function guardsOf({ env = {}, generationConfig = {} }) {
  return resolveGuards({
    idleMs: { setting: generationConfig.streamIdleTimeoutMs, variable: env.QWEN_STREAM_IDLE_TIMEOUT_MS },
    lifetimeMs: { setting: generationConfig.streamMaxLifetimeMs, variable: env.QWEN_STREAM_MAX_LIFETIME_MS },
  })
}

async function* serve(response, request, clock) {
  for (const [index, { text, reasoning, toolCall, waitMs, finish }] of response.events.entries()) {
    if (waitMs) await clock.sleep(waitMs)
    else request.eventsDelivered++
    if (text) yield { type: 'text', index: -1, text }
    if (reasoning) yield { type: 'reasoning', index: -2, text: reasoning }
    if (toolCall) yield { type: 'tool-call', index, id: toolCall.id, name: toolCall.name, text: toolCall.arguments }
    if (finish) yield { type: 'finish', reason: FINISHES[finish] }
  }
  if (response.end === 'stall') await clock.sleep(Infinity)
  yield { type: 'finish', reason: FINISHES[response.end] }
  const { prompt_tokens: promptTokens, completion_tokens: outputTokens } = response.usage
  yield { type: 'usage', usage: { promptTokens, outputTokens, reasoningTokens: null } }
}

function kindOf(messages, earlier, subagent) {
  const last = messages.at(-1)
  if (earlier.includes(JSON.stringify(messages))) return 'resend'
  if (last.role === 'tool') return 'tool-results'
  if (!last.notice) return subagent ? 'subagent-initial' : 'initial'
  return last.notice.cause === 'connection' ? 'continuation-after-stall' : 'continuation-after-cap'
}

/** The workspace's three tools. Its shell knows only `echo`. */
function useTool(files, name, args) {
  const file = args.file_path?.split('/').at(-1)
  if (name === 'read_file') return files[file]
  if (name === 'write_file') files[file] = args.content
  for (const [, word, arrows, target] of args.command?.matchAll(/echo (\w+) (>>?) (\S+)/g) ?? [])
    files[target] = `${arrows === '>>' ? (files[target] ?? '') : ''}${word}\n`
  return 'ok'
}

export async function playScenario({ config, prompt = 'Go.', filesBefore = {}, responses }, name, changes = {}) {
  const policy = { ...POLICIES[name], guards: guardsOf(config), ...changes }
  const clock = new VirtualClock()
  const seen = { requests: [], events: [], faults: [], ran: new Map(), settled: new Map(), files: { ...filesBefore } }
  const sent = []
  const turn = (messages, subagent, usedTokens) =>
    runTurn({ messages, subagent, usedTokens, ...limitsOf(config), ...changes.input }, policy, {
      timers: clock,
      now: () => clock.time,
      onEvent: (event) => {
        if (!subagent) seen.events.push(event)
        if (event.type === 'fault') seen.faults.push(event.fault)
      },
      model: ({ messages, maxTokens, signal }) => {
        const response = responses[seen.requests.length] ?? { httpStatus: 400 }
        const request = { messages, maxTokens, signal, kind: kindOf(messages, sent, subagent), eventsDelivered: 0 }
        seen.requests.push(request)
        sent.push(JSON.stringify(messages))
        if (response.httpStatus) throw Object.assign(new Error('Refused.'), { status: response.httpStatus })
        return serve(response, request, clock)
      },
      tool: async (call) => {
        if (!call.complete) return { text: 'Invalid arguments.', failed: true }
        const args = JSON.parse(call.arguments)
        seen.ran.set(call.id, args)
        if (call.name !== 'agent') return { text: useTool(seen.files, call.name, args), failed: false }
        const { settlement } = await turn([{ role: 'user', text: args.prompt }], true)
        seen.settled.set(call.id, settlement)
        return { text: settlement.text, failed: settlement.status !== 'completed' }
      },
    })
  const result = await turn([{ role: 'user', text: prompt }], false)
  return { ...result, ...seen, sent }
}

/** A synthetic scenario's parts. */
export const say = (text) => ({ text })
export const call = (id, name, args) => ({
  toolCall: { id, name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
})
export const ending =
  (end, tokens) =>
  (...events) => ({ events, end, usage: { prompt_tokens: 12_000, completion_tokens: tokens } })
export const [stop, calling, stall] = [ending('stop', 20), ending('tool_calls', 20), ending('stall', 0)]
export const cutAt = (tokens) => ending('length', tokens)
