// One attempt of a harness that logs whole messages and not streams. Its reader fills it in as records arrive.
import { mayHaveStoppedEarly } from '../../session/cut.js'
import type { JsonObject } from '../../session/json.js'
import { MARKUP_WORDS, withLeakedCalls } from '../../session/markup.js'
import { lacksMainText, type Call, type Limits, type Reply, type Usage } from '../../session/reply.js'
import type { Attempt, Failure, Finish, ToolOutput, ToolRun } from '../../session/session.js'
import type { Timing } from '../../session/time.js'
import { USUAL_TOOLS } from '../../session/tools.js'

export interface CallResult {
  /** `refused`: the harness told the model that it would not run the call. */
  outcome: 'succeeded' | 'failed' | 'refused'
  text: string
  line: number
}

export interface LoggedCall {
  id: string
  name: string
  /** As the harness parsed them, after any repair. */
  input: JsonObject
  /** Arguments that the harness could not parse, as far as it kept them. */
  unparsed?: { text: string; abridged: boolean; wholeBytes?: number }
  line: number
  time: number | null
  result?: CallResult
}

/** For the last call of a cut response: the start of its arguments that can be trusted, or null if it is whole. */
export type Unrepair = (call: LoggedCall) => string | null

export class TranscriptAttempt implements Attempt {
  turn: number | null = null
  step: number | null = null
  attempt = 1
  afterInput = false
  model: string | null = null
  cwd: string | null = null
  tools = USUAL_TOOLS
  limits: Limits = { cap: null, contextWindow: null }
  startedAt: number | null = null
  failure: Failure | null = null
  usage: Usage | null = null
  signs: Attempt['signs']
  /** Null while the log shows only the content, which then decides. */
  loggedFinish: Finish | null = null
  readonly times: Timing = { ttftMs: null, longestSilence: null, finalSilence: null }
  readonly calls: LoggedCall[] = []
  text = ''
  private reasoning = ''
  private endedIn: Reply['endedIn'] = null
  private builtReply: Reply | null = null

  constructor(
    public line: number,
    public endedAt: number | null,
    private readonly unrepair: Unrepair,
  ) {}

  addProse(type: 'reasoning' | 'text', text: string): void {
    this[type] += text
    this.endedIn = type
  }

  addCall(call: LoggedCall): void {
    this.calls.push(call)
    this.endedIn = 'tool-call'
  }

  fail(failure: Failure): void {
    this.loggedFinish = 'error'
    this.failure = failure
  }

  get isAside(): boolean {
    return this.step === null
  }

  get finish(): Finish {
    return this.loggedFinish ?? (this.calls.length > 0 ? 'tool-calls' : 'stop')
  }

  get lastRunAt(): number | null | undefined {
    return this.dispatched().at(-1)?.time
  }

  mayHaveBadArguments(): boolean {
    return this.calls.some((call) => call.unparsed)
  }

  hasNamelessCall(): boolean {
    return this.calls.some(({ name, result }) => name === '' && result !== undefined)
  }

  mayHoldMarkup(): boolean {
    return this.calls.length === 0 && MARKUP_WORDS.some((word) => this.text.includes(word))
  }

  resultSize(): number {
    return this.calls.reduce((sum, { result }) => sum + (result?.text.length ?? 0), 0)
  }

  answered(): boolean {
    return this.calls.length > 0 || this.text.trim() !== ''
  }

  mayHoldSilence(ms: number): boolean {
    return (this.times.longestSilence?.ms ?? 0) >= ms
  }

  reply(): Reply {
    const { reasoning, text, endedIn } = this
    return (this.builtReply ??= withLeakedCalls({
      reasoning,
      text,
      calls: this.calls.map((one) => this.callOf(one)),
      endedIn,
      deltas: 0,
    }))
  }

  timing(): Timing {
    return this.times
  }

  runs(): ToolRun[] {
    return this.dispatched().map(({ id, name, input, unparsed, line, time, result }) => ({
      callId: id,
      name,
      line,
      time,
      cwd: this.cwd,
      result: result ? (result.outcome === 'succeeded' ? 'succeeded' : 'failed') : 'unknown',
      arguments: () => (unparsed ? null : input),
      output: () => result?.text ?? '',
    }))
  }

  outputs(): ToolOutput[] {
    return this.calls.flatMap(({ id, result }) =>
      result
        ? [{ callId: id, failed: result.outcome !== 'succeeded', line: result.line, text: () => result.text }]
        : [],
    )
  }

  /** With no result, a call of a normal response may still be running; any other was thrown away. */
  private dispatched(): LoggedCall[] {
    const wentNormally = this.finish === 'tool-calls' || this.finish === 'stop'
    return this.calls.filter(({ result }) => (result ? result.outcome !== 'refused' : wentNormally))
  }

  private callOf(call: LoggedCall): Call {
    const { id, name, unparsed } = call
    const isLast = this.endedIn === 'tool-call' && call === this.calls.at(-1)
    const start = unparsed?.text ?? (isLast && this.finish === 'max-tokens' ? this.unrepair(call) : null)
    if (start === null) {
      const args = JSON.stringify(call.input)
      const mayBeCut = isLast && mayHaveStoppedEarly(this.finish, this.usage, this.limits)
      return { id, name, arguments: args, complete: !(mayBeCut && lacksMainText(name, args, this.tools)) }
    }
    return {
      id,
      name,
      arguments: start,
      complete: false,
      ...(unparsed?.abridged === false ? {} : { abridged: true, wholeBytes: unparsed?.wholeBytes }),
    }
  }
}
