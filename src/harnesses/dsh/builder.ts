// Builds a synthetic session as DSH would have logged it, its handling of cut responses included.
// Fixtures, tests and benchmarks all come from here.
import { asString, parseObject, type JsonObject } from '../../session/json.js'
import { compressBatches } from '../../logs/compress.js'
import { contentBlock, streamBlocks, type ScriptedBlock, type ScriptedResponse } from './script.js'
import { DshWriter, type FormatVersion, type StepRef } from './writer.js'

export interface SessionOptions {
  id: string
  createdAt: number
  /** Uniform in [0, 1). The same sequence gives the same bytes. */
  random: () => number
  version?: FormatVersion
  cwd?: string
  parent?: string
  /** Makes it a subagent. */
  label?: string
  simulated?: true
  model?: string
  cap?: number | null
  contextWindow?: number | null
  system?: string
  tools?: readonly JsonObject[]
}

const CHARS_PER_TOKEN = 3.5
const PROVIDER = 'synthetic'

export class SessionBuilder {
  private readonly writer: DshWriter
  private readonly at: StepRef = { turn: 0, step: 0 }
  private seedLength: number | null = null
  private inbox: JsonObject[] = []
  private historyChars: number
  private cachedTokens = 0
  private inStep = false
  private hitCap = false
  private announced = false
  private rerouted = false
  private isHeaderTaken = false
  /** The time of the latest event. */
  now: number

  constructor(readonly options: SessionOptions) {
    this.writer = new DshWriter(options.version ?? 3)
    this.now = options.createdAt
    this.historyChars = (options.system ?? '').length + JSON.stringify(options.tools ?? []).length
  }

  /** A new session that starts with a copy of this one's events. */
  fork(options: Partial<SessionOptions> & { id: string }): SessionBuilder {
    const inherited = { ...this.options, label: undefined, parent: this.options.id, createdAt: this.now + 1 }
    const fork = new SessionBuilder({ ...inherited, ...options })
    fork.writer.inherit(this.writer)
    fork.seedLength = this.writer.seq
    fork.at.turn = this.at.turn
    fork.historyChars = this.historyChars
    return fork.event('session/end-seed', this.writer.version >= 2 ? { inherited: true } : {})
  }

  event(type: string, data: JsonObject, after?: JsonObject): this {
    this.writer.event(type, this.now, data, after)
    return this
  }

  wait(ms: number): this {
    this.now += Math.round(ms)
    return this
  }

