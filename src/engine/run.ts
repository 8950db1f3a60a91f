// The state that every part of one turn shares.
import type { Message, NoticeFacts } from '../session/message.js'
import type { Reply, Usage } from '../session/reply.js'
import type { ToolTable } from '../session/tools.js'
import { clampToWindow, estimatePrompt } from './budget.js'
import type { EngineEvent } from './events.js'
import { Ledger } from './ledger.js'
import type { TurnLimits } from './limits.js'
import type { Policy } from './policy.js'
import type { Ports } from './ports.js'

export interface TurnInput extends TurnLimits {
  messages: readonly Message[]
  /** The prompt and output tokens of the last response before this turn. */
  usedTokens?: number | null
  /** What the nudge is measured against. By default, the window. */
  tokenBudget?: number
  /** A subagent keeps an escalated cap for its later requests. */
  subagent?: boolean
  /** What each tool does. A write tool that is not listed is told by its name and arguments. */
  tools?: ToolTable
  /** The files that the last message left `unfinished` are owed from the start. */
  resumes?: boolean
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
  /** The first response that ran to its end. */
  first: Reply | null = null
  /** The first prompt that was reported, and all the output. */
  usage: Usage | null = null
  /** The latest request to have kept something new, and how many have. */
  private gains = { request: 1, count: 0 }

  /** With `holdsCalls` this is a step: no call runs, and a follow-up is only for what was cut. */
  constructor(
    readonly input: TurnInput,
    readonly policy: Policy,
    readonly ports: Omit<Ports, 'tool'>,
    readonly holdsCalls: boolean,
  ) {
    this.messages = [...input.messages]
    this.ceiling = input.limits.cap
    this.usedTokens = input.usedTokens ?? null
  }

  get contextWindow(): number | null {
    return this.input.limits.contextWindow
  }

  noteUsage(usage: Usage): void {
    const earlier = this.usage
    const reasoning = [earlier?.reasoningTokens ?? null, usage.reasoningTokens]
    this.usage = {
      promptTokens: (earlier ?? usage).promptTokens,
      outputTokens: (earlier?.outputTokens ?? 0) + usage.outputTokens,
      reasoningTokens: reasoning.reduce((sum, tokens) => (tokens === null ? sum : (sum ?? 0) + tokens)),
    }
  }

  noteGain(): void {
    const { requests } = this.ledger
    if (requests > this.gains.request) this.gains = { request: requests, count: this.gains.count + 1 }
  }

  /** The latest request kept nothing new. */
  get wasFruitless(): boolean {
    return this.ledger.requests > this.gains.request
  }

  get mayRequest(): boolean {
    const { requests } = this.ledger
    return requests < this.policy.maxRequests && requests - this.gains.count < this.policy.maxFruitlessRequests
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

  /** For the requests that follow, if the cap is not the user's and the model would get more room. Once. */
  raiseCap(): void {
    const { wire } = this.limitFor(this.policy.escalatedCap)
    if (this.input.capIsUsers || this.ledger.escalatedTo !== null || (wire ?? 0) <= (this.ceiling ?? Infinity)) return
    this.ledger.escalatedTo = this.ceiling = wire
  }

  /** Undoes `raiseCap`. False if there was nothing to undo. */
  restoreCap(): boolean {
    const wasRaised = this.policy.joins === 'checked' && this.ceiling !== this.input.limits.cap
    if (wasRaised) this.ceiling = this.input.limits.cap
    return wasRaised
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
