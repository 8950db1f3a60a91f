// Judges one attempt by its own stream. The turn's ending can hide a cut, or cover several, so it plays no part.
import { readArguments, type Arguments } from '../session/arguments.js'
import { cutInError, cutOf, isUnclosed, type Inference } from '../session/cut.js'
import type { CallFinding, FailureKind, Finding, FindingKind } from '../session/finding.js'
import { soundsLikeOverflow } from '../session/overflow.js'
import { streamedChars, streamedToEnd, type Call, type NormalFinish } from '../session/reply.js'
import type { Attempt, Failure, Locator, ToolRun } from '../session/session.js'
import { LONG_SILENCE_MS, elapsed, isoTime, type Silence } from '../session/time.js'
import { actionOf, type Action } from '../session/tools.js'

export interface Verdict {
  kind: FindingKind
  inferredFrom: Inference[]
}

const stated = (kind: FindingKind): Verdict => ({ kind, inferredFrom: [] })

/** Null for an attempt that went normally. */
export function judge(attempt: Attempt): Verdict | null {
  const { finish, signs } = attempt
  if (signs?.kind) return { kind: signs.kind, inferredFrom: signs.inferredFrom }
  if (streamedToEnd(finish)) return judgeResponse(attempt, finish)
  if (finish === 'cancelled' && isLong(attempt.timing().finalSilence))
    return { kind: 'stall', inferredFrom: ['silence-before-cancel'] }
  return finish === 'error' ? judgeFailure(attempt) : stated(finish)
}

function judgeResponse(attempt: Attempt, finish: NormalFinish): Verdict | null {
  const cut = cutOf({ finish, usage: attempt.usage, limits: attempt.limits, reply: () => attempt.reply() })
  if (cut) return { ...cut, inferredFrom: [...(attempt.signs?.inferredFrom ?? []), ...cut.inferredFrom] }
  if (attempt.mayHaveBadArguments() && hasBadArguments(attempt))
    return attempt.limits.cap === null && callsWithRuns(attempt).some(ranInPart)
      ? { kind: 'masked-truncation', inferredFrom: ['cap-not-logged', 'arguments-unclosed'] }
      : stated('malformed-arguments')
  if (!attempt.answered()) return stated('empty-response')
  const paused = attempt.mayHoldSilence(LONG_SILENCE_MS) && isLong(attempt.timing().longestSilence)
  return paused ? stated('pause') : null
}

const hasBadArguments = (attempt: Attempt): boolean => attempt.reply().calls.some((call) => !call.complete)

/** Its arguments never closed, and it ran to success on a copy that was closed for it. */
export const ranInPart = ({ call, run }: Pick<JudgedCall, 'call' | 'run'>): boolean =>
  run?.result === 'succeeded' && isUnclosed(call)

const isLong = (silence: Silence | null): boolean => silence !== null && silence.ms >= LONG_SILENCE_MS

const KINDS_BY_CODE = new Map<string | null, FailureKind>([
  ['CONTEXT_WINDOW_EXCEEDED', 'context-window-exceeded'],
  ['TRANSPORT', 'connection-dropped'],
  ['STREAM_CLOSED', 'stream-closed'],
  ['RATE_LIMIT', 'rate-limited'],
  ['SERVER', 'server-error'],
  ['EMPTY_RESPONSE', 'empty-response'],
])
const SILENT_CODES = new Set<string | null>(['TIMEOUT', 'TRANSPORT', 'STREAM_CLOSED'])

/** How to judge a stream that the log shows no end for, in a turn that went on. */
const STREAM_BROKE_OFF: Failure = { code: 'STREAM_CLOSED', message: '', status: null }

export const isBadRequest = (failure: Failure | null): boolean =>
  failure?.status === 400 || failure?.code === 'INVALID_REQUEST' || failure?.code === 'HTTP_400'

export const SAYS_BAD_JSON = /(?:input|arguments) (?:is|are) (?:invalid|not (?:a |valid )?)/i

/** The same code is given for a stream that broke in other ways, which leaves a sound call unclosed too. */
const refusedArguments = (attempt: Attempt, message: string): boolean =>
  SAYS_BAD_JSON.test(message) || attempt.reply().calls.some((call) => !call.complete && !isUnclosed(call))

