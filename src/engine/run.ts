// The state that every part of one turn shares.
import { clampToWindow, estimatePrompt } from './budget.js'
import type { EngineEvent } from './events.js'
import { Ledger } from './ledger.js'
import type { TurnLimits } from './limits.js'
import type { Policy } from './policy.js'
import type { Message, NoticeFacts, Ports } from './ports.js'

export interface TurnInput extends TurnLimits {
  messages: readonly Message[]
  /** The prompt and output tokens of the last response before this turn. */
  usedTokens?: number | null
  /** What the nudge is measured against. By default, the window. */
  tokenBudget?: number
  /** A subagent keeps an escalated cap for its later requests. */
  subagent?: boolean
  signal?: AbortSignal
}

export interface RequestLimit {
  /** The ceiling, lowered to the window. */
  asked: number | null
  /** What goes out: that, lowered to the model's own limit. */
  wire: number | null
  /** What would go out if the window had room. */
  unclamped: number | null
}

export class Run {
  readonly ledger = new Ledger()
  messages: Message[]
  ceiling: number | null
  /** The prompt and output of the latest response, if it reported them. */
  usedTokens: number | null

  constructor(
    readonly input: TurnInput,
    readonly policy: Policy,
    readonly ports: Ports,
  ) {
    this.messages = [...input.messages]
    this.ceiling = input.limits.cap
    this.usedTokens = input.usedTokens ?? null
  }

  get contextWindow(): number | null {
    return this.input.limits.contextWindow
  }

  emit(event: EngineEvent): void {
    this.ports.onEvent?.(event)
  }

  /** A message of the engine's own. */
  notice(text: string, facts: Partial<NoticeFacts> & Pick<NoticeFacts, 'cause'>): Message & { role: 'user' } {
    this.emit({ type: 'notice', text })
    return { role: 'user', text, notice: { pieceChars: null, stagedChars: null, ...facts } }
  }

  limitFor(ceiling: number | null, promptTokens = estimatePrompt(this.messages, this.usedTokens)): RequestLimit {
    if (ceiling === null) return { asked: null, wire: null, unclamped: null }
    const asked = this.policy.clampsToWindow ? clampToWindow(ceiling, this.contextWindow, promptTokens) : ceiling
    const most = this.input.modelLimit ?? Infinity
    return { asked, wire: Math.min(asked, most), unclamped: Math.min(ceiling, most) }
  }

  /** `heldTokens` are in use but not yet in the history. False if the history could not be shortened. */
  async compact(heldTokens: number = 0): Promise<boolean> {
    if (!this.ports.compact) return false
    const promptTokens = this.usedTokens === null ? null : this.usedTokens - heldTokens
    try {
      const compacted = await this.ports.compact(this.messages, { promptTokens, contextWindow: this.contextWindow })
      if (compacted.layer === null) return false
      this.messages = [...compacted.messages]
      this.usedTokens = compacted.promptTokens + heldTokens
      this.ledger.compactions++
      this.emit({ type: 'compaction', promptTokens: compacted.promptTokens })
      return true
    } catch (error) {
      this.emit({ type: 'fault', fault: { kind: 'fatal', message: `Compaction failed: ${String(error)}`, error } })
      return false
    }
  }
}
