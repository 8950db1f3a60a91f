// qwen-code logs no finish reason and no cap, so each cut is worked out from what the harness did next.
import { each, isText, read, readText } from '../../logs/skim.js'
import type { LineFormat } from '../../logs/source.js'
import { textStopsShort, type Inference } from '../../session/cut.js'
import { asArray, asNumber, asObject, asString, isObject, type JsonObject } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import { USUAL_TOOLS, kindOfTool } from '../../session/tools.js'
import { TranscriptAttempt, type Unrepair } from '../transcript/attempt.js'
import { signsOf } from '../transcript/errors.js'
import { openTranscript, shapeWith, type Dialect, type RecordFold } from '../transcript/reader.js'
import { reopened } from '../transcript/repairs.js'
import { SkimmedCall, SkimmedResult, proseOf } from '../transcript/skimmed.js'
import type { Timeline } from '../transcript/timeline.js'

const dialect: Dialect = {
  harness: 'qwen-code',
  tools: USUAL_TOOLS,
  shape: shapeWith({
    model: 'word',
    contextWindowSize: 'value',
    usageMetadata: each('value', 'promptTokenCount candidatesTokenCount thoughtsTokenCount'),
    toolCallResult: { ...each('word', 'errorType status executionStatus'), callId: 'later' },
    message: {
      parts: {
        text: 'later',
        thought: 'word',
        functionCall: { id: 'value', name: 'word', args: 'later' },
        functionResponse: { id: 'value', response: each('later', 'error output') },
      },
    },
    systemPayload: {
      customTitle: 'value',
      uiEvent: {
        ...each('word', 'event.name model prompt_id subagent_id subagent_name subagent_task_name error_type'),
        ...each('value', 'duration_ms ttft_ms status_code error_message'),
        ...each('value', 'input_token_count output_token_count thoughts_token_count'),
        response_text: 'later',
      },
    },
  }),
  newFold: (timeline, first, meta) => new QwenFold(timeline, first.isSidechain === true, meta),
  opensHistory: ({ type }) => type === 'user' || type === 'assistant',
}

export const format: LineFormat = {
  recognises: ({ sessionId, uuid, message, systemPayload }) =>
    typeof sessionId === 'string' &&
    typeof uuid === 'string' &&
    (Array.isArray(asObject(message).parts) || isObject(systemPayload)),
  open: (context) => openTranscript(dialect, context),
}

const USUAL_CAPS = [8000, 8192, 16_000, 16_384, 32_000, 32_768, 64_000, 65_536, 128_000, 131_072]
/** Whole responses are often about this long, so these count only when the text stops short. */
const SMALL_CAPS = [1000, 1024, 2000, 2048, 4000, 4096]
/** The harness never lowers a cap of its own under 4,000. After less output, a further request has another cause. */
const LEAST_CUT_TOKENS = 3960
const MOST_CONTINUATIONS = 3
const REFUSED_AS_CUT = /^(?:Note: )?Your previous response was truncated due to max_tokens/m
const STALL = /^Stream(?:InactivityTimeout|LifetimeExceeded)Error$/
const SILENCE = /^No stream activity for (\d+)ms after (\d+) chunks/

const unrepair: Unrepair = (call) => reopened(call, USUAL_TOOLS)

const isAmong = (caps: readonly number[], tokens: number): boolean => caps.includes(tokens) || caps.includes(tokens - 1)

function usageOf(prompt: unknown, output: unknown, reasoning: unknown): Usage | null {
  const [promptTokens, outputTokens] = [asNumber(prompt), asNumber(output)]
  if (outputTokens === null || (outputTokens === 0 && !promptTokens)) return null
  return { promptTokens, outputTokens, reasoningTokens: asNumber(reasoning) }
}

/** With no signs, the log states the cut, which outweighs any signs. */
function markCut(attempt: TranscriptAttempt, ...signs: Inference[]): void {
  const earlier = attempt.signs?.inferredFrom ?? []
  attempt.loggedFinish = 'max-tokens'
  attempt.signs = { inferredFrom: signs.length > 0 ? [...earlier, ...signs] : [] }
}

const mayBeCut = ({ usage }: TranscriptAttempt): boolean => (usage?.outputTokens ?? 0) >= LEAST_CUT_TOKENS

const isResend = (earlier: TranscriptAttempt, { usage }: TranscriptAttempt): boolean =>
  usage !== null && usage.promptTokens === earlier.usage?.promptTokens

