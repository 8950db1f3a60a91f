// Runs the engine over each recorded cut, stall and overflow.
import { censusOf, type Census } from '../../census/census.js'
import { allOf } from '../../census/collector.js'
import { droppedCalls } from '../../census/cost.js'
import { load, type LoadOptions, type Loaded } from '../../census/load.js'
import type { PolicyName } from '../../engine/policy.js'
import { InputError } from '../../session/session.js'
import { argumentChars, isTextFinished, recordedFigures, replayCut } from './cuts.js'
import { isReplayed, recordedFailure, replayFailure } from './failures.js'
import type { Setup, Tuning } from './play.js'
import { Recorder, hasRecordings, type FailureRecording, type Recording } from './recording.js'
import type { RecordedCut, ReplayReport, Replayed, Subject, Variant } from './report.js'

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

/** Both, from one reading of the logs. */
export async function censusAndReplay(
  paths: readonly string[],
  options: ReplayOptions,
): Promise<{ census: Census; replay: ReplayReport; loaded: Loaded<{ recorder: Recorder }> }> {
  setupsOf(options)
  const loaded = await load(paths, options, {
    newCollector: (file, header) => allOf({ recorder: new Recorder(file, header, options.cap) }),
    needsLog: (summary) => options.cap !== undefined || hasRecordings(summary),
  })
  const census = await censusOf(loaded)
  return { census, loaded, replay: { ...(await replayOf(loaded, options)), problems: census.problems } }
}

/** For sessions whose deliveries `censusOf` has settled. */
export async function replayOf(loaded: Loaded<{ recorder: Recorder }>, options: ReplayOptions): Promise<ReplayReport> {
  const { selected, problems } = loaded
  const setups = setupsOf(options)
  const report: ReplayReport = {
    schema: 'cutoff.replay/1',
    sessions: selected.length,
    cap: options.cap ?? null,
    recorded: [],
    replays: [],
    skipped: [],
    problems,
  }
  for (const { header, label, detail } of selected) {
    const { recordings, backtests, failures, abridged } = detail.recorder
    report.skipped.push(...abridged.map((at) => ({ session: header.id, ...at })))
    const add = async (
      subject: Subject,
      { at, finding }: Recording | FailureRecording,
      logged: Logged,
      run: (setup: Setup) => Promise<Replayed>,
    ): Promise<void> => {
      const place = { session: header.id, ...at, subject }
      report.recorded.push({ ...place, label, simulated: header.simulated, kind: finding?.kind ?? null, ...logged })
      for (const setup of setups)
        report.replays.push({ ...place, policy: setup.policy, escalate: setup.escalate, ...(await run(setup)) })
    }
    for (const one of [...recordings, ...backtests])
      await add(one.finding ? 'cut' : 'backtest', one, loggedCut(one), (setup) => replayCut(one, setup))
    for (const one of failures.filter((failure) => isReplayed(failure, setups))) {
      const logged = { ...recordedFailure(one, one.attempts), argumentChars: 0, recoveredLater: 0, halfRun: 0 }
      await add('failure', one, logged, (setup) => replayFailure(one, setup))
    }
  }
  return report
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
  const { policy, escalate = false, size = 0 } = options
  if (policy === 'dsh' && escalate) throw new InputError('--escalate needs another policy: dsh never escalates')
  if (size > LARGEST_SIZE) throw new InputError(`--size: at most ${LARGEST_SIZE} characters`)
  const variants = policy || escalate ? [{ policy: policy ?? 'corrected', escalate }] : SIDE_BY_SIDE
  return variants.map((variant) => ({ ...variant, tuning: options }))
}
