// Failed attempts that their code or status explains.
import type { FailureKind } from '../session/finding.js'
import type { Attempt, Failure } from '../session/session.js'
import { STATED, type Diagnosis, type Worded } from './diagnosis.js'
import { reported, where } from './phrases.js'

/** How to judge a stream that the log shows no end for, in a turn that went on. */
const BROKE_OFF: Failure = { code: 'STREAM_CLOSED', message: '', status: null }

export const failureOf = ({ finish, failure }: Attempt): Failure | null =>
  finish === 'error' ? (failure ?? BROKE_OFF) : null

export const statusOf = ({ code, status }: Failure): number | null =>
  status ?? (Number(/^HTTP_(\d+)$/.exec(code ?? '')?.[1]) || null)

const KINDS_BY_CODE = new Map<string | null, FailureKind>([
  ['TRANSPORT', 'connection-dropped'],
  ['STREAM_CLOSED', 'stream-closed'],
  ['RATE_LIMIT', 'rate-limited'],
  ['SERVER', 'server-error'],
])

export function kindByCode(failure: Failure): FailureKind {
  const status = statusOf(failure) ?? 0
  return KINDS_BY_CODE.get(failure.code) ?? (status === 429 ? 'rate-limited' : status >= 500 ? 'server-error' : 'error')
}

const failed = (kind: FailureKind, what: (finding: Worded) => string, remedy: string): Diagnosis => ({
  kind,
  detect: (attempt) => (attempt.finish === 'error' && kindByCode(failureOf(attempt)!) === kind ? STATED : null),
  cause: (finding) => what(finding) + reported(finding),
  remedy: () => remedy,
})

export const connectionDropped = failed(
  'connection-dropped',
  (finding) => `The connection failed${where(finding)}`,
  'Check the network and any proxy, and keep retries on.',
)

export const streamClosed = failed(
  'stream-closed',
  (finding) => `The stream ended${where(finding)} without its terminator`,
  'Check any proxy in between, and keep retries on.',
)

export const rateLimited = failed(
  'rate-limited',
  () => 'The provider refused the request as over its rate limit',
  'Run fewer sessions at once, or raise the quota.',
)

export const serverError = failed(
  'server-error',
  () => 'The provider failed',
  "Try again later, and check the provider's status.",
)

export const otherError = failed('error', () => 'The attempt failed', "Fix what the provider's message names.")
