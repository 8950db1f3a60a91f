// Builds a finding from a diagnosis and the attempt's own figures.
import type { Past, Verdict } from '../diagnoses/diagnosis.js'
import { refine } from '../diagnoses/index.js'
import { readArguments, type Arguments } from '../session/arguments.js'
import { callsWithRuns, ranInPart, type CallWithRun } from '../session/calls.js'
import { bareFinding, type CallFinding, type Finding } from '../session/finding.js'
import { sentChars, streamedChars } from '../session/reply.js'
import type { Attempt } from '../session/session.js'
import { LONG_SILENCE_MS, elapsed, isLong } from '../session/time.js'
import { actionOf, type Action } from '../session/tools.js'

export interface JudgedCall extends CallWithRun {
  args: Arguments
  action: Action
  ranInPart: boolean
  finding: CallFinding
}

/** The line of its last tool call, or else its own. Only what comes after this is "later". */
export const lastLineOf = (attempt: Attempt): number => attempt.runs().at(-1)?.line ?? attempt.line

/** Every call that the attempt began, with what became of it. */
export function judgeCalls(attempt: Attempt): JudgedCall[] {
  return callsWithRuns(attempt).map(({ call, run }) => {
    const args = readArguments(call.arguments)
    const action = actionOf(call.name, args, attempt.tools)
    const finding: CallFinding = {
      id: call.id,
      name: call.name,
      argumentChars: call.abridged ? null : sentChars(call),
      complete: call.complete,
      executed: run !== undefined,
      succeeded: run?.result === 'succeeded',
      path: action.path,
      delivery: null,
      streamedChars: call.abridged ? null : (action.payload?.length ?? (action.payloadKey === null ? null : 0)),
      laterCall: null,
      recoveredChars: null,
      shrunk: false,
    }
    return { call, args, action, run, ranInPart: ranInPart({ call, run }), finding }
  })
}

export function findingOf(
  verdict: Verdict,
  attempt: Attempt,
  calls: readonly JudgedCall[],
  file: string,
  harness: string,
  past: Past,
): Finding {
  const { line, turn, step, failure } = attempt
  const reply = attempt.reply()
  const longest = attempt.mayHoldSilence(LONG_SILENCE_MS) ? attempt.timing().longestSilence : null
  const finding = {
    ...bareFinding(verdict.kind, { file, harness, line, turn, step, attempt: attempt.attempt }, attempt.endedAt),
    cwd: attempt.cwd,
    model: attempt.model,
    ...attempt.limits,
    ...attempt.usage,
    reasoningShare: Math.round((100 * reply.reasoning.length) / (streamedChars(reply) || 1)) / 100,
    textChars: reply.text.trim().length,
    durationMs: elapsed(attempt.startedAt, attempt.endedAt),
    endedIn: reply.endedIn,
    silence: isLong(longest) ? longest : null,
    failure,
    calls: calls.map((call) => call.finding),
    ...verdict,
  }
  return refine(finding, attempt, past)
}
