// The retry loop: one usable response, through stalls, dropped connections, invalid streams and overflows.
// A cut is a successful response, so escalation and continuation lie outside this loop.
import { spentTokens } from './budget.js'
import { REAL_TIMERS } from './clock.js'
import type { Fault } from './faults.js'
import { stallNotice } from './notices.js'
import { stitch } from './overlap.js'
import type { Message } from './ports.js'
import { request, type Response } from './response.js'
import type { RequestLimit, Run } from './run.js'

export interface Ask {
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
  /** The texts as they streamed. */
  pieces: string[]
}

/** Where a policy retries only a send's first request, the later ones keep these budgets. */
const ALWAYS_RETRIED = new Set<Fault['kind']>(['unclosed', 'invalid', 'leaked-tags', 'rate-limit', 'server'])

export async function exchange(run: Run, ask: Ask): Promise<Answered | Fault> {
  const { policy, ledger, input } = run
  const retries = new Map<string, number>()
  /** Attempts whose text is kept, and that text joined. */
  let kept: Response[] = []
  let text = ''
  let resumption: Message[] = []
  const abandon = (response: Response): void => {
    for (const earlier of kept) ledger.discardedTokens += spentTokens(textOnly(earlier))
    ledger.discardResponse(response)
    ;[kept, text, resumption] = [[], '', []]
  }
  for (;;) {
    if (input.signal?.aborted) return { kind: 'aborted', message: 'Cancelled.' }
    const response = await request(run, [...run.messages, ...ask.extra, ...resumption], ask.limit())
    const joined = stitch(text, response.reply.text, policy.removesWholeLines)
    if (response.fault) run.emit({ type: 'fault', fault: response.fault })
    const streamFault = isWholeAnyway(response) ? null : response.fault
    const fault = streamFault ?? invalidity(run, ask, response, joined)
    if (!fault) {
      const pieces = [...kept, response].map(({ reply }) => reply.text)
      return { response: accepted(run, { ...response, reply: { ...response.reply, text: joined } }), pieces }
    }
    if (!streamFault) run.emit({ type: 'fault', fault })
    const continues = fault.kind === 'transport' && joined.trim() !== '' && policy.stallContinuationDelaysMs !== null
    const budget = continues ? 'continuation' : budgetOf(run, fault)
    const delayMs = delaysFor(run, ask, fault, continues ? response : null)[retries.get(budget) ?? 0]
    if (delayMs === undefined || (fault.kind === 'overflow' && !(await run.compact()))) {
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
      text = joined
      resumption = [{ role: 'assistant', text, calls: [] }, run.notice(stallNotice(text), { cause: 'connection' })]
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
  if (text.trim() !== '' || reply.calls.length > 0 || (cut && ask.mayEscalate)) return null
  if (reply.reasoning === '' && text === '') return invalid('The response is empty.')
  const followsResult = ask.extra.length === 0 && run.messages.at(-1)?.role === 'tool'
  return followsResult && onNoProgress !== 'accept' ? invalid('No text and no call followed a tool result.') : null
}

function accepted(run: Run, response: Response): Response {
  const { finish, usage, cut, reply } = response
  run.usedTokens = typeof usage?.promptTokens === 'number' ? usage.promptTokens + usage.outputTokens : null
  run.emit({ type: 'response', finish: finish ?? 'stop', usage, cut: cut?.cause ?? null })
  if (!hidesBrokenCalls(run, response)) return response
  run.ledger.discardResponse({ reply: { ...reply, reasoning: '', text: '' }, usage: null })
  return { ...response, reply: { ...reply, calls: [], endedIn: 'text' } }
}
