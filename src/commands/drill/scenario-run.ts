// One scenario against one harness: a server, a scratch folder, and what was seen between them.
import { once } from 'node:events'
import { appendFileSync } from 'node:fs'
import { DRILL_MODEL, type DrillSettings } from '../../harnesses/harness.js'
import { tally } from '../../output/gate.js'
import { sumOf } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { startRelay } from '../relay/index.js'
import { lastWordsIn } from './last-words.js'
import { ScriptedModel, isForTask, sideAnswer } from './model.js'
import { runToEnd } from './process.js'
import { EXCUSES, type DrillReason, type ScenarioResult } from './report.js'
import { LEAST_CAP, isInterrupted, type Scenario, type ToolKind } from './scenarios.js'
import { Scratch, outputIn, variablesOf, type HarnessCommand } from './scratch.js'
import { listen, type Arrival } from './server/index.js'
import type { Answer } from './server/play.js'
import { TASK, type Task } from './task.js'
import { whyUnplayable } from './unplayable.js'
import { bytesAt, checkOf, judge, type Ending, type Observed } from './verdict.js'

/** Twice the longest chain that a known harness makes on purpose. */
export const MOST_FAULTS = 10
export const MOST_REQUESTS = 100
/** The relay gives up after this many follow-ups, which are not the harness's to answer for. */
const RELAY_FAULTS = 6
/** Behind the relay, the harness's guards are this much longer, since they span a whole recovery. */
const RELAY_PATIENCE = 5
const LONGEST_REFUSAL = 400
const KEY = 'drill-dummy-key'
/** How long a harness that was started by hand has to act on the model's last words. */
const SETTLE_MS = 500

/** What a person needs to start a harness by hand. */
export interface Invitation {
  scenario: string
  url: string
  dir: string
  task: string
  env: Record<string, string>
  timeLimitMs: number
}

export interface ScenarioRunOptions extends HarnessCommand, Pick<DrillSettings, 'cap' | 'idleMs' | 'lifetimeMs'> {
  timeLimitMs: number
  model?: string
  relay?: boolean
  keep?: boolean
  port?: number
  /** Only listen, and call this in place of starting a harness. */
  serve?: (invitation: Invitation) => void
  /** Tries a whole call in a run of its own. Gives the harness's answer if the call had no effect, and else null. */
  control?: (kind: ToolKind) => Promise<string | null>
  signal: AbortSignal
}

export class ScenarioRun {
  private readonly scratch = new Scratch()
  private readonly stop = new AbortController()
  private readonly strangers = new Set<string>()
  private first: Arrival | null = null
  private model: ScriptedModel | null = null
  private timer: NodeJS.Timeout | undefined
  private sideRequests = 0
  private tooLittleRoom = false
  private unplayable: DrillReason | null = null
  private rejections = 0
  /** Of the latest request. */
  private rejection: string | null = null
  private readonly recoveries: ScenarioResult['recoveries'] = []
  /** What the work's path held when the latest response was cut; undefined if it was not. */
  private beforeCut: string | null | undefined
  private cutCallRan = false
  /** The work's path has held something. */
  private marked = false
  private toolResult: string | undefined
  private readonly refusals: ScenarioResult['refusals'] = {}
  private failure: { error: unknown } | null = null

  constructor(
    private readonly scenario: Scenario,
    private readonly options: ScenarioRunOptions,
  ) {}

  get userAgent(): string | null {
    return this.first?.userAgent ?? null
  }

  /** Null if the work left anything on disk; otherwise what the harness answered to its first call. */
  get refusal(): string | null {
    return this.marked ? null : (this.toolResult ?? '').trim().slice(0, LONGEST_REFUSAL)
  }

  async run(): Promise<ScenarioResult> {
    const { signal, keep, timeLimitMs, serve } = this.options
    const startedAt = performance.now()
    const interrupt = (): void => this.end('abandoned')
    signal.addEventListener('abort', interrupt)
    this.timer = setTimeout(() => this.end('time-limit'), timeLimitMs)
    try {
      const ending = await this.host()
      if (this.failure) throw this.failure.error
      // Ctrl-C is how a person says that a harness started by hand has finished.
      if (!serve) signal.throwIfAborted()
      return await this.resultOf(ending, Math.round(performance.now() - startedAt))
    } finally {
      clearTimeout(this.timer)
      signal.removeEventListener('abort', interrupt)
      if (!keep) await this.scratch.remove()
    }
  }

