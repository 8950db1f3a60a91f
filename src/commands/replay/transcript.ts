// A session as a script that `SessionBuilder` can play again: its inputs, attempts and turns, in log order.
import type { Collector } from '../../census/collector.js'
import type { Member } from '../../census/member.js'
import { spentTokens } from '../../engine/budget.js'
import type { ScriptedCall, ScriptedResponse } from '../../harnesses/dsh/script.js'
import { callsWithRuns } from '../../session/calls.js'
import type { Finding } from '../../session/finding.js'
import { streamedChars, streamedToEnd, type Limits } from '../../session/reply.js'
import type { Attempt, Input, Settlement, TurnEnd } from '../../session/session.js'
import type { Played } from './cooperative-ports.js'
import { Recorder, recorded, type Recording } from './recording.js'

export type Entry = { line: number; time: number | null } & (
  | { type: 'turn-start' }
  | { type: 'turn-end'; ending: string }
  | { type: 'input'; text: string; source: string }
  | { type: 'settlement'; text: string; childId: string }
  | {
      type: 'attempt'
      model: string | null
      limits: Limits
      cwd: string | null
      script: ScriptedResponse
      resultLines: (number | undefined)[]
      /** For a cut that can be replayed. */
      recording: Recording | undefined
      /** No other attempt comes before the end of its turn. */
      closesTurn: boolean
    }
)

/** The response, spread over its time. `calls` says what became of each. */
export function scriptOf(played: Omit<Played, 'finish'>, calls: readonly Partial<ScriptedCall>[]): ScriptedResponse {
  const { reply, usage, ttftMs, durationMs } = played
  const density = Math.min(1, (usage ? spentTokens(played) : reply.deltas) / Math.max(1, streamedChars(reply)))
  const tokensOf = (text: string): number => Math.ceil(text.length * density)
  return {
    reasoning: reply.reasoning,
    reasoningTokens: tokensOf(reply.reasoning),
    text: reply.text,
    textTokens: tokensOf(reply.text),
    calls: reply.calls.map(({ id, name, arguments: args }, at) => ({
      id,
      name,
      args,
      tokens: tokensOf(args),
      ...calls[at],
    })),
    keepsCalls: true,
    usage: usage && { ...usage, promptTokens: usage.promptTokens ?? undefined },
    ttftMs: ttftMs ?? 0,
    msPerToken: Math.max(0, (durationMs ?? 0) - (ttftMs ?? 0)) / Math.max(1, streamedChars(reply) * density),
  }
}

/** An attempt arrives only after its tool results, and so after what was queued meanwhile, or after those beside it. */
const ATTEMPTS_HELD = 16

export class Transcript implements Collector {
  private readonly entries: Entry[] = []
  private readonly recorder: Recorder
  private lastLine = 0

  constructor(member: Member) {
    this.recorder = new Recorder(member)
  }

  /** Gives the entries whose place is settled, or at the log's end `all`, and forgets them. */
  take(all: boolean = false): Entry[] {
    const entries = this.entries.sort((a, b) => a.line - b.line)
    const steps = entries.filter(({ type }) => type === 'attempt' || type === 'turn-end')
    for (const [index, step] of steps.entries())
      if (step.type === 'attempt') step.closesTurn = steps[index + 1]?.type === 'turn-end'
    const firstHeld = steps.filter(({ type }) => type === 'attempt').at(-ATTEMPTS_HELD)
    return entries.splice(0, all ? Infinity : firstHeld ? entries.indexOf(firstHeld) : 0)
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    const { finish, failure, line, model, limits, startedAt: time } = attempt
    const played = recorded(attempt, finish, null)
    const outputs = attempt.outputs()
    const matched = callsWithRuns(attempt).map(({ call, run }) => {
      const index = outputs.findIndex(({ callId }) => callId === call.id)
      return { run, output: index < 0 ? undefined : outputs.splice(index, 1)[0] }
    })
    const programRuns = attempt.runs().filter((run) => !matched.some((one) => one.run?.line === run.line))
    const calls = matched.map(({ run, output }, index): Partial<ScriptedCall> => {
      const nextLine = matched[index + 1]?.run?.line ?? Infinity
      const dispatches = programRuns
        .filter((one) => run && one.line > run.line && one.line < nextLine)
        .map((one) => ({ name: one.name, args: one.arguments() ?? {}, failed: one.result !== 'succeeded' }))
      const failed = run?.result !== 'succeeded'
      return { result: output?.text(), failed, dispatches, runMs: 0, ...(!run && { dispatched: null }) }
    })
    const pauseMs = finding?.kind === 'pause' ? (played.longestSilence?.ms ?? 0) : 0
    const silenceMs = streamedToEnd(finish) ? 0 : (played.finalSilence?.ms ?? 0)
    const { code = null, message = '', status = null } = failure ?? {}
    const script: ScriptedResponse = {
      ...scriptOf({ ...played, durationMs: (played.durationMs ?? 0) - pauseMs - silenceMs }, calls),
      finish: finish === 'error' ? { code: code ?? 'STREAM_CLOSED', message, status: status ?? undefined } : finish,
      pauseMs,
      silenceMs,
    }
    this.recorder.attempt(attempt, finding)
    this.recorder.close()
    this.add({
      type: 'attempt',
      line,
      time,
      model,
      limits,
      cwd: attempt.cwd,
      script,
      resultLines: matched.map(({ output }) => output?.line),
      recording: this.recorder.take().find((one) => 'cut' in one),
      closesTurn: false,
    })
  }

  turnStart(time: number | null): void {
    this.recorder.turnStart()
    this.add({ type: 'turn-start', line: this.lastLine, time })
  }

  turnEnd({ ending, line, time }: TurnEnd): void {
    this.recorder.turnEnd()
    this.add({ type: 'turn-end', ending, line, time })
  }

  input(text: string, input: Input): void {
    // A settlement was noted when it was queued.
    if (input.source !== 'subagent-settled') this.add({ type: 'input', text, ...input })
  }

  settlement(settlement: Settlement): void {
    this.add({ type: 'settlement', ...settlement })
  }

  private add(entry: Entry): void {
    this.lastLine = Math.max(this.lastLine, entry.line)
    this.entries.push(entry)
  }
}
