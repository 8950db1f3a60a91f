// What the engine reports as it goes, for a display or a trace.
import type { CutKind } from '../session/cut.js'
import type { NormalFinish, Usage } from '../session/reply.js'
import type { Fault } from './faults.js'

/** `max-tokens`: the policy gave up at a cut. `incomplete`: it tried, and reached a bound. */
export type Outcome = 'completed' | 'max-tokens' | 'incomplete' | 'error' | 'aborted'

/** `repaired` ran on arguments that were closed for it; `staged` added to a file that is not yet whole. */
export type CallFate = 'ran' | 'repaired' | 'staged' | 'refused' | 'dropped'

export type EngineEvent =
  | { type: 'request'; maxTokens: number | null }
  | { type: 'response'; finish: NormalFinish; usage: Usage | null; cut: CutKind | null }
  | { type: 'fault'; fault: Fault }
  | {
      type: 'retry'
      reason: 'escalation' | 'cut' | Fault['kind']
      /** A display keeps the text so far on a continuation, and discards it on a restart. */
      keepText: boolean
      /** Ids of the calls that the abandoned attempt began. None of them runs. */
      discardedCalls: string[]
      delayMs: number
    }
  | { type: 'call'; id: string; name: string; argumentChars: number; fate: CallFate; failed: boolean }
  /** Something that the engine, not the user or a tool, tells the model. */
  | { type: 'notice'; text: string }
  | { type: 'compaction'; promptTokens: number }
  | { type: 'end'; outcome: Outcome }
