// Turns a session's records into a timeline. One message holds every try of its request, each from a `step-start`.
import { asNumber, asObject, asString } from '../../session/json.js'
import type { Usage } from '../../session/reply.js'
import { TranscriptAttempt } from '../transcript/attempt.js'
import { brokeOff, failWith } from '../transcript/errors.js'
import type { Timeline } from '../transcript/timeline.js'
import { usageFrom } from '../transcript/usage.js'
import { callOf } from './calls.js'
import type { Ending, SessionRecord } from './records.js'

type Of<Type> = Extract<SessionRecord, { type: Type }>

/** Output leaves reasoning out, except in earlier releases, whose total shows that. */
function usageOf(tokens: unknown): Usage | null {
  const { input, output, reasoning, total, cache } = asObject(tokens)
  const usage = usageFrom([input, asObject(cache).read, asObject(cache).write], asNumber(output), reasoning)
  if (usage && total !== (usage.promptTokens ?? 0) + usage.outputTokens)
    usage.outputTokens += usage.reasoningTokens ?? 0
  return usage
}

/** `opencode run` puts quotes around a task, which would keep it from matching the same one in another harness. */
function unquoted(text: string): string {
  const inner = /^"([^]*)"$/.exec(text)?.[1]
  return inner === undefined || /(?<!\\)"/.test(inner) ? text : inner.replaceAll('\\"', '"')
}

interface Message extends Of<'assistant'> {
  line: number
  tries: { attempt: TranscriptAttempt; hasStarted: boolean; hasFinished: boolean }[]
}

export class OpencodeFold {
  lastEventAt: number | null = null
  private message: Message | null = null
  /** A response that ended with no reason. The compaction that follows an overflow gives one. */
  private unexplained: TranscriptAttempt | null = null

  constructor(private readonly timeline: Timeline) {}

  take(record: SessionRecord, line: number): void {
    if (record.type === 'user') this.prompt(record, line)
    else if (record.type === 'assistant') this.message = { ...record, line, tries: [] }
    else if (record.type === 'end') this.end(record, line)
    else if (this.message) this.part(this.message, record, line)
    if ('time' in record && record.time !== null) this.lastEventAt = Math.max(this.lastEventAt ?? 0, record.time)
  }

  /** The log stops, perhaps within a message. */
  close(line: number): void {
    if (this.message?.isSummary === false) this.end({ time: null, finish: null, tokens: null, error: undefined }, line)
  }

  private prompt({ text, time, isPersons, compaction }: Of<'user'>, line: number): void {
    const { timeline, unexplained } = this
    this.unexplained = null
    if (compaction === 'overflow' && unexplained) {
      unexplained.fail({ code: null, message: '', status: null })
      unexplained.signs = { kind: 'context-window-exceeded', inferredFrom: [] }
    }
    if (compaction) return
    const wasQueued = timeline.last?.finish === 'tool-calls' && (time ?? Infinity) < (this.lastEventAt ?? 0)
    if (isPersons && !wasQueued) timeline.prompt(unquoted(text), line, time)
    else timeline.input(text, { source: isPersons ? 'user' : 'harness', line, time })
  }

  private part(message: Message, part: SessionRecord, line: number): void {
    const latest = message.tries.at(-1)
    const current = part.type === 'step-start' || !latest ? this.begin(message, part, line) : latest
    const { attempt } = current
    if (part.type === 'text' || part.type === 'reasoning') attempt.addProse(part.type, part.text)
    else if (part.type === 'step-finish') {
      current.hasFinished = true
      finishAs(attempt, part)
    } else if (part.type === 'tool') {
      const call = callOf(part, line)
      attempt.addCall(call)
      if (part.tool === 'task' && typeof part.child === 'string')
        this.timeline.child(part.child, asString(call.input.description))
    }
  }

  private begin(message: Message, part: SessionRecord | null, line: number): Message['tries'][number] {
    const earlier = message.tries.at(-1)
    const startedAt = earlier && part?.type === 'step-start' ? part.time : message.time
    const attempt = new TranscriptAttempt(earlier ? line : message.line, null, () => null)
    Object.assign(attempt, { model: asString(message.model), provider: asString(message.provider), startedAt })
    if (earlier) earlier.attempt.endedAt = startedAt
    if (earlier && !earlier.hasFinished) brokeOff(earlier.attempt)
    message.tries.push({ attempt, hasStarted: part?.type === 'step-start', hasFinished: false })
    return message.tries.at(-1)!
  }

  private end(ending: Ending, line: number): void {
    const { message, timeline } = this
    this.message = this.unexplained = null
    if (!message) return
    const { attempt, hasStarted, hasFinished } = message.tries.at(-1) ?? this.begin(message, null, line)
    const { time, error } = ending
    // A person's own command, or a task that a slash command starts, is stored as a response that no model gave.
    if (!hasStarted && attempt.calls.length > 0 && !usageOf(ending.tokens)) return
    // The message ends only when its tools have, and a call starts once it has streamed.
    attempt.endedAt = (hasFinished && attempt.calls.at(-1)?.time) || time
    if (!hasFinished && ending.finish) finishAs(attempt, ending)
    else if (!hasFinished) attempt.loggedFinish = 'unfinished'
    if (error) failAs(attempt, error, hasFinished)
    else if (attempt.finish === 'unfinished' && time !== null) this.unexplained = attempt
    if (message.isSummary) {
      const outcome = attempt.finish === 'stop' ? 'completed' : attempt.finish === 'max-tokens' ? 'cut' : 'failed'
      if (attempt.finish !== 'cancelled' && time !== null) timeline.compaction(message.line, time, outcome)
    } else {
      timeline.cwd = asString(message.cwd) ?? timeline.cwd
      for (const one of message.tries) timeline.add(one.attempt)
    }
    if (error) timeline.endTurn(ENDINGS.get(error.name) ?? 'error', { line, endedAt: time })
  }
}

const ENDINGS = new Map<unknown, string>([
  ['MessageAbortedError', 'aborted'],
  ['MessageOutputLengthError', 'max-tokens'],
])

function finishAs(attempt: TranscriptAttempt, { finish, tokens }: Pick<Ending, 'finish' | 'tokens'>): void {
  attempt.usage = usageOf(tokens)
  if (finish === 'length') attempt.loggedFinish = 'max-tokens'
  else if (finish === 'content-filter' || finish === 'error') attempt.fail({ code: finish, message: '', status: null })
  // The stream ended with no finish reason.
  else if ((finish === 'unknown' || finish === 'other') && !attempt.usage) attempt.loggedFinish = 'error'
}

function failAs(
  attempt: TranscriptAttempt,
  { name, message, status }: Ending['error'] & {},
  hasFinished: boolean,
): void {
  if (name === 'MessageOutputLengthError') attempt.loggedFinish = 'max-tokens'
  else if (name === 'MessageAbortedError') attempt.loggedFinish = hasFinished ? attempt.loggedFinish : 'cancelled'
  else if (attempt.finish !== 'max-tokens') {
    failWith(attempt, { code: asString(name), message: asString(message) ?? '', status: asNumber(status) })
    if (name === 'ContextOverflowError') attempt.signs = { kind: 'context-window-exceeded', inferredFrom: [] }
  }
}
