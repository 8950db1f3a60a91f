// The retry loop: one usable response, through stalls, dropped connections, invalid streams and overflows.
// A cut is a successful response, so escalation and continuation lie outside this loop.
import type { Message } from '../session/message.js'
import { said, type Answer } from './answer.js'
import { spentTokens } from './budget.js'
import { REAL_TIMERS } from './clock.js'
import type { Fault } from './faults.js'
import { stallNotice } from './notices.js'
import { request, type Response } from './response.js'
import type { RequestLimit, Run } from './run.js'

export interface Ask {
  /** What the response's text joins. */
  answer: Answer
  /** It is asked to go on from that text: by a notice, or from a last message of its own. */
  continues: 'notice' | 'prefill' | null
  /** Messages after the history, for this request alone. */
  extra: readonly Message[]
  limit(): RequestLimit
  /** It is the first request of its send. */
  isFirst: boolean
  /** A cut of it would be escalated. */
  mayEscalate: boolean
}

export interface Answered {
  /** Its text is joined across any stalls. */
  response: Response
  /** False when its text does not go on from the answer. It may then have been broken off. */
  fits: boolean
}

/** Where a policy retries only a send's first request, the later ones keep these budgets. */
const ALWAYS_RETRIED = new Set<Fault['kind']>(['unclosed', 'invalid', 'leaked-tags', 'rate-limit', 'server'])
/** A provider that asks for a longer wait ends the turn. */
const LONGEST_WAIT_MS = 600_000
const MISFIT: Fault = { kind: 'invalid', message: 'The response does not go on from the text before it.' }

export async function exchange(run: Run, ask: Ask): Promise<Answered | Fault> {
  const { policy, ledger, input } = run
  const { answer } = ask
  const retries = new Map<string, number>()
  const [earlierChars, takeBack] = [answer.text.length, answer.mark()]
  /** Attempts whose text is kept. */
  let kept: Response[] = []
  let resumption: Message[] = []
  const abandon = (response: Response): void => {
    for (const earlier of kept) ledger.discardedTokens += spentTokens(textOnly(earlier))
    ledger.discardResponse(response)
    takeBack()
    ;[kept, resumption] = [[], []]
  }
  for (;;) {
    if (input.signal?.aborted) return { kind: 'aborted', message: 'Cancelled.' }
    const resumes = kept.length > 0
    const joining = answer.begin(resumes || ask.continues !== null, !resumes && ask.continues === 'prefill')
    const response = await request(run, [...run.messages, ...ask.extra, ...resumption], ask.limit(), joining.follow)
    const fits = joining.end(response.reply.text)
    const text = answer.text.slice(earlierChars)
    if (response.fault) run.emit({ type: 'fault', fault: response.fault })
    const streamFault = isWholeAnyway(response) ? null : response.fault
    if (!streamFault && !fits && !resumes) return { response, fits }
    const fault = streamFault ?? (fits ? invalidity(run, ask, response, resumes ? text : response.reply.text) : MISFIT)
    if (!fault) {
      const whole = resumes ? { ...response, blocks: kept[0]!.blocks, reply: { ...response.reply, text } } : response
      return { response: accepted(run, whole), fits }
    }
    if (!streamFault) run.emit({ type: 'fault', fault })
    const continues = fault.kind === 'transport' && text.trim() !== '' && policy.stallContinuationDelaysMs !== null
    const budget = continues ? 'continuation' : budgetOf(run, fault)
    const usualMs = delaysFor(run, ask, fault, continues ? response : null)[retries.get(budget) ?? 0]
    const refusesRaise = (fault.kind === 'fatal' || fault.kind === 'overflow') && text === '' && run.restoreCap()
    const delayMs = refusesRaise ? 0 : usualMs === undefined ? Infinity : (fault.retryAfterMs ?? usualMs)
    const isLast = delayMs > LONGEST_WAIT_MS || !run.mayRequest
    if (isLast || (fault.kind === 'overflow' && !refusesRaise && !(await run.compact()))) {
      abandon(response)
      return fault
    }
    retries.set(budget, (retries.get(budget) ?? 0) + 1)
    const discardedCalls = response.reply.calls.map(({ id }) => id)
    run.emit({ type: 'retry', reason: fault.kind, keepText: continues, discardedCalls, delayMs })
    if (continues) {
      ledger.continuations++
      ledger.discardResponse({ reply: { ...response.reply, text: '' }, usage: null })
      kept.push(response)
      const notice = stallNotice(answer.text, policy)
      resumption = [said(text, kept[0]!.blocks), run.notice(notice, { cause: 'connection' })]
    } else {
      abandon(response)
      retries.delete('continuation')
    }
    await (run.ports.timers ?? REAL_TIMERS).sleep(delayMs, input.signal)
  }
}

