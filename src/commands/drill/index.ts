// Plays scenarios to a real harness.
import { setMaxListeners } from 'node:events'
import { availableParallelism } from 'node:os'
import { basename } from 'node:path'
import { PRESET_NAMES } from '../../harnesses/index.js'
import { sumOf } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { DEFAULT_CAP, LARGEST_CAP } from './model.js'
import type { RecordedOptions } from './recorded.js'
import type { DrillReport, ScenarioResult } from './report.js'
import { ScenarioRun, type Invitation, type ScenarioRunOptions } from './scenario-run.js'
import { LEAST_CAP, SCENARIOS, controlOf, stalls, type Scenario, type ToolKind } from './scenarios.js'
import type { HarnessCommand } from './scratch.js'

export interface DrillOptions extends HarnessCommand, RecordedOptions {
  /** By default all the cuts and stalls, or with `from` none. */
  scenarios?: readonly string[]
  /** A log, a session's folder or an id prefix, to build the scenario `recorded` from. */
  from?: string
  /** The output cap that the harness is told to use. Null leaves it its own. */
  cap?: number | null
  /** The model's name, by which some harnesses choose their tools. */
  model?: string
  /** Put the relay between the harness and the model. */
  relay?: boolean
  /** For each wait on the harness: for a request, or for its exit. */
  timeLimitMs?: number
  /** How many scenarios run at once. */
  jobs?: number
  /** Leave the scratch folders in place. */
  keep?: boolean
  /** Start no harness: listen for one scenario, and call this with what to tell it. */
  serve?: (invitation: Invitation) => void
  port?: number
  /** Ends the harness, removes the folders, and rejects. With `serve`, it ends the wait and the run is judged. */
  signal?: AbortSignal
  onProgress?: (done: number, total: number) => void
}

const IDLE_MS = 2000
const LIFETIME_MS = 4000
/** For a guard that the scenario does not test, which a busy machine could otherwise trip. */
const UNTESTED_GUARD_MS = 300_000
const TIME_LIMIT_MS = 30_000
const SERVE_LIMIT_MS = 600_000
const LONGEST_LIMIT_MS = 86_400_000

export async function drill(options: DrillOptions): Promise<DrillReport> {
  validate(options)
  const named = namedScenarios(options)
  const recorded =
    options.from === undefined ? null : await (await import('./recorded.js')).recordedScenario(options.from, options)
  const scenarios = recorded ? [...named, recorded.scenario] : named
  if (options.serve && scenarios.length > 1) throw new InputError('--serve plays one scenario at a time')

  const failed = new AbortController()
  const signal = options.signal ? AbortSignal.any([options.signal, failed.signal]) : failed.signal
  setMaxListeners(0, signal)
  const results = new Map<Scenario, ScenarioResult>()
  let userAgent: string | null = null
  const controls = new Map<ToolKind, Promise<string | null>>()
  const control = (kind: ToolKind): Promise<string | null> => {
    if (!controls.has(kind)) controls.set(kind, runControl(kind, options, signal))
    return controls.get(kind)!
  }
  // A stall costs only waiting, so those start first and the rest run meanwhile.
  const queue = [...scenarios.filter(stalls).reverse(), ...scenarios.filter((scenario) => !stalls(scenario))]
  const work = async (): Promise<void> => {
    for (let scenario = queue.shift(); scenario && !signal.aborted; scenario = queue.shift()) {
      const scenarioRun = new ScenarioRun(scenario, {
        ...options,
        ...limitsOf(scenario, options),
        signal,
        control: options.serve ? undefined : control,
      })
      results.set(scenario, await scenarioRun.run())
      userAgent ??= scenarioRun.userAgent
      options.onProgress?.(results.size, scenarios.length)
    }
  }
  const jobs = Math.min(queue.length, options.jobs ?? Math.min(4, availableParallelism() + 1))
  await Promise.all(Array.from({ length: jobs }, () => work().catch((error: unknown) => failed.abort(error))))
  failed.signal.throwIfAborted()
  if (results.size < scenarios.length) signal.throwIfAborted()

  const all = scenarios.map((scenario) => results.get(scenario)!)
  const totals = totalsOf(all)
  if (totals.skipped === all.length)
    throw new InputError(
      `these scenarios cannot happen to this harness (${[...new Set(all.map(({ checks }) => checks[0]?.reason))].join(', ')}), so nothing was judged`,
    )
  const problems = recorded?.problems ?? []
  const unplayed = all.some(({ checks }) => checks.some(({ reason }) => reason === 'no-write-tool'))
  return {
    schema: 'cutoff.drill/1',
    passed: totals.failed + totals.unknown === 0 && !unplayed && problems.every(({ severity }) => severity === 'note'),
    harness: { name: options.harness ?? nameOf(options.command ?? []), userAgent },
    relay: options.relay ?? false,
    from: recorded?.from ?? null,
    totals,
    scenarios: all,
    problems,
  }
}

