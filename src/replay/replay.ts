// Runs the engine over each recorded cut.
import { censusOf, type Census } from '../analysis/census.js'
import { droppedCalls, sumKnown } from '../analysis/cost.js'
import { survey, type SurveyOptions } from '../analysis/survey.js'
import { POLICIES, type Policy, type PolicyName } from '../engine/policy.js'
import { isTextCut } from '../engine/response.js'
import { runTurn, type TurnInput, type TurnResult } from '../engine/turn.js'
import type { CallFinding, FindingKind } from '../session/finding.js'
import type { Locator, Problem } from '../session/session.js'
import { CooperativePorts } from './cooperative-ports.js'
import { RecordedPorts } from './recorded-ports.js'
import { RecordingFold, type RecordedResponse, type Recording } from './recording.js'
import { unfinishedWork, type Basis, type Work } from './work.js'

export interface ReplayOptions extends SurveyOptions, Partial<Pick<Policy, 'maxCallCuts' | 'maxTextCuts'>> {
  /** By default: `dsh`, `corrected`, and `corrected` with escalation, side by side. */
  policy?: PolicyName
  /** Treat the logged cap as a default that `corrected` may raise. A log does not say who chose it. */
  escalate?: boolean
  /** The full size, in characters, of cut work whose size the logs do not show. */
  size?: number
}

/** From the cut response until its work is settled. */
export interface Figures {
  outcome: string
  /** Dropped calls that were deliverables, and cut answers. */
  deliverables: number
  /** Of those, how many arrived within the turn. */
  delivered: number
  requests: number
  outputTokens: number | null
  discardedTokens: number | null
  /** Spent waiting for the model. */
  durationMs: number | null
}

export interface RecordedCut extends Locator, Figures {
  session: string
  label: string | null
  kind: FindingKind
  /** Deliverables that the family made good after the turn had ended. */
  recoveredLater: number
}

export interface ReplayedWork extends Pick<Work, 'kind' | 'path' | 'basis'> {
  tool: string | null
  streamedChars: number
  sizeChars: number
}

export interface Replay extends Locator, Figures {
  session: string
  policy: PolicyName
  /** Escalation was allowed. */
  escalate: boolean
  escalatedTo: number | null
  continuations: number
  compactions: number
  /** Ids of recorded calls that run as they were. */
  executedCalls: string[]
  /** Ids of recorded calls that the model is told did not run. */
  reportedCalls: string[]
  basis: Basis
  /** Tokens and time include simulated responses, so they are estimates. */
  estimated: boolean
  work: ReplayedWork[]
  /** For an assumed file or answer: the largest that the policy would land within its bounds. */
  largestDeliverableChars: number | null
}

export interface ReplayReport {
  schema: 'cutoff.replay/1'
  sessions: number
  recorded: RecordedCut[]
  /** For each cut in `recorded`, one entry for each policy. */
  replays: Replay[]
  problems: Problem[]
}

type Variant = Pick<Replay, 'policy' | 'escalate'>

/** Replays every cut in the logs under `paths`. */
export async function replay(paths: readonly string[] = [], options: ReplayOptions = {}): Promise<ReplayReport> {
  return (await censusAndReplay(paths, options)).replay
}

/** Both, from one reading of the logs. */
export async function censusAndReplay(
  paths: readonly string[],
  options: ReplayOptions,
): Promise<{ census: Census; replay: ReplayReport }> {
  const surveyed = await survey(paths, options, (file, header) => new RecordingFold(file, header))
  const census = await censusOf(surveyed, options)
  const { problems, totals } = census
  const report: ReplayReport = {
    schema: 'cutoff.replay/1',
    sessions: totals.sessions,
    recorded: [],
    replays: [],
    problems,
  }
  for (const { header, label, sink } of surveyed.selected) {
    for (const recording of sink.recordings) {
      const { kind, file, line, turn, step, attempt } = recording.finding
      const at = { session: header.id, turn, step, attempt, file, line }
      const figures = recordedFigures(recording, [recording.cut, ...recording.sequel], recording.turn.line)
      const recovered = droppedCalls(recording.finding).filter(({ delivery }) => delivery === 'recovered').length
      report.recorded.push({ ...at, label, kind, ...figures, recoveredLater: recovered - figures.delivered })
      for (const variant of variantsOf(options))
        report.replays.push({ ...at, ...variant, ...(await replayCut(recording, variant, options)) })
    }
  }
  return { census, replay: report }
}

function variantsOf({ policy, escalate = false }: ReplayOptions): Variant[] {
  if (policy || escalate) return [{ policy: policy ?? 'corrected', escalate }]
  return [
    { policy: 'dsh', escalate: false },
    { policy: 'corrected', escalate: false },
    { policy: 'corrected', escalate: true },
  ]
}

/** A call that ran on repaired arguments has no delivery, but did only part of its work. */
const isOwed = (call: CallFinding): boolean => call.delivery !== null || (call.succeeded && !call.complete)

