// The results of a replay, in the shape that `--json` prints.
import type { EngineEvent } from '../../engine/events.js'
import type { PolicyName } from '../../engine/policy.js'
import type { FindingKind } from '../../session/finding.js'
import type { Locator, Problem } from '../../session/session.js'
import type { Basis, Work } from './work.js'

/** `failure` is a stall, an overflow or a pause. `backtest` is a whole response, cut at a lower cap. */
export type Subject = 'cut' | 'failure' | 'backtest'

/** From the response in question until its work is settled. */
export interface Figures {
  /**
   * How the turn ended. For a failure, `answered` when its step got a response, and `unknown` when the policy would
   * have sent a request that the log has no answer to.
   */
  outcome: string
  /** Dropped calls that were deliverables, and cut answers. For a failure, the one response. */
  deliverables: number
  /** Of those, how many arrived within the turn. */
  delivered: number
  requests: number
  outputTokens: number | null
  discardedTokens: number | null
  /** Spent waiting for the model, and between retries. */
  durationMs: number | null
}

export interface RecordedCut extends Locator, Figures {
  session: string
  label: string | null
  /** The log was itself written by a replay. */
  simulated: boolean
  subject: Subject
  /** Null in a backtest, where nothing went wrong. */
  kind: FindingKind | null
  /** The argument text that the response streamed. */
  argumentChars: number
  /** Deliverables that the family made good after the turn had ended. */
  recoveredLater: number
  /** Calls that ran on repaired arguments, or whose delivery is `partial`. */
  halfRun: number
}

export interface ReplayedWork extends Pick<Work, 'kind' | 'path' | 'basis'> {
  tool: string | null
  streamedChars: number
  sizeChars: number
}

/** Against what was really delivered: the same; not, and the outcome says so; or not, in a turn that completed. */
export type Match = 'identical' | 'reported' | 'silent'

export type TraceEntry = EngineEvent & { atMs: number }

export interface Variant {
  policy: PolicyName
  /** Escalation was allowed. */
  escalate: boolean
}

/** What one policy made of one recording. */
export interface Replayed extends Figures {
  escalatedTo: number | null
  continuations: number
  compactions: number
  /** Ids of recorded calls that run as they were. */
  executedCalls: string[]
  /** Ids of recorded calls that run half-sent, with their arguments closed for them. */
  repairedCalls: string[]
  /** Ids of recorded calls that the model is told did not run. */
  reportedCalls: string[]
  /** The argument text of the first response, and how much of it came to nothing. */
  argumentChars: number
  discardedArgumentChars: number
  basis: Basis
  /** Tokens and time include simulated responses, so they are estimates. */
  estimated: boolean
  work: ReplayedWork[]
  /** For an assumed file or answer: the largest that the policy would land within its bounds, if it has any. */
  largestDeliverableChars: number | null
  /** Null except in a backtest. */
  match: Match | null
  /** Only with the `trace` option. */
  trace?: TraceEntry[]
}

export interface Replay extends Locator, Variant, Replayed {
  session: string
  subject: Subject
}

export interface ReplayReport {
  schema: 'cutoff.replay/1'
  sessions: number
  /** The cap that was tried in place of the logged one. */
  cap: number | null
  recorded: RecordedCut[]
  /** For each entry of `recorded`, one for each policy. */
  replays: Replay[]
  /** Cuts whose logs do not hold what streamed, as qwen-code's and Claude Code's do not for a cut call. */
  skipped: (Locator & { session: string })[]
  /** With `--emit`: the simulated logs, relative to its folder. */
  emitted?: { session: string; from: string; file: string }[]
  problems: Problem[]
}

/** The same for a recording and for each replay of it. */
export const recordingKey = ({ subject, file, line }: RecordedCut | Replay): string => `${subject} ${line} ${file}`
