// Groups a rollout's items into requests. Nothing marks where one starts, and only the turn's end says why one stopped.
//
// A response is its items and then a usage record. A `token_count` follows each request, also one that broke off.
// Earlier releases have no usage records: they write a `token_count` as a request starts, and another with its usage,
// which in the earliest comes before the items.
import { read } from '../../logs/skim.js'
import { asNumber, asObject, asString, type JsonObject } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import type { Failure } from '../../session/session.js'
import { TranscriptAttempt } from '../transcript/attempt.js'
import { brokeOff, failWith } from '../transcript/errors.js'
import { textOf } from '../transcript/skimmed.js'
import type { Timeline } from '../transcript/timeline.js'
import { usageFrom } from '../transcript/usage.js'
import { CodexCall } from './calls.js'

const KINDS_BY_CODE = new Map<unknown, string>([
  ['context_window_exceeded', 'context-window-exceeded'],
  ['usage_limit_exceeded', 'rate-limited'],
  ['rate_limit_exceeded', 'rate-limited'],
  ['internal_server_error', 'server-error'],
  ['server_overloaded', 'server-error'],
  ['http_connection_failed', 'connection-dropped'],
  ['response_stream_connection_failed', 'connection-dropped'],
])

const MOST_WAITING = 16

function usageOf(value: unknown): Usage | null {
  const usage = asObject(value)
  return usageFrom([usage.input_tokens], asNumber(usage.output_tokens), usage.reasoning_output_tokens)
}

/** The code is a word, or an object whose one key is the word. */
function failureOf(error: JsonObject): Failure {
  const message = asString(error.message) ?? ''
  const [key, details] = Object.entries(asObject(error.codex_error_info))[0] ?? []
  const code = asString(error.codex_error_info) ?? key ?? null
  const status = asNumber(asObject(details).http_status_code ?? /\bstatus:? ([45]\d\d)\b/.exec(message)?.[1])
  return { code: code === 'other' ? null : code, message, status }
}

interface Request {
  attempt: TranscriptAttempt
  hasItems: boolean
  /** Whether the server closed its last item as whole; null for one that does not say. */
  endsWhole: boolean | null
  hasGap: boolean
}

export class Requests {
  model: string | null = null
  contextWindow: number | null = null
  /** Of the latest record that was no part of a response, which stands for the start of the next request. */
  askedAt: number | null = null
  /** The log ends its turns itself. */
  hasTurnEvents = false
  /** Of the latest `token_count`, and perhaps unread. */
  latestCount: unknown = null
  /** The turn's latest, unless a message has come since. */
  private latest: Request | null = null
  /** The one before it, which the session's first usage may yet show to have broken off. */
  private previous: Request | null = null
  private isOpen = false
  /** Those with no call wait here, since a compaction may yet claim them. */
  private waiting: Request[] = []
  private awaitsCount = false
  private reportsUsage = false
  private followsGap = false

  constructor(
    private readonly timeline: Timeline,
    private hasUsageRecords: boolean,
  ) {}

  item(item: JsonObject, line: number, time: number | null): void {
    const request = this.current(line, time)
    const { attempt } = request
    if (!request.hasItems) attempt.line = line
    attempt.endedAt = time
    request.hasItems = true
    request.endsWhole = item.status === 'completed' || (item.status === 'incomplete' ? false : null)
    if (item.status === 'incomplete') attempt.loggedFinish = 'max-tokens'
    if (item.type === 'message') attempt.addProse('text', () => textOf(item.content))
    else if (item.type === 'reasoning')
      attempt.addProse('reasoning', () => textOf(item.content) || textOf(item.summary))
    else {
      attempt.addCall(new CodexCall(item, line, time))
      this.flush()
    }
  }

  usage(record: JsonObject, line: number, time: number | null): void {
    const { attempt } = this.current(line, time)
    attempt.model = asString(record.model) ?? attempt.model
    this.measure(attempt, usageOf(record.usage), time)
    this.isOpen = false
    this.hasUsageRecords = this.awaitsCount = true
  }

  count(logged: unknown, line: number, time: number | null): void {
    const earlier = this.latestCount
    this.latestCount = logged
    if (this.awaitsCount) this.awaitsCount = false
    else this.lonelyCount(asObject(read(earlier)), asObject(read(logged)), line, time)
    this.askedAt = time
  }

  /** Records were lost here, so a response's lack of usage says nothing of how it ended. */
  skipGap(): void {
    if (this.isOpen) this.latest!.hasGap = true
    else this.followsGap = true
  }

  /** What follows is another request's. */
  close(): void {
    this.isOpen = false
  }

  /** A message joins the turn. A response that it interrupted has no usage. */
  interrupt(): void {
    this.dropEmpty()
    if (this.latest && this.lacksEnd(this.latest)) this.latest.attempt.loggedFinish ??= 'cancelled'
    this.leave()
  }

  /** The summary was asked for in a request like any other, which is no response of the session's. */
  compacted(summary: string): void {
    const last = this.waiting.at(-1)
    if (last && summary.includes(last.attempt.text.trim())) this.waiting.pop()
    this.dropEmpty()
    this.leave()
  }

