// pi writes a header, and then a line for each message once it has ended. A fork starts with a copy of its parent's.
import { BadLines } from '../../logs/bad-lines.js'
import type { Slab } from '../../logs/lines.js'
import { peek, read, recordAt, shapeOf } from '../../logs/skim.js'
import type { LineFormat, LineReader, ReaderContext, SessionFacts } from '../../logs/source.js'
import { asArray, asNumber, asObject, asString, asTime, type JsonObject } from '../../session/json.js'
import { InputError, type SessionHeader, type SessionSink, type ToolRun } from '../../session/session.js'
import { glanceWith } from '../transcript/glance.js'
import { SkimmedResult, textOf, textsIn } from '../transcript/skimmed.js'
import { Timeline } from '../transcript/timeline.js'
import { RESPONSE_FIELDS, attemptOf } from './response.js'
import { TOOLS } from './tools.js'

const NEWEST_FORMAT = 3

export const format: LineFormat = {
  recognises: ({ type, id, timestamp }, index) =>
    index === 0 && type === 'session' && typeof id === 'string' && timestamp !== undefined,
  glance: glanceWith(headerOf),
  open: (context) => new PiReader(context),
}

const ENTRY = shapeOf({
  type: 'word',
  id: 'value',
  timestamp: 'time',
  name: 'value',
  content: 'later',
  message: { ...RESPONSE_FIELDS, role: 'word', toolCallId: 'value', isError: 'word', nestedCalls: 'later' },
})

const NOT_RUN = /^"Tool call .{0,120} was not executed/

function headerOf(first: JsonObject): SessionHeader {
  const formatVersion = asNumber(first.version) ?? 1
  if (formatVersion > NEWEST_FORMAT)
    throw new InputError(`pi's log format v${formatVersion} is not known; this release reads up to v${NEWEST_FORMAT}`)
  // The parent's path, which is stale once logs are moved. Its name is a time and the id.
  const parent =
    asString(first.parentSession ?? first.branchedFrom)?.replace(/^.*[\\/](?:[^_]*_)?|\.jsonl$/g, '') ?? null
  return {
    id: first.id as string,
    harness: 'pi',
    harnessVersion: null,
    simulated: false,
    formatVersion,
    createdAt: asTime(first.timestamp),
    cwd: asString(first.cwd),
    parent,
    origin: parent === null ? 'root' : 'fork',
  }
}

class PiReader<Sink extends SessionSink> implements LineReader<Sink> {
  private readonly header: SessionHeader
  private readonly sink: Sink
  private readonly timeline: Timeline
  private readonly badLines: BadLines
  /** The time of each prompt and response, by its id. A history can be written twice into one file. */
  private readonly seen = new Map<unknown, number | null>()
  private isInherited: boolean
  private lastEventAt: number | null = null

  constructor(context: ReaderContext<Sink>) {
    this.header = headerOf(context.first)
    this.sink = context.newSink(this.header)
    this.timeline = new Timeline(this.sink, TOOLS)
    this.timeline.cwd = this.header.cwd
    this.badLines = new BadLines(context.problems, () => {})
    this.isInherited = this.header.parent !== null
  }

  record(slab: Slab, start: number, end: number, line: number): void {
    const entry = recordAt(slab, start, end, line, ENTRY, this.badLines)
    if (!entry) return
    const { type } = entry
    const time = asTime(entry.timestamp)
    if (type === 'session' && entry.id !== this.header.id)
      throw new InputError(`line ${line} starts a second session: keep one log in each file`)
    // Copied entries keep their times. A label is made anew, among them.
    if (type === 'session' || type === 'label' || (this.isInherited &&= (time ?? 0) < (this.header.createdAt ?? 0)))
      return
    if (entry.message !== undefined) this.message(entry, line, time)
    else if (type === 'compaction') this.timeline.compaction(line, time)
    else if (type === 'session_info') this.timeline.title = asString(entry.name) || null
    else if (type === 'custom_message') this.timeline.news(textOf(entry.content), 'plugin', line, time)
    if (time !== null && time > (this.lastEventAt ?? 0)) this.lastEventAt = time
  }

  skipGap(): void {}

  finish(): { facts: SessionFacts; sink: Sink } {
    this.badLines.ended()
    return { facts: this.timeline.close(this.header, this.lastEventAt), sink: this.sink }
  }

  private message({ id, message: logged }: JsonObject, line: number, time: number | null): void {
    const { timeline } = this
    const message = asObject(logged)
    if (message.role === 'toolResult') return this.result(message, line, time)
    if (id !== undefined && this.seen.get(id) === time) return
    this.seen.set(id, time)
    if (message.role === 'assistant') {
      const attempt = attemptOf(message, line, time)
      timeline.add(attempt)
      if (attempt.finish === 'cancelled') timeline.endTurn('aborted')
    } else if (message.role === 'user') {
      // A message that steers the turn was typed before the entry that it follows was written.
      const steers = timeline.last?.calls.at(-1)?.result && (asTime(message.timestamp) ?? Infinity) < this.lastEventAt!
      if (steers) timeline.input(textOf(message.content), { source: 'user', line, time })
      else timeline.prompt(textOf(message.content), line, time)
    }
  }

  private result({ toolCallId, isError, content, nestedCalls }: JsonObject, line: number, time: number | null): void {
    const result = new SkimmedResult(isError === true ? 'failed' : 'succeeded', content, line)
    const { attempt, call } = this.timeline.result(asString(toolCallId), result) ?? {}
    if (!attempt || !call) return
    // The calls of one response share its line, and runs are told apart by theirs.
    call.line = line
    if (isError === true && (call.unparsed || NOT_RUN.test(peek(textsIn(content)[0], 200)))) result.outcome = 'refused'
    if (nestedCalls !== undefined)
      attempt.innerRuns.push(() => nestedRuns(nestedCalls, { line, time, cwd: attempt.cwd }))
  }
}

const nestedRuns = (nestedCalls: unknown, place: Pick<ToolRun, 'line' | 'time' | 'cwd'>): ToolRun[] =>
  asArray(asObject(read(nestedCalls)).calls)
    .map(asObject)
    .map(({ id, name, status, arguments: values }) => ({
      ...place,
      callId: asString(id) ?? '',
      name: asString(name) ?? '',
      result: status === 'ok' ? 'succeeded' : status === 'error' ? 'failed' : 'unknown',
      arguments: () => (values === undefined ? null : asObject(values)),
    }))
