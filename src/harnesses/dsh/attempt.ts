// One attempt, held as unparsed rows until something asks for its content.
import { mayHaveStoppedEarly } from '../../session/cut.js'
import { asArray, asObject, asString, type JsonObject } from '../../session/json.js'
import { withLeakedCalls } from '../../session/markup.js'
import type { Limits, Reply, Usage } from '../../session/reply.js'
import type { Attempt, Failure, Finish, LimitNotice, ToolOutput, ToolRun } from '../../session/session.js'
import { elapsed, type Timing } from '../../session/time.js'
import { USUAL_TOOLS, kindOfTool, type ToolTable } from '../../session/tools.js'
import { busyMs, chunksOf, lastChunks, mayEndStream, notePlainChunk, notePlainEnd } from './peek-stream.js'
import {
  callIdentity,
  mayHoldMarkup,
  messageHasText,
  resultBody,
  resultCallId,
  resultFailed,
  textOfBlocks,
} from './peek.js'
import type { Row } from './row.js'
import { argumentsOf, modelRun, programRun, stopOf } from './runs.js'
import {
  noteEnd,
  recordOf,
  recordsOfMessage,
  replyOf,
  streamData,
  timingOf,
  usageOf,
  type StreamEnd,
} from './stream.js'
import { ranAsStreamed } from './unrepaired.js'

/** What is known of an attempt when its request goes out. */
type Request = Pick<
  Attempt,
  'line' | 'turn' | 'step' | 'attempt' | 'model' | 'cwd' | 'limits' | 'startedAt' | 'afterInput'
>

const FOREGROUND_LIMIT = 'hit its token limit'
const FOREGROUND_BYTES = Buffer.from(FOREGROUND_LIMIT)
const INVALID_ARGS = Buffer.from('"INVALID_ARGS"')

export class DshAttempt implements Attempt {
  line: number
  readonly turn: number | null
  readonly step: number | null
  readonly attempt: number
  readonly model: string | null
  readonly cwd: string | null
  readonly limits: Limits
  readonly startedAt: number | null
  readonly afterInput: boolean
  endedAt: number | null = null
  lastRunAt: number | null | undefined = undefined
  private readonly end: StreamEnd = { finish: null, failure: null, usage: null, repairs: false }
  /** v0 and v1: the stream, as events of its own. */
  private readonly chunks: Row[] = []
  /** How many of them came before rows were lost. */
  private beforeGap: number | null = null
  /** The `assistant/message` or `assistant/attempt`. */
  private settling: Row | null = null
  private readonly toolRows: Row[] = []
  private readonly failedResults: Row[] = []
  /** Changes of directory among its tool rows. */
  private moves: { cwd: string | null; line: number }[] | undefined
  private repairable: boolean | undefined
  private readRecords: readonly unknown[] | null = null
  private builtReply: Reply | null = null
  private builtTiming: Timing | null = null

  constructor(
    request: Request,
    readonly provider: string | null,
  ) {
    this.line = request.line
    this.turn = request.turn
    this.step = request.step
    this.attempt = request.attempt
    this.model = request.model
    this.cwd = request.cwd
    this.limits = request.limits
    this.startedAt = request.startedAt
    this.afterInput = request.afterInput
  }

  get tools(): ToolTable {
    return USUAL_TOOLS
  }

  get finish(): Finish {
    return this.end.finish ?? 'unfinished'
  }

  get failure(): Failure | null {
    return this.end.failure
  }

  get usage(): Usage | null {
    return this.end.usage
  }

  /** Only pi-ai leaves the cap out of the log. */
  private get throughPiAi(): boolean {
    return this.end.repairs || this.limits.cap === null
  }

  /** Further chunks belong to this attempt. */
  get streaming(): boolean {
    return this.end.finish === null && this.settling === null
  }

  /** In v0, the message that follows the chunks belongs to this attempt. */
  get awaitsMessage(): boolean {
    return this.chunks.length > 0 && this.settling === null && this.finish !== 'error'
  }

