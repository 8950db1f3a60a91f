// One line of a DSH log. A line in the writer's own form gives up its envelope without being parsed;
// any other line is parsed in full, and the same code reads both.
import { refusePastLimit } from '../../logs/limits.js'
import type { Slab } from '../../logs/lines.js'
import type { ProblemList } from '../../logs/problems.js'
import { asNumber, asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import { withJoinedDeltas } from './join-deltas.js'
import { match, template, type Template } from './template.js'

/** The types that the reader acts on. Any other is `other`. */
const TYPES = [
  'tool-call-chunks',
  'reasoning-chunks',
  'text-chunks',
  'tool/call',
  'tool/result',
  'step/start',
  'step/end',
  'assistant/message',
  'assistant/chunk',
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
  'hook/result',
  'session/end-seed',
  'session/title',
  'subagent/descriptor',
  'subagent/catalog',
  'working-directory/change',
] as const

export type RowType = (typeof TYPES)[number] | 'other'

const OPENING_TEXT = '{"type":"'
const EVENT_TEXT = '","seq":#,"time":#,"data":{'
const PACKED_TEXT = '","seq0":#,"time0":#,"data":{'
const PACKED_END = '-chunks'

const isPacked = (type: RowType): boolean => type.endsWith(PACKED_END)

/** The place of the letter of a type that best tells the frequent ones apart. */
const SIGN_OFFSET = OPENING_TEXT.length + 5
const ENVELOPES = TYPES.map((type) => ({
  type,
  packed: isPacked(type),
  form: template(OPENING_TEXT + type + (isPacked(type) ? PACKED_TEXT : EVENT_TEXT)),
}))
const ENVELOPES_BY_SIGN = Array.from({ length: 256 }, (): typeof ENVELOPES => [])
for (const one of ENVELOPES) ENVELOPES_BY_SIGN[(OPENING_TEXT + one.type).charCodeAt(SIGN_OFFSET)]!.push(one)

const OPENING = template(OPENING_TEXT)
const EVENT = template(EVENT_TEXT)
const PACKED_ENDING = template(PACKED_END)
const STEP = template('"turn":#,"step":#')
/** Skimmed numbers are kept as small integers. */
const LARGEST_STEP = 2 ** 30
const QUOTE = 0x22
const COMMA = 0x2c
const BACKSLASH = 0x5c
const OPEN_BRACE = 0x7b
const CLOSE_BRACE = 0x7d
/** With this bit, a bracket is a brace. */
const LOWER_CASE = 0x20

export class Row {
  type: RowType = 'other'
  /** A v0 row that stands for several deltas. */
  packed = false
  seq: number | null = null
  time: number | null = null
  /** Where a skimmed line's data goes on, after any `turn` and `step`. For a parsed line -1, which matches nothing. */
  rest = -1
  private skimmedTurn = -1
  private skimmedStep = -1
  private parsed: JsonObject | null = null

  constructor(
    readonly slab: Slab,
    readonly start: number,
    readonly end: number,
    readonly line: number,
    private readonly problems: ProblemList,
  ) {}

  /** Reads the envelope from the bytes. Only for lines that are known to be sound, since the rest goes unchecked. */
  skim(): boolean {
    const envelope = this.byteAt(this.end - 1) === CLOSE_BRACE && this.matchEnvelope()
    if (!envelope) return false
    this.seq = envelope.values[0]!
    this.time = asTime(envelope.values[1])
    const stepEnd = this.after(STEP)
    const next = stepEnd < 0 ? 0 : this.byteAt(stepEnd)
    if ((next !== COMMA && next !== CLOSE_BRACE) || STEP.values[0]! + STEP.values[1]! > LARGEST_STEP) return true
    this.rest = stepEnd
    this.skimmedTurn = STEP.values[0]! | 0
    this.skimmedStep = STEP.values[1]! | 0
    return true
  }

  /** False when the line is not an event. */
  parse(): boolean {
    const event = (this.parsed = parseObject(this.text()))
    const type = asString(event?.type)
    if (!event || type === null) return false
    this.type = TYPES.find((known) => known === type) ?? 'other'
    this.packed = isPacked(this.type)
    this.seq = asNumber(event.seq ?? event.seq0)
    this.time = asTime(event.time ?? event.time0)
    return true
  }

  private matchEnvelope(): Template | null {
    const candidates = ENVELOPES_BY_SIGN[this.byteAt(this.start + SIGN_OFFSET)]!
    for (let index = 0; index < candidates.length; index++) {
      const { type, packed, form } = candidates[index]!
      if ((this.rest = this.match(this.start, form)) < 0) continue
      this.type = type
      this.packed = packed
      return form
    }
    const typeStart = this.match(this.start, OPENING)
    const typeEnd = this.stringEnd(typeStart)
    const rest = this.match(typeEnd, EVENT)
    // A packed row under an event's envelope is left to the parse.
    if (rest < 0 || this.match(typeEnd - PACKED_END.length, PACKED_ENDING) >= 0) return null
    this.rest = rest
    return EVENT
  }

  /** Where `form` ends if it stands at `position`, or -1. All positions are offsets in the slab. */
  match(position: number, form: Template): number {
    return match(this.slab.view, position, this.end, form)
  }

  /** Where `form` ends if a skimmed line's data goes on with it, or -1. */
  after(form: Template): number {
    return this.match(this.rest, form)
  }

  /** 0 past the end of the line. */
  byteAt(position: number): number {
    return position < this.end ? this.slab.view.getUint8(position) : 0
  }

  /** Where the string that goes on at `position` closes; -1 if it has an escape. */
  stringEnd(position: number): number {
    if (position < 0) return -1
    while (position < this.end && this.byteAt(position) !== QUOTE && this.byteAt(position) !== BACKSLASH) position++
    return this.byteAt(position) === QUOTE ? position : -1
  }

  /** The first place of `needle` from `position` on, or -1. */
  find(needle: Buffer, position: number): number {
    const found = this.bytes(position).indexOf(needle)
    return found < 0 ? -1 : position + found
  }

  /** How many brackets and braces are open at `position`, which is near the end and outside any string. */
  depthAt(position: number): number {
    const { bytes } = this.slab
    let depth = 0
    for (; position < this.end; position++) {
      const byte = bytes[position]! | LOWER_CASE
      if (byte === CLOSE_BRACE) depth++
      else if (byte === OPEN_BRACE) depth--
      else if (bytes[position] === QUOTE && (position = this.stringEnd(position + 1)) < 0) return -1
    }
    return depth
  }

  /** The last place of `needle` in a skimmed line's data, or -1. */
  findLast(needle: Buffer): number {
    const found = this.rest < 0 ? -1 : this.bytes(this.rest).lastIndexOf(needle)
    return found < 0 ? -1 : this.rest + found
  }

  /** False only for a skimmed line whose data lacks `needle`. */
  mayHold(needle: Buffer): boolean {
    return this.rest < 0 || this.find(needle, this.rest) >= 0
  }

  bytes(from: number, to: number = this.end): Buffer {
    return this.slab.bytes.subarray(from, to)
  }

  text(from: number = this.start, to: number = this.end): string {
    return this.slab.bytes.toString('utf8', from, to)
  }

  /** The whole line, parsed on first use. */
  get event(): JsonObject {
    const hasStream = this.type === 'assistant/message' || this.type === 'assistant/attempt'
    this.parsed ??= parseObject(
      hasStream || this.packed ? withJoinedDeltas(this.bytes(this.start), hasStream) : this.text(),
    )
    if (this.parsed) return this.parsed
    refusePastLimit(this.text(), this.line)
    this.problems.damage(`line ${this.line} is not valid JSON`)
    return (this.parsed = {})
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
