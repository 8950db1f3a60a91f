// The providers' words for how a reply ended. One that is not listed is no success.
import type { Finish } from '../session/message.js'

const REASONS = new Map<string, Finish['reason']>([
  ...['stop', 'end_turn', 'stop_sequence', 'eos', 'eos_token', 'completed'].map((word) => [word, 'stop'] as const),
  ...['tool_calls', 'function_call', 'tool_use'].map((word) => [word, 'tool-calls'] as const),
  ...['length', 'max_tokens', 'max_output_tokens', 'model_context_window_exceeded'].map(
    (word) => [word, 'max-tokens'] as const,
  ),
])
const BROKEN_OFF = new Set(['insufficient_system_resource', 'aborted', 'abort', 'error', 'server_timeout', 'failed'])

export function finishOf(word: string): Finish {
  const finish: Finish = { type: 'finish', reason: REASONS.get(word) ?? 'error', native: word }
  if (BROKEN_OFF.has(word)) finish.error = { type: 'server_error', message: `The provider broke off: ${word}.` }
  if (finish.reason === 'max-tokens') finish.cutsLastCall = true
  if (word === 'model_context_window_exceeded') finish.windowFilled = true
  return finish
}

/** A chunk for an error event. */
export function failureOf(error: unknown): Finish {
  const stated = typeof error === 'object' && error !== null ? error : { message: String(error) }
  return { type: 'finish', reason: 'error', error: { message: 'The provider reported an error.', ...stated } }
}
