import type { Totals } from '../census/totals.js'
import { UNKNOWN, minutes } from '../session/format.js'

const line = (name: string, fields: Record<string, number | string | undefined>): string =>
  `${name}: ${Object.entries(fields)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`))
    .join(' ')}`

/** The plain lines that scripts parse: five, and a sixth if any session is simulated. The first has exactly these four keys. */
export function verdictLines(totals: Totals): string[] {
  const { sessions, clean, recovered, lost, unknown, stalls, logs, damaged, unreadable, wastedMs } = totals
  const { completed, maxTokens, ...otherOutcomes } = totals.outcomes
  return [
    line('TRUNCATED_TOOLCALL_CENSUS', {
      sessions,
      max_tokens: totals.maxTokens,
      truncated_toolcall: totals.truncatedToolcall,
      clean,
    }),
    line('SESSION_OUTCOMES', { completed, max_tokens: maxTokens, ...otherOutcomes }),
    line('DELIVERY_CENSUS', {
      dropped_calls: totals.droppedCalls,
      recovered,
      lost,
      unknown,
      wasted_output_tokens: totals.wastedOutputTokens ?? UNKNOWN,
      wasted_minutes: wastedMs === null ? UNKNOWN : minutes(wastedMs),
      // These mark a sum as a lower bound.
      cuts_without_usage: totals.cutsWithoutUsage || undefined,
      cuts_without_times: totals.cutsWithoutTimes || undefined,
      partial: totals.partial,
    }),
    line('STREAM_CENSUS', {
      stalls,
      context_overflows: totals.contextOverflows,
      failed_attempts: totals.failedAttempts,
    }),
    line('READ_CENSUS', { logs, damaged, unreadable }),
    ...(totals.simulated > 0 ? [line('SIMULATED_CENSUS', { simulated: totals.simulated })] : []),
  ]
}
