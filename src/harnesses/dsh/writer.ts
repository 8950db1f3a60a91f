// Writes DSH events in the layout of a chosen format version, with the harness's key order and flush points.
import type { JsonObject } from '../../session/json.js'
import type { BlockKind } from '../../session/reply.js'

export type FormatVersion = 0 | 1 | 2 | 3 | 4

/** Consecutive deltas of one block, with the time of each. */
export interface DeltaRun {
  block: BlockKind
  index: number
  id?: string
  name?: string
  texts: string[]
  times: number[]
}

export type StreamItem = DeltaRun | { time: number; chunk: JsonObject }

export interface StepRef {
  turn: number
  step: number
}

const FLUSH_MS = 200
const SHORTEST_PACKED_ROW = 3

export class DshWriter {
  private readonly flushed: string[] = []
  private batch = ''
  private batchStartedAt = 0
  /** The `seq` of the next event. */
  seq = 0

  constructor(readonly version: FormatVersion) {}

  /** The events so far, one string of whole lines for each flush. */
  get batches(): string[] {
    return this.batch ? [...this.flushed, this.batch] : [...this.flushed]
  }

  /** Gives the batches that are complete, or `all`, and forgets them. */
  takeBatches(all: boolean): string[] {
    if (all && this.batch) this.flushed.push(this.batch)
    if (all) this.batch = ''
    return this.flushed.splice(0)
  }

  /** Starts from a copy of another log's events, as a fork does. */
  inherit(source: DshWriter): void {
    this.flushed.push(...source.batches)
    this.seq = source.seq
  }

  event(type: string, time: number, data: JsonObject, after: JsonObject = {}): void {
    this.line(time, { type, seq: this.seq++, time, data, ...after })
  }

  /** One attempt. `settled` holds the `message` and what goes with it, when one reached the model's history. */
  attempt(at: StepRef, time: number, stream: readonly StreamItem[], settled: JsonObject | null): void {
    if (this.version >= 2) {
      const data = { ...at, ...settled, stream: stream.map(streamRecord) }
      if (settled) this.event('assistant/message', time, data, { surfaceOp: 'append' })
      else this.event('assistant/attempt', time, data)
      return
    }
    const firstSeq = this.seq
    this.chunkEvents(at, stream)
    const sourceEventSeqs = Array.from({ length: this.seq - firstSeq }, (_, offset) => firstSeq + offset)
    if (settled) this.event('assistant/message', time, { ...at, ...settled }, { sourceEventSeqs, surfaceOp: 'append' })
  }

  /** An attempt that never ends. From v2 on it leaves no trace. */
  unfinishedAttempt(at: StepRef, stream: readonly StreamItem[]): void {
    if (this.version < 2) this.chunkEvents(at, stream)
  }

  toolResult(at: StepRef, time: number, result: { id: string; callId: string; text: string; isError: boolean }): void {
    const { id, callId: toolCallId, isError } = result
    const source = { kind: 'tool', callId: toolCallId }
    const content = [{ type: 'text', text: result.text }]
    const message =
      this.version >= 4
        ? { role: 'tool', source, toolCallId, content, isError, id }
        : { source, content: [{ type: 'tool-result', toolCallId, content, isError }], role: 'user', id }
    this.event('tool/result', time, { ...at, message }, { surfaceOp: 'append' })
  }

  private chunkEvents(at: StepRef, stream: readonly StreamItem[]): void {
    for (const item of stream) {
      if ('chunk' in item) this.event('assistant/chunk', item.time, { ...at, chunk: item.chunk })
      else for (const run of splitAtFlushes(item)) this.deltaEvents(at, run)
    }
  }

  private deltaEvents(at: StepRef, run: DeltaRun): void {
    if (run.texts.length < SHORTEST_PACKED_ROW) {
      for (const [member, text] of run.texts.entries())
        this.event('assistant/chunk', run.times[member]!, { ...at, chunk: deltaChunk(run, text) })
      return
    }
    const { type, time0, ...members } = packed(run)
    this.line(time0, { type, seq0: this.seq, time0, data: { ...at, ...members } })
    this.seq += run.texts.length
  }

  private line(time: number, value: JsonObject): void {
    if (this.batch && time - this.batchStartedAt >= FLUSH_MS) {
      this.flushed.push(this.batch)
      this.batch = ''
    }
    if (!this.batch) this.batchStartedAt = time
    this.batch += `${JSON.stringify(value)}\n`
  }
}

const streamRecord = (item: StreamItem): JsonObject => ('chunk' in item ? { type: 'chunk', ...item } : packed(item))

function packed({ block, index, id, name, texts, times }: DeltaRun): JsonObject & { type: string; time0: number } {
  const dt = times.slice(1).map((time, member) => time - times[member]!)
  const members = block === 'tool-call' ? { id, name, args: texts } : { texts }
  return { type: `${block}-chunks`, time0: times[0]!, index, dt, ...members }
}

function deltaChunk({ block, index, id, name }: DeltaRun, text: string): JsonObject {
  const type = `${block}-delta`
  return block === 'tool-call' ? { type, index, id, name, argumentsDelta: text } : { type, index, text }
}

function* splitAtFlushes(run: DeltaRun): Generator<DeltaRun> {
  for (let start = 0, end = 1; start < run.times.length; end++) {
    if (end < run.times.length && run.times[end]! - run.times[start]! < FLUSH_MS) continue
    yield { ...run, texts: run.texts.slice(start, end), times: run.times.slice(start, end) }
    start = end
  }
}
