// What the logs of qwen-code and Claude Code have in common: no header, an envelope on each record, a file for each
// subagent with a `.meta.json` beside it, and forks that start with a copy of their parent's records.
import { BadLines } from '../../logs/bad-lines.js'
import type { Slab } from '../../logs/lines.js'
import { metaFileOf } from '../../logs/names.js'
import { systemErrorMessage } from '../../logs/problems.js'
import { each, read, recordAt, shapeOf, type Fields, type Shape } from '../../logs/skim.js'
import type { LineReader, ReaderContext, SessionFacts } from '../../logs/source.js'
import { storedBytes } from '../../logs/stored.js'
import { asObject, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink } from '../../session/session.js'
import type { ToolTable } from '../../session/tools.js'
import { Timeline } from './timeline.js'

/** Turns one harness's records into a timeline. */
export interface RecordFold {
  take(record: JsonObject, line: number, time: number | null): void
  /** Records were lost here, so what comes next did not follow what came before. */
  skipGap(): void
  end?(): void
  readonly responseLines?: ReadonlyMap<string, number>
}

export interface Dialect {
  harness: string
  tools: ToolTable
  /** All that is read of a record, from `shapeWith`. */
  shape: Shape
  /** `meta` is a subagent's `.meta.json`, or empty. */
  newFold(timeline: Timeline, first: JsonObject, meta: JsonObject): RecordFold
  /** A prompt or a response: where a fork's own history can begin. */
  opensHistory(record: JsonObject): boolean
}

export const shapeWith = (fields: Fields): Shape =>
  shapeOf({
    ...each('word', 'type subtype sessionId requestSessionId cwd version isSidechain'),
    uuid: 'value',
    parentUuid: 'later',
    timestamp: 'time',
    forkedFrom: { sessionId: 'word' },
    ...fields,
  })

const LONGEST_META = 2 ** 20

export async function openTranscript<Sink extends SessionSink>(
  dialect: Dialect,
  context: ReaderContext<Sink>,
): Promise<LineReader<Sink>> {
  const metaFile = agentIdOf(context.first) !== null && metaFileOf(context.path)
  const meta = metaFile ? await readMeta(metaFile) : {}
  return new TranscriptReader(dialect, context, meta)
}

/** It only adds a label and a model, so a log is read without it. */
async function readMeta(path: string): Promise<JsonObject> {
  try {
    const chunks: Buffer[] = []
    for await (const chunk of storedBytes(path, LONGEST_META)) chunks.push(chunk)
    return parseObject(new TextDecoder().decode(Buffer.concat(chunks))) ?? {}
  } catch (error) {
    systemErrorMessage(error)
    return {}
  }
}

const agentIdOf = (record: JsonObject): string | null => (record.isSidechain === true ? asString(record.agentId) : null)

interface Own<Sink> {
  header: SessionHeader
  sink: Sink
  timeline: Timeline
  fold: RecordFold
}

class TranscriptReader<Sink extends SessionSink> implements LineReader<Sink> {
  /** Null within inherited history. */
  private own: Own<Sink> | null
  private sessionId: string
  private forkedFrom: string | null = null
  private lastEventAt: number | null = null
  /** A history can be written twice into one file. */
  private readonly seen = new Set<string>()
  private readonly badLines: BadLines

  constructor(
    private readonly dialect: Dialect,
    private readonly context: ReaderContext<Sink>,
    private readonly meta: JsonObject,
  ) {
    this.badLines = new BadLines(context.problems, () => this.skipGap())
    this.sessionId = asString(context.first.sessionId) ?? ''
    this.own = this.startOwn(context.first)
  }

  record(slab: Slab, start: number, end: number, line: number): void {
    const record = recordAt(slab, start, end, line, this.dialect.shape, this.badLines)
    if (!record) return
    const time = asTime(record.timestamp)
    const uuid = asString(record.uuid)
    if (uuid !== null) {
      if (this.seen.has(uuid)) return
      this.seen.add(uuid)
      this.follow(record, line)
      this.lastEventAt = time ?? this.lastEventAt
    }
    const origin = this.originOf(record, line)
    if (origin !== null) {
      this.own = null
      this.forkedFrom = origin
    } else if (this.own || this.dialect.opensHistory(record)) {
      const { timeline, fold } = (this.own ??= this.startOwn(record))
      timeline.cwd = asString(record.cwd) ?? timeline.cwd
      fold.take(record, line, time)
    }
  }

  skipGap(): void {
    this.own?.fold.skipGap()
  }

  finish(): { facts: SessionFacts; sink: Sink } {
    this.badLines.ended()
    const { header, sink, timeline, fold } = this.own ?? this.startOwn(this.context.first)
    fold.end?.()
    const facts = timeline.close(header, this.lastEventAt, asString(this.meta.description))
    return { facts: { ...facts, responseLines: fold.responseLines && [...fold.responseLines] }, sink }
  }

  /** A resumed session can go on under a new id, which is then the log's. */
  private follow(record: JsonObject, line: number): void {
    const sessionId = asString(record.sessionId) ?? this.sessionId
    if (sessionId === this.sessionId) return
    if (read(record.parentUuid) === null && this.own?.timeline.last)
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    this.sessionId = sessionId
    if (this.own && this.own.header.origin !== 'subagent') this.own.header.id = sessionId
  }

  /** The session that the record was copied from, if it was. */
  private originOf(record: JsonObject, line: number): string | null {
    const { inherited } = this.context
    if (inherited && line <= inherited.line) return inherited.from
    const origin = asString(asObject(record.forkedFrom).sessionId) ?? asString(record.requestSessionId)
    return origin === this.sessionId ? null : origin
  }

  private startOwn(record: JsonObject): Own<Sink> {
    const { dialect, context, meta, sessionId, forkedFrom } = this
    const agentId = agentIdOf(context.first)
    const header: SessionHeader = {
      id: agentId ?? sessionId,
      harness: dialect.harness,
      harnessVersion: asString(record.version),
      simulated: false,
      formatVersion: 0,
      createdAt: asTime(record.timestamp),
      cwd: asString(record.cwd),
      parent: agentId === null ? forkedFrom : (asString(meta.parentAgentId) ?? sessionId),
      origin: agentId !== null ? 'subagent' : forkedFrom === null ? 'root' : 'fork',
    }
    const sink = context.newSink(header)
    const timeline = new Timeline(sink, dialect.tools)
    return { header, sink, timeline, fold: dialect.newFold(timeline, context.first, meta) }
  }
}