  addChunk(row: Row): void {
    this.chunks.push(row)
    this.line = row.line
    if (row.type !== 'assistant/chunk' || !mayEndStream(row)) return
    if (!notePlainChunk(this.end, row)) noteEnd(this.end, asObject(row.data.chunk))
    if (this.end.finish !== null) this.endedAt = row.time
  }

  settle(row: Row): void {
    const { end } = this
    this.settling = row
    this.line = row.line
    this.endedAt ??= row.time
    if (this.chunks.length === 0 && !notePlainEnd(end, row)) noteEmbeddedEnd(end, row)
    end.usage ??= usageOf(row.data.usage)
    // A message with no finish chunk is a clean stop to the harness. An attempt with none waits for its turn's end.
    if (row.type === 'assistant/message') end.finish ??= row.data.interrupted === true ? 'cancelled' : 'stop'
  }

  /** The stream may go on after the lost rows, or may have ended among them. */
  skipGap(): void {
    this.beforeGap ??= this.chunks.length
  }

  /** The stream has no end of its own, but what follows shows that it is over. */
  breakOff(finish: 'cancelled' | 'error', time: number | null, failure: Failure | null): void {
    if (this.beforeGap !== null) return
    this.end.finish = finish
    this.end.failure = failure
    this.endedAt ??= time
  }

  /** A `tool/call`, a `tool/result` or a code-mode dispatch. */
  addToolRow(row: Row): void {
    this.toolRows.push(row)
    if (row.type !== 'tool/result') this.lastRunAt = row.time
    else if (resultFailed(row)) this.failedResults.push(row)
  }

  moveTo(cwd: string | null, line: number): void {
    ;(this.moves ??= []).push({ cwd, line })
  }

  mayHaveBadArguments(): boolean {
    if (this.throughPiAi && (this.repairable ??= this.mayHaveBeenRepaired())) return true
    if (this.failedResults.length === 0) return false
    if (this.failedResults.some((row) => row.mayHold(INVALID_ARGS) && asObject(row.data.error).code === 'INVALID_ARGS'))
      return true
    return this.toolRows.some((row) => row.type === 'tool/call' && argumentsOf(row) === null)
  }

  hasNamelessCall(): boolean {
    return (
      this.hasFailedResult && this.toolRows.some((row) => row.type === 'tool/call' && callIdentity(row).name === '')
    )
  }

  mayHoldMarkup(): boolean {
    return this.toolRows.length === 0 && (!this.settling || mayHoldMarkup(this.settling))
  }

  resultSize(): number {
    let size = 0
    for (const { type, start, end } of this.toolRows) if (type === 'tool/result') size += end - start
    return size
  }

  answered(): boolean {
    if (this.toolRows.length > 0 || (this.settling && messageHasText(this.settling))) return true
    const { text, calls } = this.reply()
    return text.trim() !== '' || calls.length > 0
  }

  mayHoldSilence(ms: number): boolean {
    const durationMs = elapsed(this.startedAt, this.endedAt) ?? 0
    if (durationMs < ms || this.beforeGap !== null) return false
    // Once the stream is read, its timing costs less than this estimate.
    if (this.builtReply) return true
    if (this.chunks.length === 0) return durationMs - (this.settling ? busyMs(this.settling, ms) : 0) >= ms
    // A silence within a row, or after it, delays the next row at least as much.
    let last = this.startedAt
    for (const { time } of this.chunks) {
      if ((elapsed(last, time) ?? ms) >= ms) return true
      last = time
    }
    return (elapsed(last, this.endedAt) ?? ms) >= ms
  }

  reply(): Reply {
    const stoppedEarly = mayHaveStoppedEarly(this.finish, this.usage, this.limits)
    return (this.builtReply ??= withLeakedCalls(replyOf(this.records(), stoppedEarly)))
  }

