// One request of the harness's, from its first byte to the end of its reply: the engine's ports, and what follows.
import { aimOf, type Aim } from '../engine/aim.js'
import { spentTokens } from '../engine/budget.js'
import type { ModelRequest, Ports } from '../engine/ports.js'
import type { TurnInput } from '../engine/run.js'
import { step, type StepResult } from '../engine/turn.js'
import { isDelta, type Finish, type ModelChunk } from '../session/message.js'
import type { Received } from '../session/received.js'
import { isJson } from '../wire/chunks.js'
import { COMMENT } from '../wire/events.js'
import { Delivery, type Ending } from './delivery.js'
import type { GivenUp } from './given-up.js'
import type { Recovery, Settings } from './options.js'
import { Outlet } from './outlet.js'
import { inputFor, isMaskedCut, policyFor, type RequestFacts } from './policy.js'
import { Reading } from './reading.js'
import { Upstream, type Sending } from './upstream.js'

/** The first reply to reach its finish, if it was cut. */
interface FirstCut {
  received: Received
  /** The provider said so. */
  reported: boolean
  aim: Aim | null
  target: string
}

/** What `fetch` throws for a connection that broke. A harness retries that, where an error event ends its turn. */
const broken = (): Error => new TypeError('terminated', { cause: { code: 'ECONNRESET' } })
/** Ends the engine's step when there is nothing for it to do. */
const NOT_NEEDED = new Error('The reply needs no recovery.')

export class Relayed implements Omit<Ports, 'tool'> {
  takesPrefill?: Ports['takesPrefill']
  private readonly upstream: Upstream
  private readonly input: TurnInput
  /** Of the latest request. */
  private attempt = new AbortController()
  private readonly stop = new AbortController()
  private readonly outlet = new Outlet(() => this.cancel(broken()))
  private head!: { resolve(response: Response): void; reject(error: unknown): void }
  private hasHead = false
  private delivery: Delivery | null = null
  private cut: FirstCut | null | undefined
  private firstUsage: Received['nativeUsage']
  private reason: Recovery['reason'] = null
  private estimated = false
  private readonly callIds = new Set<string>()

  constructor(
    private readonly sending: Sending,
    private readonly request: RequestFacts,
    private readonly settings: Settings,
    private readonly givenUp: GivenUp,
  ) {
    this.upstream = new Upstream(sending, settings.fetch)
    this.input = { ...inputFor(request, settings), signal: this.stop.signal }
  }

  /** Resolves with the provider's first headers. */
  respond(): Promise<Response> {
    const { signal } = this.sending.init
    const cancel = (): void => this.cancel(signal!.reason)
    signal?.throwIfAborted()
    signal?.addEventListener('abort', cancel)
    return new Promise((resolve, reject) => {
      this.head = { resolve, reject }
      step(this.input, policyFor(this.request, this.settings), this)
        .then((result) => this.conclude(result))
        .catch((error: unknown) => this.fail(error))
        .finally(() => this.outlet.isOpen || signal?.removeEventListener('abort', cancel))
    })
  }

  now(): number {
    return performance.now()
  }

  onText(text: string): void {
    this.delivery?.say(text)
  }

  async model(request: ModelRequest): Promise<AsyncIterable<ModelChunk>> {
    const isOwn = request.messages.length === 0 && (this.delivery?.isBlank ?? true)
    if (this.reason) throw new Error('No follow-up is made.')
    if (!isOwn && !this.cut && this.delivery!.endsInReasoning) throw new Error('The reasoning cannot be taken back.')
    if (!isOwn) this.delivery!.takeOver()
    if (!isOwn && !this.request.streamed) this.delivery!.keepAlive('')
    const attempt = (this.attempt = new AbortController())
    request.signal.addEventListener('abort', () => this.stop.signal.reason === NOT_NEEDED || attempt.abort())
    const response = await this.upstream.post(request, attempt.signal).catch((error: unknown) => {
      if (!this.hasHead && !attempt.signal.aborted) this.leave().reject(error)
      throw error
    })
    attempt.signal.throwIfAborted()
    if (!response.ok || !response.body) {
      if (!this.hasHead) this.leave().resolve(response)
      throw new Error(`Status ${response.status}.`)
    }
    const streamed = this.request.streamed && !isJson(response)
    const reading = new Reading(response.body, this.sending.codec, streamed, this.settings)
    if (isOwn) this.begin(response, reading)
    return this.chunksOf(reading, request, isOwn)
  }

