// One send: a response to the history, escalated once and continued if it is cut.
//
// Continuations travel beside the history and never in it. So a failed one leaves nothing to roll back, and the
// history gets one model turn and no synthetic message.
import { sumOf } from '../session/group.js'
import type { Message } from '../session/message.js'
import type { ReplyBlock } from '../session/reply.js'
import { Answer, said } from './answer.js'
import { estimatePrompt, spentTokens } from './budget.js'
import { contextAfter, factsOf, recordCut, sizeOf } from './cuts.js'
import type { Fault } from './faults.js'
import { EXPIRED, within } from './guards.js'
import { cutTextNotice } from './notices.js'
import { stitchLoosely } from './overlap.js'
import { isTextCut, type Cut, type Response } from './response.js'
import { exchange, type Ask } from './retry.js'
import type { RequestLimit, Run } from './run.js'

export interface Sent {
  /** The last piece that fitted. */
  response: Response
  /** What the send added to the answer. */
  text: string
  /** Of the first piece. Later reasoning is signed for a history that holds the notices. */
  blocks: readonly ReplyBlock[]
  /** What ended a continuation early. The text before it stands. */
  fault: Fault | null
}

export interface Sending {
  answer: Answer
  /** The history ends in a notice that asks for more of the answer. */
  continues: boolean
  mayEscalate: boolean
}

/** Null when the response does not go on from the answer as it was asked to. */
export async function send(run: Run, sending: Sending): Promise<Sent | Fault | null> {
  const { policy, input, ledger } = run
  const { answer } = sending
  const [earlierChars, takeBack] = [answer.text.length, answer.mark()]
  const estimate = estimatePrompt(run.messages, run.usedTokens)
  const first = run.limitFor(run.ceiling, estimate)
  const targetAt = (promptTokens: number): RequestLimit | null => {
    if (!sending.mayEscalate || input.capIsUsers || policy.joins === 'checked') return null
    const raised = run.limitFor(policy.escalatedCap, promptTokens)
    const measure = policy.escalatesOnlyToGain ? 'wire' : 'asked'
    return (raised[measure] ?? 0) > (first[measure] ?? Infinity) ? raised : null
  }
  const ask: Ask = {
    answer,
    continues: sending.continues ? 'notice' : null,
    extra: [],
    limit: () => run.limitFor(run.ceiling),
    isFirst: !run.holdsCalls || run.first === null,
    mayEscalate: targetAt(estimate) !== null,
  }
  let answered = await exchange(run, ask)
  if ('kind' in answered) return answered
  const { response } = answered
  let { asked } = first
  const target = targetAt(policy.escalatesOnlyToGain ? (response.usage?.promptTokens ?? estimate) : estimate)
  if (target && response.cut && (!policy.escalatesOnlyToGain || wantsRoom(response, response.cut))) {
    recordCut(run, response, response.cut).calls = response.reply.calls.map(sizeOf)
    ledger.discardResponse(response)
    takeBack()
    ledger.escalatedTo = target.wire
    asked = target.asked
    if (input.subagent) run.ceiling = policy.escalatedCap
    const discardedCalls = response.reply.calls.map(({ id }) => id)
    run.emit({ type: 'retry', reason: 'escalation', keepText: false, discardedCalls, delayMs: 0 })
    answered = await exchange(run, { ...ask, limit: () => target, isFirst: false, mayEscalate: false })
    if ('kind' in answered) return answered
  }
  if (answered.fits) return continueText(run, answer, earlierChars, answered.response, asked)
  ledger.discardResponse(answered.response)
  return null
}

/** More room helps only when the cap was the limit and something is left unfinished. */
const wantsRoom = (response: Response, { cause, cap }: Cut): boolean =>
  (cause === 'output-cap' || (cause === 'masked-truncation' && (cap !== null || response.usage === null))) &&
  (isTextCut(response) || response.reply.calls.some((call) => !call.complete))

