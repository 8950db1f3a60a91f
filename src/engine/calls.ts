// What becomes of each call of a response: run, staged, repaired, or refused with a record that the model sees.
import { readArguments } from '../session/arguments.js'
import type { Call } from '../session/reply.js'
import { actionOf } from '../session/tools.js'
import { sizeOf } from './cuts.js'
import type { CallFate } from './events.js'
import { faultOf, type Fault } from './faults.js'
import { spendOn } from './ledger.js'
import { LOOP_WARNING, REFUSAL, REPAIR_NOTE, brokenCallNotice, cutCallNotice, stagedNotice } from './notices.js'
import type { CutContext } from './notices.js'
import type { NoticeFacts, ToolResult } from './ports.js'
import type { Response } from './response.js'
import type { Run } from './run.js'
import { Staging, type Write } from './staging.js'

interface Handled extends ToolResult {
  fate: CallFate
  notice?: NoticeFacts
}

/** Providers refuse a history that holds broken JSON. Only a policy that repairs calls runs this copy. */
export function closed(call: Call): Call {
  if (call.complete) return call
  const { values, open } = readArguments(call.arguments)
  return { ...call, arguments: JSON.stringify({ ...values, ...(open && { [open.key]: open.text }) }) }
}

export class Dispatcher {
  readonly staging: Staging
  /** A bound on cuts or pieces has been passed. */
  overBound = false
  /** What the tool port threw. No call runs after it. */
  fault: Fault | null = null
  /** The cuts of the calls aimed at each file or pathless tool, since one last succeeded. */
  private readonly cuts = new Map<string, number>()
  /** What each tool's latest cut call was aimed at. */
  private readonly targets = new Map<string, string>()
  /** The latest response to have a write refused. Its later pieces would leave a gap in their file. */
  private gapIn: Response | null = null
  private refusals = { tool: '', count: 0 }

  constructor(private readonly run: Run) {
    this.staging = new Staging(run.ledger)
  }

  /** False once the bound is passed. */
  countCut(target: string, most: number = this.run.policy.maxCallCuts): boolean {
    const count = (this.cuts.get(target) ?? 0) + 1
    this.cuts.set(target, count)
    this.overBound ||= count > most
    return count <= most
  }

  /** The work is through, so the next cut of that target is its first. */
  clearCuts(target: string): void {
    this.cuts.delete(target)
  }

  /** A write that is cut before its path streams is the same call as the one that shows the path. */
  private targetOf(tool: string, path: string | null): string {
    const earlier = this.targets.get(tool) ?? tool
    const target = path ?? earlier
    if (earlier === tool && target !== tool) {
      this.cuts.set(target, (this.cuts.get(target) ?? 0) + (this.cuts.get(tool) ?? 0))
      this.cuts.delete(tool)
    }
    this.targets.set(tool, target)
    return target
  }

  /** A success beside another cut is no progress, or a response that always holds both would go on for ever. */
  private noteSuccess({ tool, action }: Write, context: CutContext | null): void {
    if (context === null) this.clearCuts(this.targetOf(tool, action.path))
  }

  /** Adds the call's result to the history. `context` is null unless the response was cut. */
  async dispatch(call: Call, response: Response, context: CutContext | null): Promise<CallFate> {
    const { run } = this
    const { fate, ...result } = await this.handle(call, response, context)
    if (fate === 'refused') run.ledger.reportedCalls.push(call.id)
    else this.refusals.count = 0
    run.emit({ type: 'call', ...sizeOf(call), fate, failed: result.failed })
    if (fate === 'refused' || fate === 'staged') run.emit({ type: 'notice', text: result.text })
    run.messages.push({ role: 'tool', callId: call.id, ...result })
    return fate
  }

