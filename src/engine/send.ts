// One send: a response to the history, escalated once and continued if it is cut.
//
// Continuations travel beside the history and never in it. So a failed one leaves nothing to roll back, and the
// history gets one model turn and no synthetic message.
import { estimatePrompt, spentTokens } from './budget.js'
import { contextAfter, factsOf, recordCut, sizeOf } from './cuts.js'
import type { Fault } from './faults.js'
import { cutTextNotice } from './notices.js'
import { stitch } from './overlap.js'
import type { Message } from './ports.js'
import { isTextCut, type Cut, type Response } from './response.js'
import { exchange, type Answered } from './retry.js'
import type { RequestLimit, Run } from './run.js'

export interface Sent extends Answered {
  /** The whole answer, stitched. `response` is its last piece. */
  text: string
  /** What ended a continuation early. The text before it stands. */
  fault: Fault | null
}

export async function send(run: Run, mayEscalate: boolean): Promise<Sent | Fault> {
  const { policy, input, ledger } = run
  const estimate = estimatePrompt(run.messages, run.usedTokens)
  const first = run.limitFor(run.ceiling, estimate)
  const targetAt = (promptTokens: number): RequestLimit | null => {
    if (!mayEscalate || input.capIsUsers) return null
    const raised = run.limitFor(policy.escalatedCap, promptTokens)
    const measure = policy.escalatesOnlyToGain ? 'wire' : 'asked'
    return (raised[measure] ?? 0) > (first[measure] ?? Infinity) ? raised : null
  }
  const limit = (): RequestLimit => run.limitFor(run.ceiling)
  const answered = await exchange(run, { extra: [], limit, isFirst: true, mayEscalate: targetAt(estimate) !== null })
  if ('kind' in answered) return answered
  const { response } = answered
  const target = targetAt(policy.escalatesOnlyToGain ? (response.usage?.promptTokens ?? estimate) : estimate)
  if (!target || !response.cut || (policy.escalatesOnlyToGain && !wantsRoom(response, response.cut)))
    return continueText(run, answered, first.asked)

  recordCut(run, response, response.cut).calls = response.reply.calls.map(sizeOf)
  ledger.discardResponse(response)
  ledger.escalatedTo = target.wire
  if (input.subagent) run.ceiling = policy.escalatedCap
  const discardedCalls = response.reply.calls.map(({ id }) => id)
  run.emit({ type: 'retry', reason: 'escalation', keepText: false, discardedCalls, delayMs: 0 })
  const resent = await exchange(run, { extra: [], limit: () => target, isFirst: false, mayEscalate: false })
  return 'kind' in resent ? resent : continueText(run, resent, target.asked)
}

/** More room helps only when the cap was the limit and something is left unfinished. */
const wantsRoom = (response: Response, { cause, cap }: Cut): boolean =>
  (cause === 'output-cap' || (cause === 'masked-truncation' && (cap !== null || response.usage === null))) &&
  (isTextCut(response) || response.reply.calls.some((call) => !call.complete))

async function continueText(run: Run, first: Answered, asked: number | null): Promise<Sent | Fault> {
  const { policy, input, ledger } = run
  const most = input.capIsUsers && !policy.continuesUnderUsersCap ? 0 : policy.maxTextCuts
  const parts = [first]
  const extra: Message[] = []
  let fault: Fault | null = null
  let { response } = first
  while (response.cut && response.reply.calls.length === 0 && parts.length <= most) {
    const compactions = ledger.compactions
    const heldTokens = parts.reduce((sum, part) => sum + spentTokens(part.response), 0)
    const context = await contextAfter(run, response, response.cut, heldTokens)
    if (!context.hasRoom) break
    // The window had lowered the request, and now has room again.
    if (ledger.compactions > compactions && run.ceiling !== null) asked = Math.max(asked ?? 0, run.ceiling)
    recordCut(run, response, response.cut)
    ledger.continuations++
    run.emit({ type: 'retry', reason: 'cut', keepText: true, discardedCalls: [], delayMs: 0 })
    const { text } = response.reply
    extra.push({ role: 'assistant', text, calls: [] }, run.notice(cutTextNotice(text, context), factsOf(context)))
    const limit = (): RequestLimit => {
      const messages = [...run.messages, ...extra]
      return run.limitFor(asked, Math.max(estimatePrompt(messages, run.usedTokens), estimatePrompt(messages, null)))
    }
    const next = await exchange(run, { extra, limit, isFirst: false, mayEscalate: false })
    if ('kind' in next) {
      if (next.kind === 'aborted') return next
      fault = next
      break
    }
    parts.push(next)
    response = next.response
  }
  const texts = parts.map((part) => part.response.reply.text)
  const text = texts.reduceRight((later, earlier) => stitch(earlier, later, policy.removesWholeLines))
  return { response, pieces: parts.flatMap(({ pieces }) => pieces), text, fault }
}
