// The running account of a turn: what was spent, and what came to nothing.
import type { CutKind } from '../session/cut.js'
import { streamedChars, type Call, type Limits, type Usage } from '../session/reply.js'
import { spentTokens, type Measured } from './budget.js'

export interface CutRecord extends Limits {
  cause: CutKind
  usage: Usage | null
  /** Its calls that did not run as they were. Empty when only text or reasoning was cut. */
  calls: { id: string; name: string; argumentChars: number }[]
}

/** One call's share of a response. */
export interface Spend {
  id: string
  chars: number
  tokens: number
}

export function spendOn(call: Call, response: Measured): Spend {
  const { reply } = response
  const chars = call.arguments.length
  // Reasoning that led to nothing but this call shares its fate.
  const share = reply.calls.length === 1 && reply.text === '' ? 1 : chars / Math.max(1, streamedChars(reply))
  return { id: call.id, chars, tokens: Math.round(spentTokens(response) * share) }
}

export class Ledger {
  requests = 0
  /** How often the turn went on after a cut, or after a stall that broke off text. */
  continuations = 0
  compactions = 0
  /** The cap that a resend was given, if there was one. */
  escalatedTo: number | null = null
  outputTokens = 0
  /** Output that came to nothing; estimated from length where it is part of a response. */
  discardedTokens = 0
  /** The argument text among that. */
  readonly discardedArguments: { id: string; chars: number }[] = []
  /** Calls that went to their tools as the model sent them. */
  readonly executedCalls: string[] = []
  /** Calls that went to their tools with broken arguments closed for them. */
  readonly repairedCalls: string[] = []
  /** Calls that the model was told did not run. */
  readonly reportedCalls: string[] = []
  readonly cuts: CutRecord[] = []

  discardCall({ id, chars, tokens }: Spend): void {
    this.discardedTokens += tokens
    this.discardedArguments.push({ id, chars })
  }

  discardResponse(response: Measured): void {
    this.discardedTokens += spentTokens(response)
    for (const call of response.reply.calls) this.discardedArguments.push({ id: call.id, chars: call.arguments.length })
  }
}
