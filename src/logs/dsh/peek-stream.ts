// What a stream's bytes give without a parse: how it ended, and how much of its time was spent streaming.
// The searches are safe from log text for the reason given in `peek.ts`.
import { asArray, asObject, parseObject, type JsonObject } from '../../session/json.js'
import type { Row } from './row.js'
import { captured, match, template } from './template.js'

const OPEN_BRACE = 0x7b
const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30

/** The plainest ending: usage as the chat-completions adapter reports it, then a normal finish. */
const PLAIN_USAGE = template(
  '{"type":"usage","usage":{"inputTokens":#,"outputTokens":#,"cacheReadTokens":#,"reasoningTokens":#}}}',
)
const PLAIN_FINISHES = ['tool-calls', 'stop'].map((kind) => ({
  form: template(`,{"type":"chunk","time":#,"chunk":{"type":"finish","reason":{"kind":"${kind}"}}}]},"surfaceOp":"append"}`),
  chunk: { type: 'finish', reason: { kind } },
}))
const BRACES_IN_PLAIN_ENDING = 5
const USAGE_RECORD = template('"chunk":{"type":"usage","usage":')

function plainEnding({ bytes, rest, end }: Row): JsonObject[] | null {
  let start = end
  for (let braces = 0; braces < BRACES_IN_PLAIN_ENDING && start > rest; ) if (bytes[--start] === OPEN_BRACE) braces++
  const usageEnd = match(bytes, start, PLAIN_USAGE)
  const usage = {
    inputTokens: captured[0],
    outputTokens: captured[1],
    cacheReadTokens: captured[2],
    reasoningTokens: captured[3],
  }
  for (const { form, chunk } of PLAIN_FINISHES)
    if (match(bytes, usageEnd, form) === end) return [{ type: 'usage', usage }, chunk]
  return null
}

/** The last chunks of an embedded stream, from its usage on; none if its bytes do not show them. */
export function lastChunks(row: Row): readonly JsonObject[] {
  const plain = row.rest >= 0 && plainEnding(row)
  if (plain) return plain
  const rest = row.restBytes
  const found = rest?.lastIndexOf(USAGE_RECORD) ?? -1
  if (!rest || found < 0) return []
  // Parsed behind the opening that the real stream has, a lookalike at another depth leaves brackets unbalanced.
  return chunksOf(asObject(parseObject(`{"data":{"stream":[{${rest.toString('utf8', found)}`)?.data))
}

export const chunksOf = (data: JsonObject): JsonObject[] =>
  asArray(data.stream).map((record) => asObject(asObject(record).chunk))

const CHUNK = template(',"chunk":{"type":"')
const USAGE = template('usage"')
const FINISH = template('finish"')

/** For a v0 chunk event: false when it is surely neither usage nor a finish. */
export function mayEndStream(row: Row): boolean {
  const typeStart = row.after(CHUNK)
  return typeStart < 0 || match(row.bytes, typeStart, USAGE) >= 0 || match(row.bytes, typeStart, FINISH) >= 0
}

const ROW_GAPS = template(',"index":#,"dt":[')
const PACKED_RECORD = template('-chunks","time0":')
const RECORD_GAPS = template('-chunks","time0":#,"index":#,"dt":[')

/** Reads a `dt` list: how many gaps it has, and the sum of those under `limitMs`. Null unless all are plain. */
function skimGaps(bytes: Buffer, start: number, limitMs: number): { count: number; shortMs: number } | null {
  let gaps = 0
  let shortMs = 0
  for (let position = start, gap = 0; position >= 0 && position < bytes.length; position++) {
    const byte = bytes[position]!
    if (byte >= ZERO && byte <= ZERO + 9) gap = gap * 10 + byte - ZERO
    else if (byte !== COMMA && byte !== CLOSE_BRACKET) break
    else {
      if (gap < limitMs) shortMs += gap
      if (position > start) gaps++
      if (byte === CLOSE_BRACKET) return { count: gaps, shortMs }
      gap = 0
    }
  }
  return null
}

/** How many events the row stands for. */
export const eventCount = (row: Row): number =>
  row.packed ? (skimGaps(row.bytes, row.after(ROW_GAPS), 0)?.count ?? asArray(row.data.dt).length) + 1 : 1

/** A lower bound on the time in which this row shows deltas arriving less than `limitMs` apart. */
export function busyMs(row: Row, limitMs: number): number {
  if (row.packed) return skimGaps(row.bytes, row.after(ROW_GAPS), limitMs)?.shortMs ?? 0
  const rest = row.type === 'assistant/chunk' ? null : row.restBytes
  let total = 0
  for (let found = -1; rest && (found = rest.indexOf(PACKED_RECORD, found + 1)) >= 0; )
    total += skimGaps(rest, match(rest, found, RECORD_GAPS), limitMs)?.shortMs ?? 0
  return total
}