function judgeFailure(attempt: Attempt): Verdict {
  const { usage, limits } = attempt
  const failure = attempt.failure ?? STREAM_BROKE_OFF
  const { code, message, status } = failure
  const cut = cutInError(failure, { usage, limits, reply: () => attempt.reply() })
  if (cut) return cut
  if (code === 'MALFORMED_RESPONSE' && hasBadArguments(attempt) && refusedArguments(attempt, message))
    return stated('malformed-arguments')
  if (code === 'TIMEOUT' && message.includes('stream idle timeout')) return stated('stall')
  if (SILENT_CODES.has(code) && isLong(attempt.timing().finalSilence))
    return { kind: 'stall', inferredFrom: ['silence-before-failure'] }
  const kind = KINDS_BY_CODE.get(code)
  if (kind) return stated(kind)
  const httpStatus = status ?? Number(/^HTTP_(\d+)$/.exec(code ?? '')?.[1])
  if (httpStatus === 429) return stated('rate-limited')
  if (httpStatus >= 500) return stated('server-error')
  if (soundsLikeOverflow(message)) return { kind: 'context-window-exceeded', inferredFrom: ['overflow-wording'] }
  return stated('error')
}

export interface JudgedCall {
  call: Call
  args: Arguments
  action: Action
  run: ToolRun | undefined
  finding: CallFinding
}

/** Every call that the attempt began, with its run if it was dispatched. */
export function callsWithRuns(attempt: Attempt): Pick<JudgedCall, 'call' | 'run'>[] {
  const runs = attempt.runs()
  return attempt.reply().calls.map((call) => {
    // Providers choose the ids, and some repeat them, so each run is matched once.
    const index = runs.findIndex(({ callId }) => callId === call.id)
    return { call, run: index < 0 ? undefined : runs.splice(index, 1)[0] }
  })
}

/** The line of its last tool call, or else its own. Only what comes after this is "later". */
export const lastLineOf = (attempt: Attempt): number => attempt.runs().at(-1)?.line ?? attempt.line

/** Every call that the attempt began, with what became of it. */
export function judgeCalls(attempt: Attempt): JudgedCall[] {
  return callsWithRuns(attempt).map(({ call, run }) => {
    const args = readArguments(call.arguments)
    const action = actionOf(call.name, args)
    const finding: CallFinding = {
      id: call.id,
      name: call.name,
      argumentChars: call.abridged ? null : call.arguments.length,
      complete: call.complete,
      executed: run !== undefined,
      succeeded: run?.result === 'succeeded',
      path: action.path,
      delivery: null,
      streamedChars: call.abridged ? null : (action.payload?.length ?? (action.payloadKey === null ? null : 0)),
      laterCall: null,
      recoveredChars: null,
      shrunk: false,
    }
    return { call, args, action, run, finding }
  })
}

/** A finding about which nothing is known but its kind and place. */
export function bareFinding({ kind, inferredFrom }: Verdict, at: Locator, time: number | null): Finding {
  const figures = { cap: null, contextWindow: null, promptTokens: null, outputTokens: null, reasoningTokens: null }
  const details = { reasoningShare: null, durationMs: null, endedIn: null, silence: null, failure: null }
  const causes = { statedWindow: null, previousPromptTokens: null, causedBy: null }
  const { file, line, turn, step, attempt } = at
  const place = { turn, step, attempt, file, line, time: isoTime(time), cwd: null, model: null }
  return { kind, inferredFrom, ...place, ...figures, ...details, ...causes, endedTurn: false, turnMs: null, calls: [] }
}

export function findingOf(verdict: Verdict, attempt: Attempt, file: string, calls: readonly JudgedCall[]): Finding {
  const { line, turn, step, failure } = attempt
  const reply = attempt.reply()
  return {
    ...bareFinding(verdict, { file, line, turn, step, attempt: attempt.attempt }, attempt.endedAt),
    cwd: attempt.cwd,
    model: attempt.model,
    ...attempt.limits,
    ...attempt.usage,
    durationMs: elapsed(attempt.startedAt, attempt.endedAt),
    reasoningShare: Math.round((100 * reply.reasoning.length) / (streamedChars(reply) || 1)) / 100,
    endedIn: reply.endedIn,
    silence: silenceOf(verdict.kind, attempt),
    failure,
    statedWindow: verdict.kind === 'context-window-exceeded' ? statedWindow(failure) : null,
    calls: calls.map((call) => call.finding),
  }
}

function silenceOf(kind: FindingKind, attempt: Attempt): Silence | null {
  if (kind === 'stall') return attempt.timing().finalSilence
  const silence = attempt.mayHoldSilence(LONG_SILENCE_MS) ? attempt.timing().longestSilence : null
  return isLong(silence) ? silence : null
}

function statedWindow(failure: Failure | null): number | null {
  const match = /maximum context length (?:is|of) (\d+)|> (\d+) maximum/i.exec(failure?.message ?? '')
  return match ? Number(match[1] ?? match[2]) : null
}
