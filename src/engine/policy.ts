import type { RetryableKind } from './faults.js'
import { DEFAULT_GUARDS, type Guards } from './guards.js'
import { DEFAULT_CEILING } from './limits.js'

/** A policy is a set of options on the one engine. */
export interface Policy {
  /** Lower each request to what the window has room for. */
  clampsToWindow: boolean
  /** What shows a cut that is reported as a normal finish: unclosed `arguments`, or also text that stops at the cap. */
  maskedCuts: 'none' | 'arguments' | 'arguments-and-text'
  /**
   * The calls of a cut response: `drop` them and end the turn; `refuse` those that change files and run the rest;
   * or judge each alone and `recover` the cut ones.
   */
  onCut: 'drop' | 'refuse' | 'recover'
  /** A call whose arguments are not a JSON object. */
  brokenCalls: 'run' | 'repair' | 'refuse'
  /** From this refusal of one tool in a row, tell the model that it is in a loop. */
  loopWarningAt: number | null

  /** Resend a cut response once at this cap, if the cap is not the user's. Null never does. */
  escalatedCap: number | null
  /** Resend only if the model would really get more room, and something is unfinished for lack of it. */
  escalatesOnlyToGain: boolean
  continuesUnderUsersCap: boolean
  /** How many cuts of one call the turn goes on after. A piece that fits is not a cut. */
  maxCallCuts: number
  maxTextCuts: number
  /** How many pieces one staged file may take. */
  maxPieces: number
  /**
   * How a continuation is placed. `loose`: anything like a repeat is removed from text. `exact`: the model is asked to
   * repeat nothing, and to mark each `piece` of a file. `checked`: it has to repeat the end of what is kept, which
   * needs no change to the tools; nothing is then taken back, so an escalated cap is for the follow-ups.
   */
  joins: 'loose' | 'exact' | 'checked'
  /** Of one turn or step, in all, and those that kept nothing new. The first request is one of the latter. */
  maxRequests: number
  maxFruitlessRequests: number
  /** The printed answer and a parent's copy are the stitched text, as the history's is. */
  stitchesEverywhere: boolean
  /** What the user and a parent hear of a cut: that it ran out of `room`, `nothing`, or its `cause`. */
  reports: 'room' | 'nothing' | 'cause'

  guards: Guards
  /** For the response's headers. 0 switches it off. */
  requestTimeoutMs: number
  /** For each kind of fault, the wait before each retry. */
  retryDelaysMs: Readonly<Record<RetryableKind, readonly number[]>>
  /** Read a provider's error for its type, a spent quota and `Retry-After`, and not only for its status. */
  readsErrors: boolean
  /** All kinds count against one budget. */
  sharesRetryBudget: boolean
  /** The wait before each continuation of text that a transport fault broke off. Null resends instead. */
  stallContinuationDelaysMs: readonly number[] | null
  /** An escalated request and a continuation are retried as the first one is. */
  retriesEveryRequest: boolean
  /** After a tool result, a response with neither text nor call: `accept` it, `resend` it, or resend it unless cut. */
  onNoProgress: 'accept' | 'resend' | 'resend-unless-cut'

  /** Compact when the window, not the cap, cut the response. */
  compactsAtWindow: boolean
  /** At this share of the token budget, ask the model to wind up, and then resume. Null never does. */
  nudgeShare: number | null
}

const backoff = (count: number, firstMs: number, mostMs: number): number[] =>
  Array.from({ length: count }, (_, retry) => Math.min(firstMs * 2 ** retry, mostMs))

const DSH_RETRIES = backoff(5, 500, 10_000)
const INVALID_RETRIES = [2000, 4000, 6000, 8000]

const dsh: Policy = {
  clampsToWindow: false,
  maskedCuts: 'none',
  onCut: 'drop',
  brokenCalls: 'run',
  loopWarningAt: null,
  escalatedCap: null,
  escalatesOnlyToGain: false,
  continuesUnderUsersCap: false,
  maxCallCuts: 0,
  maxTextCuts: 0,
  maxPieces: 0,
  joins: 'loose',
  maxRequests: Infinity,
  maxFruitlessRequests: Infinity,
  stitchesEverywhere: false,
  reports: 'room',
  guards: { idleMs: 300_000, lifetimeMs: 0 },
  requestTimeoutMs: 300_000,
  retryDelaysMs: {
    transport: DSH_RETRIES,
    unclosed: [],
    invalid: DSH_RETRIES,
    'leaked-tags': [],
    'rate-limit': DSH_RETRIES,
    server: DSH_RETRIES,
  },
  readsErrors: false,
  sharesRetryBudget: true,
  stallContinuationDelaysMs: null,
  retriesEveryRequest: true,
  onNoProgress: 'accept',
  compactsAtWindow: false,
  nudgeShare: null,
}

/**
 * As qwen-code 0.24.4 runs headless, where each refusal gets a fresh counter and so no loop warning. Its Anthropic
 * path, its loop warning, rate limits and server errors follow its source alone, and no recording.
 */
const qwenCode: Policy = {
  ...dsh,
  clampsToWindow: true,
  maskedCuts: 'arguments',
  onCut: 'refuse',
  brokenCalls: 'repair',
  escalatedCap: DEFAULT_CEILING,
  maxCallCuts: Infinity,
  maxTextCuts: 3,
  reports: 'nothing',
  guards: DEFAULT_GUARDS,
  requestTimeoutMs: 120_000,
  retryDelaysMs: {
    transport: [1000, 2000],
    unclosed: INVALID_RETRIES,
    invalid: INVALID_RETRIES,
    'leaked-tags': INVALID_RETRIES.slice(0, 2),
    'rate-limit': backoff(10, 60_000, 300_000),
    server: backoff(6, 1500, 30_000),
  },
  sharesRetryBudget: false,
  stallContinuationDelaysMs: [1000, 2000, 3000],
  retriesEveryRequest: false,
  onNoProgress: 'resend',
}

const corrected: Policy = {
  ...qwenCode,
  maskedCuts: 'arguments-and-text',
  onCut: 'recover',
  brokenCalls: 'refuse',
  escalatesOnlyToGain: true,
  continuesUnderUsersCap: true,
  maxCallCuts: 2,
  maxPieces: 16,
  joins: 'exact',
  stitchesEverywhere: true,
  reports: 'cause',
  readsErrors: true,
  retriesEveryRequest: true,
  onNoProgress: 'resend-unless-cut',
  compactsAtWindow: true,
  nudgeShare: 0.9,
}

/** For a step with tools that have no `piece`, and a window that is not known. Only its requests bound it. */
export const CHECKED: Readonly<Policy> = {
  ...corrected,
  joins: 'checked',
  clampsToWindow: false,
  maxRequests: 20,
  maxFruitlessRequests: 6,
  maxCallCuts: Infinity,
  maxTextCuts: Infinity,
  maxPieces: Infinity,
}

export type PolicyName = 'dsh' | 'qwen-code' | 'corrected'

export const POLICIES: Readonly<Record<PolicyName, Readonly<Policy>>> = { dsh, 'qwen-code': qwenCode, corrected }
