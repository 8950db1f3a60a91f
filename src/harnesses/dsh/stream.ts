// Reads the records of a response stream: `{time, chunk}`, or a packed run of deltas.
import { each, shapeOf, skim, read, type Fields } from '../../logs/skim.js'
import { asArray, asNumber, asObject, asString, asTime, isObject, type JsonObject } from '../../session/json.js'
import { ReplyBuilder, streamedToEnd, type BlockKind, type Delta, type Reply, type Usage } from '../../session/reply.js'
import type { Failure, Finish } from '../../session/session.js'
import { elapsed, type Place, type Silence, type Timing } from '../../session/time.js'
import { gapsIn } from './gaps.js'
import { joinDeltas } from './join-deltas.js'
import type { Row } from './row.js'

export const KINDS = new Map<unknown, BlockKind>(
  (['reasoning', 'text', 'tool-call'] as const).flatMap((kind) =>
    ['', '-delta', '-chunks'].map((suffix): [string, BlockKind] => [kind + suffix, kind]),
  ),
)

const PAYLOAD: Fields = {
  ...each('word', 'id name'),
  ...each('later', 'dt args texts'),
  index: 'value',
  chunk: {
    ...each('word', 'type blockType id name'),
    ...each('value', 'index text argumentsDelta'),
    block: { ...each('word', 'type id name'), ...each('later', 'text arguments') },
  },
}
const EVENT = shapeOf({ data: { ...PAYLOAD, stream: { ...PAYLOAD, ...each('value', 'time time0'), type: 'word' } } })

/** A row's data, as far as it bears on a stream. Its lists, and the closing copies of its blocks, may be unread. */
export const streamData = (row: Row): JsonObject =>
  asObject(((row.rest >= 0 && skim(row.slab, row.start, row.end, EVENT)) || row.event).data)

/** A v0 chunk event or packed row, in the form that later formats embed. */
export function recordOf(row: Row): JsonObject {
  const { chunk, index, dt, id, name, args, texts, members } = streamData(row)
  return { type: row.type, time: row.time, chunk, index, dt, id, name, args, texts, members }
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

export function replyOf(all: readonly unknown[], stoppedEarly: boolean): Reply {
  const reply = new ReplyBuilder()
  const records = all.filter(isObject)
  for (let place = 0; place < records.length; place++) {
    const record = records[place]!
    const chunk = asObject(record.chunk)
    const block = asObject(chunk.block)
    const kind = KINDS.get(chunk.blockType ?? block.type ?? chunk.type ?? record.type)
    if (!kind) continue
    if (chunk.type === 'block-end') {
      const delta = deltaOf(kind, chunk.index, block, '')
      if (!reply.hasText(delta.index)) delta.text = asString(read(block.arguments) ?? read(block.text)) ?? ''
      reply.close(delta)
    } else if (record.chunk) reply.add(deltaOf(kind, chunk.index, chunk, chunk.argumentsDelta ?? chunk.text))
    else {
      // v0 has a row for every few deltas.
      const lists = [listOf(record)]
      while (goesOn(record, records[place + 1])) lists.push(listOf(records[++place]!))
      const { text, members } = joinDeltas(lists)
      reply.add(deltaOf(kind, record.index, record, text), asNumber(record.members) ?? members)
    }
  }
  return reply.build(stoppedEarly)
}

const listOf = ({ args, texts }: JsonObject): unknown => args ?? texts

/** Whether the next record is one more run of the same block. A run that was joined in its parse stays apart. */
const goesOn = ({ type, index, id, name, members }: JsonObject, next: JsonObject | undefined): boolean =>
  next !== undefined &&
  next.type === type &&
  next.index === index &&
  next.id === id &&
  next.name === name &&
  (next.chunk ?? next.members ?? members) === undefined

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
    const time = asTime(record.time ?? record.time0)
    if (!kind || time === null) continue
    if (where === 'before-first-token') timing.ttftMs = elapsed(startedAt, time)
    silenceUntil(time)
    where = kind
    const { sumMs, longestMs } = gapsIn(record.dt)
    if (longestMs > (timing.longestSilence?.ms ?? -1)) timing.longestSilence = { ms: longestMs, where }
    last = time + sumMs
  }
  timing.finalSilence = silenceUntil(endedAt)
  // A normalised log keeps made-up stream times after losing the real ones.
  return startedAt === null && endedAt === null ? { ttftMs: null, longestSilence: null, finalSilence: null } : timing
}
