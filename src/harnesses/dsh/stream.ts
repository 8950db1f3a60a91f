// Reads the records of a response stream: `{time, chunk}`, or a packed run of deltas.
import { asArray, asNumber, asObject, asString, asTime, isObject, type JsonObject } from '../../session/json.js'
import { ReplyBuilder, streamedToEnd, type BlockKind, type Delta, type Reply, type Usage } from '../../session/reply.js'
import type { Failure, Finish } from '../../session/session.js'
import { elapsed, type Place, type Silence, type Timing } from '../../session/time.js'
import type { Row } from './row.js'

export const KINDS = new Map<unknown, BlockKind>(
  (['reasoning', 'text', 'tool-call'] as const).flatMap((kind) =>
    ['', '-delta', '-chunks'].map((suffix): [string, BlockKind] => [kind + suffix, kind]),
  ),
)

/** A v0 chunk event or packed row, in the form that later formats embed. */
export function recordOf({ type, time, data }: Row): JsonObject {
  const { chunk, index, dt, id, name, args, texts, members } = data
  return { type, time, chunk, index, dt, id, name, args, texts, members }
}

/** Test logs can have a message and no stream. Its blocks then stand for the stream's. */
export const recordsOfMessage = (message: unknown): JsonObject[] =>
  asArray(asObject(message).content).map((block, index) => ({ chunk: { type: 'block-end', index, block } }))

export interface StreamEnd {
  finish: Finish | null
  failure: Failure | null
  usage: Usage | null
  /** It came through pi-ai, which closes broken arguments before the harness sees them. */
  repairs: boolean
}

/** Takes the usage or the finish from a chunk that holds one. */
export function noteEnd(end: StreamEnd, chunk: JsonObject): void {
  if (chunk.type === 'usage') end.usage = usageOf(chunk.usage)
  if (chunk.type !== 'finish') return
  const { kind, failure } = asObject(chunk.reason)
  end.repairs = chunk.replayState !== undefined && asObject(asObject(chunk.replayState).response).kind === 'pi-ai'
  const name = asString(kind) ?? 'stop'
  end.finish = streamedToEnd(name) ? name : name === 'aborted' ? 'cancelled' : 'error'
  end.failure = end.finish === 'error' ? failureOf(failure) : null
}

export function failureOf(value: unknown): Failure {
  const { code, message, status } = asObject(value)
  return { code: asString(code), message: asString(message) ?? '', status: asNumber(status) }
}

export function usageOf(value: unknown): Usage | null {
  const usage = asObject(value)
  const cached = (asNumber(usage.cacheReadTokens) ?? 0) + (asNumber(usage.cacheWriteTokens) ?? 0)
  return usageFrom(asNumber(usage.inputTokens), cached, asNumber(usage.outputTokens), asNumber(usage.reasoningTokens))
}

export function usageFrom(
  input: number | null,
  cached: number,
  outputTokens: number | null,
  reasoningTokens: number | null,
): Usage | null {
  const promptTokens = input === null ? null : input + cached
  // No request has an empty prompt: all zeros is how pi-ai says that it got no usage.
  return outputTokens === null || (outputTokens === 0 && !promptTokens)
    ? null
    : { promptTokens, outputTokens, reasoningTokens }
}

function deltaOf(type: BlockKind, index: unknown, source: JsonObject, text: unknown): Delta {
  return {
    type,
    index: asNumber(index) ?? NaN,
    id: asString(source.id),
    name: asString(source.name),
    text: asString(text) ?? '',
  }
}

export function replyOf(records: readonly unknown[], stoppedEarly: boolean): Reply {
  const reply = new ReplyBuilder()
  for (const record of records.filter(isObject)) {
    const chunk = asObject(record.chunk)
    const block = asObject(chunk.block)
    const kind = KINDS.get(chunk.blockType ?? block.type ?? chunk.type ?? record.type)
    if (!kind) continue
    if (chunk.type === 'block-end') reply.close(deltaOf(kind, chunk.index, block, block.arguments ?? block.text))
    else if (record.chunk) reply.add(deltaOf(kind, chunk.index, chunk, chunk.argumentsDelta ?? chunk.text))
    else {
      const members = asArray(record.args ?? record.texts).filter((member) => typeof member === 'string' && member)
      reply.add(deltaOf(kind, record.index, record, members.join('')), asNumber(record.members) ?? members.length)
    }
  }
  return reply.build(stoppedEarly)
}

export function timingOf(records: readonly unknown[], startedAt: number | null, endedAt: number | null): Timing {
  const timing: Timing = { ttftMs: null, longestSilence: null, finalSilence: null }
  let last = startedAt
  let where: Place = 'before-first-token'
  const silenceUntil = (time: number | null): Silence | null => {
    const ms = elapsed(last, time)
    const silence = ms === null ? null : { ms, where }
    if (silence && silence.ms > (timing.longestSilence?.ms ?? -1)) timing.longestSilence = silence
    return silence
  }
  for (const record of records.filter(isObject)) {
    const chunk = asObject(record.chunk)
    const kind = KINDS.get(chunk.blockType ?? chunk.type ?? record.type)
    let time = asTime(record.time ?? record.time0)
    if (!kind || time === null) continue
    if (where === 'before-first-token') timing.ttftMs = elapsed(startedAt, time)
    silenceUntil(time)
    where = kind
    for (const gap of asArray(record.dt)) {
      if (typeof gap !== 'number') continue
      time += gap
      if (gap > (timing.longestSilence?.ms ?? -1)) timing.longestSilence = { ms: gap, where }
    }
    last = time + (asNumber(record.otherGapsMs) ?? 0)
  }
  timing.finalSilence = silenceUntil(endedAt)
  // A normalised log keeps made-up stream times after losing the real ones.
  return startedAt === null && endedAt === null ? { ttftMs: null, longestSilence: null, finalSilence: null } : timing
}
