// A DSH log's records to one session: the header, the order of events, and which of them are the session's own.
import { hash } from 'node:crypto'
import { BadLines } from '../../logs/bad-lines.js'
import type { Slab } from '../../logs/lines.js'
import type { ProblemList } from '../../logs/problems.js'
import type { LineFormat, LineReader, ReaderContext, SessionFacts } from '../../logs/source.js'
import { isCompactJson } from '../../logs/syntax.js'
import { asNumber, asString, isEpochSeconds, type JsonObject } from '../../session/json.js'
import { InputError, type SessionSink } from '../../session/session.js'
import { glance, isHeader, readHeader, refusal, type Inherited } from './header.js'
import { eventCount } from './peek-stream.js'
import { requestConfig, textOfBlocks } from './peek.js'
import { Row } from './row.js'
import { TurnFold, type Route, type TurnState } from './turns.js'

/** For the few jobs that need a DSH log's lines as they are. */
export interface RowListeners {
  onHeader?: (header: JsonObject, line: number) => void
  /** Gets every event after the header once, inherited ones included. */
  onRow?: (row: Row, seq: number) => void
  /** The sink gets no attempts, which spares making them. */
  rowsOnly?: boolean
}

export const dshFormat = (listeners: RowListeners = {}): LineFormat => ({
  recognises: (record, index) => index === 0 && isHeader(record),
  refusal,
  glance,
  open: (context) => new DshReader(context, listeners),
})

/** All that the reader knows between two attempts, as plain JSON. */
interface State extends Required<Pick<SessionFacts, 'header' | 'lastEventAt' | 'opening' | 'copiedOpenings'>> {
  inherited: Inherited
  route: Route
  title: string | null
  isCompact: boolean
  nextSeq: number
}

type Saved = State & { turns: TurnState; sink: unknown }

function firstState(first: JsonObject): State {
  const { header, inherited } = readHeader(first)
  const route = { model: null, provider: null, cwd: header.cwd, limits: { cap: null, contextWindow: null } }
  const facts = { header, lastEventAt: null, opening: null, copiedOpenings: [], isCompact: true }
  return { ...facts, inherited, route, title: null, nextSeq: 0 }
}

class DshReader<Sink extends SessionSink> implements LineReader<Sink> {
  private readonly known: State
  private own: { sink: Sink; turns: TurnFold } | null = null
  private isPastHeader = false
  private seqIsKnown = true
  /** How far the log had come when its `seq` stepped back. */
  private overlap: { seq: number; time: number } | null = null
  private readonly problems: ProblemList
  private readonly badLines: BadLines

  constructor(
    private readonly context: ReaderContext<Sink>,
    private readonly listeners: RowListeners,
  ) {
    const { turns, sink, ...known } = (context.state ?? firstState(context.first)) as Saved
    this.known = known
    this.problems = context.problems
    this.badLines = new BadLines(this.problems, () => this.skipGap())
    if (!context.state) return
    const resumed = context.newSink(known.header, sink)
    this.own = { sink: resumed, turns: new TurnFold(resumed, known.route, turns) }
    this.isPastHeader = true
  }

  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void {
    const { known } = this
    const row = new Row(slab, start, end, line, this.problems)
    if (!this.isPastHeader) return this.passHeader(row)
    const maySkim = checked || isCompactJson(slab, start, end)
    if (!maySkim) known.isCompact = false
    if (!(maySkim && row.skim()) && !row.parse()) return this.badLines.add(row.text(), line)
    this.badLines.passed()
    if (known.nextSeq === 0) this.checkUnit(row)
    if (row.seq === null && row.type === 'other' && row.event.type === 'session')
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    const seq = row.seq ?? known.nextSeq
    this.follow(row, seq)
    if (this.overlap && this.isRepeat(row, seq, this.overlap)) return
    if (!this.own && known.inherited !== 'marked' && seq >= known.inherited) this.startOwn()
    this.takeState(row)
    if (!this.listeners.rowsOnly) this.own?.turns.take(row)
    this.listeners.onRow?.(row, seq)
  }

  skipGap(): void {
    this.seqIsKnown = false
    this.own?.turns.skipGap()
  }

  state(): Saved | null {
    const turns = !this.badLines.isPending && this.own?.turns.state()
    const sink = turns && this.own?.sink.state?.()
    return turns && sink ? { ...this.known, turns, sink } : null
  }

  finish(): { facts: SessionFacts; sink: Sink } {
    this.badLines.ended()
    if (!this.own && this.known.inherited === 'marked')
      this.problems.damage('a fork with no end to its inherited events, so none could be counted as its own')
    const { sink, turns } = this.own ?? this.startOwn()
    turns.flush()
    const { header, title, lastEventAt, opening, copiedOpenings, isCompact } = this.known
    const { label, ending, models } = turns.state()!
    const facts = {
      header,
      label: label ?? title,
      subagentLabel: label,
      outcome: ending ?? 'open',
      models,
      lastEventAt,
    }
    return { facts: { ...facts, opening, copiedOpenings, isCompact }, sink }
  }

  private passHeader(row: Row): void {
    this.isPastHeader = row.text().trim() !== ''
    if (this.isPastHeader) this.listeners.onHeader?.(this.context.first, row.line)
  }

  private checkUnit(row: Row): void {
    if (isEpochSeconds(row.event.time))
      this.problems.note('its times are in seconds, not milliseconds, so durations may be off by a second')
  }

  private startOwn(): { sink: Sink; turns: TurnFold } {
    if (this.known.opening !== null) this.known.copiedOpenings.push(this.known.opening)
    this.known.opening = null
    const sink = this.context.newSink(this.known.header)
    return (this.own = { sink, turns: new TurnFold(sink, this.known.route) })
  }

  private follow(row: Row, seq: number): void {
    if (seq !== this.known.nextSeq && this.seqIsKnown) {
      const cause = seq < this.known.nextSeq ? 'two writers, or repeated lines' : 'events are missing'
      this.problems.damage(`line ${row.line}: expected seq ${this.known.nextSeq} but found ${seq} (${cause})`)
      if (seq > this.known.nextSeq) this.own?.turns.skipGap()
    }
    if (seq < this.known.nextSeq) this.overlap ??= { seq: this.known.nextSeq, time: this.known.lastEventAt ?? Infinity }
    this.seqIsKnown = true
    this.known.nextSeq = seq + eventCount(row)
  }

  /** Under a used `seq`, a row from before the restart is a copy; a later one is the second writer's own. */
  private isRepeat(row: Row, seq: number, overlap: { seq: number; time: number }): boolean {
    if (seq >= overlap.seq) this.overlap = null
    return seq < overlap.seq && (row.time ?? 0) <= overlap.time
  }

  /** State that holds across the end of an inherited prefix. */
  private takeState(row: Row): void {
    const { route } = this.known
    this.known.lastEventAt = row.time ?? this.known.lastEventAt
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
      this.known.opening ??= hash(
        'sha1',
        JSON.stringify([row.time, row.data.id, textOfBlocks(row.data.content)]),
        'base64',
      )
    } else if (row.type === 'session/title') {
      this.known.title = asString(row.data.title) ?? this.known.title
    } else if (row.type === 'session/end-seed' && this.known.inherited === 'marked' && row.data.inherited === true) {
      this.startOwn()
    }
  }
}