  /** The turn stopped with no end in the log. */
  abandon(): void {
    const { latest } = this
    if (latest && this.isOpen && !latest.attempt.usage) latest.attempt.loggedFinish ??= 'unfinished'
    else if (latest && this.lacksEnd(latest)) brokeOff(latest.attempt)
    this.leave()
  }

  /** Gives the turn's ending. */
  cancel(line: number, time: number | null): string {
    const { latest } = this
    if (latest && this.lacksEnd(latest)) Object.assign(latest.attempt, { loggedFinish: 'cancelled', endedAt: time })
    if (latest && !latest.hasItems) latest.attempt.line = line
    this.leave()
    return 'aborted'
  }

  /** Earlier releases log no error, so a turn of theirs that ends on no answer may have failed. */
  complete(hasAnswer: boolean): string {
    this.dropEmpty()
    const finish = this.latest?.attempt.finish
    const isSure = this.hasUsageRecords || hasAnswer || (finish === 'stop' && this.latest?.attempt.usage)
    this.leave()
    return isSure ? 'completed' : finish === 'max-tokens' ? finish : 'unknown'
  }

  fail(error: JsonObject, line: number, time: number | null): string {
    const failure = failureOf(error)
    const isIncomplete = /\bIncomplete response\b/.test(failure.message)
    const isCut = isIncomplete && /reason: (?:max_(?:output_)?tokens|length)\b/.test(failure.message)
    const { latest } = this
    const request = latest && (isIncomplete || this.lacksEnd(latest)) ? latest : this.begin(line, time)
    const { attempt } = request
    if (isCut) {
      attempt.loggedFinish = 'max-tokens'
      // The server left open the item that was cut, and Codex logs only those that close.
      attempt.endIsUnlogged = !request.hasItems || request.endsWhole === true || cutAfterReasoning(attempt)
      if (attempt.endIsUnlogged) attempt.endedIn = null
    } else {
      const kind = KINDS_BY_CODE.get(failure.code)
      attempt.endedAt = time
      failWith(attempt, failure)
      if (kind) attempt.signs = { kind, inferredFrom: [] }
    }
    this.leave()
    return isCut ? 'max-tokens' : 'error'
  }

  private lonelyCount(earlier: JsonObject, info: JsonObject, line: number, time: number | null): void {
    const tokensIn = (count: JsonObject, key: string): unknown => asObject(count[key]).total_tokens
    const isSame = (key: string): boolean => tokensIn(info, key) === tokensIn(earlier, key)
    this.contextWindow = asNumber(info.model_context_window) || this.contextWindow
    const usage = this.hasUsageRecords || isSame('total_token_usage') ? null : usageOf(info.last_token_usage)
    if (this.latest?.attempt.usage) this.isOpen = false
    if (usage) this.measure(this.current(line, time).attempt, usage, time)
    // A compaction and an overflow rewrite the last figures. A request that broke off leaves them.
    else if (this.hasUsageRecords && !this.isOpen && isSame('last_token_usage')) this.begin(line, time)
    this.isOpen = usage !== null && !this.latest?.hasItems
  }

  private measure(attempt: TranscriptAttempt, usage: Usage | null, time: number | null): void {
    attempt.usage = usage
    attempt.endedAt = time
    this.reportsUsage ||= usage !== null
    if (this.previous && this.lacksEnd(this.previous)) brokeOff(this.previous.attempt)
  }

  /** Some providers report no usage at all, and then a response with a call has gone normally. */
  private lacksEnd({ attempt, hasGap }: Request): boolean {
    return (
      !attempt.usage && !hasGap && attempt.loggedFinish === null && (this.reportsUsage || attempt.calls.length === 0)
    )
  }

  private current(line: number, time: number | null): Request {
    return this.isOpen ? this.latest! : this.begin(line, time)
  }

  private begin(line: number, time: number | null): Request {
    if (this.latest && this.lacksEnd(this.latest)) brokeOff(this.latest.attempt)
    this.previous = this.latest
    if (this.waiting.length > MOST_WAITING) this.flush()
    const attempt = new TranscriptAttempt(line, time, () => null)
    attempt.model = this.model
    attempt.limits.contextWindow = this.contextWindow
    attempt.startedAt = this.askedAt
    this.isOpen = true
    this.awaitsCount = false
    this.waiting.push((this.latest = { attempt, hasItems: false, endsWhole: null, hasGap: this.followsGap }))
    this.followsGap = false
    return this.latest
  }

  private dropEmpty(): void {
    for (let last; (last = this.waiting.at(-1)) && !last.hasItems && !last.attempt.usage; this.waiting.pop())
      if (last === this.latest) this.latest = null
  }

  private leave(): void {
    this.flush()
    this.latest = null
    this.isOpen = false
  }

  private flush(): void {
    for (const { attempt } of this.waiting) this.timeline.add(attempt, { retrying: this.hasTurnEvents })
    this.waiting = []
  }
}

/** Its last item is reasoning, which does not say whether it is whole; but much of the output was something else. */
const cutAfterReasoning = ({ endedIn, usage }: TranscriptAttempt): boolean =>
  endedIn === 'reasoning' && usage !== null && (usage.reasoningTokens ?? Infinity) < usage.outputTokens * 0.9
