import { streamedToEnd } from '../session/reply.js'
import { LONG_SILENCE_MS, isLong } from '../session/time.js'
import { STATED, type Diagnosis } from './diagnosis.js'
import { failureOf } from './failures.js'
import { quiet, reported } from './phrases.js'

const SILENT_CODES = new Set<string | null>(['TIMEOUT', 'TRANSPORT', 'STREAM_CLOSED'])

export const stall: Diagnosis = {
  kind: 'stall',
  detect(attempt) {
    const failure = failureOf(attempt)
    if (failure?.code === 'TIMEOUT' && failure.message.includes('stream idle timeout')) return STATED
    const mayHaveStalled = failure ? SILENT_CODES.has(failure.code) : attempt.finish === 'cancelled'
    if (!mayHaveStalled || !isLong(attempt.timing().finalSilence)) return null
    return { inferredFrom: [failure ? 'silence-before-failure' : 'silence-before-cancel'] }
  },
  measure: (attempt) => ({ silence: attempt.timing().finalSilence }),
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
  cause: (finding) => `The stream went silent for ${quiet(finding)}, then finished`,
  remedy: (_, { idle }) => `Keep ${idle} above this silence, or such responses will be killed.`,
}
