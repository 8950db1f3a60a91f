// The agent loop for one turn: request, judge the response, run its tools, and decide whether to go on.
import { readArguments } from '../session/arguments.js'
import { cutOf, type CutKind } from '../session/cut.js'
import type { Call, Limits } from '../session/reply.js'
import { actionOf } from '../session/tools.js'
import { charsPerToken, clampToWindow, pieceChars, spentTokens } from './budget.js'
import { brokenCallNotice, cutCallNotice, cutTextNotice, resumeNotice, type CutContext } from './notices.js'
import type { Policy } from './policy.js'
import type { Message, NoticeFacts, Ports, ToolResult } from './ports.js'
import { collect, isTextCut, type Response } from './response.js'
import { Staging, isPiece, type StagedFile } from './staging.js'

export interface TurnInput {
  messages: readonly Message[]
  limits: Limits
  /** A cap that the user chose is never raised. */
  capIsUsers: boolean
}

/** `max-tokens`: the policy gave up at a cut. `incomplete`: it tried, and reached a bound. */
export type Outcome = 'completed' | 'max-tokens' | 'incomplete' | 'error' | 'aborted'

export interface TurnResult {
  outcome: Outcome
  /** The latest answer, joined across its cuts. */
  text: string
  messages: Message[]
  requests: number
  /** How often the turn went on after a cut. */
  continuations: number
  /** The cap that a resend was given, if there was one. */
  escalatedTo: number | null
  compactions: number
  /** Calls that went to their tools as the model sent them. */
  executedCalls: string[]
  /** Calls that the model was told did not run. */
  reportedCalls: string[]
  outputTokens: number
  /** Output that came to nothing; estimated from length where it is part of a response. */
  discardedTokens: number
  /** Staged and never written. */
  unfinishedFiles: StagedFile[]
  durationMs: number
}

export function runTurn(input: TurnInput, policy: Policy, ports: Ports): Promise<TurnResult> {
  return new Turn(input, policy, ports).run()
}

const TEXT = Symbol('text')

class Turn {
  private readonly tally = { requests: 0, continuations: 0, compactions: 0, outputTokens: 0, discardedTokens: 0 }
  private readonly executedCalls: string[] = []
  private readonly reportedCalls: string[] = []
  private readonly staging = new Staging()
  /** Cuts of the current text; and, over the whole turn, of the calls aimed at each file or pathless tool. */
  private readonly cuts = new Map<string | typeof TEXT, number>()
  private messages: Message[]
  private limits: Limits
  private escalatedTo: number | null = null
  private lastCut: (CutContext & { charsPerToken: number }) | null = null
  private text = ''
  private dropped = false
  private overBound = false

  constructor(
    private readonly input: TurnInput,
    private readonly policy: Policy,
    private readonly ports: Ports,
  ) {
    this.messages = [...input.messages]
    this.limits = input.limits
  }

  async run(): Promise<TurnResult> {
    const startedAt = this.ports.now()
    let outcome: Outcome | null = null
    while (outcome === null) outcome = await this.step()
    const { text, messages, escalatedTo, executedCalls, reportedCalls, tally } = this
    const unfinishedFiles = this.staging.unfinished
    for (const file of unfinishedFiles) this.discardChars(file.text.length)
    const calls = { executedCalls, reportedCalls, unfinishedFiles }
    return { outcome, text, messages, escalatedTo, ...tally, ...calls, durationMs: this.ports.now() - startedAt }
  }

  /** Null when the turn goes on. */
  private async step(): Promise<Outcome | null> {
    const { limits, policy } = this
    this.tally.requests++
    const response = await collect(this.ports.model({ messages: this.messages, maxTokens: limits.cap }), limits)
    const { finish, usage, reply } = response
    this.tally.outputTokens += spentTokens(response)
    if (finish === 'error' || finish === 'cancelled') return finish === 'error' ? 'error' : 'aborted'
    const judged = finish === 'max-tokens' || policy.detectsMaskedCuts
    const cut = judged ? cutOf({ finish, usage, limits, reply: () => reply }) : null
    if (cut && this.escalate(cut.kind, response)) return null
    this.text = (this.cuts.has(TEXT) ? this.text : '') + reply.text
    if (!cut) return this.accept(response)
    return policy.onCut === 'drop' ? this.drop(response) : this.recover(cut.kind, response)
  }

  private async accept(response: Response): Promise<Outcome | null> {
    const { text, calls } = response.reply
    this.cuts.delete(TEXT)
    this.messages.push({ role: 'assistant', text, calls })
    let wasted = false
    for (const call of calls) wasted = ((await this.runCall(call)).failed && !call.complete) || wasted
    if (wasted) this.tally.discardedTokens += spentTokens(response)
    if (this.overBound) return 'incomplete'
    if (this.takeInput()) return null
    // Once a turn has dropped a cut, that stays its outcome, and only queued input keeps it going.
    if (this.dropped) return 'max-tokens'
    return calls.length > 0 ? null : this.finish()
  }

  /** The model has stopped calling tools. If it left a file unfinished, that counts as one more cut of it. */
  private finish(): Outcome | null {
    const [file] = this.staging.unfinished
    if (!file) return 'completed'
    if (!this.lastCut || !this.countCut(file.path ?? file.tool, this.policy.maxCallCuts)) return 'incomplete'
    this.messages.push({ role: 'user', text: resumeNotice(file, this.lastCut), notice: factsOf(this.lastCut, file) })
    this.tally.continuations++
    return null
  }

