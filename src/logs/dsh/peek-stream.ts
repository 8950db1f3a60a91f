// What a stream's bytes give without a parse: how it ended, and how much of its time was spent streaming.
// The searches are safe from log text for the reason given in `peek.ts`.
import { asArray, asObject, parseObject, type JsonObject } from '../../session/json.js'
import type { Row } from './row.js'

const count = (key: string): string => `(?:,"${key}Tokens":(\\d+))?`
const TOTAL = '(?:,"totalTokens":\\d+)?'
const USAGE = `"chunk":\\{"type":"usage","usage":\\{"inputTokens":(\\d+)${count('output')}${TOTAL}${count('cacheRead')}${count('cacheWrite')}${count('reasoning')}${TOTAL}\\}\\}`
const FINISH = '"chunk":\\{"type":"finish","reason":\\{"kind":"(tool-calls|stop)"\\}\\}'

const PLAIN_ENDING = new RegExp(`${USAGE}\\},\\{"type":"chunk","time":\\d+,${FINISH}\\}\\]\\},"surfaceOp":"append"\\}$`)
const PLAIN_ENDING_BYTES = 320
const USAGE_RECORD = Buffer.from('"chunk":{"type":"usage","usage":')

/** A count that is absent becomes NaN, which is no count. */
function usageChunk(match: RegExpExecArray): JsonObject {
  const usage = {
    inputTokens: Number(match[1]),
    outputTokens: Number(match[2]),
    cacheReadTokens: Number(match[3]),
    cacheWriteTokens: Number(match[4]),
    reasoningTokens: Number(match[5]),
  }
  return { type: 'usage', usage }
}

/** The last chunks of an embedded stream, from its usage on; none if its bytes do not show them. */
export function lastChunks(row: Row): readonly JsonObject[] {
  const plain = PLAIN_ENDING.exec(row.tail(PLAIN_ENDING_BYTES))
  if (plain) return [usageChunk(plain), { type: 'finish', reason: { kind: plain[6] } }]
  const rest = row.restBytes
  const found = rest?.lastIndexOf(USAGE_RECORD) ?? -1
  if (!rest || found < 0) return []
  // Parsed behind the opening that the real stream has, a lookalike at another depth leaves brackets unbalanced.
  return chunksOf(asObject(parseObject(`{"data":{"stream":[{${rest.toString('utf8', found)}`)?.data))
}

export const chunksOf = (data: JsonObject): JsonObject[] =>
  asArray(data.stream).map((record) => asObject(asObject(record).chunk))

const CONTENT_CHUNK = /,"chunk":\{"type":"(?:block-start|block-end|[a-z-]+-delta)"/y

/** For a v0 chunk event: false when it is surely neither usage nor a finish. */
export const mayEndStream = (row: Row): boolean => row.continuesWith(CONTENT_CHUNK) === null

const ROW_GAPS = /,"index":\d+,"dt":\[/y
const RECORD_GAPS = /^-chunks","time0":\d+,"index":\d+,"dt":\[/
const PACKED_RECORD = Buffer.from('-chunks","time0":')
const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30

/** Reads a `dt` list: how many gaps it has, and the sum of those under `limitMs`. Null unless all are plain. */
function skimGaps(bytes: Buffer, start: number, limitMs: number): { count: number; shortMs: number } | null {
  let gaps = 0
  let shortMs = 0
  for (let position = start, gap = 0; ; position++) {
    const byte = bytes[position] ?? 0
    if (byte >= ZERO && byte <= ZERO + 9) gap = gap * 10 + byte - ZERO
    else if (byte !== COMMA && byte !== CLOSE_BRACKET) return null
    else {
      if (gap < limitMs) shortMs += gap
      if (position > start) gaps++
      if (byte === CLOSE_BRACKET) return { count: gaps, shortMs }
      gap = 0
    }
  }
}

function rowGaps(row: Row, limitMs: number): ReturnType<typeof skimGaps> {
  return row.continuesWith(ROW_GAPS) && skimGaps(row.bytes, row.start + ROW_GAPS.lastIndex, limitMs)
}

const isPacked = ({ type }: Row): boolean =>
  type === 'tool-call-chunks' || type === 'reasoning-chunks' || type === 'text-chunks'

/** How many events the row stands for. */
export const eventCount = (row: Row): number =>
  isPacked(row) ? (rowGaps(row, 0)?.count ?? asArray(row.data.dt).length) + 1 : 1

/** A lower bound on the time in which this row shows deltas arriving less than `limitMs` apart. */
export function busyMs(row: Row, limitMs: number): number {
  if (isPacked(row)) return rowGaps(row, limitMs)?.shortMs ?? 0
  const rest = row.type === 'assistant/chunk' ? null : row.restBytes
  let total = 0
  for (let found = -1; rest && (found = rest.indexOf(PACKED_RECORD, found + 1)) >= 0;) {
    const opening = RECORD_GAPS.exec(rest.toString('latin1', found, found + 64))
    if (opening) total += skimGaps(rest, found + opening[0].length, limitMs)?.shortMs ?? 0
  }
  return total
}
