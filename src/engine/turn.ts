// The agent loop for one turn: send, hand out the calls, and decide whether to go on.
import { LEAST_REQUEST, pieceChars, spentTokens } from './budget.js'
import { Dispatcher, closed } from './calls.js'
import { contextAfter, factsOf, recordCut, sizeOf } from './cuts.js'
import type { Outcome } from './events.js'
import type { Fault } from './faults.js'
import type { Ledger } from './ledger.js'
import { cutTextNotice, resumeNotice, type CutContext } from './notices.js'
import { BudgetChain } from './nudge.js'
import { stitch } from './overlap.js'
import type { Policy } from './policy.js'
import type { Message, Ports } from './ports.js'
import { isTextCut, type Cut } from './response.js'
import { Run, type TurnInput } from './run.js'
import { send, type Sent } from './send.js'
import { explanationOf, settlementOf, type Settlement } from './settlement.js'
import type { StagedFile } from './staging.js'

export interface TurnResult extends Omit<Ledger, 'discardCall' | 'discardResponse'> {
  outcome: Outcome
  /** What ended the turn, or a continuation, early. */
  fault: Fault | null
  /** The latest answer, joined across its cuts. */
  text: string
  /** For the interface: what was cut, by which limit, and what that cost. */
  explanation: string | null
  settlement: Settlement
  messages: Message[]
  /** For the next turn's input. */
  usedTokens: number | null
  /** Staged and never written. */
  unfinishedFiles: StagedFile[]
  durationMs: number
}

export function runTurn(input: TurnInput, policy: Policy, ports: Ports): Promise<TurnResult> {
  return new Turn(new Run(input, policy, ports)).play()
}

/** No path or tool has this name. */
const TEXT_AFTER_CALLS = '\0text'
const MOST_CALLS_CUT_IN_ROW = 4

class Turn {
  private readonly calls: Dispatcher
  private readonly chain: BudgetChain
  private answer = { text: '', pieces: [] as string[], isOpen: false }
  private lastCut: CutContext | null = null
  private fault: Fault | null = null
  private dropped = false
  /** Responses in a row that left a call cut. */
  private cutsInRow = 0

  constructor(private readonly run: Run) {
    this.calls = new Dispatcher(run)
    this.chain = new BudgetChain(run)
  }

  async play(): Promise<TurnResult> {
    const { run } = this
    const { policy, ports, ledger } = run
    const startedAt = ports.now()
    let outcome: Outcome | null = null
    while (outcome === null) outcome = await this.step()
    const unfinishedFiles = this.calls.staging.unfinished
    this.calls.staging.abandon()
    run.emit({ type: 'end', outcome })
    const { text, pieces } = this.answer
    const [printed, passedUp] = policy.stitchesEverywhere ? [text, text] : [pieces.join(''), pieces.at(-1) ?? '']
    const explanation = explanationOf(policy, ledger.cuts, unfinishedFiles)
    return {
      ...ledger,
      outcome,
      fault: this.fault,
      text: printed,
      explanation,
      settlement: settlementOf(policy, outcome, passedUp, explanation),
      messages: run.messages,
      usedTokens: run.usedTokens,
      unfinishedFiles,
      durationMs: ports.now() - startedAt,
    }
  }

  /** Null when the turn goes on. */
  private async step(): Promise<Outcome | null> {
    const { run } = this
    // A staged file is resumed, which wastes nothing, rather than resent.
    const sent = await send(run, this.calls.staging.unfinished.length === 0)
    if ('kind' in sent) return this.fail(sent)
    const earlier = this.answer.isOpen ? this.answer : { text: '', pieces: [] }
    const text = stitch(earlier.text, sent.text, run.policy.removesWholeLines)
    this.answer = { text, pieces: [...earlier.pieces, ...sent.pieces], isOpen: false }
    this.fault = sent.fault
    const { cut, reply } = sent.response
    if (cut && run.policy.onCut === 'drop') return this.drop(sent, cut)
    const calls = run.policy.brokenCalls === 'run' ? reply.calls : reply.calls.map(closed)
    if (cut && calls.length > 0) return this.recover(sent, cut, { role: 'assistant', text: sent.text, calls })
    run.messages.push({ role: 'assistant', text: sent.text, calls })
    if (!cut) return this.accept(sent)
    if (!sent.fault) recordCut(run, sent.response, cut)
    return run.policy.reports === 'cause' ? 'incomplete' : 'completed'
  }

