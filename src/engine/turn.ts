// The agent loop, for one turn or one step: send, hand out the calls, and decide whether to go on.
import type { Message, StagedFile } from '../session/message.js'
import { ReplyBuilder, type Call, type Reply, type Usage } from '../session/reply.js'
import { Answer, said } from './answer.js'
import { spentTokens } from './budget.js'
import { Dispatcher, closed } from './calls.js'
import { contextAfter, factsOf, recordCut, sizeOf } from './cuts.js'
import type { Debt } from './debts.js'
import type { Outcome } from './events.js'
import type { Fault } from './faults.js'
import type { Ledger } from './ledger.js'
import { HELD, cutTextNotice, misfitNotice, owedNotice, type CutContext } from './notices.js'
import { BudgetChain } from './nudge.js'
import type { Policy } from './policy.js'
import type { Ports, ToolResult } from './ports.js'
import { isTextCut, type Cut } from './response.js'
import { Run, type TurnInput } from './run.js'
import { send, type Sent } from './send.js'
import { explanationOf, settlementOf, type Settlement } from './settlement.js'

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

export interface StepResult extends Omit<TurnResult, 'messages' | 'usedTokens' | 'settlement'> {
  /** Whole, and not yet run. One that takes the place of a cut call has its id. */
  calls: Call[]
  /** The first reply, to fall back on when the outcome is not `completed`. */
  first: Reply
  /** The first request's prompt, and the output that all of them reported. */
  usage: Usage | null
}

export function runTurn(input: TurnInput, policy: Policy, ports: Ports): Promise<TurnResult> {
  return new Turn(new Run(input, policy, ports, false), (call) => ports.tool(call)).play()
}

/** One whole response, for a host that runs the tools itself. Follow-ups are made only for what was cut. */
export async function step(input: TurnInput, policy: Policy, ports: Omit<Ports, 'tool'>): Promise<StepResult> {
  const calls: Call[] = []
  const tool = (call: Call): ToolResult => (calls.push(call), { text: HELD, failed: false })
  const run = new Run(input, policy, ports, true)
  const {
    messages: _messages,
    usedTokens: _usedTokens,
    settlement: _settlement,
    ...result
  } = await new Turn(run, tool).play()
  const first = run.first ?? new ReplyBuilder().build(false)
  const placeOf = ({ id }: Call): number => first.calls.findIndex((call) => call.id === id) >>> 0
  return { ...result, calls: calls.sort((one, other) => placeOf(one) - placeOf(other)), first, usage: run.usage }
}

/** No tool has this name. */
const TEXT_AFTER_CALLS = '\0text'
const MOST_CALLS_CUT_IN_ROW = 4

class Turn {
  private readonly calls: Dispatcher
  private readonly chain: BudgetChain
  private answer: Answer
  /** The cut of an answer that the history ends by asking for more of. */
  private openAnswer: CutContext | null = null
  private fault: Fault | null = null
  private dropped = false
  /** The notice that fruitless follow-ups answered, as it first stood. */
  private firstAsking: string | null = null
  /** Responses in a row that left a call cut. */
  private cutsInRow = 0

  constructor(
    private readonly run: Run,
    tool: Ports['tool'],
  ) {
    this.calls = new Dispatcher(run, tool)
    this.chain = new BudgetChain(run)
    this.answer = new Answer(run)
  }

