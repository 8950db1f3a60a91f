// Claude Code writes a line for each block of a response. Its releases differ in what else they keep: the stop
// reason, the request, an error that names the cap, a hidden message that asks the model to resume.
import type { LineFormat } from '../../logs/source.js'
import type { FindingKind } from '../../session/finding.js'
import { asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import { soundsLikeOverflow } from '../../session/overflow.js'
import type { Failure, Finish } from '../../session/session.js'
import { USUAL_TOOLS } from '../../session/tools.js'
import { TranscriptAttempt } from '../transcript/attempt.js'
import { signsOf, timedOut } from '../transcript/errors.js'
import { openTranscript, shapeWith, type Dialect, type RecordFold } from '../transcript/reader.js'
import { SkimmedResult, proseOf, textOf } from '../transcript/skimmed.js'
import type { Timeline } from '../transcript/timeline.js'
import {
  FIELDS,
  blocksOf,
  callOf,
  isSameCall,
  isSynthetic,
  sourceOf,
  unrepair,
  usageOf,
  wasInvalid,
} from './records.js'

const dialect: Dialect = {
  harness: 'claude-code',
  tools: USUAL_TOOLS,
  shape: shapeWith(FIELDS),
  newFold: (timeline, first) => new ClaudeFold(timeline, first.isSidechain === true),
  opensHistory: (record) =>
    record.type === 'assistant' ? !isSynthetic(record) : record.type === 'user' && sourceOf(record) === 'user',
}

export const format: LineFormat = {
  recognises: ({ type, sessionId, message }) =>
    (type === 'user' || type === 'assistant') &&
    typeof sessionId === 'string' &&
    asObject(message).content !== undefined,
  open: (context) => openTranscript(dialect, context),
}

const FINISHES = new Map<unknown, Finish>([
  ['max_tokens', 'max-tokens'],
  ['model_context_window_exceeded', 'max-tokens'],
])
const KINDS_BY_ERROR = new Map<unknown, FindingKind>([
  ['rate_limit', 'rate-limited'],
  ['server_error', 'server-error'],
])
const NAMES_CAP = /exceeded the (\d+) output token maximum/
const MOST_REMEMBERED = 16

function remember<Value>(recent: Map<unknown, Value>, key: unknown, value: Value): void {
  if (recent.set(key, value).size > MOST_REMEMBERED) recent.delete(recent.keys().next().value)
}

interface Response {
  attempt: TranscriptAttempt
  /** Null on every line in some releases, whose usage may then be a placeholder. */
  stopReason: unknown
}

class ClaudeFold implements RecordFold {
  readonly responseLines = new Map<string, number>()
  private readonly responses = new Map<unknown, Response>()
  private readonly requests = new Map<unknown, { cap: number | null; model: string | null; time: number | null }>()
  /** The response that word of a cut would be about. */
  private latest: Response | null = null
  /** An error has reported a cut, and nothing has been asked or answered since. */
  private cutReported = false
  /** With no record of the request, what came before it stands in. */
  private requestAt: number | null = null

  constructor(
    private readonly timeline: Timeline,
    private readonly isSubagent: boolean,
  ) {}

  take(record: JsonObject, line: number, time: number | null): void {
    const { type } = record
    // Older releases put a subagent's lines in its parent's file.
    const isAside = record.isSidechain === true && !this.isSubagent
    if (type === 'assistant' && !isSynthetic(record)) this.block(record, line, time, isAside)
    else if (type === 'assistant' && record.isApiErrorMessage === true) this.error(record, line, time, isAside)
    else if (type === 'user') this.message(record, line, time, isAside)
    else if (type === 'system' && record.subtype === 'api_error') this.retry(record, line, time, isAside)
    else if (type === 'system' && record.subtype === 'compact_boundary' && !isAside)
      this.timeline.compaction(line, time)
    else if (type === 'api-request') {
      const { max_tokens: cap, model } = asObject(record.params)
      remember(this.requests, record.id, { cap: asNumber(cap) || null, model: asString(model), time })
    } else if (type === 'custom-title') this.timeline.title = asString(record.customTitle)
    else if (type === 'ai-title') this.timeline.title ??= asString(record.aiTitle)
  }

  skipGap(): void {
    this.requestAt = null
  }

  end(): void {
    this.breakOff('unfinished')
  }

  /** A response that stops at its thinking, with no stop reason, did not run to its end. */
  private breakOff(finish: Finish): void {
    const { attempt, stopReason } = this.latest ?? {}
    if (attempt && !attempt.answered() && (stopReason === null || stopReason === 'tool_use'))
      attempt.loggedFinish ??= finish
  }

  /** `requestRef` names its request. Failures have none, and take the latest that is still unanswered. */
  private begin(record: JsonObject, line: number, time: number | null, isAside: boolean, retrying = false): Response {
    const attempt = new TranscriptAttempt(line, time, unrepair)
    const id = record.requestRef ?? [...this.requests.keys()].at(-1)
    const request = this.requests.get(id)
    this.requests.delete(id)
    attempt.limits.cap = request?.cap ?? null
    attempt.model = request?.model ?? null
    attempt.startedAt = request?.time ?? this.requestAt
    if (isAside) this.timeline.aside(attempt)
    else this.timeline.add(attempt, { retrying })
    this.cutReported = false
    this.requestAt = time
    return { attempt, stopReason: null }
  }

  private block(record: JsonObject, line: number, time: number | null, isAside: boolean): void {
    const message = asObject(record.message)
    const usage = usageOf(message.usage)
    const id = asString(message.id) ?? asString(record.uuid) ?? line
    const key = `${id} ${asString(record.requestRef ?? record.requestId)}`
    const sharedKey = `${asString(record.sessionId)} ${id} ${usage?.promptTokens}`
    const known = this.responses.get(key)
    if (!known && this.responseLines.has(sharedKey)) return
    for (const one of [sharedKey, asString(record.uuid)]) if (one !== null) this.responseLines.set(one, line)
    const response = (this.latest = known ?? this.begin(record, line, time, isAside))
    remember(this.responses, key, response)
    const { attempt } = response
    attempt.model = asString(message.model) ?? attempt.model
    attempt.endedAt = this.requestAt = time
    if (usage && usage.outputTokens >= (attempt.usage?.outputTokens ?? 0)) attempt.usage = usage
    response.stopReason = message.stop_reason ?? response.stopReason
    attempt.loggedFinish ??= FINISHES.get(response.stopReason) ?? null
    if (response.stopReason === 'model_context_window_exceeded')
      attempt.signs = { kind: 'window-filled', inferredFrom: [] }
    for (const block of blocksOf(message.content)) {
      if (block.type === 'text') attempt.addProse('text', proseOf(block.text))
      else if (block.type === 'thinking') attempt.addProse('reasoning', proseOf(block.thinking))
      else if (block.type === 'tool_use') {
        const call = callOf(block, line, time)
        if (!attempt.calls.some((other) => isSameCall(other, call))) attempt.addCall(call)
      }
    }
  }

  private message(record: JsonObject, line: number, time: number | null, isAside: boolean): void {
    const { timeline } = this
    const { content } = asObject(record.message)
    const source = sourceOf(record)
    if (source === 'continuation' && !this.cutReported) this.cut(record, line, time, isAside)
    this.requestAt = time
    if (source === 'results') return this.results(record, blocksOf(content), line)
    if (source === 'interrupt') this.breakOff('cancelled')
    this.latest = null
    this.cutReported = false
    if (isAside) return
    if (source === 'user') this.responses.clear()
    if (source === 'user') timeline.prompt(textOf(content), line, time)
    else if (source === 'interrupt') timeline.endTurn('aborted', { line, endedAt: time })
    else if (source === 'command') timeline.news(textOf(content), source, line, time)
    else timeline.input(textOf(content), { source, line, time })
  }

  private results(record: JsonObject, blocks: readonly JsonObject[], line: number): void {
    for (const block of blocks.filter(({ type }) => type === 'tool_result')) {
      const outcome = block.is_error === true ? 'failed' : 'succeeded'
      const found = this.timeline.result(asString(block.tool_use_id), new SkimmedResult(outcome, block.content, line))
      const childId = asString(asObject(record.toolUseResult).agentId)
      if (childId !== null) this.timeline.child(childId, asString(found?.call.input.description))
      const mayBeCut = this.latest?.attempt.finish === 'max-tokens' || (found && wasInvalid(found.call))
      if (!mayBeCut) this.latest = null
    }
  }

  /** The harness says that a response was cut. If no block of it had closed, this is its only trace. */
  private cut(record: JsonObject, line: number, time: number | null, isAside: boolean): TranscriptAttempt {
    const isLatest = this.latest && (this.latest.stopReason === null || FINISHES.has(this.latest.stopReason))
    const { attempt, stopReason } = (isLatest && this.latest) || this.begin(record, line, time, isAside)
    const cap = Number(NAMES_CAP.exec(record.type === 'user' ? '' : textOf(asObject(record.message).content))?.[1])
    attempt.loggedFinish = 'max-tokens'
    attempt.endedAt = this.requestAt = time
    attempt.limits.cap ??= cap || null
    if (stopReason === null && (attempt.usage?.outputTokens ?? 0) < (attempt.limits.cap ?? Infinity) * 0.99)
      attempt.usage = null
    this.latest = null
    return attempt
  }

  private error(record: JsonObject, line: number, time: number | null, isAside: boolean): void {
    const message = textOf(asObject(record.message).content)
    if ([record.error, record.apiError].includes('max_output_tokens') || NAMES_CAP.test(message)) {
      const attempt = this.cut(record, line, time, isAside)
      if (/context window/.test(message)) attempt.signs = { kind: 'window-filled', inferredFrom: [] }
      this.cutReported = true
      return
    }
    const status = asNumber(record.apiErrorStatus) ?? asNumber(Number(/^API Error:? \(?(\d{3})\b/.exec(message)?.[1]))
    const failure = { code: asString(record.error), message, status }
    const { latest } = this
    // A stream that breaks leaves the blocks that had closed, with no stop reason.
    const broken = latest?.stopReason === null && !latest.attempt.calls.some((call) => call.result)
    const { attempt } = broken ? latest : this.begin(record, line, time, isAside)
    attempt.endedAt = time
    this.fail(attempt, failure)
  }

  private retry(record: JsonObject, line: number, time: number | null, isAside: boolean): void {
    const { status, message, formatted, cause, error } = asObject(record.error)
    const code = asString(asObject(cause).code)
    const text = asString(formatted) ?? asString(message) ?? asString(asObject(error).message) ?? ''
    this.fail(this.begin(record, line, time, isAside, true).attempt, { code, message: text, status: asNumber(status) })
  }

  private fail(attempt: TranscriptAttempt, failure: Failure): void {
    const kind = soundsLikeOverflow(failure.message) ? undefined : KINDS_BY_ERROR.get(failure.code)
    attempt.fail(failure)
    attempt.signs = timedOut(attempt) ?? signsOf(failure) ?? (kind && { kind, inferredFrom: [] })
    this.latest = null
  }
}