async function continueText(
  run: Run,
  answer: Answer,
  earlierChars: number,
  first: Response,
  asked: number | null,
): Promise<Sent | Fault> {
  const { policy, input, ledger } = run
  const most = answer.aside || (input.capIsUsers && !policy.continuesUnderUsersCap) ? 0 : policy.maxTextCuts
  const parts = [first]
  const earlier: Message[] = []
  let fault: Fault | null = null
  let response = first
  let prefills: boolean | undefined
  let misfitted = false
  if (answer.text.length > earlierChars && !answer.aside) run.noteGain()
  for (let tries = 0; response.cut && response.reply.calls.length === 0 && tries < most; tries++) {
    const compactions = ledger.compactions
    const heldTokens = sumOf(parts, (part) => spentTokens(part))
    const context = await contextAfter(run, response, response.cut, heldTokens)
    if (!context.hasRoom || !run.mayRequest) break
    // The window had lowered the request, and now has room again.
    if (ledger.compactions > compactions && run.ceiling !== null) asked = Math.max(asked ?? 0, run.ceiling)
    if (!misfitted) recordCut(run, response, response.cut)
    ledger.continuations++
    run.emit({ type: 'retry', reason: 'cut', keepText: true, discardedCalls: [], delayMs: 0 })
    const soFar = [said(answer.text.slice(earlierChars), first.blocks)]
    if (answer.text.trim() !== '') prefills ??= await takesPrefill(run, soFar)
    const quoted = policy.joins === 'loose' ? response.reply.text : answer.text
    const notice = (): Message => run.notice(cutTextNotice(quoted, context, policy, misfitted), factsOf(context))
    // A checked follow-up repeats some text and may stop fitting partway, so it is shown the answer as joined.
    const shown = policy.joins === 'checked' ? soFar : [...earlier, said(response.reply.text, response.blocks)]
    const extra = prefills ? soFar : [...shown, notice()]
    const limit = (): RequestLimit => {
      const messages = [...run.messages, ...extra]
      const promptTokens = Math.max(estimatePrompt(messages, run.usedTokens), estimatePrompt(messages, null))
      return run.limitFor(policy.joins === 'checked' ? run.ceiling : asked, promptTokens)
    }
    const [before, into] = [answer.text.length, policy.joins === 'loose' ? new Answer(run) : answer]
    const continues = prefills ? 'prefill' : 'notice'
    const next = await exchange(run, { answer: into, continues, extra, limit, isFirst: false, mayEscalate: false })
    if ('kind' in next) {
      if (next.kind === 'aborted') return next
      fault = next
      break
    }
    if (into !== answer) answer.pieces.push(...into.pieces)
    const gained = answer.text.length > before
    if (gained) run.noteGain()
    // A weak model copies the quotation and stops, which does not show that the answer is over.
    const isCopy = policy.joins === 'checked' && !prefills && !gained && next.response.reply.calls.length === 0
    misfitted = !next.fits || isCopy
    if (misfitted) {
      ledger.discardResponse(next.response)
      prefills &&= false
      continue
    }
    earlier.splice(0, earlier.length, ...extra)
    parts.push((response = next.response))
  }
  // qwen-code joins the last two pieces first.
  if (policy.joins === 'loose' && parts.length > 1)
    answer.text = parts.map(({ reply }) => reply.text).reduceRight((later, before) => stitchLoosely(before, later))
  if (misfitted && !fault) ledger.cuts.pop()
  return { response, blocks: first.blocks, text: answer.text.slice(earlierChars), fault }
}

async function takesPrefill(run: Run, extra: readonly Message[]): Promise<boolean> {
  const { policy, ports, input } = run
  if (policy.joins !== 'checked' || !ports.takesPrefill) return false
  const controller = new AbortController()
  const probe = (): Promise<boolean> =>
    ports.takesPrefill!({ messages: [...run.messages, ...extra], maxTokens: 1, signal: controller.signal })
  run.ledger.requests++
  const options = { signal: input.signal, timers: ports.timers }
  const result = await within(policy.requestTimeoutMs || Infinity, probe, options).catch(() => false)
  controller.abort()
  return result !== EXPIRED && result
}
