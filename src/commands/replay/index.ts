// Runs the engine over each recorded cut, stall and overflow.
import { censusOf, type Census } from '../../census/census.js'
import { droppedCalls, isCut } from '../../census/cost.js'
import { digestOf } from '../../census/delivery-keys.js'
import { load, type LoadOptions, type Loaded } from '../../census/load.js'
import { noting, recall, type Member } from '../../census/member.js'
import type { PolicyName } from '../../engine/policy.js'
import { readEach } from '../../logs/read.js'
import { groupBy, sumOf } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { argumentChars, isTextFinished, recordedFigures, replayCut } from './cuts.js'
import { isReplayed, recordedFailure, replayFailure } from './failures.js'
import type { Setup, Tuning } from './play.js'
import { eachRecording, hasRecordings, type FailureRecording, type Recording } from './recording.js'
import {
  recordingKey,
  type RecordedCut,
  type Replay,
  type ReplayReport,
  type Replayed,
  type Subject,
  type Variant,
} from './report.js'

export interface ReplayOptions extends LoadOptions, Tuning {
  /** By default: each policy, and `corrected` with escalation, side by side. */
  policy?: PolicyName
  /** Treat the cap as a default that the policy may raise. A log does not say who chose it. */
  escalate?: boolean
}

/** Far above any file that a model writes, and low enough to simulate at once. */
const LARGEST_SIZE = 10_000_000

/** Replays every cut, stall and overflow in the logs under `paths`. */
export async function replay(paths: readonly string[] = [], options: ReplayOptions = {}): Promise<ReplayReport> {
  return (await censusAndReplay(paths, options)).replay
}

/** With more cuts, it is quicker to read a few logs once more than to find each cut's largest deliverable. */
const MANY_CUTS = 50

/** With `listed`, only the cuts that it picks are sure to get their largest deliverable. */
export async function censusAndReplay(
  paths: readonly string[],
  options: ReplayOptions,
  listed?: (report: ReplayReport) => RecordedCut[],
): Promise<{ census: Census; replay: ReplayReport; loaded: Loaded }> {
  setupsOf(options)
  const loaded = await load(paths, options)
  const census = await censusOf(loaded)
  const { selected } = loaded
  const isBrief = listed && sumOf(selected, ({ findings }) => findings.filter(isCut).length) > MANY_CUTS
  const report = await replayOf(
    { selected, problems: census.problems },
    isBrief ? { ...options, findLargest: false } : options,
  )
  if (isBrief) {
    const { replays, problems } = await replayOf({ selected, problems: report.problems }, options, listed(report))
    const fuller = groupBy(replays, recordingKey)
    report.replays = report.replays.map((one) => fuller.get(recordingKey(one))?.shift() ?? one)
    report.problems = problems
  }
  return { census, loaded, replay: report }
}

type Results = Pick<ReplayReport, 'recorded' | 'replays' | 'skipped'>

/** For sessions whose deliveries `censusOf` has settled. Each that has something to replay is read again. */
export async function replayOf(
  { selected, problems: known }: Loaded,
  options: ReplayOptions,
  only?: readonly RecordedCut[],
): Promise<ReplayReport> {
  const setups = setupsOf(options)
  const problems = [...known]
  const { cap, trace } = options
  const chosen = only && groupBy(only, ({ file }) => file)
  const members = selected.filter((member) => chosen?.has(member.file) ?? (cap !== undefined || hasRecordings(member)))
  const kind = only ? 'listed' : options.findLargest === false ? 'brief' : 'replays'
  const results = await readEach(members, (member) => {
    const lines = chosen?.get(member.file)?.map(({ line }) => line)
    const work = (): Promise<Results> => replayMember(member, setups, cap, lines)
    // A trace quotes the log, and a backtest can have results for every response.
    const isKept = member.index.isOn && !trace && cap === undefined
    return (isKept ? recall(member, kind, basisOf(member, [setups, lines]), work) : work()).catch(noting(problems))
  })
  selected[0]?.index.save()
  return {
    schema: 'cutoff.replay/1',
    sessions: selected.length,
    cap: cap ?? null,
    recorded: results.flatMap((own) => own?.recorded ?? []),
    replays: results.flatMap((own) => own?.replays ?? []),
    skipped: results.flatMap((own) => own?.skipped ?? []),
    problems,
  }
}