  private end(ending: Exclude<Ending, object>): void {
    this.stop.abort(ending)
  }

  private async host(): Promise<Ending> {
    const { options, scratch, stop } = this
    const server = await listen({
      port: options.relay ? 0 : options.port,
      answer: (request) => this.answer(request),
      onRejected: (objection) => this.noteRejection(objection),
      onStranger: (line) => this.strangers.add(line),
      onError: (error) => {
        this.failure ??= { error }
        this.end('abandoned')
      },
    })
    let relay: Awaited<ReturnType<typeof startRelay>> | undefined
    try {
      const { cap, idleMs, lifetimeMs, timeLimitMs, port, model = DRILL_MODEL } = options
      const onRecovery = this.recoveries.push.bind(this.recoveries)
      if (options.relay) relay = await startRelay({ upstream: server.url, port, idleMs, lifetimeMs, onRecovery })
      const [{ url }, { dir, home }, times] = [relay ?? server, scratch, relay ? RELAY_PATIENCE : 1]
      const guards = { idleMs: times * idleMs, lifetimeMs: times * lifetimeMs }
      const settings = { url, key: KEY, model, task: TASK, dir, home, cap, ...guards }
      if (options.serve) {
        const env = variablesOf(settings)
        options.serve({ scenario: this.scenario.name, url, dir, task: TASK, env, timeLimitMs })
        if (!stop.signal.aborted) await once(stop.signal, 'abort')
        return stop.signal.reason === 'too-many-requests' ? 'too-many-requests' : 'abandoned'
      }
      const exitStatus = await runToEnd(await scratch.prepare(options, settings), stop.signal)
      return exitStatus === null ? (stop.signal.reason as Ending) : { exitStatus }
    } finally {
      await relay?.close()
      await server.close()
    }
  }

  private noteRejection(objection: string): void {
    this.rejection = objection
    this.record({ rejection: objection })
    if (++this.rejections >= MOST_FAULTS) this.end('too-many-requests')
  }

  private record(entry: object): void {
    if (this.options.keep) appendFileSync(this.scratch.exchange, `${JSON.stringify(entry)}\n`)
  }

  private answer(request: Arrival): Answer | null {
    if (this.stop.signal.aborted) return null
    const exchanges = this.model?.exchanges ?? []
    // No scenario can be laid out in a few tokens, and a request for so few is a probe of the key or the model.
    const isProbe = !this.first && (request.maxTokens ?? Infinity) < LEAST_CAP
    const offersTools = isForTask(request)
    this.tooLittleRoom ||= isProbe && offersTools
    const forTask = offersTools && !isProbe
    const faults = exchanges.filter(({ faulted }) => faulted).length - (this.options.relay ? RELAY_FAULTS : 0)
    if (exchanges.length + this.sideRequests >= MOST_REQUESTS || (forTask && faults >= MOST_FAULTS)) {
      this.end('too-many-requests')
      return null
    }
    if (!forTask) {
      this.sideRequests++
      return sideAnswer(request)
    }
    // The limit is on each wait, so that a harness which a busy machine slows still gets to its end.
    this.timer?.refresh()
    this.rejection = null
    this.first ??= request
    if (!this.model && (this.unplayable = whyUnplayable(this.scenario, request))) {
      this.end('abandoned')
      return null
    }
    this.model ??= new ScriptedModel(this.scenario, request, this.scratch.dir, this.options.cap ?? undefined)
    this.toolResult ??= request.messages.find(({ role }) => role === 'tool')?.text
    const onDisk = this.lookAtDisk(this.model)
    const answer = this.model.answer(request)
    const { news, told, faulted, closing, finishes } = this.model.exchanges.at(-1)!
    this.record({ news, told, faulted, reply: answer.blocks, finish: answer.finish })
    this.beforeCut = faulted ? onDisk : undefined
    if (this.options.serve && (closing || (finishes && answer.finish === 'stop')))
      setTimeout(() => this.end('abandoned'), SETTLE_MS).unref()
    return answer
  }

