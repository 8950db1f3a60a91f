// The token budget: near its end the model is asked to wind up, and the engine starts the next turn itself.
import { RESUME_NOTICE, nudgeNotice } from './notices.js'
import type { Run } from './run.js'

const BREAKER_AFTER = 3
const SMALL_GAIN_TOKENS = 500

/** `gains` holds the output of each turn that the engine started. */
const hasDiminished = (gains: readonly number[]): boolean =>
  gains.length >= BREAKER_AFTER && gains.slice(-2).every((gain) => gain < SMALL_GAIN_TOKENS)

export class BudgetChain {
  /** The model was asked to wind up, so its answer is not the end of the work. */
  nudged = false
  private readonly gains: number[] = []
  private spentAtResume: number | null = null

  constructor(private readonly run: Run) {}

  /** Between two steps. */
  watch(): void {
    const { policy, input, usedTokens, contextWindow } = this.run
    const share = (usedTokens ?? 0) / (input.tokenBudget ?? contextWindow ?? Infinity)
    if (this.nudged || policy.nudgeShare === null || share < policy.nudgeShare) return
    this.nudged = true
    this.run.messages.push(this.run.notice(nudgeNotice(Math.floor(share * 100)), { cause: 'budget' }))
  }

  /** After the answer to a nudge. False when the breaker hands back to the user. */
  async resume(): Promise<boolean> {
    const { run } = this
    if (this.spentAtResume !== null) this.gains.push(run.ledger.outputTokens - this.spentAtResume)
    if (hasDiminished(this.gains)) return false
    this.nudged = false
    this.spentAtResume = run.ledger.outputTokens
    await run.compact()
    run.messages.push(run.notice(RESUME_NOTICE, { cause: 'budget' }))
    return true
  }
}
