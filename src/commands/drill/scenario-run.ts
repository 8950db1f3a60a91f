// One scenario against one harness: a server, a scratch folder, and what was seen between them.
import { once } from 'node:events'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { tally } from '../../output/gate.js'
import { InputError } from '../../session/session.js'
import { lastWordsIn } from './last-words.js'
import { ScriptedModel, isForTask, sideAnswer } from './model.js'
import type { DrillSettings } from '../../harnesses/harness.js'
import { runToEnd } from './process.js'
import { EXCUSES, type ScenarioResult } from './report.js'
import { LEAST_CAP, stalls, type Scenario, type ToolKind } from './scenarios.js'
import { Scratch, outputIn, variablesOf, type HarnessCommand } from './scratch.js'
import { TASK, type Task } from './task.js'
import { Toolbox } from './toolbox.js'
import { bytesAt, checkOf, judge, type Ending, type Observed } from './verdict.js'
import { DRIP_MS, type Answer } from './wire/play.js'
import { MODEL, listen, type Arrival } from './wire/server.js'

/** Twice the longest chain that a known harness makes on purpose. */
export const MOST_FAULTS = 10
export const MOST_REQUESTS = 100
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
  /** How late the drill itself ran, while a drip lasted. */
  private readonly delays = monitorEventLoopDelay()
  private first: Arrival | null = null
  private model: ScriptedModel | null = null
  private timer: NodeJS.Timeout | undefined
  private sideRequests = 0
  private tooLittleRoom = false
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
      this.delays.disable()
      if (!keep) await this.scratch.remove()
    }
  }

  private end(ending: Exclude<Ending, object>): void {
    this.stop.abort(ending)
  }

  private async host(): Promise<Ending> {
    const { options, scratch, stop } = this
    const server = await listen({
      port: options.port,
      answer: (request) => this.answer(request),
      onStranger: (line) => this.strangers.add(line),
      onError: (error) => {
        this.failure ??= { error }
        this.end('abandoned')
      },
    })
    try {
      const { cap, idleMs, lifetimeMs, timeLimitMs } = options
      const { dir, home } = scratch
      const settings = { url: server.url, key: KEY, model: MODEL, task: TASK, dir, home, cap, idleMs, lifetimeMs }
      if (options.serve) {
        const env = variablesOf(settings)
        options.serve({ scenario: this.scenario.name, url: server.url, dir, task: TASK, env, timeLimitMs })
        if (!stop.signal.aborted) await once(stop.signal, 'abort')
        return stop.signal.reason === 'too-many-requests' ? 'too-many-requests' : 'abandoned'
      }
      const exitStatus = await runToEnd(await scratch.prepare(options, settings), stop.signal)
      return exitStatus === null ? (stop.signal.reason as Ending) : { exitStatus }
    } finally {
      await server.close()
    }
  }

  private answer(request: Arrival): Answer | null {
    if (this.stop.signal.aborted) return null
    const exchanges = this.model?.exchanges ?? []
    // No scenario can be laid out in a few tokens, and a request for so few is a probe of the key or the model.
    const isProbe = !this.first && (request.maxTokens ?? Infinity) < LEAST_CAP
    const offersTools = isForTask(request)
    this.tooLittleRoom ||= isProbe && offersTools
    const forTask = offersTools && !isProbe
    const faults = exchanges.filter(({ faulted }) => faulted).length
    if (exchanges.length + this.sideRequests >= MOST_REQUESTS || (forTask && faults >= MOST_FAULTS)) {
      this.end('too-many-requests')
      return null
    }
    if (!forTask) {
      this.sideRequests++
      return sideAnswer(request)
    }
    // A slow start on a busy machine must not eat into the time that a stall is given.
    if (!this.first) this.timer?.refresh()
    if (!this.first && this.scenario.fault === 'drip') this.delays.enable()
    else this.delays.disable()
    this.first ??= request
    const { kind } = this.scenario.work
    if (!this.model && kind !== 'text' && !new Toolbox(request.tools).has(kind)) {
      this.end('abandoned')
      return null
    }
    this.model ??= new ScriptedModel(this.scenario, request, this.scratch.dir)
    this.toolResult ??= request.messages.find(({ role }) => role === 'tool')?.text
    const onDisk = this.lookAtDisk(this.model)
    const answer = this.model.answer(request)
    const { faulted, closing, finishes } = this.model.exchanges.at(-1)!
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
    let checks = [checkOf('delivered', scenario.work.kind === 'file' ? 'no-write-tool' : 'no-shell-tool')]
    if (model) {
      this.lookAtDisk(model)
      const { task, exchanges } = model
      const stdout = await outputIn(scratch.stdout)
      const cutCallSent = first.streamed || (first.protocol === 'openai' && !stalls(scenario))
      const tools = await this.toolsOf(task)
      checks = judge({ scenario, task, exchanges, cutCallRan: this.cutCallRan, cutCallSent, tools, ending, stdout })
      // A gap that long trips a guard on silence, which then passes for one on a stream's lifetime.
      if (exchanges.length > 1 && this.delays.max / 1e6 + DRIP_MS >= options.idleMs)
        checks = checks.map((check) => (check.status === 'pass' ? checkOf(check.rule, 'drip-paused') : check))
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
      outputTokens: model?.exchanges.reduce((sum, { outputTokens }) => sum + outputTokens, 0) ?? 0,
      file: file && { expectedBytes: Buffer.byteLength(file.text), bytes: bytesAt(file.path)?.length ?? null },
      durationMs,
      timeLimitMs: options.timeLimitMs,
      exitStatus: typeof ending === 'object' ? ending.exitStatus : null,
      folder: options.keep ? scratch.root : null,
      refusals: this.refusals,
      checks,
    }
  }

  private async whyNoRequest(ending: Ending): Promise<string> {
    const { scratch, options, sideRequests, strangers } = this
    const what = this.tooLittleRoom
      ? `no request allowed ${LEAST_CAP} output tokens or more`
      : sideRequests > 0
        ? 'no request offered a tool that writes a file or runs a command'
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
      ...[...strangers].slice(0, 3).map((line) => `not a chat completions or Messages request: ${line}`),
      ...lastWordsIn(said).map((line) => `harness: ${line}`),
      ...(options.keep ? [`its folder is ${scratch.root}`] : []),
    ].join('\n')
  }
}