  /** Queues a message for the next step. */
  input(text: string, source: JsonObject = { kind: 'user' }): this {
    const message = { content: [{ type: 'text', text }], source, role: 'user', id: this.newId() }
    this.inbox.push(message)
    this.historyChars += text.length
    return this.event('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [message] })
  }

  /** Queues the notice that a background child has settled. */
  settled(childId: string, how: 'finished' | 'ran out of room before it finished'): this {
    const summary = `Background subagent ${childId} ${how}.`
    return this.input(summary, { kind: 'subagent-settled', form: 'notice', summary, senderSessionId: childId })
  }

  /** Sets the model and limits from the next step on. */
  route(route: Pick<SessionOptions, 'model' | 'cap' | 'contextWindow'>): this {
    this.rerouted ||= (['model', 'cap', 'contextWindow'] as const).some((key) => route[key] !== this.options[key])
    Object.assign(this.options, route)
    return this
  }

  startTurn(prompt?: string): this {
    if (prompt !== undefined) this.input(prompt)
    Object.assign(this.at, { turn: this.at.turn + 1, step: 0 })
    this.hitCap = false
    this.event('turn/start', { turn: this.at.turn })
    const { label } = this.options
    if (this.announced || label === undefined) return this
    const provider = this.seedLength === null ? 'spawn' : 'fork'
    return this.event('subagent/descriptor', { version: 3, mode: 'continuable', provider, label })
  }

  /** One attempt. After a failed one, the next is a retry within the same step. */
  respond(script: ScriptedResponse): this {
    if (this.inStep) this.wait(500).event('llm/retry-started', { ...this.at })
    else this.startStep()
    const blocks = this.blocksOf(script)
    const { items, endedAt: time, ...counted } = streamBlocks(blocks, script, this.now, this.options.random)
    const finish = script.finish ?? (script.calls?.length ? 'tool-calls' : 'stop')
    const spoken = blocks.filter((block) => !block.call)
    this.now = time
    if (finish === 'unfinished') {
      this.writer.unfinishedAttempt(this.at, items)
    } else if (finish === 'cancelled') {
      const settled = spoken.length > 0 ? { message: this.message(spoken), interrupted: true } : null
      this.writer.attempt(this.at, time, items, settled)
    } else if (typeof finish === 'object') {
      items.push({ time, chunk: { type: 'finish', reason: { kind: 'error', failure: finish } } })
      this.writer.attempt(this.at, time, items, null)
    } else {
      const usage = script.usage === null ? undefined : this.usage(script, counted.tokens, counted.reasoningTokens)
      for (const [index, block] of blocks.entries())
        items.push({ time, chunk: { type: 'block-end', index, block: contentBlock(block) } })
      if (usage) items.push({ time, chunk: { type: 'usage', usage } })
      items.push({ time, chunk: { type: 'finish', reason: { kind: finish } } })
      const kept = finish === 'max-tokens' && !script.keepsCalls ? spoken : blocks
      this.hitCap ||= finish === 'max-tokens'
      this.writer.attempt(this.at, time, items, { message: this.message(kept), usage })
      for (const block of kept) this.runCall(block)
      this.endStep()
    }
    return this
  }

  endTurn(kind: string = this.hitCap ? 'max-tokens' : 'completed'): this {
    if (this.inStep) this.endStep()
    return this.event('turn/end', { turn: this.at.turn, reason: { kind } })
  }

  /** The name that DSH gives the compressed log. */
  get fileName(): string {
    return `session${this.writer.version === 0 ? '' : `.v${this.writer.version}`}.jsonl.zstd`
  }

  /** Where DSH would keep it, relative to its home. */
  get path(): string {
    const { cwd = '', id } = this.options
    const project = cwd.replace(/[^\w.]+/g, '-').replace(/^-+/, '')
    return `sessions/--${project.slice(0, 251)}--/${id}/${this.fileName}`
  }

  /** The whole log, one string of lines for each flush. */
  get batches(): string[] {
    return [this.header, ...this.writer.batches]
  }

  /** To write a long log in parts: the batches that are new and complete, or at its end `all`. They are forgotten. */
  takeBatches(all: boolean = false): string[] {
    const header = this.isHeaderTaken ? [] : [this.header]
    this.isHeaderTaken = true
    return [...header, ...this.writer.takeBatches(all)]
  }

  private get header(): string {
    const { id, createdAt, cwd, parent: parentSession, label, simulated } = this.options
    const { version } = this.writer
    const seed = version >= 2 ? { isSeeded: this.seedLength !== null } : { seedLength: this.seedLength ?? undefined }
    const origin = label === undefined ? { delegationDepth: 0 } : { origin: 'subagent', delegationDepth: 1 }
    const header = { type: 'session', version, id, createdAt, cwd, parentSession, ...seed, ...origin, simulated }
    return `${JSON.stringify(header)}\n`
  }

  compressed(): Promise<Buffer> {
    return compressBatches(this.batches)
  }

  private get model(): string {
    return this.options.model ?? 'synthetic-model'
  }

  private startStep(): void {
    this.at.step++
    this.inStep = true
    this.event('step/start', { ...this.at })
    const { system, tools, cap, contextWindow } = this.options
    const systemInHeader = this.writer.version < 3
    if (!this.announced && system && !systemInHeader) {
      const message = { role: 'system', content: [{ type: 'text', text: system }], id: this.newId() }
      this.event('system/message', { ...this.at, message }, { surfaceOp: 'append' })
    }
    for (const message of this.inbox.splice(0)) this.event('user/message', message, { surfaceOp: 'append' })
    if (this.announced && !this.rerouted) return
    const reason = this.announced ? 'change' : 'initial'
    this.announced = true
    this.rerouted = false
    const route = { provider: PROVIDER, model: this.model }
    const config = { ...route, maxTokens: cap ?? undefined }
    const header = { config, system: systemInHeader ? system : undefined, tools }
    this.event('request/header', { header, reason })
    this.event('request/context', { ...route, contextWindow: contextWindow ?? undefined })
  }

  private endStep(): void {
    this.inStep = false
    this.event('step/end', { ...this.at })
  }

  private blocksOf(script: ScriptedResponse): ScriptedBlock[] {
    const blocks: ScriptedBlock[] = []
    if (script.reasoning) blocks.push({ type: 'reasoning', text: script.reasoning, tokens: script.reasoningTokens })
    if (script.text) blocks.push({ type: 'text', text: script.text, tokens: script.textTokens })
    for (const call of script.calls ?? []) {
      const text = typeof call.args === 'string' ? call.args : JSON.stringify(call.args)
      const id = call.id ?? `call_${this.newId()}`
      blocks.push({ type: 'tool-call', text, tokens: call.tokens, call: { ...call, id } })
    }
    return blocks
  }

  private message(blocks: readonly ScriptedBlock[]): JsonObject {
    for (const block of blocks) this.historyChars += block.text.length
    const source = { kind: 'model', provider: PROVIDER, model: this.model }
    return { role: 'assistant', content: blocks.map(contentBlock), source, id: this.newId() }
  }

  private usage(script: ScriptedResponse, tokens: number, reasoningTokens: number): JsonObject {
    const promptTokens = script.usage?.promptTokens ?? Math.ceil(this.historyChars / CHARS_PER_TOKEN)
    const cacheReadTokens = Math.min(this.cachedTokens, promptTokens)
    this.cachedTokens = promptTokens - (promptTokens % 64)
    const outputTokens = script.usage?.outputTokens ?? tokens
    const reasoning = script.usage?.reasoningTokens === undefined ? reasoningTokens : script.usage.reasoningTokens
    const inputTokens = promptTokens - cacheReadTokens
    return { inputTokens, outputTokens, cacheReadTokens, reasoningTokens: reasoning ?? undefined }
  }

  private runCall(block: ScriptedBlock): void {
    const { call } = block
    if (!call) return
    const args = call.dispatched ?? asString(contentBlock(block).arguments) ?? ''
    if (call.dispatched !== null)
      this.event('tool/call', { ...this.at, callId: call.id, name: call.name, arguments: args })
    const dispatch = this.writer.version >= 3 ? 'tool/ptc-dispatch' : 'tool/code-dispatch'
    for (const [index, run] of (call.dispatches ?? []).entries()) {
      const ids = { rootCallId: call.id, parentCallId: call.id, subCallId: `${call.id}:code:${index + 1}` }
      const data = { ...ids, name: run.name, arguments: run.args }
      this.event(`${dispatch}-start`, data).event(dispatch, { ...data, isError: run.failed ?? false, content: [] })
    }
    const isError = call.failed ?? (args !== '' && parseObject(args) === null)
    const text = call.result ?? (isError ? 'Error: the call failed' : 'ok')
    this.historyChars += text.length
    this.writer.toolResult(this.at, this.wait(call.runMs ?? 20).now, {
      id: this.newId(),
      callId: call.id,
      text,
      isError,
    })
  }

  private newId(): string {
    const part = (): string => Math.floor(this.options.random() * 36 ** 6).toString(36)
    return `${part()}${part()}${part()}`
  }
}