class QwenFold implements RecordFold {
  /** A response's event, which comes first. Its message follows, unless the harness rejected the response. */
  private announced: { attempt: TranscriptAttempt; text: unknown; isOwn: boolean } | null = null
  /** The latest response that entered the history, until a message, a result or another request follows it. */
  private unanswered: TranscriptAttempt | null = null
  /** Each subagent's latest response. Its own log holds only the last one of each round. */
  private readonly rounds = new Map<unknown, { round: unknown; attempt: TranscriptAttempt }>()
  private continuations = 0
  private contextWindow: number | null = null
  private readonly model: string | null

  constructor(
    private readonly timeline: Timeline,
    private readonly isSubagent: boolean,
    meta: JsonObject,
  ) {
    this.model = asString(asObject(meta.persistedCliFlags).model)
  }

  take(record: JsonObject, line: number, time: number | null): void {
    const parts = asArray(asObject(record.message).parts).map(asObject)
    const payload = asObject(record.systemPayload)
    if (record.type === 'assistant') this.response(record, parts, line, time)
    else if (record.type === 'user') this.message(record, parts, line, time)
    else if (record.type === 'tool_result') this.results(record, parts, line)
    else if (record.subtype === 'ui_telemetry') this.event(asObject(payload.uiEvent), line, time)
    else if (record.subtype === 'custom_title') this.timeline.title = asString(payload.customTitle)
    else if (record.subtype === 'chat_compression') {
      this.announced = null
      this.timeline.compaction(line, time)
    }
  }

  skipGap(): void {
    this.end()
  }

  end(): void {
    this.takeRejected()
    this.unanswered = null
    this.continuations = 0
  }

  private message(record: JsonObject, parts: readonly JsonObject[], line: number, time: number | null): void {
    this.end()
    const text = parts.map((part) => readText(part.text)).join('\n')
    const subtype = asString(record.subtype)
    if (subtype === null) this.timeline.prompt(text, line, time)
    else if (subtype === 'mid_turn_user_message') this.timeline.input(text, { source: 'user', line, time })
    else this.timeline.news(text, subtype, line, time)
  }

  private results(record: JsonObject, parts: readonly JsonObject[], line: number): void {
    this.end()
    const { errorType, status, executionStatus, callId } = asObject(record.toolCallResult)
    for (const { id, response } of parts.flatMap(({ functionResponse: one }) => (isObject(one) ? [one] : []))) {
      const { error, output } = asObject(response)
      const failed = error !== undefined || status === 'error' || status === 'cancelled'
      const outcome = executionStatus === 'not_started' ? 'refused' : failed ? 'failed' : 'succeeded'
      const result = new SkimmedResult(outcome, [error, output].find(isText), line)
      // A failed command's output can quote anything, so the words count only for a call that changes a file.
      const saysCut = failed && REFUSED_AS_CUT.test(result.text)
      const { attempt, call } = this.timeline.result(asString(id ?? read(callId)), result) ?? {}
      if (!attempt || !call?.result) continue
      const kind = kindOfTool(call.name, attempt.tools)
      const changesFile = kind === 'write' || kind === 'edit'
      if (errorType === 'output_truncated' || (saysCut && (changesFile || errorType === 'invalid_tool_params'))) {
        call.result.outcome = 'refused'
        markCut(attempt)
      } else if (changesFile && !failed && attempt.finish === 'max-tokens') {
        // The harness refuses these after a cut, so the count was a coincidence.
        attempt.loggedFinish = null
        attempt.signs = undefined
      }
    }
  }

  private response(record: JsonObject, parts: readonly JsonObject[], line: number, time: number | null): void {
    const counts = asObject(record.usageMetadata)
    const usage = usageOf(counts.promptTokenCount, counts.candidatesTokenCount, counts.thoughtsTokenCount)
    const { last, quiet } = this.timeline
    // A subagent's calls have lines of their own. After a stall, the calls that had arrived are logged but not run.
    const isRest = this.isSubagent ? last === this.unanswered : last?.finish === 'error' && !this.announced
    const joins = last && quiet && isRest && !usage && parts.some((part) => part.functionCall)
    const attempt = joins ? last : this.claim(usage, line, time)
    for (const { text, thought, functionCall: call } of parts) {
      if (isText(text)) attempt.addProse(thought === true ? 'reasoning' : 'text', proseOf(text))
      if (isObject(call) && !isText(call))
        attempt.addCall(new SkimmedCall(asString(call.id) ?? '', asString(call.name) ?? '', call.args, line, time))
    }
    if (joins) return
    attempt.model = asString(record.model) ?? attempt.model ?? this.model
    attempt.limits.contextWindow = this.contextWindow = asNumber(record.contextWindowSize) || null
    this.add(attempt)
    this.unanswered = attempt
  }

