// A DSH log's records to one session: the header, the order of events, and which of them are the session's own.
import { asNumber, asString, asTime, parseObject, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink } from '../../session/session.js'
import type { Slab } from '../lines.js'
import { NotALog, type ProblemList } from '../problems.js'
import type { ReadSession } from '../read.js'
import { eventCount } from './peek-stream.js'
import { requestConfig } from './peek.js'
import { Row } from './row.js'
import { TurnFold, type Route } from './turns.js'

const NEWEST_FORMAT = 4

export class DshReader<Sink extends SessionSink> {
  private header: SessionHeader | null = null
  private own: { sink: Sink; turns: TurnFold } | null = null
  /** v0 and v1 count a fork's inherited events; later formats end them with a marker. */
  private inherited: number | 'marked' = 0
  private readonly route: Route = { model: null, limits: { cap: null, contextWindow: null } }
  private title: string | null = null
  private lastEventAt: number | null = null
  private nextSeq = 0
  private seqIsKnown = true
  /** How far the log had come when its `seq` stepped back. */
  private overlap: { seq: number; time: number } | null = null
  /** A line that is not an event. It is damage if anything follows it, and otherwise a torn tail. */
  private badLine: number | null = null

  constructor(
    private readonly newSink: (header: SessionHeader) => Sink,
    private readonly problems: ProblemList,
  ) {}

  get hasHeader(): boolean {
    return this.header !== null
  }

  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void {
    const row = new Row(slab, start, end, line, this.problems)
    const isEvent = (checked && row.skim()) || row.parse()
    if (!isEvent && row.text().trim() === '') return
    if (!this.header) return this.begin(parseObject(row.text()) ?? {}, line)
    if (this.badLine !== null) {
      this.problems.damage(`line ${this.badLine} is not a valid event, and was skipped`)
      this.skipGap()
    }
    this.badLine = isEvent ? null : line
    if (!isEvent) return
    if (row.seq === null && row.type === 'other' && row.event.type === 'session')
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    const seq = row.seq ?? this.nextSeq
    this.follow(row, seq)
    if (this.overlap && this.isRepeat(row, seq, this.overlap)) return
    if (!this.own && this.inherited !== 'marked' && seq >= this.inherited) this.startOwn(this.header)
    this.takeState(row, this.header)
    this.own?.turns.take(row)
  }

  /** Records were lost just here, and that has been reported. */
  skipGap(): void {
    this.seqIsKnown = false
    this.own?.turns.skipGap()
  }

  finish(): Omit<ReadSession<Sink>, 'file'> {
    const { header, lastEventAt } = this
    if (!header) throw new NotALog('empty: it has no session header')
    if (this.badLine !== null) this.problems.torn(`line ${this.badLine}`)
    if (!this.own && this.inherited === 'marked')
      this.problems.damage('a fork with no end to its inherited events, so none could be counted as its own')
    const { sink, turns } = this.own ?? this.startOwn(header)
    turns.flush()
    const label = turns.label ?? this.title
    return { header, label, outcome: turns.ending ?? 'open', models: [...turns.models], lastEventAt, sink }
  }

  private begin(first: JsonObject, line: number): void {
    const id = asString(first.id)
    const formatVersion = asNumber(first.version)
    if (first.type !== 'session' || id === null || formatVersion === null)
      throw new NotALog(`not a DSH session log: line ${line} is not a session header`)
    if (formatVersion > NEWEST_FORMAT || !Number.isInteger(formatVersion))
      throw new InputError(`log format v${formatVersion} is not known; this release reads v0 to v${NEWEST_FORMAT}`)
    const parent = asString(first.parentSession)
    const origin = first.origin === 'subagent' ? 'subagent' : parent === null ? 'root' : 'fork'
    this.header = { id, formatVersion, createdAt: asTime(first.createdAt), cwd: asString(first.cwd), parent, origin }
    this.inherited = first.isSeeded === true ? 'marked' : (asNumber(first.seedLength) ?? 0)
  }

  private startOwn(header: SessionHeader): { sink: Sink; turns: TurnFold } {
    const sink = this.newSink(header)
    return (this.own = { sink, turns: new TurnFold(sink, this.route) })
  }

  private follow(row: Row, seq: number): void {
    if (seq !== this.nextSeq && this.seqIsKnown) {
      const cause = seq < this.nextSeq ? 'two writers, or repeated lines' : 'events are missing'
      this.problems.damage(`line ${row.line}: expected seq ${this.nextSeq} but found ${seq} (${cause})`)
      if (seq > this.nextSeq) this.own?.turns.skipGap()
    }
    if (seq < this.nextSeq) this.overlap ??= { seq: this.nextSeq, time: this.lastEventAt ?? Infinity }
    this.seqIsKnown = true
    this.nextSeq = seq + eventCount(row)
  }

  /** Under a used `seq`, a row from before the restart is a copy; a later one is the second writer's own. */
  private isRepeat(row: Row, seq: number, overlap: { seq: number; time: number }): boolean {
    if (seq >= overlap.seq) this.overlap = null
    return seq < overlap.seq && (row.time ?? 0) <= overlap.time
  }

  /** State that holds across the end of an inherited prefix. */
  private takeState(row: Row, header: SessionHeader): void {
    const { route } = this
    this.lastEventAt = row.time ?? this.lastEventAt
    if (row.type === 'request/header') {
      const config = requestConfig(row)
      route.model = asString(config.model)
      route.limits = { ...route.limits, cap: asNumber(config.maxTokens) || null }
    } else if (row.type === 'request/context') {
      route.limits = { ...route.limits, contextWindow: asNumber(row.data.contextWindow) || null }
    } else if (row.type === 'session/title') {
      this.title = asString(row.data.title) ?? this.title
    } else if (row.type === 'session/end-seed' && this.inherited === 'marked' && row.data.inherited === true) {
      this.startOwn(header)
    }
  }
}
