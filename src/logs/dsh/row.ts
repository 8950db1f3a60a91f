// One line of a DSH log. A line in the writer's own form gives up its envelope without being parsed;
// any other line is parsed in full, and the same code reads both.
import { asNumber, asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import type { ProblemList } from '../problems.js'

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

const KNOWN_TYPES = new Map<unknown, RowType>(TYPES.map((type) => [type, type]))

// A pattern runs as native code from its first use. A byte loop is as quick only after the optimiser has spent
// more time on it than a whole home takes to scan.
const ENVELOPE = /^\{"type":"([^"\\]*)","seq0?":(\d+),"time0?":(\d+),"data":\{(?:"turn":(\d+)(?:,"step":(\d+))?)?/
const HEAD_BYTES = 256
const CLOSE_BRACE = 0x7d

export class Row {
  type: RowType = 'other'
  seq: number | null = null
  time: number | null = null
  /** The first bytes of a skimmed line, one character each. Empty for a parsed line. */
  head = ''
  /** Where in the line its data goes on, after any `turn` and `step`. */
  rest = 0
  private envelope: RegExpExecArray | null = null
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
    const { bytes, start, end } = this
    const head = bytes.toString('latin1', start, Math.min(end, start + HEAD_BYTES))
    const envelope = ENVELOPE.exec(head)
    if (!envelope || bytes[end - 1] !== CLOSE_BRACE) return false
    this.type = KNOWN_TYPES.get(envelope[1]) ?? 'other'
    this.seq = Number(envelope[2])
    this.time = asTime(Number(envelope[3]))
    this.head = head
    this.rest = envelope[0].length
    this.envelope = envelope
    return true
  }

  /** Matches a sticky pattern where the data goes on. Always null for a parsed line. */
  continuesWith(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.rest
    return pattern.exec(this.head)
  }

  /** The last bytes of a skimmed line, one character each. Empty for a parsed line. */
  tail(length: number): string {
    return this.head && this.bytes.toString('latin1', Math.max(this.start, this.end - length), this.end)
  }

  /** The bytes of a skimmed line from where its data goes on. */
  get restBytes(): Buffer | null {
    return this.head ? this.bytes.subarray(this.start + this.rest, this.end) : null
  }

  /** False when the line is not an event. */
  parse(): boolean {
    const event = (this.parsed = parseObject(this.text))
    const type = asString(event?.type)
    if (!event || type === null) return false
    this.type = KNOWN_TYPES.get(type) ?? 'other'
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
    const skimmed = this.envelope?.[4]
    return skimmed ? Number(skimmed) : asNumber(this.data.turn)
  }

  get step(): number | null {
    const skimmed = this.envelope?.[5]
    return skimmed ? Number(skimmed) : asNumber(this.data.step)
  }
}
