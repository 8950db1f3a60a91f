// One attempt of a harness that logs whole messages and not streams. Its reader fills it in as records arrive.
import { mayHaveStoppedEarly } from '../../session/cut.js'
import { sumOf } from '../../session/group.js'
import type { JsonObject } from '../../session/json.js'
import { MARKUP_WORDS, withLeakedCalls } from '../../session/markup.js'
import { lacksMainText, type Call, type Limits, type Reply, type Usage } from '../../session/reply.js'
import type { Attempt, Failure, Finish, ToolOutput, ToolRun } from '../../session/session.js'
import type { Timing } from '../../session/time.js'
import { USUAL_TOOLS } from '../../session/tools.js'

export interface CallResult {
  /** `refused`: the harness told the model that it would not run the call. `unknown`: it ran, or may be running still. */
  outcome: 'succeeded' | 'failed' | 'refused' | 'unknown'
  text: string
  /** About the length of `text`, where that is costly to make. */
  size?: number
  line: number
}

export interface LoggedCall {
  id: string
  name: string
  /** As the harness parsed them, after any repair. */
  input: JsonObject
  /** Arguments that the harness could not parse, as far as it kept them. */
  unparsed?: { text: string; abridged: boolean; wholeBytes?: number }
  /** The length of its arguments, if the reader gives them in another form than the model did. */
  rawChars?: number
  line: number
  time: number | null
  result?: CallResult
}

/** For the last call of a cut response: the start of its arguments that can be trusted, or null if it is whole. */
export type Unrepair = (call: LoggedCall) => string | null

/** A function makes the text only if something asks for it. */
type Prose = string | (() => string)

export class TranscriptAttempt implements Attempt {
  turn: number | null = null
  step: number | null = null
  attempt = 1
  afterInput = false
  model: string | null = null
  provider: string | null = null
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
  /** What its calls ran in their turn, as a script does. */
  readonly innerRuns: (() => ToolRun[])[] = []
  endedIn: Reply['endedIn'] = null
  endIsUnlogged = false
  private readonly prose: Record<'reasoning' | 'text', Prose[]> = { reasoning: [], text: [] }
  private builtReply: Reply | null = null

  constructor(
    public line: number,
    public endedAt: number | null,
    private readonly unrepair: Unrepair,
  ) {}

  addProse(type: 'reasoning' | 'text', text: Prose): void {
    this.prose[type].push(text)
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

  get text(): string {
    return this.joined('text')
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
    return sumOf(this.calls, ({ result }) => result?.size ?? result?.text.length)
  }

  answered(): boolean {
    return this.calls.length > 0 || this.text.trim() !== ''
  }

  mayHoldSilence(ms: number): boolean {
    return (this.times.longestSilence?.ms ?? 0) >= ms
  }

  reply(): Reply {
    return (this.builtReply ??= withLeakedCalls({
      reasoning: this.joined('reasoning'),
      text: this.text,
      calls: this.calls.map((one) => ({ ...this.callOf(one), ...(one.rawChars && { rawChars: one.rawChars }) })),
      endedIn: this.endedIn,
      deltas: 0,
    }))
  }

  timing(): Timing {
    return this.times
  }

  runs(): ToolRun[] {
    const own = this.dispatched().map((call): ToolRun => {
      const { id: callId, name, line, time, result: { outcome = 'unknown' } = {} } = call
      const result = outcome === 'refused' ? 'failed' : outcome
      return {
        callId,
        name,
        line,
        time,
        cwd: this.cwd,
        result,
        arguments: () => (call.unparsed ? null : call.input),
        output: () => call.result?.text ?? '',
      }
    })
    return [...own, ...this.innerRuns.flatMap((runs) => runs())]
  }

  outputs(): ToolOutput[] {
    return this.calls.flatMap(({ id, result }) => {
      if (!result) return []
      const failed = result.outcome === 'failed' || result.outcome === 'refused'
      return { callId: id, failed, line: result.line, text: () => result.text }
    })
  }

  private joined(type: 'reasoning' | 'text'): string {
    const text = this.prose[type].reduce((all: string, part) => all + (typeof part === 'string' ? part : part()), '')
    this.prose[type] = [text]
    return text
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
