// Builds a scenario from a recorded cut or stall. Only numbers and kinds leave this file: no text, path or command.
import type { Collector } from '../../census/collector.js'
import { load } from '../../census/load.js'
import { locate } from '../../census/locate.js'
import { charsPerToken } from '../../engine/budget.js'
import { readArguments } from '../../session/arguments.js'
import { isCutKind } from '../../session/cut.js'
import type { Finding } from '../../session/finding.js'
import type { Call } from '../../session/reply.js'
import { InputError, type Attempt, type Problem } from '../../session/session.js'
import { elapsed } from '../../session/time.js'
import { actionOf, type ToolTable } from '../../session/tools.js'
import type { DrillReport } from './report.js'
import { LEAST_CAP, type Scenario } from './scenarios.js'
import type { Pace } from './server/play.js'

export interface RecordedOptions {
  /** Where to look for a session id. By default, the DSH home. */
  in?: readonly string[]
  /** By default, the session's first cut or stall. */
  turn?: number
  step?: number
  /** How many times faster than it was recorded. By default, so that it takes two seconds at most. */
  speed?: number
}

const PLAYED_MS = 2000
/** For a stall in a log that states no cap. */
const LEAST_STALL_ROOM = 2048
/** The log ends at the cut, so the rest is taken to be this share of the room: more than a piece of it, or a stall's. */
const UNSEEN = { cut: 0.6, stall: 0.1 }

class FirstFault implements Collector {
  found: { finding: Finding; scenario: Scenario } | null = null

  constructor(private readonly options: RecordedOptions) {}

  attempt(attempt: Attempt, finding: Finding | null): void {
    const { turn = attempt.turn, step = attempt.step } = this.options
    if (this.found || !finding || turn !== attempt.turn || step !== attempt.step) return
    if (isCutKind(finding.kind) || finding.kind === 'stall')
      this.found = { finding, scenario: scenarioOf(attempt, finding) }
  }
}

export async function recordedScenario(
  session: string,
  options: RecordedOptions,
): Promise<{ scenario: Scenario; from: DrillReport['from']; problems: Problem[] }> {
  const paths = await locate(session, options.in)
  const { selected, problems } = await load(paths, {}, () => new FirstFault(options))
  const [member, other] = selected.filter(({ detail }) => detail.found)
  if (other) throw new InputError(`${session} holds several sessions with a cut or stall: give one log, or an id`)
  if (!member?.detail.found) {
    const where = options.turn === undefined && options.step === undefined ? '' : ' at that turn and step'
    const damage = problems
      .filter(({ severity }) => severity !== 'note')
      .map(({ file, message }) => `${file}: ${message}`)
    throw new InputError([`${session} has no cut or stall${where}`, ...damage].join('\n'))
  }
  const { finding, scenario } = member.detail.found
  const { pace } = scenario.recorded!
  const speed = options.speed ?? Math.max(1, Math.ceil((pace.ttftMs + pace.streamMs) / PLAYED_MS))
  scenario.recorded!.pace = { ttftMs: pace.ttftMs / speed, streamMs: pace.streamMs / speed }
  const { file, line, turn, step, attempt, kind } = finding
  const { id, simulated } = member.header
  return { scenario, from: { session: id, kind, file, line, turn, step, attempt, simulated, speed }, problems }
}

const kindOf = (call: Call, tools: ToolTable): 'file' | 'command' =>
  ['command', 'program'].includes(actionOf(call.name, readArguments(call.arguments), tools).kind) ? 'command' : 'file'

function scenarioOf(attempt: Attempt, finding: Finding): Scenario {
  const { usage, limits, tools } = attempt
  const reply = attempt.reply()
  const stalled = finding.kind === 'stall'
  const cutCall = reply.calls.findLast((call) => !call.complete)
  const completeCalls = reply.calls.filter((call) => call.complete)
  const isAnswer = !cutCall && (reply.endedIn === 'text' || !stalled)
  const streamed = cutCall?.arguments.length ?? (reply.endedIn === 'text' ? reply.text.length : 0)
  const total = completeCalls.reduce(
    (sum, call) => sum + call.arguments.length,
    reply.reasoning.length + reply.text.length + (cutCall?.arguments.length ?? 0),
  )
  const ratio = charsPerToken({ reply, usage })
  const spent = Math.max(LEAST_CAP, usage?.outputTokens ?? Math.ceil(total / ratio))
  const belowCap = finding.kind === 'server-cap' || finding.kind === 'window-filled'
  const cap = Math.max(LEAST_CAP, limits.cap ?? (stalled ? Math.max(2 * spent, LEAST_STALL_ROOM) : spent))
  // A cut response is the whole room, by definition. A stalled one is a part of it.
  const room = stalled ? Math.max(cap * ratio, total / (1 - 2 * UNSEEN.stall)) : Math.max(1, total)
  const unseen = stalled ? Math.min(UNSEEN.stall, (LEAST_STALL_ROOM * ratio) / room) : UNSEEN.cut + Number(total === 0)
  return {
    name: 'recorded',
    fault: stalled ? 'silence' : finding.kind === 'masked-truncation' ? 'masked' : 'cut',
    reasoning: reply.reasoning.length / room,
    preamble: !cutCall && reply.endedIn === 'text' ? 0 : reply.text.length / room,
    completeCalls: completeCalls.map((call) => ({ kind: kindOf(call, tools), size: call.arguments.length / room })),
    work: {
      kind: isAnswer ? 'text' : cutCall ? kindOf(cutCall, tools) : 'file',
      size: streamed / room + unseen,
      streamed: streamed / room,
      pathLast: cutCall !== undefined && cameBeforePath(cutCall, tools),
    },
    recorded: { cap, ceiling: belowCap ? spent : null, charsPerToken: ratio, pace: paceOf(attempt, stalled) },
  }
}

function cameBeforePath(call: Call, tools: ToolTable): boolean {
  const { kind, path, payload } = actionOf(call.name, readArguments(call.arguments), tools)
  return kind === 'write' && path === null && payload !== null
}

/** A stall's own silence is left out: it lasted until the recorded harness gave up, and now lasts until this one does. */
function paceOf(attempt: Attempt, stalled: boolean): Pace {
  const { ttftMs, finalSilence } = attempt.timing()
  const playedMs = (elapsed(attempt.startedAt, attempt.endedAt) ?? 0) - (stalled ? (finalSilence?.ms ?? 0) : 0)
  return { ttftMs: ttftMs ?? 0, streamMs: Math.max(0, playedMs - (ttftMs ?? 0)) }
}