async function runControl(kind: ToolKind, options: DrillOptions, signal: AbortSignal): Promise<string | null> {
  const scenario = controlOf(kind)
  const scenarioRun = new ScenarioRun(scenario, { ...options, ...limitsOf(scenario, options), keep: false, signal })
  await scenarioRun.run()
  return scenarioRun.refusal
}

function validate({ command = [], harness, serve, cap, timeLimitMs = 1, jobs = 1, port, ...rest }: DrillOptions): void {
  const starts = command.length > 0 || harness !== undefined
  const picks = [rest.turn, rest.step, rest.speed, rest.in].some((value) => value !== undefined)
  const faults = [
    !serve && !starts && 'give the command that starts the harness after --, or --harness NAME, or --serve',
    serve && starts && '--serve starts nothing: leave out the command and --harness',
    command[0] === '' && 'the command is empty',
    harness !== undefined && !PRESET_NAMES.includes(harness) && `--harness: give one of ${PRESET_NAMES.join(', ')}`,
    port !== undefined && !serve && '--port needs --serve',
    port !== undefined && port > 65_535 && '--port: give a number up to 65535',
    picks && rest.from === undefined && '--turn, --step, --speed and --in need --from',
    typeof cap === 'number' &&
      !(cap >= LEAST_CAP && cap <= LARGEST_CAP) &&
      `--cap: give ${LEAST_CAP} to ${LARGEST_CAP}`,
    !(timeLimitMs > 0 && timeLimitMs <= LONGEST_LIMIT_MS) && '--timeout: give a time of up to a day',
    !(jobs >= 1) && '--jobs: give 1 or more',
  ].filter(Boolean)
  if (faults.length > 0) throw new InputError(faults.join('\n'))
}

function namedScenarios({ scenarios: names = [], from, serve }: DrillOptions): Scenario[] {
  if (names.length === 0)
    return from === undefined ? SCENARIOS.filter(({ byName }) => !byName).slice(0, serve ? 1 : undefined) : []
  return [...new Set(names)].map((name) => {
    const scenario = SCENARIOS.find((known) => known.name === name)
    if (scenario) return scenario
    const known = SCENARIOS.map((one) => one.name).join(', ')
    throw new InputError(`${name}: no such scenario; there are ${known}\nthe harness's command goes after --`)
  })
}

/** A recorded pace stretches the guards and the time limit, so that only the recorded fault trips them. */
function limitsOf(
  scenario: Scenario,
  options: DrillOptions,
): Pick<ScenarioRunOptions, 'cap' | 'idleMs' | 'lifetimeMs' | 'timeLimitMs'> {
  const { recorded, fault } = scenario
  const { ttftMs = 0, streamMs = 0 } = recorded?.pace ?? {}
  const playedMs = Math.ceil(ttftMs + streamMs)
  return {
    cap: options.cap === undefined ? (recorded?.cap ?? DEFAULT_CAP) : options.cap,
    idleMs: (fault === 'silence' ? IDLE_MS : UNTESTED_GUARD_MS) + Math.ceil(ttftMs + streamMs / 4),
    lifetimeMs: (stalls(scenario) ? LIFETIME_MS : UNTESTED_GUARD_MS) + 2 * playedMs,
    timeLimitMs: options.timeLimitMs ?? (options.serve ? SERVE_LIMIT_MS : TIME_LIMIT_MS) + 2 * playedMs,
  }
}

/** The script, when the program only interprets it. */
function nameOf([program = 'a harness started by hand', script]: readonly string[]): string {
  const interprets = /^(?:node|tsx|bun|python[\d.]*|(?:ba)?sh)$/.test(basename(program))
  return basename(interprets && script && !script.startsWith('-') ? script : program)
}

function totalsOf(results: readonly ScenarioResult[]): DrillReport['totals'] {
  const sum = (of: (result: ScenarioResult) => number | boolean): number =>
    sumOf(results, (result) => Number(of(result)))
  return {
    scenarios: results.length,
    passed: sum(({ status }) => status === 'pass'),
    failed: sum(({ status }) => status === 'fail'),
    unknown: sum(({ status }) => status === 'unknown'),
    skipped: sum(({ status }) => status === 'not-applicable'),
    requests: sum(({ requests }) => requests),
    outputTokens: sum(({ outputTokens }) => outputTokens),
  }
}
