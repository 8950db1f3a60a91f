import { streamedToEnd } from '../session/reply.js'
import { LONG_SILENCE_MS, isLong } from '../session/time.js'
import { STATED, type Diagnosis, type Refinement } from './diagnosis.js'
import { failureOf } from './failures.js'
import { SMALLER_CALLS, quiet, reported } from './phrases.js'

const SILENT_CODES = new Set<string | null>(['TIMEOUT', 'TRANSPORT', 'STREAM_CLOSED'])
const IDLE_TIMEOUT = /stream idle timeout/

export const stall: Diagnosis = {
  kind: 'stall',
  phrases: [IDLE_TIMEOUT],
  detect(attempt) {
    const failure = failureOf(attempt)
    if (failure?.code === 'TIMEOUT' && IDLE_TIMEOUT.test(failure.message)) return STATED
    const mayHaveStalled = failure ? SILENT_CODES.has(failure.code) : attempt.finish === 'cancelled'
    if (!mayHaveStalled || !isLong(attempt.timing().finalSilence)) return null
    return { inferredFrom: [failure ? 'silence-before-failure' : 'silence-before-cancel'] }
  },
  measure(attempt) {
    const silence = attempt.timing().finalSilence
    const isWhole = silence?.where === 'tool-call' && attempt.reply().calls.every((call) => call.complete)
    return { silence: isWhole ? { ...silence, where: 'after-content' } : silence }
  },
  cause: (finding) =>
    finding.silence
      ? `The stream went silent for ${quiet(finding)}, which ended the attempt`
      : `The stream stalled, which ended the attempt${reported(finding)}`,
  remedy: (_, { idle }) =>
    `Check the provider and any proxy. Keep retries on, and set ${idle} just above the healthy silences.`,
  signs: {
    'silence-before-failure': 'a long silence came before it broke off',
    'silence-before-cancel': 'a long silence came before the cancel',
  },
}

export const pause: Diagnosis = {
  kind: 'pause',
  detect: (attempt) =>
    streamedToEnd(attempt.finish) && attempt.mayHoldSilence(LONG_SILENCE_MS) && isLong(attempt.timing().longestSilence)
      ? STATED
      : null,
  measure(attempt) {
    const { longestSilence, finalSilence } = attempt.timing()
    const isLast = finalSilence && finalSilence.ms === longestSilence?.ms && finalSilence.where !== 'before-first-token'
    return isLast ? { silence: { ...finalSilence, where: 'after-content' } } : STATED
  },
  cause: (finding) => `The stream went silent for ${quiet(finding)}, then finished`,
  remedy: (_, { idle }) => `Keep ${idle} above this silence, or such responses will be killed.`,
}

/** Some servers send an argument only once it is whole, which for a large file takes minutes. */
export const heldArguments: Refinement = {
  name: 'held-arguments',
  refines: ['stall'],
  detect({ silence, calls }, attempt) {
    const call = attempt.reply().calls.at(-1)
    const isWaiting = call && !call.complete && (call.arguments.trim() === '' || calls.at(-1)?.streamedChars === 0)
    return silence?.where === 'tool-call' && isWaiting ? STATED : null
  },
  cause: (_, cause) =>
    `${cause}. Its text had not begun, so the server may have been holding the arguments back until they were whole`,
  remedy: (_, { idle }) => `${SMALLER_CALLS} Or raise ${idle}, the idle timeout.`,
}