  private async handle(call: Call, response: Response, context: CutContext | null): Promise<Handled> {
    const { policy, ledger, input } = this.run
    const args = readArguments(call.arguments)
    const write: Write = { tool: call.name, args, action: actionOf(call.name, args), spend: spendOn(call, response) }
    const { kind, path } = write.action
    const refuse = (text: string, notice?: NoticeFacts): Handled => {
      ledger.discardCall(write.spend)
      if (kind === 'write') this.gapIn = response
      return { fate: 'refused', text, failed: true, ...(notice && { notice }) }
    }
    if (input.signal?.aborted) return refuse('The turn was cancelled before this call ran.')
    if (this.fault) return refuse('The turn failed before this call ran.')
    const piece = kind === 'write' && policy.maxPieces > 0 ? this.staging.pieceOf(write) : null
    if (piece && piece !== 'first' && this.gapIn === response) {
      if (!call.complete) this.countCut(this.targetOf(call.name, path))
      return refuse('This piece was not kept, because an earlier write of its response was refused. Send both again.')
    }
    if (context && policy.onCut === 'recover' && !call.complete) return this.reportCut(call, write, response, context)
    if (context && policy.onCut === 'refuse' && (kind === 'write' || kind === 'edit')) {
      this.countCut(this.targetOf(call.name, path))
      return refuse(this.refusal(call.name), { cause: context.cause, pieceChars: null, stagedChars: null })
    }
    if (!call.complete && policy.brokenCalls === 'refuse') return refuse(brokenCallNotice(call))
    if (!call.complete && policy.brokenCalls === 'repair') {
      ledger.repairedCalls.push(call.id)
      const { text, failed } = await this.runTool({ ...closed(call), complete: true })
      if (failed) ledger.discardCall(write.spend)
      return { fate: 'repaired', text: failed && context ? `${text}\n${REPAIR_NOTE}` : text, failed }
    }
    if (piece) {
      const added = this.staging.addPiece(write, piece)
      if (added.kind === 'refused') {
        this.countCut(this.targetOf(call.name, path))
        return refuse(added.reason)
      }
      const result =
        added.kind === 'whole' ? await this.runTool({ ...call, arguments: JSON.stringify(added.values) }) : null
      if (result && !result.failed) {
        this.staging.written(added.file)
        this.noteSuccess(write, context)
      } else this.overBound ||= added.file.pieces >= policy.maxPieces
      return result ? { fate: 'ran', ...result } : { fate: 'staged', text: stagedNotice(added.file), failed: false }
    }
    ledger.executedCalls.push(call.id)
    const result = await this.runTool(call)
    if (result.failed && !call.complete) ledger.discardCall(write.spend)
    if (kind === 'write' && !result.failed) this.staging.forget(path)
    if (!result.failed) this.noteSuccess(write, context)
    return { fate: 'ran', ...result }
  }

  /** The turn still returns its history, or a host that tried again would run the earlier calls twice. */
  private async runTool(call: Call): Promise<ToolResult> {
    try {
      return await this.run.ports.tool(call)
    } catch (error) {
      const fault = faultOf(error, this.run.input.signal)
      this.fault = { ...fault, kind: fault.kind === 'aborted' ? 'aborted' : 'fatal' }
      this.run.emit({ type: 'fault', fault: this.fault })
      return { text: fault.message, failed: true }
    }
  }

  private reportCut(call: Call, write: Write, response: Response, context: CutContext): Handled {
    const { args, action } = write
    // After invalid JSON the stream went on, so what was decoded is not where the model stopped.
    const resumable = action.kind === 'write' && args.state === 'open'
    const file = resumable ? this.staging.keepCut(write) : null
    if (!resumable && action.kind === 'write') this.gapIn = response
    if (!resumable) this.run.ledger.discardCall(write.spend)
    this.countCut(this.targetOf(call.name, file?.path ?? action.path))
    const notice = { cause: context.cause, pieceChars: context.pieceChars, stagedChars: file?.text.length ?? null }
    return { fate: 'refused', text: cutCallNotice(call, action.kind === 'write', file, context), failed: true, notice }
  }

  private refusal(tool: string): string {
    this.refusals = { tool, count: tool === this.refusals.tool ? this.refusals.count + 1 : 1 }
    return this.refusals.count >= (this.run.policy.loopWarningAt ?? Infinity) ? `${REFUSAL} ${LOOP_WARNING}` : REFUSAL
  }
}
