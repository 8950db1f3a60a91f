// The ledger: one flat row for each attempt.
import { never, type Collector } from '../../census/collector.js'
import { load, type LoadOptions } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import type { Finding, FindingKind } from '../../session/finding.js'
import type { Attempt, Finish, Problem } from '../../session/session.js'
import { elapsed, isoTime } from '../../session/time.js'

export interface Step {
  turn: number | null
  step: number | null
  attempt: number
  startedAt: string | null
  model: string | null
  /** The whole input, cached parts included. */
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
  /** Of the decoded log. */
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

export function stepOf(attempt: Attempt, finding: Finding | null): Step {
  const { promptTokens = null, outputTokens = null, reasoningTokens = null } = attempt.usage ?? {}
  const { cap, contextWindow } = attempt.limits
  const { ttftMs, longestSilence } = attempt.timing()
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
    finding: finding?.kind ?? null,
    inferred: (finding?.inferredFrom.length ?? 0) > 0,
    calls: attempt.reply().calls.length,
    line: attempt.line,
  }
}

export function summaryOf({ header, label, outcome, file }: Member): Omit<SessionSteps, 'steps'> {
  const { id, parent, harness, simulated } = header
  return { id, label, parent, harness, simulated, outcome, file }
}

class StepCollector implements Collector {
  readonly steps: Step[]

  constructor([keys = [], ...rows]: unknown[][] = []) {
    this.steps = rows.map((row) => {
      const step: Record<string, unknown> = {}
      for (let column = 0; column < keys.length; column++) step[keys[column] as string] = row[column]
      return step as unknown as Step
    })
  }

  /** As a table, which takes a fifth of the room. */
  state(): unknown[][] {
    return [Object.keys(this.steps[0] ?? {}), ...this.steps.map(Object.values)]
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    this.steps.push(stepOf(attempt, finding))
  }
}

/** Every attempt in the logs under `paths`. */
export async function steps(paths: readonly string[] = [], options: LoadOptions = {}): Promise<Ledger> {
  const { selected, problems } = await load(paths, options, {
    newCollector: (_file, _header, state) => new StepCollector(state as unknown[][] | undefined),
    needsLog: never,
    name: 'steps',
  })
  const sessions = selected.map((member) => ({ ...summaryOf(member), steps: member.detail.steps }))
  return { schema: 'cutoff.steps/1', sessions, problems }
}
