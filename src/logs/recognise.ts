// Tells from a log's content which harness wrote it, and hands its records to that harness's reader.
import { parseObject } from '../session/json.js'
import type { InputError, SessionSink } from '../session/session.js'
import type { Checkpoint } from './checkpoint.js'
import type { RecordHandler, Slab } from './lines.js'
import { lookalikeError, looksLikeRecord } from './lookalikes.js'
import { isNamedAfterSession } from './names.js'
import { NotALog } from './problems.js'
import type { LineFormat, LineReader, ReaderContext } from './source.js'

/** Each is loaded only if those before it do not recognise a log. */
export type Formats = readonly (() => Promise<LineFormat>)[]

/** Some harnesses have no header, and can open with many records that say nothing of their writer. */
const MOST_RECORDS_TRIED = 1000
const MOST_BYTES_TRIED = 64 * 2 ** 20
/** A text file that opens with this many lines that are not JSON is some other text. */
const MOST_BAD_LINES = 5
const JSON_LINES = /\.(?:jsonl|ndjson)(?:\.zstd?)?$/i

export class Recogniser<Sink extends SessionSink> {
  /** The place among `formats` of the one that recognised it. */
  format = -1
  private current: LineReader<Sink> | null = null
  private readonly waiting: Parameters<RecordHandler>[] = []
  private readonly tried = { waiting: 0, records: 0, bytes: 0, badLines: 0, spoiled: false }
  private refusal: InputError | null = null
  /** Lines that no format took, though they look like a session's. */
  private readonly lookalikes: string[] = []

  constructor(
    private readonly formats: Formats,
    private readonly context: Omit<ReaderContext<Sink>, 'first'>,
  ) {}

  get reader(): LineReader<Sink> {
    if (!this.current) throw this.failure()
    return this.current
  }

  /** `recognise` has to run before more records come. */
  get undecided(): boolean {
    return this.current === null
  }

  record(slab: Slab, start: number, end: number, line: number, checked: boolean): void {
    if (this.current) this.current.record(slab, start, end, line, checked)
    else this.waiting.push([slab, start, end, line, checked])
  }

  async resume({ format, state }: Checkpoint): Promise<void> {
    this.format = format
    this.current = await (
      await this.formats[format]!()
    ).open({ ...this.context, first: {}, state: structuredClone(state) })
  }

  async recognise(): Promise<void> {
    const { waiting, tried } = this
    for (const [slab, start, end, line] of waiting.slice(tried.waiting)) {
      tried.waiting++
      const text = slab.bytes.toString('utf8', start, end)
      if (text.trim() === '') continue
      const first = parseObject(text)
      const others: LineFormat[] = []
      for (const [index, load] of this.formats.entries()) {
        const format = await load()
        if (first && format.recognises(first, tried.records)) {
          this.format = index
          this.current = await format.open({ ...this.context, first })
          for (const record of waiting.splice(0)) this.current.record(...record)
          return
        }
        others.push(format)
      }
      const refusals = tried.records === 0 ? others.flatMap((format) => format.refusal?.(text, line) ?? []) : []
      // A format that knows the log for its own, though it cannot read it, has the last word.
      this.refusal ??=
        refusals.find((one) => !(one instanceof NotALog)) ?? refusals[0] ?? new NotALog('not a session log')
      const isSpent = ++tried.records >= MOST_RECORDS_TRIED || (tried.bytes += end - start) > MOST_BYTES_TRIED
      tried.spoiled ||= !first
      if (looksLikeRecord(text)) this.lookalikes.push(text)
      else if (!first && !text.startsWith('{')) tried.badLines++
      const isText = tried.badLines >= MOST_BAD_LINES && !JSON_LINES.test(this.context.path)
      if (isSpent || isText || !(this.refusal instanceof NotALog)) throw this.failure()
    }
  }

  /** `NotALog` only for a file that shows no sign of being one. */
  private failure(): InputError {
    const { refusal, lookalikes, tried } = this
    if (!(refusal instanceof NotALog)) return refusal ?? new NotALog('empty: it has no session header')
    // Prose can quote a record.
    const isQuoted = tried.badLines > 0 && lookalikes.length === 1 && !JSON_LINES.test(this.context.path)
    if (lookalikes.length > 0 && !isQuoted) return lookalikeError(lookalikes)
    return tried.spoiled && isNamedAfterSession(this.context.path) ? lookalikeError([]) : refusal
  }
}
