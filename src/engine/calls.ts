// What becomes of each call of a response: run, staged, repaired, or refused with a record that the model sees.
import { readArguments } from '../session/arguments.js'
import type { NoticeFacts } from '../session/message.js'
import type { Call } from '../session/reply.js'
import { aimOf, type Aim, type Write } from './aim.js'
import { LEAST_REQUEST, pieceChars } from './budget.js'
import { factsOf, sizeOf } from './cuts.js'
import { CutCounts, pays, type Debt } from './debts.js'
import type { CallFate } from './events.js'
import { faultOf, type Fault } from './faults.js'
import { spendOn, type Spend } from './ledger.js'
import { GAP, LOOP_WARNING, NOT_ASKED, REFUSAL, REPAIR_NOTE, brokenCallNotice, cutCallNotice } from './notices.js'
import { fileAdvice, resendAdvice, stagedNotice, type CutContext } from './notices.js'
import type { Ports, ToolResult } from './ports.js'
import type { Response } from './response.js'
import type { Run } from './run.js'
import { Staging, type Entry } from './staging.js'

interface Handled extends ToolResult {
  fate: CallFate
  notice?: NoticeFacts
}

/** One call on its way through. `context` is null unless its response was cut. */
interface Handling extends Aim {
  call: Call
  spend: Spend
  context: CutContext | null
}

/** Providers refuse a history that holds broken JSON. Only a policy that repairs calls runs this copy. */
export function closed(call: Call): Call {
  if (call.complete) return call
  const { values, open } = readArguments(call.arguments)
  return { ...call, arguments: JSON.stringify({ ...values, ...(open && { [open.key]: open.text }) }) }
}

export class Dispatcher {
  readonly staging: Staging
  readonly counts = new CutCounts()
  /** A bound on cuts or pieces has been passed. */
  overBound = false
  /** What the tool port threw. No call runs after it. */
  fault: Fault | null = null
  /** In a step: the latest response held a call that was not asked for. */
  strayed = false
  /** Why the latest response's piece was refused, if one was. */
  lastRefusal: string | null = null
  private lastCut: CutContext | null = null
  /** Cut calls other than writes. */
  private debts: Debt[] = []
  /** In a step: what was owed when this response was asked for, and the calls that were held by then. */
  private asked: { debts: Debt[]; held: Call[] } = { debts: [], held: [] }
  private readonly ran: Call[] = []
  /** This response has had a write refused. Its later pieces would leave a gap in their file. */
  private hasGap = false
  private refusals = { tool: '', count: 0 }

  constructor(
    private readonly run: Run,
    private readonly tool: Ports['tool'],
  ) {
    this.staging = new Staging(run)
  }

  get owed(): Debt[] {
    return [...this.staging.owed.map(({ id, tool, path }) => ({ id, tool, path, isFile: true })), ...this.debts]
  }

  /** False once the bound is passed. */
  countCut(tool: string, path: string | null, most: number = this.run.policy.maxCallCuts): boolean {
    const isWithin = this.counts.add(tool, path) <= most
    this.overBound ||= !isWithin
    return isWithin
  }

  /** What to tell the model about a staged file, or else about a call that it has to make again. */
  advice(file: Entry | undefined): { text: string; notice: NoticeFacts } {
    const { run, lastCut } = this
    const facts = lastCut
      ? factsOf(lastCut)
      : { cause: 'unfinished' as const, pieceChars: pieceChars(run.limitFor(run.ceiling).wire ?? LEAST_REQUEST) }
    const text = file ? fileAdvice(file, facts.pieceChars, run.policy) : resendAdvice(facts.pieceChars)
    return {
      text,
      notice: { ...facts, stagedChars: file && (file.text !== '' || file.pieces > 0) ? file.keptChars : null },
    }
  }