  private drop(response: Response): Outcome | null {
    const { text, calls } = response.reply
    this.dropped = true
    if (calls.length > 0) this.tally.discardedTokens += spentTokens(response)
    if (text !== '') this.messages.push({ role: 'assistant', text, calls: [] })
    return this.takeInput() ? null : 'max-tokens'
  }

  /** More room helps only when the cap was the limit and something is left unfinished. */
  private escalate(cause: CutKind, response: Response): boolean {
    const { cap } = this.limits
    const ceiling = this.input.capIsUsers || this.escalatedTo !== null ? null : this.policy.escalatedCap
    if (ceiling === null || cap === null || cause === 'window-filled' || cause === 'server-cap') return false
    const target = clampToWindow(ceiling, this.limits, response.usage?.promptTokens ?? null)
    if (target <= cap || (!isTextCut(response) && response.reply.calls.every((call) => call.complete))) return false
    this.limits = { ...this.limits, cap: (this.escalatedTo = target) }
    this.tally.discardedTokens += spentTokens(response)
    return true
  }

  private async recover(cause: CutKind, response: Response): Promise<Outcome | null> {
    const { text, calls } = response.reply
    const room = await this.makeRoom(cause, response)
    const facts = { cause, limits: this.limits, usage: response.usage, charsPerToken: charsPerToken(response) }
    const context = (this.lastCut = { ...facts, pieceChars: pieceChars(room ?? spentTokens(response), response) })
    this.messages.push({ role: 'assistant', text, calls: calls.map(closedForHistory) })
    for (const call of calls) {
      if (call.complete) await this.runCall(call)
      else this.reportCut(call, context)
    }
    if (isTextCut(response) && this.countCut(TEXT, this.policy.maxTextCuts))
      this.messages.push({ role: 'user', text: cutTextNotice(text, context), notice: factsOf(context, null) })
    if (this.overBound || room === null) return 'incomplete'
    this.tally.continuations++
    return null
  }

  /** The tokens that the next response can hold; null if the window is full and cannot be compacted. */
  private async makeRoom(cause: CutKind, response: Response): Promise<number | null> {
    const { cap, contextWindow } = this.limits
    if (cause === 'server-cap') return spentTokens(response)
    if (cause !== 'window-filled' || contextWindow === null) return cap ?? spentTokens(response)
    if (!this.ports.compact) return null
    const { messages, promptTokens } = await this.ports.compact(this.messages)
    this.messages = messages
    this.tally.compactions++
    return Math.min(cap ?? Infinity, contextWindow - promptTokens - spentTokens(response))
  }

  private reportCut(call: Call, context: CutContext): void {
    const args = readArguments(call.arguments)
    const action = actionOf(call.name, args)
    // After invalid JSON the stream went on, so what was decoded is not where the model stopped.
    const resumable = action.kind === 'write' && args.state === 'open'
    const { file, kept } = resumable ? this.staging.keepCut(call.name, args, action) : { file: null, kept: false }
    if (!kept) this.discardChars(call.arguments.length)
    this.countCut(file?.path ?? action.path ?? call.name, this.policy.maxCallCuts)
    this.reportedCalls.push(call.id)
    const text = cutCallNotice(call, action.kind === 'write', file, context)
    this.messages.push({ role: 'tool', callId: call.id, text, failed: true, notice: factsOf(context, file) })
  }

  private async runCall(call: Call): Promise<ToolResult> {
    const result = await this.resultOf(call)
    this.messages.push({ role: 'tool', callId: call.id, ...result })
    return result
  }

  private async resultOf(call: Call): Promise<ToolResult> {
    if (!call.complete && !this.policy.runsBrokenCalls) {
      this.reportedCalls.push(call.id)
      return { text: brokenCallNotice(call), failed: true }
    }
    const args = readArguments(call.arguments)
    const action = actionOf(call.name, args)
    if (action.kind === 'write' && isPiece(args) && this.policy.maxPieces > 0) {
      const piece = this.staging.addPiece(call, args, action)
      if (piece.kind === 'refused') return { text: piece.reason, failed: true }
      if (piece.kind === 'whole') return this.ports.tool(piece.call)
      this.overBound ||= piece.file.pieces >= this.policy.maxPieces
      return { text: `${piece.file.text.length} characters are kept so far.`, failed: false }
    }
    this.executedCalls.push(call.id)
    const result = await this.ports.tool(call)
    if (action.kind === 'write' && !result.failed) this.staging.forget(action.path)
    return result
  }

  /** False once the bound is passed. */
  private countCut(target: string | typeof TEXT, most: number): boolean {
    const count = (this.cuts.get(target) ?? 0) + 1
    this.cuts.set(target, count)
    this.overBound ||= count > most
    return count <= most
  }

  private takeInput(): boolean {
    const text = this.ports.takeInput?.() ?? null
    if (text !== null) this.messages.push({ role: 'user', text })
    return text !== null
  }

  private discardChars(chars: number): void {
    if (this.lastCut) this.tally.discardedTokens += Math.round(chars / this.lastCut.charsPerToken)
  }
}

const factsOf = (context: CutContext, file: StagedFile | null): NoticeFacts => ({
  cause: context.cause,
  pieceChars: context.pieceChars,
  stagedChars: file?.text.length ?? null,
})

/** Providers refuse a history that holds broken JSON. This copy is only shown to the model, never run. */
function closedForHistory(call: Call): Call {
  if (call.complete) return call
  const { values, open } = readArguments(call.arguments)
  return { ...call, arguments: JSON.stringify({ ...values, ...(open && { [open.key]: open.text }) }) }
}
