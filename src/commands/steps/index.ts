// The ledger: one flat row for each attempt.
import type { FindingKind } from '../../session/finding.js'
import type { Attempt, Finish, Problem, SessionSink } from '../../session/session.js'
import { elapsed, isoTime } from '../../session/time.js'
import type { Member } from '../../census/family.js'
import { judge } from '../../census/findings.js'
import { survey, type SurveyOptions } from '../../census/load.js'

export interface Step {
  turn: number | null
  step: number | null
  attempt: number
  startedAt: string | null
  model: string | null
  promptTokens: number | null
  contextWindow: number | null
  windowPercent: number | null
  outputTokens: number | null
  cap: number | null
  capPercent: number | null
  reasoningTokens: number | null
  /** Output less reasoning: text and arguments, which no log tells apart. */
  otherTokens: number | null
  ttftMs: number | null
  longestSilenceMs: number | null
  durationMs: number | null
  finish: Finish
  errorCode: string | null
  finding: FindingKind | null
  /** The finding is an inference. */
  inferred: boolean
  /** The calls that it began. */
  calls: number
  line: number
}

export interface SessionSteps {
  id: string
  label: string | null
  parent: string | null
  harness: string
  /** Written by `replay --emit`, not by a harness. */
  simulated: boolean
  outcome: string
  file: string
  steps: Step[]
}

export interface Ledger {
  schema: 'cutoff.steps/1'
  sessions: SessionSteps[]
  problems: Problem[]
}

const percent = (part: number | null, whole: number | null): number | null =>
  part === null || whole === null ? null : Math.round((part / whole) * 1000) / 10

export function stepOf(attempt: Attempt): Step {
  const { promptTokens = null, outputTokens = null, reasoningTokens = null } = attempt.usage ?? {}
  const { cap, contextWindow } = attempt.limits
  const { ttftMs, longestSilence } = attempt.timing()
  const verdict = judge(attempt)
  return {
    turn: attempt.turn,
    step: attempt.step,
    attempt: attempt.attempt,
    startedAt: isoTime(attempt.startedAt),
    model: attempt.model,
    promptTokens,
    contextWindow,
    windowPercent: percent(promptTokens, contextWindow),
    outputTokens,
    cap,
    capPercent: percent(outputTokens, cap),
    reasoningTokens,
    otherTokens: outputTokens === null || reasoningTokens === null ? null : outputTokens - reasoningTokens,
    ttftMs,
    longestSilenceMs: longestSilence?.ms ?? null,
    durationMs: elapsed(attempt.startedAt, attempt.endedAt),
    finish: attempt.finish,
    errorCode: attempt.failure?.code ?? null,
    finding: verdict?.kind ?? null,
    inferred: (verdict?.inferredFrom.length ?? 0) > 0,
    calls: attempt.reply().calls.length,
    line: attempt.line,
  }
}

export function summaryOf({ header, label, outcome, file }: Member<unknown>): Omit<SessionSteps, 'steps'> {
  const { id, parent, harness, simulated } = header
  return { id, label, parent, harness, simulated, outcome, file }
}

class LedgerFold implements SessionSink {
  readonly steps: Step[] = []

  attempt(attempt: Attempt): void {
    this.steps.push(stepOf(attempt))
  }
}

/** Every attempt in the logs under `paths`. */
export async function steps(paths: readonly string[] = [], options: SurveyOptions = {}): Promise<Ledger> {
  const { selected, problems } = await survey(paths, options, () => new LedgerFold())
  const sessions = selected.map((member) => ({ ...summaryOf(member), steps: member.sink.steps }))
  return { schema: 'cutoff.steps/1', sessions, problems }
}