  /** Adds each call's result to the history, and gives those that did not run as sent. */
  async dispatch(response: Response, context: CutContext | null): Promise<Call[]> {
    const { run } = this
    const altered: Call[] = []
    this.lastCut = context ?? this.lastCut
    this.hasGap = this.strayed = false
    this.lastRefusal = null
    if (run.holdsCalls) this.asked = { debts: this.owed, held: [...this.ran] }
    for (const call of response.reply.calls) {
      const aim = this.aimOf(call)
      const { fate, ...result } = await this.handle({ ...aim, call, context, spend: spendOn(call, response) })
      if (fate === 'refused') run.ledger.reportedCalls.push(call.id)
      else this.refusals.count = 0
      if (fate === 'refused' || fate === 'repaired') altered.push(call)
      run.emit({ type: 'call', ...sizeOf(call), fate, failed: result.failed })
      if (fate === 'refused' || fate === 'staged') run.emit({ type: 'notice', text: result.text })
      run.messages.push({ role: 'tool', callId: call.id, ...result })
    }
    return altered
  }

  /** A patch is resumed only where it was cut while adding a file. Otherwise it is an edit like any other. */
  private aimOf(call: Call): Aim {
    const { input, policy } = this.run
    const aim = aimOf(call, input.tools, policy.joins === 'checked')
    if (!aim.write?.isPatch || this.staging.find(aim.write)) return aim
    const isAdding = aim.write.text
      ?.match(/^\*\*\* \w+ File: /gm)
      ?.at(-1)
      ?.includes('Add')
    return isAdding ? aim : { ...aim, write: null }
  }

  private async handle(handling: Handling): Promise<Handled> {
    const { policy, ledger, input } = this.run
    const { call, kind, path, write, context, spend } = handling
    if (input.signal?.aborted) return this.refuse(handling, 'The turn was cancelled before this call ran.')
    if (this.fault) return this.refuse(handling, 'The turn failed before this call ran.')
    if (!this.wasAsked(handling)) {
      this.strayed = true
      return this.refuse(handling, NOT_ASKED)
    }
    const isPiece = write !== null && policy.maxPieces > 0 && this.staging.claims(write)
    if (isPiece && this.hasGap && policy.joins === 'exact' && write.values.piece !== 'first') {
      if (!call.complete) this.countCut(call.name, path)
      return this.refusePiece(handling, GAP, this.staging.refuse(write))
    }
    if (context && policy.onCut === 'recover' && !call.complete) return this.reportCut(handling, context)
    if (context && policy.onCut === 'refuse' && (kind === 'write' || kind === 'edit')) {
      this.countCut(call.name, path)
      return this.refuse(handling, this.refusal(call.name), {
        cause: context.cause,
        pieceChars: null,
        stagedChars: null,
      })
    }
    if (!call.complete && policy.brokenCalls === 'refuse') {
      if (isPiece) return this.refusePiece(handling, brokenCallNotice(call), this.staging.refuse(write))
      if (this.run.holdsCalls && this.owe(handling)) this.countCut(call.name, path)
      return this.refuse(handling, brokenCallNotice(call))
    }
    if (!call.complete && policy.brokenCalls === 'repair') {
      ledger.repairedCalls.push(call.id)
      const { text, failed } = await this.runTool({ ...closed(call), complete: true })
      if (failed) ledger.discardCall(spend)
      return { fate: 'repaired', text: failed && context ? `${text}\n${REPAIR_NOTE}` : text, failed }
    }
    return isPiece ? this.addPiece(handling, write) : this.runAsSent(handling)
  }

  /** A step's host never sees the follow-ups, so they may bring only what was cut, and nothing twice. */
  private wasAsked({ call, path, write }: Handling): boolean {
    const { debts, held } = this.asked
    const spelled = ({ arguments: json }: Call): string => JSON.stringify(readArguments(json).values)
    if (call.complete && held.some((one) => one.name === call.name && spelled(one) === spelled(call))) return false
    if (debts.length === 0 || (write && this.staging.find(write))) return true
    return debts.some((debt) => !debt.isFile && pays(call.name, path, debt))
  }