  private begin({ status, statusText, url, headers: given }: Response, { decoder, received, streamed }: Reading): void {
    const envelope = (): Reading['decoder']['envelope'] => ({
      ...decoder.envelope,
      wantsUsage: this.request.wantsUsage,
    })
    this.delivery = new Delivery(this.outlet, this.sending.codec, envelope, received, streamed)
    if (this.hasHead) return
    this.hasHead = true
    if (given.get('server') === 'llama.cpp')
      this.takesPrefill = async (request): Promise<boolean> => !this.reason && this.upstream.takesPrefill(request)
    const headers = new Headers(given)
    for (const name of ['content-length', 'content-encoding']) headers.delete(name)
    const response = new Response(this.outlet.stream, { status, statusText, headers })
    this.head.resolve(Object.defineProperty(response, 'url', { value: url }))
  }

  /** `isOwn`: the harness gets this very response, unless it is cut. The finish comes last, once it has been judged. */
  private async *chunksOf(reading: Reading, request: ModelRequest, isOwn: boolean): AsyncGenerator<ModelChunk> {
    const delivery = this.delivery!
    const last = request.messages.at(-1)
    const prefill = last?.role === 'assistant' && !reading.streamed ? last.text : ''
    let body = ''
    try {
      for (let pieces; (pieces = await reading.next());) {
        for (const { text, chunks } of pieces) {
          if (!chunks) delivery.keepAlive(isOwn || text.startsWith(':') ? text : COMMENT)
          else if (isOwn && reading.streamed) delivery.pass(text, chunks)
          else body = text
        }
        const isTooLarge = reading.bytes > this.settings.maxReplyBytes
        if (isTooLarge && !isOwn) throw new Error('The follow-up is too large.')
        if (isTooLarge) return this.handOver(() => reading.pipeTo(this.outlet))
        const chunks = pieces.flatMap((piece) => piece.chunks ?? []).filter(({ type }) => type !== 'finish')
        if (chunks.some(isDelta) && !reading.received.finish) delivery.beat()
        if (chunks.length === 0) yield { type: 'keep-alive' }
        for (const chunk of chunks) yield isOwn ? chunk : this.ownChunk(chunk, prefill)
        // A generator that waits keeps its variables.
        pieces.length = chunks.length = 0
      }
    } finally {
      this.estimated ||= reading.received.usage === null
    }
    void reading.finish()
    const finish = this.finishOf(reading.received, request.maxTokens)
    const isCut = finish?.reason === 'max-tokens'
    if (!finish && reading.received.reply(true, this.input.tools).calls.some(({ complete }) => !complete))
      throw broken()
    if (isOwn && !isCut) return this.handOver(() => this.outlet.write(body))
    if (finish && this.cut === undefined) await this.noteFirst(reading.received, finish)
    if (finish) yield finish
  }

  /** A follow-up's chunk. Some servers number each reply's calls from 0, and a history may hold no id twice. */
  private ownChunk(chunk: ModelChunk, prefill: string): ModelChunk {
    if (chunk.type === 'text' && !chunk.text.startsWith(prefill)) throw new Error('The prefill was not taken.')
    if (chunk.type === 'text') return { ...chunk, text: chunk.text.slice(prefill.length) }
    if (chunk.type !== 'tool-call' || !chunk.id) return chunk
    const id = this.callIds.has(chunk.id) ? `${chunk.id}_${this.upstream.requests}` : chunk.id
    this.callIds.add(id)
    return { ...chunk, id }
  }

  private finishOf(received: Received, cap: number | null): Finish | null {
    const { finish } = received
    const isNormal = finish?.reason === 'stop' || finish?.reason === 'tool-calls'
    const isMasked = isNormal && isMaskedCut(received, this.request, cap, this.sending.codec.name)
    return isMasked ? { type: 'finish', reason: 'max-tokens', cutsLastCall: true } : finish
  }

  private async noteFirst(received: Received, finish: Finish): Promise<void> {
    ;[this.cut, this.firstUsage] = [null, received.nativeUsage]
    if (finish.reason !== 'max-tokens') return
    this.delivery!.takeOver()
    const { calls, endedIn } = received.reply(true)
    for (const { id } of calls) this.callIds.add(id)
    const call = endedIn === 'tool-call' ? calls.at(-1) : undefined
    const aim = call ? aimOf(call, this.input.tools) : null
    this.cut = { received, reported: finish === received.finish, aim, target: JSON.stringify([call?.name, aim?.path]) }
    if (await this.givenUp.has(this.cut.target, this.upstream.history)) this.reason = 'given-up-before'
  }