  timing(): Timing {
    this.builtTiming ??= timingOf(this.records(), this.startedAt, this.endedAt)
    return this.beforeGap === null ? this.builtTiming : { ttftMs: null, longestSilence: null, finalSilence: null }
  }

  runs(): ToolRun[] {
    const runs = new Set<ToolRun>()
    const waiting = new Map<string | null, ToolRun[]>()
    for (const row of this.toolRows) {
      if (row.type === 'tool/result') {
        const run = waiting.get(resultCallId(row))?.shift()
        const code = this.failedResults.includes(row) ? (asObject(row.data.error).code ?? 'failed') : null
        if (run && code === 'ABORTED_BEFORE_DISPATCH') runs.delete(run)
        else if (run && code !== 'TOOL_OUTCOME_UNKNOWN') run.result = code === null ? 'succeeded' : 'failed'
        if (run) run.output = (): string => textOfBlocks(resultBody(row).content)
        if (run?.name === 'apply_patch') run.stopped = stopOf(row.data.meta, resultBody(row).content)
        continue
      }
      const { cwd } = this.moves?.findLast(({ line }) => line < row.line) ?? this
      const run = row.type === 'tool/call' ? modelRun(row, cwd) : programRun(row, cwd)
      runs.add(run)
      waiting.set(run.callId, [...(waiting.get(run.callId) ?? []), run])
    }
    return [...runs]
  }

  outputs(): ToolOutput[] {
    return this.toolRows
      .filter((row) => row.type === 'tool/result')
      .map((row) => ({
        callId: resultCallId(row),
        failed: this.failedResults.includes(row),
        line: row.line,
        text: () => textOfBlocks(resultBody(row).content),
      }))
  }

  get hasFailedResult(): boolean {
    return this.failedResults.length > 0
  }

  /** A foreground child's failure comes back as an error result, with no child id. */
  limitNotices(): LimitNotice[] {
    const opening = `subagent run ${FOREGROUND_LIMIT}`
    return this.failedResults
      .filter(
        (row) => row.mayHold(FOREGROUND_BYTES) && textOfBlocks(resultBody(row).content).slice(0, 80).includes(opening),
      )
      .map((row) => {
        const call = this.runs().find((run) => run.callId === resultCallId(row))
        const label = asString(call?.arguments()?.description)
        return {
          childId: null,
          label,
          calledAt: call?.time ?? null,
          said: FOREGROUND_LIMIT,
          line: row.line,
          time: row.time,
        }
      })
  }

  private mayHaveBeenRepaired(): boolean {
    const calls = this.toolRows.filter((row) => row.type === 'tool/call')
    if (calls.length > 0 && this.settling && ranAsStreamed(this.settling, calls)) return false
    return this.runs().some((run) => kindOfTool(run.name, this.tools) !== 'note')
  }

  /** Deltas from both sides of a gap must not be joined. The closing copies of the blocks are whole, unless repaired. */
  private recordsAround(gap: number): readonly unknown[] {
    const records = this.chunks.map(recordOf)
    const closes = (record: JsonObject): boolean => asObject(record.chunk).type === 'block-end'
    return !this.end.repairs && records.slice(gap).some(closes) ? records.filter(closes) : records.slice(0, gap)
  }

  private records(): readonly unknown[] {
    return (this.readRecords ??= this.findRecords())
  }

  private findRecords(): readonly unknown[] {
    const { beforeGap, chunks, settling } = this
    if (chunks.length > 0) return beforeGap === null ? chunks.map(recordOf) : this.recordsAround(beforeGap)
    const stream = settling ? asArray(streamData(settling).stream) : []
    return stream.length > 0 ? stream : recordsOfMessage(settling?.data.message)
  }
}

function noteEmbeddedEnd(end: StreamEnd, row: Row): void {
  for (const chunk of lastChunks(row)) noteEnd(end, chunk)
  if (end.finish === null) for (const chunk of chunksOf(row.data)) noteEnd(end, chunk)
}
