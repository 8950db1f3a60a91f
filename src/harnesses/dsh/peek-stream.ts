// What a stream's bytes give without a parse: how it ended, and how much of its time was spent streaming.
// The searches are safe from log text for the reason given in `peek.ts`.
import { asArray, asObject, parseObject, type JsonObject } from '../../session/json.js'
import { gapsAt } from './gaps.js'
import type { Row } from './row.js'
import { usageFrom, type StreamEnd } from './stream.js'
import { template, type Template } from './template.js'

const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const CLOSE_BRACE = 0x7d

const USAGE_TEXT = '"chunk":{"type":"usage","usage":'
const USAGE_RECORD = Buffer.from(USAGE_TEXT)
const COUNTS = template(`${USAGE_TEXT}{"inputTokens":#,"outputTokens":#`)
/** Each adapter has its own choice and order of these. */
const [CACHE_READ, CACHE_WRITE, REASONING, TOTAL] = ['cacheRead', 'cacheWrite', 'reasoning', 'total'].map((name) =>
  template(`,"${name}Tokens":#`),
) as [Template, Template, Template, Template]

/** Takes the usage chunk at `position`, if it holds only the known counts. Gives where the counts end, or -1. */
function noteCounts(end: StreamEnd, row: Row, position: number): number {
  let read = 0
  let written = 0
  let reasoning: number | null = null
  for (position = row.match(position, COUNTS); position >= 0 && row.byteAt(position) !== CLOSE_BRACE;) {
    let next = row.match(position, TOTAL)
    if (next < 0 && (next = row.match(position, CACHE_READ)) >= 0) read = CACHE_READ.values[0]!
    if (next < 0 && (next = row.match(position, REASONING)) >= 0) reasoning = REASONING.values[0]!
    if (next < 0 && (next = row.match(position, CACHE_WRITE)) >= 0) written = CACHE_WRITE.values[0]!
    position = next
  }
  if (position >= 0) end.usage = usageFrom(COUNTS.values[0]!, read + written, COUNTS.values[1]!, reasoning)
  return position
}

const FINISH_KIND = template(',"chunk":{"type":"finish","reason":{"kind":"')
const CALLS = template('tool-calls"}')
const STOP = template('stop"}')
const REPLAY_KIND = template(',"replayState":{"response":{"kind":"')
const PI_AI = template('pi-ai"')

/** Takes the finish chunk at `position`, if it is a normal one, `depth` levels into the line: a lookalike lies deeper. */
function noteNormalFinish(end: StreamEnd, row: Row, position: number, depth: number): boolean {
  const kindStart = row.match(position, FINISH_KIND)
  const callsEnd = row.match(kindStart, CALLS)
  const reasonEnd = callsEnd >= 0 ? callsEnd : row.match(kindStart, STOP)
  const replayKind = row.match(reasonEnd, REPLAY_KIND)
  if (reasonEnd < 0 || (replayKind < 0 && row.byteAt(reasonEnd) !== CLOSE_BRACE)) return false
  if (row.depthAt(reasonEnd) !== depth) return false
  end.finish = callsEnd >= 0 ? 'tool-calls' : 'stop'
  end.repairs = row.match(replayKind, PI_AI) >= 0
  return true
}

const NEXT_RECORD = template('}}},{"type":"chunk","time":#')
const EMBEDDED_DEPTH = 5
const EVENT_DEPTH = 3

/** Takes the end of an embedded stream, if it is usage and a normal finish. Nearly every response comes this way. */
export function notePlainEnd(end: StreamEnd, row: Row): boolean {
  const countsEnd = noteCounts(end, row, row.findLast(USAGE_RECORD))
  if (noteNormalFinish(end, row, row.match(countsEnd, NEXT_RECORD), EMBEDDED_DEPTH)) return true
  end.usage = null
  return false
}

/** The last chunks of an embedded stream, from its usage on; none if its bytes do not show them. */
export function lastChunks(row: Row): readonly JsonObject[] {
  const found = row.findLast(USAGE_RECORD)
  // Parsed behind the opening that the real stream has, a lookalike at another depth leaves brackets unbalanced.
  return found < 0 ? [] : chunksOf(asObject(parseObject(`{"data":{"stream":[{${row.text(found)}`)?.data))
}

export const chunksOf = (data: JsonObject): JsonObject[] =>
  asArray(data.stream).map((record) => asObject(asObject(record).chunk))

const CHUNK = template(',"chunk":{"type":"')
const USAGE = template('usage"')
const FINISH = template('finish"')

/** For a v0 chunk event: false when it is surely neither usage nor a finish. */
export function mayEndStream(row: Row): boolean {
  const typeStart = row.after(CHUNK)
  return typeStart < 0 || row.match(typeStart, USAGE) >= 0 || row.match(typeStart, FINISH) >= 0
}

/** Takes a v0 chunk event, if it is plain usage or a normal finish. */
export const notePlainChunk = (end: StreamEnd, row: Row): boolean =>
  row.rest >= 0 && (noteCounts(end, row, row.rest + 1) >= 0 || noteNormalFinish(end, row, row.rest, EVENT_DEPTH))

const ROW_GAPS = template(',"index":#,"dt":[')
const PACKED_RECORD = Buffer.from('-chunks","time0":')
const RECORD_GAPS = template('-chunks","time0":#,"index":#,"dt":[')

/** A lower bound on the time in which an embedded stream shows deltas arriving less than `limitMs` apart. */
export function busyMs(row: Row, limitMs: number): number {
  let total = 0
  for (let found = row.rest; found >= 0 && (found = row.find(PACKED_RECORD, found + 1)) >= 0;) {
    const start = row.match(found, RECORD_GAPS)
    if (start >= 0) total += gapsAt(row.slab.bytes, start, limitMs)?.sumMs ?? 0
  }
  return total
}

/** How many events the row stands for. A packed row has one gap fewer than it has members. */
export function eventCount(row: Row): number {
  if (!row.packed) return 1
  const { slab, end } = row
  const start = row.after(ROW_GAPS)
  for (let position = start, commas = 0; position >= 0 && position < end; position++) {
    const byte = slab.view.getUint8(position)
    if (byte === CLOSE_BRACKET) return position === start ? 1 : commas + 2
    commas += Number(byte === COMMA)
  }
  return asArray(row.data.dt).length + 1
}