  /** The attempt that the latest event announced, if it is this message's, so that its usage is counted once. */
  private claim(usage: Usage | null, line: number, time: number | null): TranscriptAttempt {
    const event = this.announced?.attempt
    if (event && (!usage || !event.usage || event.usage.outputTokens === usage.outputTokens)) {
      this.announced = null
      return Object.assign(event, { line, usage: usage ?? event.usage })
    }
    this.takeRejected()
    return Object.assign(new TranscriptAttempt(line, time, unrepair), { usage })
  }

  private takeRejected(): void {
    const { announced } = this
    this.announced = null
    if (!announced?.isOwn) return
    const { attempt } = announced
    const text = readText(announced.text)
    if (text !== '') attempt.addProse('text', text)
    attempt.limits.contextWindow = this.contextWindow
    this.add(attempt)
  }

  private add(attempt: TranscriptAttempt): void {
    const { timeline, unanswered } = this
    this.unanswered = null
    const again = timeline.last !== null && isResend(timeline.last, attempt)
    if (unanswered && !this.isSubagent && mayBeCut(unanswered)) {
      // A request that fails has no usage to show which of the two it was.
      markCut(unanswered, again ? 'request-resent' : 'request-continued')
      if (!again && attempt.usage) {
        this.continuations++
        timeline.input('', { source: 'continuation', inferred: true, line: unanswered.line, time: attempt.startedAt })
      }
    }
    const tokens = attempt.usage?.outputTokens ?? 0
    const stopsShort = attempt.text === '' ? null : textStopsShort({ text: attempt.text, calls: [] })
    if (isAmong(USUAL_CAPS, tokens)) markCut(attempt, 'output-at-usual-cap')
    else if (stopsShort && attempt.calls.length === 0) {
      if (isAmong(SMALL_CAPS, tokens)) markCut(attempt, 'output-at-usual-cap', stopsShort)
      else if (this.continuations >= MOST_CONTINUATIONS && mayBeCut(attempt))
        markCut(attempt, 'continuations-used-up', stopsShort)
    }
    timeline.add(attempt, { again })
  }

  private event(event: JsonObject, line: number, time: number | null): void {
    const name = event['event.name']
    if (name !== 'qwen-code.api_response' && name !== 'qwen-code.api_error') return
    const attempt = attemptOf(event, line, time)
    if (typeof event.subagent_id === 'string') return this.subagentEvent(event.subagent_id, event, attempt)
    // Titles, suggestions and memory are asked for on the side, under other ids.
    const isOwn = event.subagent_name === undefined && (asString(event.prompt_id)?.includes('########') ?? true)
    if (!isOwn && (this.announced?.isOwn || attempt.failure)) return
    this.takeRejected()
    if (attempt.failure) this.add(attempt)
    else this.announced = { attempt, text: event.response_text, isOwn }
  }

  private subagentEvent(id: string, event: JsonObject, attempt: TranscriptAttempt): void {
    const earlier = this.rounds.get(id)
    this.timeline.child(id, asString(event.subagent_task_name))
    if (earlier && earlier.round === event.prompt_id) {
      const sign = isResend(earlier.attempt, attempt) ? 'request-resent' : 'request-continued'
      if (mayBeCut(earlier.attempt)) markCut(earlier.attempt, sign)
      this.timeline.aside(earlier.attempt)
    }
    this.rounds.delete(id)
    if (attempt.failure) return this.timeline.aside(attempt)
    const text = readText(event.response_text)
    if (text) attempt.addProse('text', text)
    this.rounds.set(id, { round: event.prompt_id, attempt })
  }
}

function attemptOf(event: JsonObject, line: number, time: number | null): TranscriptAttempt {
  const attempt = new TranscriptAttempt(line, time, unrepair)
  const durationMs = asNumber(event.duration_ms)
  attempt.model = asString(event.model)
  attempt.startedAt = time === null || durationMs === null || durationMs >= time ? null : time - durationMs
  attempt.times.ttftMs = asNumber(event.ttft_ms)
  attempt.usage = usageOf(event.input_token_count, event.output_token_count, event.thoughts_token_count)
  if (event['event.name'] === 'qwen-code.api_response') return attempt
  const message = asString(event.error_message) ?? ''
  const failure = { code: asString(event.error_type), message, status: asNumber(event.status_code) }
  attempt.fail(failure)
  attempt.signs = STALL.test(failure.code ?? '') ? { kind: 'stall', inferredFrom: [] } : signsOf(failure)
  const [, ms, chunks] = SILENCE.exec(message) ?? []
  if (ms === undefined) return attempt
  const where = chunks === '0' ? 'before-first-token' : 'mid-stream'
  attempt.times.finalSilence = attempt.times.longestSilence = { ms: Number(ms), where }
  return attempt
}
