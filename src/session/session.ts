// What every log reader gives, whichever harness wrote the log.
import type { Inference } from './cut.js'
import type { FindingKind } from './finding.js'
import type { JsonObject } from './json.js'
import type { Limits, NormalFinish, Reply, Usage } from './reply.js'
import type { Timing } from './time.js'
import type { ToolTable } from './tools.js'

export interface SessionHeader {
  id: string
  harness: string
  /** DSH does not record it. */
  harnessVersion: string | null
  /** Written by `replay --emit`: no harness or model produced it. */
  simulated: boolean
  /** 0 for a harness that does not number its formats. */
  formatVersion: number
  createdAt: number | null
  cwd: string | null
  /** The session that spawned this one, or that it was forked from. */
  parent: string | null
  origin: 'root' | 'subagent' | 'fork'
}

export interface Locator {
  file: string
  /** In the decoded log, counted from 1. */
  line: number
  turn: number | null
  step: number | null
  attempt: number | null
}

export interface Failure {
  code: string | null
  message: string
  status: number | null
}

/** `unfinished`: the log has no end for the attempt, because the harness was killed or is still running. */
export type Finish = NormalFinish | 'error' | 'cancelled' | 'unfinished'

/** A call that the harness dispatched, from the model or from a code-mode program. */
export interface ToolRun {
  callId: string
  name: string
  line: number
  time: number | null
  /** `unknown` when no result was logged. */
  result: 'succeeded' | 'failed' | 'unknown'
  /** What its relative paths start from. */
  cwd: string | null
  /** For a patch that stopped partway with no error: how many operations surely completed, and how many may have. */
  stopped?: { completed: number; reached: number }
  /** As dispatched; null when they are not a JSON object. */
  arguments(): JsonObject | null
  /** The text of its result, if one was logged. */
  output?(): string
}

/** What the model was told about one call, whether or not the call was dispatched. */
export interface ToolOutput {
  callId: string | null
  failed: boolean
  line: number
  text(): string
}

/**
 * One request to the model. Fields are cheap; methods may parse the stream, and remember their result.
 * An attempt holds decoded log bytes, so keep what you need of it and let it go.
 */
export interface Attempt {
  readonly line: number
  readonly turn: number | null
  readonly step: number | null
  /** Counted from 1 within the step. */
  readonly attempt: number
  readonly model: string | null
  readonly cwd: string | null
  readonly tools: ToolTable
  /** A subagent's request that only this log holds. It says nothing of how this session went on. */
  readonly isAside?: boolean
  readonly limits: Limits
  readonly startedAt: number | null
  readonly endedAt: number | null
  readonly finish: Finish
  readonly failure: Failure | null
  readonly usage: Usage | null
  /** From a harness that logs no finish or has its own errors: the signs of this one, and the kind if it is stated. */
  readonly signs?: { kind?: FindingKind; inferredFrom: Inference[] }
  /** It was cut in a block that the log does not hold. */
  readonly endIsUnlogged?: boolean
  /** The provider that its request named, in the harness's own settings. */
  readonly provider?: string | null
  /** A message entered the history between the previous step and this attempt. */
  readonly afterInput: boolean
  /** When the last of its calls was dispatched; undefined if none was, null if the log has no times. */
  readonly lastRunAt: number | null | undefined
  /** A call failed and its arguments may be the reason, or the adapter may have repaired them. */
  mayHaveBadArguments(): boolean
  /** A call was dispatched with an empty name. */
  hasNamelessCall(): boolean
  /** False only when its text cannot end in a call's markup. */
  mayHoldMarkup(): boolean
  /** About how large its tool results are together, in characters. */
  resultSize(): number
  /** It holds visible text or a call. */
  answered(): boolean
  /** False only when no silence of this length fell within it. */
  mayHoldSilence(ms: number): boolean
  reply(): Reply
  timing(): Timing
  runs(): ToolRun[]
  outputs(): ToolOutput[]
}

export interface TurnEnd {
  turn: number | null
  /** The harness's word: `completed`, `max-tokens`, `error`, `aborted`, `interrupted` and others. */
  ending: string
  line: number
  time: number | null
}

/** A parent hears that a child hit a limit. */
export interface LimitNotice {
  /** Null in a foreground result, which names the child only by the label of the call. */
  childId: string | null
  label: string | null
  /** When that call was made. */
  calledAt: number | null
  /** The harness's own phrase. */
  said: string
  line: number
  time: number | null
}

/** A prompt or an injected message that entered the history. */
export interface Input {
  /** `user` is a person, or in a child its parent. Anything else is the harness's word for what injected it. */
  source: string
  /** The log does not hold the message, but the next request shows that there was one. Its text is empty. */
  inferred?: true
  line: number
  time: number | null
}

/** What a parent was told when a background child stopped, for whatever reason. */
export interface Settlement {
  childId: string
  text: string
  line: number
  time: number | null
}

/** An attempt to summarise the history, at its end. */
export interface Compaction {
  /** `cut`: the summary hit its own cap. */
  outcome: 'completed' | 'cut' | 'failed'
  line: number
  turn: number | null
  time: number | null
}

/** What a harness calls each limit, to stand in a sentence. */
export interface SettingNames {
  cap: string
  window: string
  idle: string
  effort: string
}

/** Receives a session's own events in log order. A reader parses only for the methods that are there. */
export interface SessionSink {
  attempt(attempt: Attempt): void
  turnStart?(time: number | null): void
  turnEnd?(end: TurnEnd): void
  input?(text: string, input: Input): void
  settlement?(settlement: Settlement): void
  compaction?(compaction: Compaction): void
  limitNotice?(notice: LimitNotice): void
  child?(id: string, label: string | null): void
  /** Plain JSON from which a new sink can go on. */
  state?(): unknown
}

export interface Problem {
  file: string
  /** A `note` leaves the counts right; the other two mean that they may be low. */
  severity: 'note' | 'damaged' | 'unreadable'
  message: string
}

/** An error that is the user's to fix. Its message has one line for each cause. */
export class InputError extends Error {
  override name = 'InputError'
}