  async play(): Promise<TurnResult> {
    const { run } = this
    const { policy, ports, ledger } = run
    const startedAt = ports.now()
    let outcome: Outcome | null = null
    while (outcome === null) outcome = run.mayRequest ? await this.advance() : 'incomplete'
    const { owed } = this.calls
    const unfinishedFiles = this.calls.staging.abandon()
    if (unfinishedFiles.length > 0) run.messages.push({ ...run.messages.pop()!, unfinished: unfinishedFiles })
    run.emit({ type: 'end', outcome })
    const { text, pieces } = this.answer
    const [printed, passedUp] = policy.stitchesEverywhere ? [text, text] : [pieces.join(''), pieces.at(-1) ?? '']
    const explanation = explanationOf(policy, ledger.cuts, owed)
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

  /**
   * A model copies its own last try, so in a step a follow-up that brought nothing leaves the history, and only the
   * reason stays. That also keeps the follow-ups from filling the window.
   */
  private async advance(): Promise<Outcome | null> {
    const { run } = this
    const asked =
      run.holdsCalls && run.policy.joins === 'checked' && this.calls.owed.length > 0 ? [...run.messages] : null
    const outcome = await this.next()
    const notice = asked?.pop()
    if (asked && notice && run.wasFruitless) {
      this.firstAsking ??= notice.text
      run.messages = [...asked, { ...notice, text: `${misfitNotice(this.calls.lastRefusal)} ${this.firstAsking}` }]
    } else this.firstAsking = null
    return outcome
  }

  /** Null when the turn goes on. */
  private async next(): Promise<Outcome | null> {
    const { run, openAnswer } = this
    const aside = run.holdsCalls && this.calls.owed.length > 0
    const answer = openAnswer ? this.answer : new Answer(run, aside)
    // A staged file is resumed, which wastes nothing, rather than resent.
    const mayEscalate = this.calls.staging.owed.every(({ text }) => text === '')
    const sent = await send(run, { answer, continues: openAnswer !== null, mayEscalate })
    if (sent === null) return this.askForText(openAnswer!, true) ? null : 'incomplete'
    if (!aside && (!('kind' in sent) || answer.text !== '')) this.answer = answer
    if ('kind' in sent) return this.fail(sent)
    this.openAnswer = null
    this.fault = sent.fault
    const { cut, reply } = sent.response
    if (cut && run.policy.onCut === 'drop') return this.drop(sent, cut)
    const calls = run.policy.brokenCalls === 'run' ? reply.calls : reply.calls.map(closed)
    const message = said(sent.text, sent.blocks, calls)
    if (cut && calls.length > 0) return this.recover(sent, cut, message, aside)
    run.messages.push(message)
    if (aside && calls.length === 0) run.ledger.discardResponse(sent.response)
    if (!cut || aside) return this.accept(sent)
    if (!sent.fault) recordCut(run, sent.response, cut)
    return run.policy.reports === 'cause' ? 'incomplete' : 'completed'
  }

  private fail(fault: Fault): Outcome {
    this.fault = fault
    return fault.kind === 'aborted' ? 'aborted' : 'error'
  }

  private async accept({ response }: Sent): Promise<Outcome | null> {
    const { run } = this
    this.cutsInRow = 0
    this.calls.counts.clear(TEXT_AFTER_CALLS, null)
    await this.calls.dispatch(response, null)
    if (this.calls.fault) return this.fail(this.calls.fault)
    if (this.calls.overBound) return 'incomplete'
    const [debt] = this.calls.owed
    if (run.holdsCalls && !debt) return 'completed'
    if (this.takeInput()) return null
    // Once a turn has dropped a cut, that stays its outcome, and only queued input keeps it going.
    if (this.dropped) return 'max-tokens'
    if (response.reply.calls.length > 0 && !this.calls.strayed) {
      if (!debt) this.chain.watch()
      return null
    }
    if (debt) return this.remind(debt)
    if (!this.chain.nudged) return 'completed'
    return (await this.chain.resume()) ? null : 'incomplete'
  }

  /** The model stopped with work owed, which counts as one more cut of it. */
  private remind({ tool, path, isFile }: Debt): Outcome | null {
    const { run, calls } = this
    if (!calls.countCut(tool, path)) return 'incomplete'
    const { text, notice } = calls.advice(isFile ? calls.staging.owed[0] : undefined)
    run.messages.push(run.notice(owedNotice(tool, text), notice))
    run.ledger.continuations++
    return null
  }

  private drop({ response, text, blocks }: Sent, cut: Cut): Outcome | null {
    const { run } = this
    const calls = (recordCut(run, response, cut).calls = response.reply.calls.map(sizeOf))
    this.dropped = true
    for (const call of calls) run.emit({ type: 'call', ...call, fate: 'dropped', failed: true })
    if (calls.length > 0) run.ledger.discardResponse(response)
    if (text !== '') run.messages.push(said(text, blocks))
    return this.takeInput() ? null : 'max-tokens'
  }

  private async recover({ response }: Sent, cut: Cut, message: Message, aside: boolean): Promise<Outcome | null> {
    const { run } = this
    const record = recordCut(run, response, cut)
    const context = await contextAfter(run, response, cut, spentTokens(response))
    run.messages.push(message)
    record.calls = (await this.calls.dispatch(response, context)).map(sizeOf)
    if (this.calls.fault) return this.fail(this.calls.fault)
    if (run.policy.onCut === 'recover' && isTextCut(response) && !aside) this.askForText(context, false)
    if (run.holdsCalls && !this.openAnswer && this.calls.owed.length === 0 && !this.calls.overBound) return 'completed'
    // Each file has its own count, which a model that tries a new name every time would never reach.
    this.cutsInRow = record.calls.length > 0 ? this.cutsInRow + 1 : 0
    const isStuck = this.cutsInRow > run.policy.maxCallCuts * MOST_CALLS_CUT_IN_ROW
    if (this.calls.overBound || isStuck || !context.hasRoom) return 'incomplete'
    run.ledger.continuations++
    return null
  }

  /** For text that was cut after a call, and so is continued in the history. False once the bound is passed. */
  private askForText(context: CutContext, afterMisfit: boolean): boolean {
    const { run } = this
    if (!this.calls.countCut(TEXT_AFTER_CALLS, null, run.policy.maxTextCuts)) return false
    run.messages.push(run.notice(cutTextNotice(this.answer.text, context, run.policy, afterMisfit), factsOf(context)))
    this.openAnswer = context
    return true
  }

  private takeInput(): boolean {
    const text = this.run.ports.takeInput?.() ?? null
    if (text !== null) this.run.messages.push({ role: 'user', text })
    return text !== null
  }
}
