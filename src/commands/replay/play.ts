// Runs the engine on a scene, under a policy and the user's changes to it.
import type { EngineEvent } from '../../engine/events.js'
import type { Guards } from '../../engine/guards.js'
import { modelRowOf } from '../../engine/model-table.js'
import { POLICIES, type Policy } from '../../engine/policy.js'
import type { Ports } from '../../engine/ports.js'
import type { Message } from '../../session/message.js'
import { runTurn, type TurnResult } from '../../engine/turn.js'
import type { Inference } from '../../session/cut.js'
import type { FailureRecording, RecordedAttempt, Recording } from './recording.js'
import type { Replayed, TraceEntry, Variant } from './report.js'
import { FILLER } from './work.js'

export interface Tuning extends Partial<Pick<Policy, 'maxCallCuts' | 'maxTextCuts' | 'maxPieces'>>, Partial<Guards> {
  /** The full size, in characters, of cut work whose size the logs do not show. */
  size?: number
  /** In place of the logged cap. Whole responses above it are backtested. */
  cap?: number
  /** False leaves out the largest deliverable, which takes a run of its own. */
  findLargest?: boolean
  /** Keep each engine event. */
  trace?: boolean
}

export interface Setup extends Variant {
  tuning: Tuning
}

/** A bound on a behaviour that the policy lacks does not give it that behaviour. */
export function policyOf({ policy, tuning }: Setup): Policy {
  const base = POLICIES[policy]
  const bound = (name: 'maxCallCuts' | 'maxTextCuts' | 'maxPieces'): number =>
    base[name] && (tuning[name] ?? base[name])
  const { idleMs = base.guards.idleMs, lifetimeMs = base.guards.lifetimeMs } = tuning
  return {
    ...base,
    maxCallCuts: bound('maxCallCuts'),
    maxTextCuts: bound('maxTextCuts'),
    maxPieces: bound('maxPieces'),
    guards: { idleMs, lifetimeMs },
  }
}

export interface PlayedTurn extends TurnResult {
  trace: TraceEntry[]
}

const FILLER_IN_TAIL = new RegExp(`${FILLER}+(?=</tail>)`)

function plain(event: EngineEvent): EngineEvent {
  if (event.type === 'fault') return { ...event, fault: { kind: event.fault.kind, message: event.fault.message } }
  if (event.type !== 'notice') return event
  return { ...event, text: event.text.replace(FILLER_IN_TAIL, ({ length }) => `[${length} assumed characters]`) }
}

/** qwen-code does these only when the cap is not the user's. */
const WENT_ON = new Set<Inference>(['request-resent', 'request-continued', 'continuations-used-up'])
const EARLIER_RESULT: Message = { role: 'tool', callId: '', text: '', failed: false }

/** The turn is stopped, and its trace ends, after the first event that `isLast`. */
export async function play(
  scene: Recording | FailureRecording,
  first: RecordedAttempt,
  setup: Setup,
  policy: Policy,
  ports: Ports,
  isLast: (event: EngineEvent) => boolean = () => false,
): Promise<PlayedTurn> {
  const cap = setup.tuning.cap ?? scene.limits.cap
  const believed = setup.escalate ? (modelRowOf(scene.model ?? '')?.outputLimit ?? null) : null
  const stop = new AbortController()
  const trace: TraceEntry[] = []
  const listener = ports.onEvent?.bind(ports)
  ports.onEvent = (event): void => {
    listener?.(event)
    if (!stop.signal.aborted) trace.push({ atMs: Math.round(ports.now()), ...plain(event) })
    if (isLast(event)) stop.abort()
  }
  const wentOn = setup.policy === 'qwen-code' && scene.finding?.inferredFrom.some((sign) => WENT_ON.has(sign))
  const input = {
    // A failure's replay ends at the first response, whatever that holds.
    messages: scene.followsResult && 'cut' in scene ? [EARLIER_RESULT] : [],
    limits: { ...scene.limits, cap },
    capIsUsers: !setup.escalate && !(wentOn && setup.tuning.cap === undefined),
    // The logged cap was accepted, whatever the table believes.
    modelLimit: believed && Math.max(believed, cap ?? 0),
    usedTokens: first.usage?.promptTokens ?? 0,
    subagent: scene.subagent,
    tools: 'cut' in scene ? scene.cut.tools : undefined,
    signal: stop.signal,
  }
  return { ...(await runTurn(input, policy, ports)), trace }
}

/** What every kind of replay takes from the engine, and the defaults for the rest. */
export function engineFigures(result: PlayedTurn, { tuning }: Setup): Replayed {
  const { outcome, requests, outputTokens, discardedTokens, escalatedTo, continuations, compactions, trace } = result
  return {
    outcome,
    deliverables: 0,
    delivered: 0,
    requests,
    outputTokens,
    discardedTokens,
    durationMs: Math.round(result.durationMs),
    escalatedTo,
    continuations,
    compactions,
    executedCalls: [],
    repairedCalls: [],
    reportedCalls: [],
    argumentChars: 0,
    discardedArgumentChars: 0,
    basis: 'recorded',
    estimated: false,
    work: [],
    largestDeliverableChars: null,
    match: null,
    ...(tuning.trace && { trace }),
  }
}