  /** A later write can hide that a cut call ran, so the disk is looked at before each response. */
  private lookAtDisk({ task }: ScriptedModel): string | null {
    const onDisk = bytesAt(task.path)?.toString('latin1') ?? null
    this.cutCallRan ||= this.beforeCut !== undefined && this.beforeCut !== onDisk
    this.marked ||= onDisk !== null
    return onDisk
  }

  /** That a call left no mark says nothing until a call to the same tool is seen to leave one. */
  private async toolsOf({ kind: workKind, completeCalls }: Task): Promise<Observed['tools']> {
    const { control } = this.options
    const tools: Observed['tools'] = this.marked ? { [workKind]: 'works' } : {}
    for (const { kind, path } of completeCalls) if (bytesAt(path)) tools[kind] = 'works'
    for (const kind of [workKind, ...completeCalls.map((call) => call.kind)]) {
      if (kind === 'text' || tools[kind]) continue
      const refusal = await control?.(kind)
      if (typeof refusal === 'string') this.refusals[kind] = refusal
      tools[kind] = !control ? 'untried' : refusal === null ? 'works' : 'refused'
    }
    return tools
  }

  private async resultOf(ending: Ending, durationMs: number): Promise<ScenarioResult> {
    const { scenario, model, first, scratch, options } = this
    if (!first) throw new InputError(await this.whyNoRequest(ending))
    let checks = this.unplayable ? [checkOf('delivered', this.unplayable)] : []
    if (model) {
      this.lookAtDisk(model)
      const { task, exchanges } = model
      const stdout = await outputIn(scratch.stdout)
      const cutCallSent = first.streamed || (first.protocol !== 'anthropic' && !isInterrupted(scenario))
      const tools = await this.toolsOf(task)
      const [cutCallRan, rejected] = [this.cutCallRan, this.rejection !== null]
      checks = judge({ scenario, task, exchanges, cutCallRan, cutCallSent, tools, ending, rejected, stdout })
    }
    const file = model?.task.kind === 'file' && !scenario.stubborn ? model.task : null
    return {
      name: scenario.name,
      status: model ? tally(checks.filter(({ reason }) => !EXCUSES[reason])).status : 'not-applicable',
      work: scenario.work.kind,
      protocol: first.protocol,
      cap: first.maxTokens,
      requests: model?.exchanges.length ?? 1,
      sideRequests: this.sideRequests,
      outputTokens: sumOf(model?.exchanges ?? [], ({ outputTokens }) => outputTokens),
      file: file && { expectedBytes: Buffer.byteLength(file.text), bytes: bytesAt(file.path)?.length ?? null },
      durationMs,
      timeLimitMs: options.timeLimitMs,
      exitStatus: typeof ending === 'object' ? ending.exitStatus : null,
      folder: options.keep ? scratch.root : null,
      logs: options.keep ? scratch.logs : null,
      refusals: this.refusals,
      rejection: this.rejection,
      recoveries: this.recoveries,
      checks,
    }
  }

  private async whyNoRequest(ending: Ending): Promise<string> {
    const { scratch, options, sideRequests, strangers } = this
    const what = this.tooLittleRoom
      ? `no request allowed ${LEAST_CAP} output tokens or more`
      : sideRequests > 0
        ? 'no request offered a tool that writes a file or runs a command'
        : this.rejection
          ? `every request was invalid (${this.rejection})`
          : 'no request arrived'
    const how =
      typeof ending === 'object'
        ? ` before the harness exited with status ${ending.exitStatus}`
        : ending === 'time-limit'
          ? ` within ${options.timeLimitMs / 1000} s`
          : ''
    const said = (await outputIn(scratch.stderr)).trim() || (await outputIn(scratch.stdout)).trim()
    return [
      `${what}${how}, so nothing was judged`,
      ...[...strangers].slice(0, 3).map((line) => `not a chat completions, Responses or Messages request: ${line}`),
      ...lastWordsIn(said).map((line) => `harness: ${line}`),
      ...(options.keep ? [`its folder is ${scratch.root}`] : []),
    ].join('\n')
  }
}
