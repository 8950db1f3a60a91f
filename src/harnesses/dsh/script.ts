// Describes one model response, and turns the description into the stream that DSH would log for it.
import type { JsonObject } from '../../session/json.js'
import type { BlockKind, NormalFinish } from '../../session/reply.js'
import type { StreamItem } from './writer.js'

export interface ScriptedRun {
  name: string
  args: JsonObject
  failed?: boolean
}

export interface ScriptedCall {
  name: string
  id?: string
  /** An object, or raw argument text, which may stop short. */
  args: JsonObject | string
  /** How many deltas carry it. By default it is split into pieces of token size. */
  tokens?: number
  /** What `block-end` holds, for an adapter that repairs arguments. */
  repaired?: string
  /** What reaches the tool, where the harness changed it. Null for a result with no dispatch. */
  dispatched?: string | null
  result?: string
  failed?: boolean
  runMs?: number
  /** Tools that a code-mode program calls. */
  dispatches?: ScriptedRun[]
}

export interface ScriptedResponse {
  reasoning?: string
  reasoningTokens?: number
  text?: string
  textTokens?: number
  calls?: ScriptedCall[]
  /** By default `tool-calls` or `stop`, as the content suggests. */
  finish?: NormalFinish | 'cancelled' | 'unfinished' | { code: string; message: string; status?: number }
  /** Overrides the counted figures; null for a provider that sends none. */
  usage?: { promptTokens?: number; outputTokens?: number; reasoningTokens?: number | null } | null
  /** Unlike DSH, the harness keeps the calls of a length finish. */
  keepsCalls?: boolean
  ttftMs?: number
  msPerToken?: number
  /** A silence halfway through the last block. */
  pauseMs?: number
  /** A silence between the last delta and the end. */
  silenceMs?: number
}

export interface ScriptedBlock {
  type: BlockKind
  text: string
  tokens: number | undefined
  call?: ScriptedCall & { id: string }
}

const TOKEN = / ?[A-Za-z]{1,7}|\d{1,3}|\s+|\\.|[^\w\s\\]{1,2}|./gsu

/** Splits text into `count` deltas of uneven size, or into pieces like a tokenizer's. */
function deltasOf(text: string, count: number | undefined, random: () => number): string[] {
  if (count === undefined) return text.match(TOKEN) ?? []
  const size = text.length / count
  const ends = Array.from({ length: count }, (_, piece) => Math.floor((piece + 1) * size + random() * (size - 1)))
  ends[count - 1] = text.length
  return ends.map((end, piece) => text.slice(ends[piece - 1] ?? 0, end))
}

export interface StreamedBlocks {
  items: StreamItem[]
  tokens: number
  reasoningTokens: number
  endedAt: number
}

export function streamBlocks(
  blocks: readonly ScriptedBlock[],
  script: ScriptedResponse,
  startedAt: number,
  random: () => number,
): StreamedBlocks {
  const streamed: StreamedBlocks = { items: [], tokens: 0, reasoningTokens: 0, endedAt: startedAt }
  const msPerToken = script.msPerToken ?? 10
  let clock = startedAt + (blocks.length > 0 ? (script.ttftMs ?? 400) : 0)
  for (const [index, { type, text, tokens, call }] of blocks.entries()) {
    const texts = deltasOf(text, tokens, random)
    streamed.items.push({ time: Math.round(clock), chunk: { type: 'block-start', index, blockType: type } })
    streamed.tokens += texts.length
    if (type === 'reasoning') streamed.reasoningTokens += texts.length
    if (texts.length === 0) texts.push('')
    const pausedAt = index === blocks.length - 1 ? texts.length >> 1 : -1
    const times = texts.map((_, member) => {
      clock += msPerToken + (member === pausedAt ? (script.pauseMs ?? 0) : 0)
      return Math.round(clock - random() * msPerToken)
    })
    streamed.items.push({ block: type, index, id: call?.id, name: call?.name, texts, times })
  }
  streamed.endedAt = Math.round(clock) + (script.silenceMs ?? 0)
  return streamed
}

export function contentBlock({ type, text, call }: ScriptedBlock): JsonObject {
  return call ? { type, id: call.id, name: call.name, arguments: call.repaired ?? text } : { type, text }
}