  /** The harness gets what is held, and then the `rest`. */
  private handOver(rest: () => unknown): void {
    this.leave()
    this.delivery!.flush()
      .then(rest)
      .then(
        () => this.outlet.close(),
        (error: unknown) => this.fail(error),
      )
  }

  /** Calls the engine off, since the harness is to get what the provider gave. */
  private leave(): typeof this.head {
    this.stop.abort(NOT_NEEDED)
    return this.head
  }

  private cancel(reason: unknown): void {
    this.stop.abort()
    this.fail(reason)
  }

  private fail(error: unknown): void {
    this.attempt.abort()
    this.head.reject(error)
    this.outlet.fail(error)
  }

  private async conclude(result: StepResult): Promise<void> {
    if (this.stop.signal.reason === NOT_NEEDED)
      return this.upstream.requests > 1 ? this.report(result, this.hasHead ? 'recovered' : 'broken') : undefined
    if (result.outcome === 'aborted') return this.cut ? this.report(result, 'cancelled') : undefined
    const isWhole = result.outcome === 'completed'
    if (!isWhole) this.reason ??= reasonOf(result)
    if (this.cut && !isWhole && this.reason !== 'given-up-before')
      await this.givenUp.add(this.cut.target, this.upstream.history)
    const isSent = (isWhole || this.cut) && this.delivery!.end(this.endingOf(result, isWhole ? null : this.cut!))
    if (isSent) this.outlet.close()
    else this.fail(this.hasHead ? broken() : new TypeError('fetch failed', { cause: result.fault?.error }))
    this.report(result, !isSent ? 'broken' : isWhole ? 'recovered' : 'gave-up')
  }

  /** With `failed`, the first reply as it came, but for the arguments of a cut command. */
  private endingOf({ text, calls, first, usage }: StepResult, failed: FirstCut | null): Ending {
    const chunks: ModelChunk[] = usage ? [{ type: 'usage', usage, native: this.firstUsage }] : []
    if (!failed)
      return {
        text,
        calls,
        cut: null,
        chunks: [...chunks, { type: 'finish', reason: calls.length > 0 ? 'tool-calls' : 'stop' }],
      }
    const { received, reported, aim } = failed
    chunks.push(reported ? received.finish! : { type: 'finish', reason: 'max-tokens' })
    const last = first.calls.at(-1)
    if (!aim || !last || last.complete) return { text, calls: first.calls, cut: null, chunks }
    // Claude Code acts on a stopped block, and DSH 0.2.1 refuses an unstopped one. A Responses item says that it is cut.
    const wasStopped = received.blocks.findLast(({ type }) => type === 'tool-call')?.ended
    const cut = wasStopped && (reported || this.sending.codec.name === 'responses') ? 'stopped' : 'open'
    if (aim.kind !== 'command' && aim.kind !== 'program') return { text, calls: first.calls, cut, chunks }
    if (first.calls.length === 1 && this.delivery!.hasOpenedCall)
      return { text, calls: [{ ...last, arguments: '' }], cut, chunks }
    return { text, calls: first.calls.slice(0, -1), cut: null, chunks }
  }

  private report(result: StepResult, outcome: Recovery['outcome']): void {
    const { cut } = this
    const { first, outputTokens, discardedTokens, cuts } = result
    const firstTokens = cut && outcome === 'gave-up' ? spentTokens({ reply: first, usage: cut.received.usage }) : 0
    this.settings.onRecovery?.({
      schema: 'cutoff.relay/1',
      time: new Date().toISOString(),
      protocol: this.sending.codec.name,
      model: this.request.model,
      cut: !cut ? 'stall' : cut.aim ? 'call' : first.endedIn === 'reasoning' ? 'reasoning' : 'text',
      cause: !cut ? null : cut.reported ? (cuts[0]?.cause ?? 'output-cap') : 'masked-truncation',
      tool: (cut?.aim && first.calls.at(-1)?.name) || null,
      requests: this.upstream.requests,
      outputTokens,
      keptTokens: outcome === 'recovered' ? Math.max(0, outputTokens - discardedTokens) : firstTokens,
      estimated: this.estimated || !cut,
      outcome,
      reason: this.reason,
    })
  }
}

function reasonOf({ fault, cuts }: StepResult): Recovery['reason'] {
  if (fault && fault.kind !== 'invalid')
    return fault.kind === 'transport' || fault.kind === 'unclosed' ? 'silent' : 'refused'
  return cuts.at(-1)?.cause === 'window-filled' ? 'window-full' : 'no-progress'
}
