// One line of a DSH log. A line in the writer's own form gives up its envelope without being parsed;
// any other line is parsed in full, and the same code reads both.
import { asNumber, asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import type { ProblemList } from '../problems.js'
import { Cursor, literal } from './cursor.js'

/** The types that the reader acts on, most frequent first. Any other is `other`. */
const TYPES = [
  'tool-call-chunks',
  'reasoning-chunks',
  'text-chunks',
  'assistant/chunk',
  'tool/call',
  'tool/result',
  'step/start',
  'step/end',
  'assistant/message',
  'assistant/attempt',
  'turn/start',
  'turn/end',
  'user/message',
  'system/message',
  'agent/inbox/spliced',
  'request/header',
  'request/context',
  'llm/retry-started',
  'tool/code-dispatch',
  'tool/ptc-dispatch',
  'compaction/end',
  'session/end-seed',
  'session/title',
  'subagent/descriptor',
  'subagent/catalog',
] as const

export type RowType = (typeof TYPES)[number] | 'other'

const TYPES_BY_LENGTH: { type: RowType; bytes: Buffer }[][] = Array.from({ length: 64 }, () => [])
for (const type of TYPES) TYPES_BY_LENGTH[type.length]!.push({ type, bytes: literal(type) })

const TYPE = literal('{"type":"')
const SEQ = literal('","seq":')
const TIME = literal(',"time":')
const SEQ0 = literal('","seq0":')
const TIME0 = literal(',"time0":')
const DATA = literal(',"data":{')
const TURN = literal('"turn":')
const STEP = literal(',"step":')
const QUOTE = 0x22
const BACKSLASH = 0x5c
const CLOSE_BRACE = 0x7d

const cursor = new Cursor()

export class Row {
  type: RowType = 'other'
  seq: number | null = null
  time: number | null = null
  /** For a line in the writer's own form, where its data goes on after any `turn` and `step`. Otherwise -1. */
  rest = -1
  private skimmedTurn = -1
  private skimmedStep = -1
  private parsed: JsonObject | null = null

  constructor(
    readonly bytes: Buffer,
    readonly start: number,
    readonly end: number,
    readonly line: number,
    private readonly problems: ProblemList,
  ) {}

  /** Reads the envelope from the bytes. Only for lines that a checksum covers, since the rest goes unchecked. */
  skim(): boolean {
    const { bytes } = this
    if (!cursor.at(bytes, this.start).skip(TYPE) || bytes[this.end - 1] !== CLOSE_BRACE) return false
    const type = skimType(bytes, cursor.position)
    if (type === null) return false
    const packed = cursor.skip(SEQ0)
    const seq = packed ? cursor.integer() : cursor.field(SEQ)
    const time = cursor.field(packed ? TIME0 : TIME)
    if (seq < 0 || time < 0 || !cursor.skip(DATA)) return false
    this.type = type
    this.seq = seq
    this.time = asTime(time)
    this.skimmedTurn = cursor.field(TURN)
    this.skimmedStep = cursor.field(STEP)
    this.rest = cursor.position
    return true
  }

  /** False when the line is not an event. */
  parse(): boolean {
    const event = (this.parsed = parseObject(this.text))
    const type = asString(event?.type)
    if (!event || type === null) return false
    this.type = (TYPES as readonly string[]).includes(type) ? (type as RowType) : 'other'
    this.seq = asNumber(event.seq ?? event.seq0)
    this.time = asTime(event.time ?? event.time0)
    return true
  }

  get text(): string {
    return this.bytes.toString('utf8', this.start, this.end)
  }

  /** The whole line, parsed on first use. */
  get event(): JsonObject {
    this.parsed ??= parseObject(this.text)
    if (!this.parsed) this.problems.damage(`line ${this.line} is not valid JSON`)
    return (this.parsed ??= {})
  }

  get data(): JsonObject {
    return asObject(this.event.data)
  }

  get turn(): number | null {
    return this.skimmedTurn >= 0 ? this.skimmedTurn : asNumber(this.data.turn)
  }

  get step(): number | null {
    return this.skimmedStep >= 0 ? this.skimmedStep : asNumber(this.data.step)
  }
}

/** Leaves the cursor on the closing quote. */
function skimType(bytes: Buffer, start: number): RowType | null {
  let length = 0
  for (let byte; (byte = bytes[start + length]) !== QUOTE; )
    if (byte === BACKSLASH || ++length === TYPES_BY_LENGTH.length) return null
  for (const known of TYPES_BY_LENGTH[length]!) if (cursor.skip(known.bytes)) return known.type
  cursor.position += length
  return 'other'
}
