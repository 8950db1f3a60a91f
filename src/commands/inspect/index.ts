// Each call of one session, rebuilt from its chunks.
import type { Collector } from '../../census/collector.js'
import { judgeCalls, type JudgedCall } from '../../census/findings.js'
import { loadOne, type LocateOptions } from '../../census/locate.js'
import type { Arguments } from '../../session/arguments.js'
import type { CallFinding, Finding } from '../../session/finding.js'
import type { BlockKind, Call } from '../../session/reply.js'
import { InputError, type Attempt, type Problem, type ToolRun } from '../../session/session.js'
import { actionWith } from '../../session/tools.js'
import { cutPointOf, type CutPoint } from '../cut-point.js'
import { stepOf, summaryOf, type SessionSteps, type Step } from '../steps/index.js'

export interface InspectOptions extends LocateOptions {
  turn?: number
  step?: number
  /** With no turn or step, list every attempt and not only those with a finding. */
  all?: boolean
}

export interface InspectedCall extends Pick<
  CallFinding,
  'id' | 'name' | 'argumentChars' | 'complete' | 'executed' | 'path' | 'streamedChars'
> {
  /** `open`: valid JSON that stops short. */
  state: Arguments['state']
  /** Null if it was never dispatched. */
  result: ToolRun['result'] | null
  cutPoint: CutPoint | null
}

export interface InspectedAttempt extends Omit<Step, 'calls' | 'finding'> {
  finding: Omit<Finding, 'calls'> | null
  endedIn: BlockKind | null
  reasoningChars: number
  textChars: number
  /** Set when the stream stopped in text or reasoning. */
  cutPoint: CutPoint | null
  calls: InspectedCall[]
  /** Tools that a code-mode program called. */
  dispatches: { id: string; name: string; path: string | null; result: ToolRun['result'] }[]
}

type Details = Omit<InspectedAttempt, 'finding'>

export interface Inspection {
  schema: 'cutoff.inspect/1'
  session: Omit<SessionSteps, 'steps'> & { attempts: number }
  attempts: InspectedAttempt[]
  problems: Problem[]
}

class Chooser implements Collector {
  /** Each finding is whole only once the log has been read. */
  readonly chosen: { details: Details; finding: Finding | null }[] = []
  count = 0
  last: Pick<Attempt, 'turn' | 'step'> | null = null

  constructor(private readonly options: InspectOptions) {}

  attempt(attempt: Attempt, finding: Finding | null): void {
    this.count++
    this.last = { turn: attempt.turn, step: attempt.step }
    const { turn = attempt.turn, step = attempt.step, all } = this.options
    const chosen = all || this.options.turn !== undefined || this.options.step !== undefined || finding
    if (chosen && turn === attempt.turn && step === attempt.step)
      this.chosen.push({ details: detailsOf(attempt, finding), finding })
  }
}

/** `session` is a log, a session's folder or an id prefix. With no turn or step, gives the attempts with a finding. */
export async function inspect(session: string, options: InspectOptions = {}): Promise<Inspection> {
  const { member, problems } = await loadOne(session, options, () => new Chooser(options))
  const { detail } = member
  if (detail.chosen.length === 0 && (options.turn !== undefined || options.step !== undefined)) {
    const range = detail.last ? `its last is at turn ${detail.last.turn} step ${detail.last.step}` : 'it has none'
    throw new InputError(`${session} has no attempt at that turn and step: ${range}`)
  }
  return {
    schema: 'cutoff.inspect/1',
    session: { ...summaryOf(member), attempts: detail.count },
    attempts: detail.chosen.map(({ details, finding }) => ({ ...details, finding: finding && withoutCalls(finding) })),
    problems,
  }
}

/** The attempt lists its own calls, in more detail. */
const withoutCalls = ({ calls: _, ...finding }: Finding): Omit<Finding, 'calls'> => finding

function detailsOf(attempt: Attempt, finding: Finding | null): Details {
  const { reasoning, text, endedIn } = attempt.reply()
  const calls = judgeCalls(attempt)
  const endedByItself = attempt.finish === 'stop' || attempt.finish === 'tool-calls'
  const stoppedInProse = (!endedByItself || finding?.kind === 'masked-truncation') && endedIn && endedIn !== 'tool-call'
  const ownLines = new Set(calls.map(({ run }) => run?.line))
  const programRuns = attempt.runs().filter((run) => !ownLines.has(run.line))
  return {
    ...stepOf(attempt, finding),
    endedIn,
    reasoningChars: reasoning.length,
    textChars: text.length,
    cutPoint: stoppedInProse ? cutPointOf(endedIn === 'text' ? text : reasoning, null, null) : null,
    calls: calls.map(inspectCall),
    dispatches: programRuns.map((run) => {
      const { path } = actionWith(run.name, run.arguments() ?? {}, attempt.tools)
      return { id: run.callId, name: run.name, path, result: run.result }
    }),
  }
}

function inspectCall({ call, args, run, finding }: JudgedCall): InspectedCall {
  const { id, name, argumentChars, complete, executed, path, streamedChars } = finding
  const state = complete ? 'complete' : args.state
  const cutPoint =
    !complete && args.open ? cutPointOf(args.open.text ?? listIn(call, args.open.key), args.open.key, path) : null
  return {
    id,
    name,
    argumentChars,
    complete,
    state,
    executed,
    result: run?.result ?? null,
    path,
    streamedChars,
    cutPoint,
  }
}

/** An argument that is no string, as the JSON of it that streamed. */
const listIn = ({ arguments: text }: Call, key: string): string =>
  text.slice(text.indexOf(JSON.stringify(key)) + JSON.stringify(key).length).replace(/^\s*:?\s*/, '')
