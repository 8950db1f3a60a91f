// Tells from a log's content which harness wrote it, and hands its records to that harness's reader.
import { parseObject } from '../session/json.js'
import type { SessionSink } from '../session/session.js'
import type { DshReader } from '../harnesses/dsh/reader.js'
import type { LogReader, ReaderContext } from './source.js'
import { OTHER_HARNESSES } from '../harnesses/index.js'
import type { RecordHandler, Slab } from './lines.js'
import { NotALog } from './problems.js'

/** Other harnesses have no header, and can open with many records that say nothing of their writer. */
const MOST_RECORDS_TRIED = 1000
const MOST_BYTES_TRIED = 64 * 2 ** 20
/** A file that opens with this many lines that are not JSON is some other text. */
const MOST_BAD_LINES = 5

export class Recogniser<Sink extends SessionSink> {
  private current: LogReader<Sink>
  /** Why it is no DSH log, and its records so far, while no reader has it. */
  private waiting: { refusal: NotALog; records: Parameters<RecordHandler>[] } | null = null
  private readonly tried = { records: 0, bytes: 0, badLines: 0 }

  constructor(
    dsh: DshReader<Sink>,
    private readonly context: Omit<ReaderContext<Sink>, 'first'>,
  ) {
    this.current = dsh
  }

  get reader(): LogReader<Sink> {
    if (this.waiting) throw this.waiting.refusal
    return this.current
  }

  /** `recognise` has to run before more records come. */
  get undecided(): boolean {
    return this.waiting !== null
  }

  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void {
    if (this.waiting) return void this.waiting.records.push([slab, start, end, line, checked])
    try {
      this.current.record(slab, start, end, line, checked)
    } catch (refusal) {
      if (!(refusal instanceof NotALog)) throw refusal
      this.waiting = { refusal, records: [[slab, start, end, line, checked]] }
    }
  }

  async recognise(): Promise<void> {
    const { waiting, tried } = this
    if (!waiting) return
    for (const [slab, start, end] of waiting.records.slice(tried.records)) {
      const text = slab.bytes.toString('utf8', start, end)
      const first = parseObject(text)
      for (const load of first ? Object.values(OTHER_HARNESSES) : []) {
        const { harness } = await load()
        if (!first || !harness.recognises(first)) continue
        this.current = await harness.open({ ...this.context, first })
        this.waiting = null
        for (const record of waiting.records) this.current.record(...record)
        return
      }
      if (!first && text.trim() !== '' && ++tried.badLines >= MOST_BAD_LINES) throw waiting.refusal
      if (++tried.records >= MOST_RECORDS_TRIED || (tried.bytes += end - start) > MOST_BYTES_TRIED)
        throw waiting.refusal
    }
  }
}
