// Findings are data, in the shape that `--json` prints. Their words are in `diagnoses`.
import type { CutKind, Inference } from './cut.js'
import type { BlockKind } from './reply.js'
import type { Failure, Locator } from './session.js'
import { isoTime, type Silence } from './time.js'

const FAILURE_KINDS = [
  'stall',
  'context-window-exceeded',
  'connection-dropped',
  'stream-closed',
  'rate-limited',
  'server-error',
  'empty-response',
  'error',
] as const

export type FailureKind = (typeof FAILURE_KINDS)[number]

export const isFailureKind = (kind: string): kind is FailureKind => (FAILURE_KINDS as readonly string[]).includes(kind)

/** The others are those of `diagnoses`. */
export type FindingKind = CutKind | FailureKind | (string & {})

/** Worst first. `partial`: something reached the file, and the log shows that it is not the whole. */
export const DELIVERIES = ['lost', 'partial', 'unknown', 'recovered'] as const

export type Delivery = (typeof DELIVERIES)[number]

/** The later call that delivered a dropped one, or that may have. */
export interface LaterCall {
  session: string
  tool: string
  callId: string
  file: string
  line: number
}

export interface CallFinding {
  id: string
  name: string
  /** Null when the log did not keep a cut call as it streamed. */
  argumentChars: number | null
  complete: boolean
  /** The harness dispatched it. */
  executed: boolean
  succeeded: boolean
  /** As spelled; null unless it streamed whole. */
  path: string | null
  /** Null unless it is a deliverable that a cut dropped, or that ran in part. */
  delivery: Delivery | null
  /** The decoded length of the call's main text, as far as it streamed. */
  streamedChars: number | null
  laterCall: LaterCall | null
  /** The size that a recovered file ended up with, by the writes and edits in the logs. */
  recoveredChars: number | null
  /** The rewritten file ended up under half of what had already streamed. */
  shrunk: boolean
}

export interface Finding extends Locator {
  kind: FindingKind
  /** The rules that say more about it, such as `reasoning-heavy`. */
  diagnoses: string[]
  harness: string
  /** When the attempt ended, in ISO 8601. */
  time: string | null
  /** What its calls' relative paths start from. */
  cwd: string | null
  model: string | null
  /** Empty when the log states the kind; otherwise the signs that it rests on. */
  inferredFrom: Inference[]
  cap: number | null
  contextWindow: number | null
  promptTokens: number | null
  outputTokens: number | null
  reasoningTokens: number | null
  /** Of the characters that streamed, from 0 to 1. It stands in where no reasoning tokens are counted. */
  reasoningShare: number | null
  /** Of its visible text, less blanks at either end. */
  textChars: number | null
  durationMs: number | null
  endedIn: BlockKind | null
  silence: Silence | null
  failure: Failure | null
  /** The window that an overflow error names, which may not be the declared one. */
  statedWindow: number | null
  /** For an overflow, whose own size is not logged: the prompt of the response before it. */
  previousPromptTokens: number | null
  /** For a refused request: the cut that had just left broken JSON or an empty message in the history. */
  causedBy: Omit<Locator, 'file'> | null
  /** Its turn ended with no further attempt. */
  endedTurn: boolean
  /** From the start of that turn to its end. */
  turnMs: number | null
  calls: CallFinding[]
}

/** A finding about which nothing is known but its kind and place. */
export function bareFinding(kind: FindingKind, at: Locator & Pick<Finding, 'harness'>, time: number | null): Finding {
  const figures = { cap: null, contextWindow: null, promptTokens: null, outputTokens: null, reasoningTokens: null }
  const details = {
    reasoningShare: null,
    textChars: null,
    durationMs: null,
    endedIn: null,
    silence: null,
    failure: null,
  }
  const causes = { statedWindow: null, previousPromptTokens: null, causedBy: null, endedTurn: false, turnMs: null }
  const { file, harness, line, turn, step, attempt } = at
  const place = { turn, step, attempt, file, line, time: isoTime(time), harness, cwd: null, model: null }
  return { kind, diagnoses: [], inferredFrom: [], ...place, ...figures, ...details, ...causes, calls: [] }
}
