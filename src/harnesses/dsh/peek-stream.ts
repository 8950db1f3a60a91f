// What a stream's bytes give without a parse: how it ended, and how much of its time was spent streaming.
// The searches are safe from log text for the reason given in `peek.ts`.
import { asArray, asObject, parseObject, type JsonObject } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import { gapsAt } from './gaps.js'
import type { Row } from './row.js'
import { usageFrom, type StreamEnd } from './stream.js'
import { template, type Template } from './template.js'

const OPEN_BRACE = 0x7b
const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d

/** The plainest ending: usage as the chat-completions adapter reports it, then a normal finish. */
const USAGE_FORM =
  '{"type":"usage","usage":{"inputTokens":#,"outputTokens":#,"cacheReadTokens":#,"reasoningTokens":#}}}'
const FINISH_FORM = ',"chunk":{"type":"finish","reason":{"kind":"'
const PLAIN_USAGE = template(`${USAGE_FORM},{"type":"chunk","time":`)
const PLAIN_FINISH = template(`#${FINISH_FORM}`)
const PLAIN_CALLS = template('tool-calls"}}}]},"surfaceOp":"append"}')
const PLAIN_STOP = template('stop"}}}]},"surfaceOp":"append"}')
/** This far from the end of such a line is inside its counts, whatever their sizes. */
const INSIDE_COUNTS = 178
const USAGE_OPENING = '{"type":"usage","usage":'.length
const USAGE_RECORD = Buffer.from('"chunk":{"type":"usage","usage":')

const usageIn = ({ values }: Template): Usage | null => usageFrom(values[0]!, values[2]!, values[1]!, values[3]!)

/** Takes the end of an embedded stream, if it is the plainest. Nearly every response of a home comes this way. */
export function notePlainEnd(end: StreamEnd, row: Row): boolean {
  const { view } = row.slab
  let brace = row.end - INSIDE_COUNTS
  if (row.rest < 0 || brace - USAGE_OPENING < row.rest) return false
  const furthest = Math.max(row.rest + USAGE_OPENING, brace - INSIDE_COUNTS)
  while (brace > furthest && view.getUint8(brace) !== OPEN_BRACE) brace--
  const usageEnd = row.match(brace - USAGE_OPENING, PLAIN_USAGE)
  const kindStart = row.match(usageEnd, PLAIN_FINISH)
  const calls = row.match(kindStart, PLAIN_CALLS) === row.end
  if (!calls && row.match(kindStart, PLAIN_STOP) !== row.end) return false
  end.usage = usageIn(PLAIN_USAGE)
  end.finish = calls ? 'tool-calls' : 'stop'
  return true
}

/** The last chunks of an embedded stream, from its usage on; none if its bytes do not show them. */
export function lastChunks(row: Row): readonly JsonObject[] {
  if (row.rest < 0) return []
  const found = row.bytes(row.rest).lastIndexOf(USAGE_RECORD)
  // Parsed behind the opening that the real stream has, a lookalike at another depth leaves brackets unbalanced.
  return found < 0 ? [] : chunksOf(asObject(parseObject(`{"data":{"stream":[{${row.text(row.rest + found)}`)?.data))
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

const USAGE_EVENT = template(`,"chunk":${USAGE_FORM}}`)
const CALLS_EVENT = template(`${FINISH_FORM}tool-calls"}}}}`)

/** Takes a v0 chunk event, if it is the plainest usage or the commonest finish. */
export function notePlainChunk(end: StreamEnd, row: Row): boolean {
  if (row.after(USAGE_EVENT) === row.end) end.usage = usageIn(USAGE_EVENT)
  else if (row.after(CALLS_EVENT) === row.end) end.finish = 'tool-calls'
  else return false
  return true
}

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
