// A Codex rollout: a header, perhaps a copy of its parent's history, and then its own records, which are numbered.
import { BadLines } from '../../logs/bad-lines.js'
import type { Slab } from '../../logs/lines.js'
import type { ProblemList } from '../../logs/problems.js'
import { read, readText, recordAt, shapeOf } from '../../logs/skim.js'
import type { LineFormat, LineReader, ReaderContext, SessionFacts } from '../../logs/source.js'
import { asNumber, asObject, asString, asTime, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink } from '../../session/session.js'
import { glanceWith } from '../transcript/glance.js'
import { Timeline } from '../transcript/timeline.js'
import { CodexFold, PAYLOAD_FIELDS, labelOf } from './fold.js'
import { recordsUsage } from './releases.js'
import { TOOLS } from './tools.js'

export const format: LineFormat = {
  recognises: ({ type, payload }, index) =>
    index === 0 && type === 'session_meta' && typeof asObject(payload).id === 'string',
  refusal: (text, line) =>
    /"type": ?"(?:session_meta|response_item|event_msg|turn_context)"/.test(text.slice(0, 200))
      ? new InputError(
          `a Codex rollout, but line ${line} ${text.includes('\r') ? 'ends in CR, not LF' : 'is no sound session_meta'}`,
        )
      : null,
  glance: glanceWith(headerOf),
  open: (context) => new CodexReader(context),
}

const RECORD = shapeOf({ timestamp: 'time', ordinal: 'value', type: 'word', payload: PAYLOAD_FIELDS })

/** A history is copied at one go. */
const COPY_PAUSE_MS = 500
const TIME_ORDERED_ID = /^[\da-f]{8}-[\da-f]{4}-7/

const spawnOf = (meta: JsonObject): JsonObject => asObject(asObject(asObject(meta.source).subagent).thread_spawn)

function headerOf(first: JsonObject): SessionHeader {
  const meta = asObject(first.payload)
  const spawner = asString(meta.parent_thread_id ?? spawnOf(meta).parent_thread_id)
  const source = asString(meta.forked_from_id)
  return {
    id: meta.id as string,
    harness: 'codex',
    harnessVersion: asString(meta.cli_version),
    simulated: false,
    formatVersion: 0,
    createdAt: asTime(meta.timestamp ?? first.timestamp),
    cwd: asString(meta.cwd),
    parent: spawner ?? source,
    origin: spawner !== null ? 'subagent' : source !== null ? 'fork' : 'root',
  }
}

class CodexReader<Sink extends SessionSink> implements LineReader<Sink> {
  private readonly header: SessionHeader
  private readonly meta: JsonObject
  private readonly sink: Sink
  private readonly timeline: Timeline
  private readonly fold: CodexFold
  private readonly badLines: BadLines
  private readonly problems: ProblemList
  private readonly firstOwnOrdinal: number
  /** Within a copy whose end the header does not give. */
  private isCopying: boolean
  /** Null where any may come. */
  private nextOrdinal: number | null = null
  private highestOrdinal = -1
  private lastEventAt: number | null = null

  constructor({ first, newSink, problems }: ReaderContext<Sink>) {
    const meta = (this.meta = asObject(first.payload))
    this.header = headerOf(first)
    this.sink = newSink(this.header)
    this.timeline = new Timeline(this.sink, TOOLS)
    this.timeline.cwd = this.header.cwd
    this.fold = new CodexFold(this.timeline, recordsUsage(this.header.harnessVersion))
    this.problems = problems
    this.badLines = new BadLines(problems, () => this.skipGap())
    this.firstOwnOrdinal = asNumber(meta.subagent_history_start_ordinal) ?? 0
    this.isCopying = asString(meta.forked_from_id) !== null && !meta.history_base && this.firstOwnOrdinal === 0
  }

  record(slab: Slab, start: number, end: number, line: number): void {
    const record = recordAt(slab, start, end, line, RECORD, this.badLines)
    if (!record) return
    const { type } = record
    const payload = asObject(record.payload)
    const time = asTime(record.timestamp)
    const ordinal = asNumber(record.ordinal)
    const isOthers = type === 'session_meta' && read(payload.id) !== this.header.id
    this.isCopying &&= !this.beginsOwn(payload, time)
    const isCopied = this.isCopying || (ordinal ?? Infinity) < this.firstOwnOrdinal
    if (isOthers && (!isCopied || (ordinal === 0 && this.highestOrdinal >= 0)))
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    if (ordinal !== null && !this.isNew(ordinal, line, time)) return
    this.lastEventAt = time ?? this.lastEventAt
    if (isCopied) this.fold.inherit(type, payload)
    else this.fold.take(type, payload, line, time)
  }

  skipGap(): void {
    this.nextOrdinal = null
    this.fold.requests.skipGap()
  }

  finish(): { facts: SessionFacts; sink: Sink } {
    this.badLines.ended()
    this.fold.requests.abandon()
    const { header, meta } = this
    const label = labelOf(asString(meta.agent_path)) ?? asString(meta.agent_nickname)
    return {
      facts: this.timeline.close(header, this.lastEventAt, header.origin === 'subagent' ? label : null),
      sink: this.sink,
    }
  }

  /** Copied records get new times, but the id of a turn tells when it really began. */
  private beginsOwn(payload: JsonObject, time: number | null): boolean {
    const turnId = payload.type === 'task_started' ? readText(payload.turn_id) : ''
    if (TIME_ORDERED_ID.test(turnId) && TIME_ORDERED_ID.test(this.header.id))
      return turnId >= this.header.id.slice(0, 13)
    return (time ?? 0) - (this.lastEventAt ?? Infinity) > COPY_PAUSE_MS
  }

  /** False for a record that has been read already. A second writer reuses the numbers, but at later times. */
  private isNew(ordinal: number, line: number, time: number | null): boolean {
    const expected = this.nextOrdinal ?? ordinal
    const isRepeat = ordinal <= this.highestOrdinal && (time ?? 0) <= (this.lastEventAt ?? 0)
    if (ordinal !== expected) {
      this.problems.damage(`line ${line} has ordinal ${ordinal}, where ${expected} was expected`)
      if (!isRepeat) this.fold.requests.skipGap()
    }
    this.nextOrdinal = ordinal + 1
    if (!isRepeat) this.highestOrdinal = ordinal
    return !isRepeat
  }
}