const textOnly = ({ reply }: Response): Pick<Response, 'reply' | 'usage'> => ({
  reply: { ...reply, reasoning: '', calls: [] },
  usage: null,
})

/** Text and its finish arrived, and the stream only failed to close. */
const isWholeAnyway = ({ fault, finish, reply }: Response): boolean =>
  fault?.kind === 'transport' && finish !== null && reply.calls.length === 0 && reply.text.trim() !== ''

const budgetOf = ({ policy }: Run, { kind }: Fault): string =>
  kind === 'overflow' ? kind : policy.sharesRetryBudget ? 'all' : kind === 'unclosed' ? 'invalid' : kind

/** `brokenOff` is the response, if its text would be continued. */
function delaysFor({ policy }: Run, ask: Ask, { kind }: Fault, brokenOff: Response | null): readonly number[] {
  if (kind === 'aborted' || kind === 'fatal') return []
  if (!ask.isFirst && !policy.retriesEveryRequest && !ALWAYS_RETRIED.has(kind)) return []
  if (kind === 'overflow') return [0]
  if (!brokenOff) return policy.retryDelaysMs[kind]
  // The finish released its calls to the display, so it can be neither continued nor taken back.
  return brokenOff.finish !== null && brokenOff.reply.calls.length > 0 ? [] : (policy.stallContinuationDelaysMs ?? [])
}

/** qwen-code's Anthropic path never sees a broken call: it loses all the calls of a cut, and rejects any other. */
const hidesBrokenCalls = ({ policy, input }: Run, { reply }: Response): boolean =>
  policy.brokenCalls === 'repair' && input.protocol === 'anthropic' && reply.calls.some((call) => !call.complete)

function invalidity(run: Run, ask: Ask, response: Response, text: string): Fault | null {
  const { finish, reply, cut } = response
  const { onNoProgress } = run.policy
  const invalid = (message: string): Fault => ({ kind: 'invalid', message })
  if (finish === null) return { kind: 'unclosed', message: 'The stream ended with no finish reason.' }
  if (finish !== 'max-tokens' && hidesBrokenCalls(run, response)) return invalid('A call has broken arguments.')
  if (cut && onNoProgress !== 'resend') return null
  if (reply.calls.some(({ name }) => name === '')) return invalid('A call has no name.')
  if (finish === 'tool-calls' && reply.calls.length === 0 && onNoProgress === 'resend-unless-cut')
    return invalid('The response ends in calls, and holds none.')
  if (ask.continues === 'prefill' || text.trim() !== '' || reply.calls.length > 0 || (cut && ask.mayEscalate))
    return null
  if (reply.reasoning === '' && text === '') return invalid('The response is empty.')
  const followsResult = ask.extra.length === 0 && run.messages.at(-1)?.role === 'tool'
  return followsResult && onNoProgress !== 'accept' ? invalid('No text and no call followed a tool result.') : null
}

function accepted(run: Run, response: Response): Response {
  const { finish, usage, cut, reply } = response
  run.usedTokens = typeof usage?.promptTokens === 'number' ? usage.promptTokens + usage.outputTokens : null
  run.first ??= reply
  run.emit({ type: 'response', finish: finish ?? 'stop', usage, cut: cut?.cause ?? null })
  if (!hidesBrokenCalls(run, response)) return response
  run.ledger.discardResponse({ reply: { ...reply, reasoning: '', text: '' }, usage: null })
  return { ...response, reply: { ...reply, calls: [], endedIn: 'text' } }
}