/** The figures of the recorded responses that were `played`, starting with the cut and reaching up to `lastLine`. */
function recordedFigures(recording: Recording, played: readonly RecordedResponse[], lastLine: number): Figures {
  const { finding, cut, turn } = recording
  const owed = finding.calls.filter(isOwed)
  const inTurn = owed.filter(
    ({ delivery, laterCall }) =>
      delivery === 'recovered' && laterCall?.file === finding.file && laterCall.line <= lastLine,
  )
  return {
    outcome: turn.ending,
    deliverables: owed.length + Number(isTextCut(cut)),
    delivered: inTurn.length,
    requests: played.length,
    outputTokens: sumKnown(played.map(({ usage }) => usage?.outputTokens ?? null)),
    discardedTokens: droppedCalls(finding).length > 0 ? (cut.usage?.outputTokens ?? null) : 0,
    durationMs: sumKnown(played.map(({ durationMs }) => durationMs)),
  }
}

type Replayed = Omit<Replay, keyof Locator | keyof Variant | 'session'>

async function replayCut(recording: Recording, variant: Variant, options: ReplayOptions): Promise<Replayed> {
  const base: Policy = POLICIES[variant.policy]
  const { maxCallCuts = base.maxCallCuts, maxTextCuts = base.maxTextCuts } = options
  const policy = { ...base, maxCallCuts, maxTextCuts }
  const input: TurnInput = { messages: [], limits: recording.limits, capIsUsers: !variant.escalate }
  // A policy that tells the model nothing gets the model's recorded reaction. Any other needs a stand-in.
  if (policy.onCut === 'recover') return simulate(recording, input, policy, unfinishedWork(recording, options.size))
  const ports = new RecordedPorts(recording)
  const result = await runTurn(input, policy, ports)
  const reach = ports.exhausted ? recording.turn.line : (ports.played.at(-1)?.lastLine ?? 0)
  const figures = recordedFigures(recording, ports.played, reach)
  const outcome = ports.exhausted ? figures.outcome : result.outcome
  const basis = {
    basis: 'recorded',
    estimated: false,
    work: [],
    largestDeliverableChars: null,
  } satisfies Partial<Replay>
  return { ...figures, outcome, ...engineFigures(recording, result, ports.ranFromCut), ...basis }
}

/** `executed` holds the indexes, among the cut's calls, of those that ran as they were. */
function engineFigures(
  { finding }: Recording,
  { escalatedTo, continuations, compactions, reportedCalls }: TurnResult,
  executed: readonly string[],
): Pick<Replay, 'escalatedTo' | 'continuations' | 'compactions' | 'executedCalls' | 'reportedCalls'> {
  const idsOf = (indexes: readonly string[]): string[] =>
    finding.calls.filter((_, index) => indexes.includes(String(index))).map(({ id }) => id)
  return {
    escalatedTo,
    continuations,
    compactions,
    executedCalls: idsOf(executed),
    reportedCalls: idsOf(reportedCalls),
  }
}

async function simulate(recording: Recording, input: TurnInput, policy: Policy, works: Work[]): Promise<Replayed> {
  const ports = new CooperativePorts(recording, works)
  const result = await runTurn(input, policy, ports)
  const { calls } = recording.cut.reply
  // After an escalation the cut call is sent again in full, which is not the recorded call running as it was.
  const executed = calls.filter(({ id, complete }) => complete && result.executedCalls.includes(id)).map(({ id }) => id)
  // A complete call that ran in the recording and failed would fail again.
  const arrived = new Set([
    ...ports.delivered.map(({ callId }) => callId),
    ...executed.filter((id) => !recording.cut.succeeded.has(id)),
  ])
  const owedCalls = calls.filter((_, index) => isOwed(recording.finding.calls[index]!))
  const owed = [
    ...owedCalls.map(({ id }) => id),
    ...works.filter(({ kind }) => kind === 'text').map(({ callId }) => callId),
  ]
  const assumed = works.find(({ basis }) => basis === 'assumed')
  return {
    outcome: result.outcome,
    deliverables: owed.length,
    delivered: owed.filter((id) => arrived.has(id)).length,
    requests: result.requests,
    outputTokens: result.outputTokens,
    discardedTokens: result.discardedTokens,
    durationMs: recording.cut.durationMs === null ? null : Math.round(result.durationMs),
    ...engineFigures(recording, result, executed),
    basis: assumed ? 'assumed' : works.some(({ basis }) => basis === 'witnessed') ? 'witnessed' : 'recorded',
    estimated: works.length > 0 || recording.cut.usage === null,
    work: works.map(({ kind, tool, path, streamed, size, basis }) => {
      return { kind, tool: tool || null, path, streamedChars: streamed.length, sizeChars: size, basis }
    }),
    largestDeliverableChars:
      assumed && assumed.kind !== 'call' ? await largest(recording, input, policy, assumed) : null,
  }
}

/** Runs the engine on work that never ends, to see how far it gets before a bound stops it. */
async function largest(recording: Recording, input: TurnInput, policy: Policy, work: Work): Promise<number> {
  const ports = new CooperativePorts(recording, [{ ...work, size: Infinity }])
  await runTurn(input, policy, ports)
  return ports.landableChars
}
