// What a stream's bytes give without a parse: how it ended, and how much of its time was spent streaming.
// The searches are safe from log text for the reason given in `peek.ts`.
import { asArray, asObject, parseObject, type JsonObject } from '../../session/json.js'
import type { Row } from './row.js'
import { captured, template } from './template.js'

const OPEN_BRACE = 0x7b
const COMMA = 0x2c
const CLOSE_BRACKET = 0x5d
const ZERO = 0x30

/** The plainest ending: usage as the chat-completions adapter reports it, then a normal finish. */
const PLAIN_USAGE = template(
  '{"type":"usage","usage":{"inputTokens":#,"outputTokens":#,"cacheReadTokens":#,"reasoningTokens":#}}},{"type":"chunk","time":',
)
const PLAIN_FINISH = template('#,"chunk":{"type":"finish","reason":{"kind":"')
const PLAIN_KINDS = ['tool-calls', 'stop'].map((kind) => ({
  form: template(`${kind}"}}}]},"surfaceOp":"append"}`),
  chunk: { type: 'finish', reason: { kind } },
}))
/** This far from the end of such a line is inside its counts, whatever their sizes. */
const INSIDE_COUNTS = 178
const USAGE_OPENING = '{"type":"usage","usage":'.length
const USAGE_RECORD = Buffer.from('"chunk":{"type":"usage","usage":')

function plainEnding(row: Row): JsonObject[] | null {
  let brace = row.end - INSIDE_COUNTS
  while (brace > row.rest && row.byteAt(brace) !== OPEN_BRACE) brace--
  const usageEnd = row.match(brace > row.rest ? brace - USAGE_OPENING : -1, PLAIN_USAGE)
  const usage = {
    inputTokens: captured[0],
    outputTokens: captured[1],
    cacheReadTokens: captured[2],
    reasoningTokens: captured[3],
  }
  const kindStart = row.match(usageEnd, PLAIN_FINISH)
  for (const { form, chunk } of PLAIN_KINDS)
    if (row.match(kindStart, form) === row.end) return [{ type: 'usage', usage }, chunk]
  return null
}

/** The last chunks of an embedded stream, from its usage on; none if its bytes do not show them. */
export function lastChunks(row: Row): readonly JsonObject[] {
  if (row.rest < 0) return []
  const plain = plainEnding(row)
  if (plain) return plain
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

const ROW_GAPS = template(',"index":#,"dt":[')
const PACKED_RECORD = Buffer.from('-chunks","time0":')
const RECORD_GAPS = template('-chunks","time0":#,"index":#,"dt":[')

/** The sum of the gaps under `limitMs` in the `dt` list at `start`; 0 unless all are plain. */
function shortGapsMs({ slab: { view }, end }: Row, start: number, limitMs: number): number {
  for (let position = start, gap = 0, sum = 0; position >= 0 && position < end; position++) {
    const byte = view.getUint8(position)
    if (byte >= ZERO && byte <= ZERO + 9) gap = gap * 10 + byte - ZERO
    else if (byte !== COMMA && byte !== CLOSE_BRACKET) break
    else {
      if (gap < limitMs) sum += gap
      if (byte === CLOSE_BRACKET) return sum
      gap = 0
    }
  }
  return 0
}

/** A lower bound on the time in which an embedded stream shows deltas arriving less than `limitMs` apart. */
export function busyMs(row: Row, limitMs: number): number {
  let total = 0
  for (let found = row.rest; found >= 0 && (found = row.find(PACKED_RECORD, found + 1)) >= 0;)
    total += shortGapsMs(row, row.match(found, RECORD_GAPS), limitMs)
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
