// Replays one step that stalled, overflowed or paused.
import { sumKnown } from '../../census/cost.js'
import type { Policy } from '../../engine/policy.js'
import { streamedChars, streamedToEnd } from '../../session/reply.js'
import { elapsed } from '../../session/time.js'
import { FailurePorts } from './failure-ports.js'
import { engineFigures, play, policyOf, type Setup } from './play.js'
import type { FailureRecording, RecordedAttempt } from './recording.js'
import type { Figures, Replayed } from './report.js'

/** Failed attempts report no usage, so what they streamed is unknown unless it is nothing. */
const tokensOf = ({ usage, reply }: RecordedAttempt): number | null =>
  usage?.outputTokens ?? (streamedChars(reply) === 0 ? 0 : null)

export function recordedFailure({ turn }: FailureRecording, played: readonly RecordedAttempt[]): Figures {
  const last = played.at(-1)!
  const answered = streamedToEnd(last.finish)
  const failed = (answered ? played.slice(0, -1) : played).map(tokensOf)
  const all = played.map(tokensOf)
  return {
    outcome: answered ? 'answered' : turn.ending,
    deliverables: 1,
    delivered: Number(answered),
    requests: played.length,
    outputTokens: all.includes(null) ? null : sumKnown(all),
    discardedTokens: failed.includes(null) ? null : sumKnown(failed),
    durationMs: elapsed(played[0]!.startedAt, last.endedAt),
  }
}

/** A pause ended well, so it is replayed only if a guard would have cut it short. */
export function isReplayed({ finding }: FailureRecording, setups: readonly Setup[]): boolean {
  return (
    finding.kind !== 'pause' ||
    setups.some((setup) => {
      const { idleMs, lifetimeMs } = policyFor(setup, 1).guards
      return (finding.silence?.ms ?? 0) >= (idleMs || Infinity) || (finding.durationMs ?? 0) >= (lifetimeMs || Infinity)
    })
  )
}

const keepsLoggedSettings = ({ policy, tuning }: Setup): boolean =>
  policy === 'dsh' && tuning.idleMs === undefined && tuning.lifetimeMs === undefined

/** DSH logs neither its timeout nor its number of retries, so its own policy takes them from what happened. */
function policyFor(setup: Setup, attempts: number): Policy {
  const policy = policyOf(setup)
  if (!keepsLoggedSettings(setup)) return policy
  const { transport } = policy.retryDelaysMs
  const delays = Array.from({ length: attempts }, (_, retry) => transport[retry] ?? transport.at(-1)!)
  const retried = { transport: delays, invalid: delays, 'rate-limit': delays, server: delays }
  return { ...policy, guards: { idleMs: 0, lifetimeMs: 0 }, retryDelaysMs: { ...policy.retryDelaysMs, ...retried } }
}

export async function replayFailure(recording: FailureRecording, setup: Setup): Promise<Replayed> {
  const { attempts } = recording
  const first = attempts[0]!
  const asLogged = keepsLoggedSettings(setup)
  const policy = policyFor(setup, attempts.length - 1)
  const ports = new FailurePorts(attempts, policy.guards)
  // What the response then does is no part of this replay; if it was cut, that has a replay of its own.
  const alone: Policy = { ...policy, escalatedCap: null, maxTextCuts: 0, onCut: 'refuse', compactsAtWindow: false }
  const result = await play(recording, first, setup, alone, ports, ({ type }) => type === 'response' || ports.exhausted)
  const answered = result.trace.at(-1)?.type === 'response'
  const { played, exhausted } = ports
  const figures = {
    ...engineFigures(result, setup),
    continuations: result.trace.filter((event) => event.type === 'retry' && event.keepText).length,
  }
  if (asLogged) {
    const logged = recordedFailure(recording, played)
    return { ...figures, ...logged, outcome: answered || exhausted ? logged.outcome : result.outcome }
  }
  return {
    ...figures,
    outcome: answered ? 'answered' : exhausted ? 'unknown' : result.outcome,
    deliverables: 1,
    delivered: Number(answered),
    requests: result.trace.filter(({ type }) => type === 'request').length,
    durationMs: first.durationMs === null ? null : result.trace.at(-1)!.atMs,
    basis: ports.prolonged ? 'assumed' : 'recorded',
    estimated: ports.prolonged || played.some((attempt) => tokensOf(attempt) === null),
  }
}
