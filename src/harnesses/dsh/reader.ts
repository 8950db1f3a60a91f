// A DSH log's records to one session: the header, the order of events, and which of them are the session's own.
import { hash } from 'node:crypto'
import { asNumber, asString, isEpochSeconds, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink } from '../../session/session.js'
import { BadLines } from '../../logs/bad-lines.js'
import type { LogReader, SessionFacts } from '../../logs/source.js'
import type { Slab } from '../../logs/lines.js'
import { NotALog, type ProblemList } from '../../logs/problems.js'
import { isCompactJson } from '../../logs/syntax.js'
import { textOfBlocks } from './attempt.js'
import { readHeader, type Inherited } from './header.js'
import { eventCount } from './peek-stream.js'
import { requestConfig } from './peek.js'
import { Row } from './row.js'
import { TurnFold, type Route } from './turns.js'

/** Gets every event after the header once, inherited ones included. */
export type RowListener = (row: Row, seq: number) => void

/** For the few jobs that need a DSH log's lines as they are. Other harnesses' logs give none. */
interface DshListeners {
  onDshHeader?: (header: JsonObject, line: number) => void
  onDshRow?: RowListener
}

export interface DshOptions extends DshListeners {
  /** Parse every line in full instead of only what matters. The result is the same, only slower. */
  parseEverything?: boolean
}

export class DshReader<Sink extends SessionSink> implements LogReader<Sink> {
  private header: SessionHeader | null = null
  private own: { sink: Sink; turns: TurnFold } | null = null
  private inherited: Inherited = 0
  private readonly route: Route = { model: null, provider: null, cwd: null, limits: { cap: null, contextWindow: null } }
  private title: string | null = null
  private lastEventAt: number | null = null
  private opening: string | null = null
  private readonly copiedOpenings: string[] = []
  private nextSeq = 0
  private seqIsKnown = true
  /** How far the log had come when its `seq` stepped back. */
  private overlap: { seq: number; time: number } | null = null
  private readonly badLines: BadLines

  constructor(
    private readonly newSink: (header: SessionHeader) => Sink,
    private readonly problems: ProblemList,
    private readonly options: DshOptions,
  ) {
    this.badLines = new BadLines(problems, () => this.skipGap())
  }

  get hasHeader(): boolean {
    return this.header !== null
  }

  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void {
    const row = new Row(slab, start, end, line, this.problems)
    const isEvent = (this.maySkim(row, checked) && row.skim()) || row.parse()
    if (!this.header) return this.begin(row.text(), line)
    if (!isEvent) return this.badLines.add(row.text(), line)
    this.badLines.passed()
    if (this.nextSeq === 0) this.checkUnit(row)
    if (row.seq === null && row.type === 'other' && row.event.type === 'session')
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    const seq = row.seq ?? this.nextSeq
    this.follow(row, seq)
    if (this.overlap && this.isRepeat(row, seq, this.overlap)) return
    if (!this.own && this.inherited !== 'marked' && seq >= this.inherited) this.startOwn(this.header)
    this.takeState(row, this.header)
    this.own?.turns.take(row)
    this.options.onDshRow?.(row, seq)
  }

  skipGap(): void {
    this.seqIsKnown = false
    this.own?.turns.skipGap()
  }

  finish(): SessionFacts<Sink> {
    const { header, lastEventAt } = this
    if (!header) throw new NotALog('empty: it has no session header')
    this.badLines.ended()
    if (!this.own && this.inherited === 'marked')
      this.problems.damage('a fork with no end to its inherited events, so none could be counted as its own')
    const { sink, turns } = this.own ?? this.startOwn(header)
    turns.flush()
    const labels = { label: turns.label ?? this.title, subagentLabel: turns.label }
    const lineage = { opening: this.opening, copiedOpenings: this.copiedOpenings }
    return {
      header,
      ...labels,
      ...lineage,
      outcome: turns.ending ?? 'open',
      models: [...turns.models],
      lastEventAt,
      sink,
    }
  }

  private maySkim({ slab, start, end }: Row, checked: boolean): boolean {
    return !this.options.parseEverything && (checked || isCompactJson(slab, start, end))
  }

  private begin(text: string, line: number): void {
    if (text.trim() === '') return
    const { header, inherited, record } = readHeader(text, line)
    this.options.onDshHeader?.(record, line)
    this.header = header
    this.route.cwd = header.cwd
    this.inherited = inherited
  }

  private checkUnit(row: Row): void {
    if (isEpochSeconds(row.event.time))
      this.problems.note('its times are in seconds, not milliseconds, so durations may be off by a second')
  }

  private startOwn(header: SessionHeader): { sink: Sink; turns: TurnFold } {
    if (this.opening !== null) this.copiedOpenings.push(this.opening)
    this.opening = null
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
      route.provider = asString(config.provider)
      route.limits = { ...route.limits, cap: asNumber(config.maxTokens) || null }
    } else if (row.type === 'request/context') {
      route.limits = { ...route.limits, contextWindow: asNumber(row.data.contextWindow) || null }
    } else if (row.type === 'working-directory/change') {
      route.cwd = asString(row.data.cwd) ?? route.cwd
    } else if (row.type === 'user/message') {
      this.opening ??= hash('sha1', JSON.stringify([row.time, row.data.id, textOfBlocks(row.data.content)]), 'base64')
    } else if (row.type === 'session/title') {
      this.title = asString(row.data.title) ?? this.title
    } else if (row.type === 'session/end-seed' && this.inherited === 'marked' && row.data.inherited === true) {
      this.startOwn(header)
    }
  }
}