  private fail(fault: Fault): Outcome {
    this.fault = fault
    return fault.kind === 'aborted' ? 'aborted' : 'error'
  }

  private async accept({ response }: Sent): Promise<Outcome | null> {
    this.cutsInRow = 0
    this.calls.clearCuts(TEXT_AFTER_CALLS)
    for (const call of response.reply.calls) await this.calls.dispatch(call, response, null)
    if (this.calls.fault) return this.fail(this.calls.fault)
    if (this.calls.overBound) return 'incomplete'
    if (this.takeInput()) return null
    // Once a turn has dropped a cut, that stays its outcome, and only queued input keeps it going.
    if (this.dropped) return 'max-tokens'
    const [file] = this.calls.staging.unfinished
    if (response.reply.calls.length > 0) {
      if (!file) this.chain.watch()
      return null
    }
    if (file) return this.remind(file)
    if (!this.chain.nudged) return 'completed'
    return (await this.chain.resume()) ? null : 'incomplete'
  }

  /** The model stopped with a file unfinished, which counts as one more cut of it. */
  private remind(file: StagedFile): Outcome | null {
    const { run, lastCut } = this
    if (!this.calls.countCut(file.path ?? file.tool)) return 'incomplete'
    const { wire } = run.limitFor(run.ceiling)
    const facts = lastCut
      ? factsOf(lastCut)
      : { cause: 'unfinished' as const, pieceChars: pieceChars(wire ?? LEAST_REQUEST) }
    run.messages.push(run.notice(resumeNotice(file, facts), { ...facts, stagedChars: file.text.length }))
    run.ledger.continuations++
    return null
  }

  private drop({ response, text }: Sent, cut: Cut): Outcome | null {
    const { run } = this
    const calls = (recordCut(run, response, cut).calls = response.reply.calls.map(sizeOf))
    this.dropped = true
    for (const call of calls) run.emit({ type: 'call', ...call, fate: 'dropped', failed: true })
    if (calls.length > 0) run.ledger.discardResponse(response)
    if (text !== '') run.messages.push({ role: 'assistant', text, calls: [] })
    return this.takeInput() ? null : 'max-tokens'
  }

  private async recover({ response }: Sent, cut: Cut, message: Message): Promise<Outcome | null> {
    const { run } = this
    const record = recordCut(run, response, cut)
    const context = (this.lastCut = await contextAfter(run, response, cut, spentTokens(response)))
    run.messages.push(message)
    for (const call of response.reply.calls) {
      const fate = await this.calls.dispatch(call, response, context)
      if (fate === 'refused' || fate === 'repaired') record.calls.push(sizeOf(call))
    }
    if (this.calls.fault) return this.fail(this.calls.fault)
    const continuesText = run.policy.onCut === 'recover' && isTextCut(response)
    if (continuesText && this.calls.countCut(TEXT_AFTER_CALLS, run.policy.maxTextCuts)) {
      run.messages.push(run.notice(cutTextNotice(response.reply.text, context), factsOf(context)))
      this.answer.isOpen = true
    }
    // Each file has its own count, which a model that tries a new name every time would never reach.
    this.cutsInRow = record.calls.length > 0 ? this.cutsInRow + 1 : 0
    const isStuck = this.cutsInRow > run.policy.maxCallCuts * MOST_CALLS_CUT_IN_ROW
    if (this.calls.overBound || isStuck || !context.hasRoom) return 'incomplete'
    run.ledger.continuations++
    return null
  }

  private takeInput(): boolean {
    const text = this.run.ports.takeInput?.() ?? null
    if (text !== null) this.run.messages.push({ role: 'user', text })
    return text !== null
  }
}