  private async runAsSent(handling: Handling): Promise<Handled> {
    const { call, path, spend } = handling
    const debt = this.debts.find((one) => pays(call.name, path, one))
    this.run.ledger.executedCalls.push(call.id)
    const result = await this.runTool(call, debt)
    if (result.failed && !call.complete) this.run.ledger.discardCall(spend)
    if (!result.failed) {
      this.debts = this.debts.filter((one) => one !== debt)
      this.noteSuccess(handling)
    }
    return { fate: 'ran', ...result }
  }

  private async addPiece(handling: Handling, write: Write): Promise<Handled> {
    const { call, path, spend } = handling
    const { policy, ledger } = this.run
    const added = this.staging.add(write, spend)
    if (added.kind === 'refused') {
      this.countCut(call.name, path)
      return this.refusePiece(handling, added.reason, added.file)
    }
    const { file } = added
    if (added.kind === 'whole' && added.afresh) ledger.executedCalls.push(call.id)
    const result =
      added.kind === 'whole' ? await this.runTool({ ...call, arguments: JSON.stringify(added.values) }, file) : null
    if (added.kind === 'whole' && !result?.failed) {
      this.staging.written(file, added.afresh)
      this.noteSuccess(handling)
    } else this.overBound ||= file.pieces >= policy.maxPieces
    if (result) return { fate: 'ran', ...result }
    return {
      fate: 'staged',
      text: policy.joins === 'checked' ? this.advice(file).text : stagedNotice(file),
      failed: false,
    }
  }

  /** A success beside another cut is no progress, or a response that always holds both would go on for ever. */
  private noteSuccess({ call, path, context }: Handling): void {
    this.run.noteGain()
    if (context === null) this.counts.clear(call.name, path)
  }

  /**
   * The turn still returns its history, or a host that tried again would run the earlier calls twice. A step's host
   * knows only the call that was cut, so what `replaces` it takes its id.
   */
  private async runTool(call: Call, replaces?: { id: string }): Promise<ToolResult> {
    const { run } = this
    if (run.holdsCalls) this.ran.push(call)
    try {
      return await this.tool(run.holdsCalls && replaces?.id ? { ...call, id: replaces.id } : call)
    } catch (error) {
      const fault = faultOf(error, run.input.signal)
      this.fault = { ...fault, kind: fault.kind === 'aborted' ? 'aborted' : 'fatal' }
      run.emit({ type: 'fault', fault: this.fault })
      return { text: fault.message, failed: true }
    }
  }

  private reportCut(handling: Handling, context: CutContext): Handled {
    const { call, path, write, spend } = handling
    const file = write ? this.staging.keepCut(write, spend) : undefined
    if (write?.broke) this.hasGap = true
    if (!write) {
      this.run.ledger.discardCall(spend)
      this.owe(handling)
    }
    this.countCut(call.name, file?.path ?? path)
    const { text, notice } = this.advice(file)
    return { fate: 'refused', text: cutCallNotice(call, context, text), failed: true, notice }
  }

  /** In a turn, the model is free to do without something that it only wanted to read. */
  private owe({ call, kind, path }: Handling): boolean {
    if (kind === 'note' && !this.run.holdsCalls) return false
    const known = this.debts.find((debt) => pays(call.name, path, debt))
    if (known) known.path ??= path
    else this.debts.push({ id: call.id, tool: call.name, path, isFile: false })
    return true
  }

  private refusePiece(handling: Handling, reason: string, file: Entry | undefined): Handled {
    this.lastRefusal = reason
    const { text, notice } = this.advice(file)
    return file
      ? this.refuse(handling, `This call did not run. ${reason} ${text}`, notice)
      : this.refuse(handling, reason)
  }

  private refuse({ write, spend }: Handling, text: string, notice?: NoticeFacts): Handled {
    this.run.ledger.discardCall(spend)
    if (write) this.hasGap = true
    return { fate: 'refused', text, failed: true, ...(notice && { notice }) }
  }

  private refusal(tool: string): string {
    this.refusals = { tool, count: tool === this.refusals.tool ? this.refusals.count + 1 : 1 }
    return this.refusals.count >= (this.run.policy.loopWarningAt ?? Infinity) ? `${REFUSAL} ${LOOP_WARNING}` : REFUSAL
  }
}
