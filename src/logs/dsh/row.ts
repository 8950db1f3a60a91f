// One line of a DSH log. A line in the writer's own form gives up its envelope without being parsed;
// any other line is parsed in full, and the same code reads both.
import { asNumber, asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import type { ProblemList } from '../problems.js'
import { withJoinedDeltas } from './join-deltas.js'
import { captured, match, template, type Template } from './template.js'

/** The types that the reader acts on. Any other is `other`. */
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

const LONGEST_TYPE = 64
const TYPES_BY_LENGTH = Array.from({ length: LONGEST_TYPE + 1 }, (_, length) =>
  TYPES.filter((type) => type.length === length).map((type) => ({ type, form: template(type) })),
)

const OPENING = template('{"type":"')
const EVENT = template('","seq":#,"time":#,"data":{')
const PACKED_ROW = template('","seq0":#,"time0":#,"data":{')
const STEP = template('"turn":#,"step":#')
const QUOTE = 0x22
const BACKSLASH = 0x5c
const CLOSE_BRACE = 0x7d

export class Row {
  type: RowType = 'other'
  seq: number | null = null
  time: number | null = null
  /** Where a skimmed line's data goes on, after any `turn` and `step`. For a parsed line -1, which matches nothing. */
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
    const { bytes, end } = this
    const typeStart = match(bytes, this.start, OPENING)
    if (typeStart < 0 || bytes[end - 1] !== CLOSE_BRACE) return false
    let typeEnd = typeStart
    while (typeEnd < end && bytes[typeEnd] !== QUOTE && bytes[typeEnd] !== BACKSLASH) typeEnd++
    const candidates = TYPES_BY_LENGTH[typeEnd - typeStart] ?? []
    for (let index = 0; index < candidates.length && this.type === 'other'; index++)
      if (match(bytes, typeStart, candidates[index]!.form) >= 0) this.type = candidates[index]!.type
    this.rest = match(bytes, typeEnd, this.packed ? PACKED_ROW : EVENT)
    if (this.rest < 0) return false
    this.seq = captured[0]!
    this.time = asTime(captured[1])
    const stepEnd = match(bytes, this.rest, STEP)
    if (stepEnd < 0) return true
    this.rest = stepEnd
    this.skimmedTurn = captured[0]! | 0
    this.skimmedStep = captured[1]! | 0
    return true
  }

  /** False when the line is not an event. */
  parse(): boolean {
    const event = (this.parsed = parseObject(this.text))
    const type = asString(event?.type)
    if (!event || type === null) return false
    this.type = TYPES.find((known) => known === type) ?? 'other'
    this.seq = asNumber(event.seq ?? event.seq0)
    this.time = asTime(event.time ?? event.time0)
    return true
  }

  /** A v0 row that stands for several deltas. */
  get packed(): boolean {
    const { type } = this
    return type === 'tool-call-chunks' || type === 'reasoning-chunks' || type === 'text-chunks'
  }

  /** Where `form` ends if a skimmed line's data goes on with it, or -1. */
  after(form: Template): number {
    return match(this.bytes, this.rest, form)
  }

  /** The rest of a skimmed line, to search in. */
  get restBytes(): Buffer | null {
    return this.rest < 0 ? null : this.bytes.subarray(this.rest, this.end)
  }

  get text(): string {
    return this.bytes.toString('utf8', this.start, this.end)
  }

  /** The whole line, parsed on first use. */
  get event(): JsonObject {
    const hasStream = this.type === 'assistant/message' || this.type === 'assistant/attempt'
    this.parsed ??= parseObject(hasStream ? withJoinedDeltas(this.bytes.subarray(this.start, this.end)) : this.text)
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