/** Besides its log, a session's replays rest on the options, and on what its relatives delivered. */
function basisOf({ findings }: Member, options: unknown): string {
  // `Infinity` would be `null`, like a figure that is missing.
  const exact = (_: string, value: unknown): unknown => (typeof value === 'number' ? String(value) : value)
  return digestOf(JSON.stringify([options, findings.map(({ calls }) => calls)], exact))
}

const SUBJECTS: readonly Subject[] = ['cut', 'backtest', 'failure']

/** Each recording is played while the log is read, and only its results are kept. */
async function replayMember(
  member: Member,
  setups: readonly Setup[],
  cap: number | undefined,
  lines?: readonly number[],
): Promise<Results> {
  const { header, label } = member
  const recorded: RecordedCut[] = []
  const replays: Replay[] = []
  const add = async (
    subject: Subject,
    { at, finding }: Recording | FailureRecording,
    logged: Logged,
    run: (setup: Setup) => Promise<Replayed>,
  ): Promise<void> => {
    const place = { session: header.id, ...at, subject }
    recorded.push({ ...place, label, simulated: header.simulated, kind: finding?.kind ?? null, ...logged })
    for (const setup of setups) {
      // A copy, since a part of a string, such as a trace quotes, keeps all of it in memory.
      replays.push(structuredClone({ ...place, policy: setup.policy, escalate: setup.escalate, ...(await run(setup)) }))
    }
  }
  const abridged = await eachRecording(member, cap, async (one) => {
    if (lines?.includes(one.at.line) === false) return
    if ('cut' in one)
      return add(one.finding ? 'cut' : 'backtest', one, loggedCut(one), (setup) => replayCut(one, setup))
    if (!isReplayed(one, setups)) return
    const logged = { ...recordedFailure(one, one.attempts), argumentChars: 0, recoveredLater: 0, halfRun: 0 }
    await add('failure', one, logged, (setup) => replayFailure(one, setup))
  })
  const bySubject = (a: { subject: Subject }, b: typeof a): number =>
    SUBJECTS.indexOf(a.subject) - SUBJECTS.indexOf(b.subject)
  const skipped = abridged.map((at) => ({ session: header.id, ...at }))
  return { recorded: recorded.sort(bySubject), replays: replays.sort(bySubject), skipped }
}

type Logged = Omit<RecordedCut, keyof Recording['at'] | 'session' | 'label' | 'simulated' | 'subject' | 'kind'>

function loggedCut(recording: Recording): Logged {
  const { finding, cut, sequel, turn } = recording
  const figures = recordedFigures(recording, [cut, ...sequel], turn.line)
  const recovered = finding ? droppedCalls(finding).filter(({ delivery }) => delivery === 'recovered').length : null
  const recoveredLater =
    recovered === null ? 0 : recovered - figures.delivered + Number(isTextFinished([cut, ...sequel]))
  const halfRun =
    finding?.calls.filter((call) => call.delivery === 'partial' || (call.succeeded && !call.complete)).length ?? 0
  return { ...figures, argumentChars: argumentChars(cut.reply.calls), recoveredLater, halfRun }
}

const SIDE_BY_SIDE: readonly Variant[] = [
  { policy: 'dsh', escalate: false },
  { policy: 'qwen-code', escalate: false },
  { policy: 'corrected', escalate: false },
  { policy: 'corrected', escalate: true },
]

function setupsOf(options: ReplayOptions): Setup[] {
  const { policy, escalate = false, size, cap, findLargest, trace, idleMs, lifetimeMs } = options
  const { maxCallCuts, maxTextCuts, maxPieces } = options
  const tuning = {
    size,
    cap,
    findLargest,
    trace,
    idleMs,
    lifetimeMs,
    maxCallCuts,
    maxTextCuts,
    maxPieces,
  } satisfies Record<keyof Tuning, unknown>
  if (policy === 'dsh' && escalate) throw new InputError('--escalate needs another policy: dsh never escalates')
  if ((size ?? 0) > LARGEST_SIZE) throw new InputError(`--size: at most ${LARGEST_SIZE} characters`)
  const variants = policy || escalate ? [{ policy: policy ?? 'corrected', escalate }] : SIDE_BY_SIDE
  return variants.map((variant) => ({ ...variant, tuning }))
}
