import type { Recovery } from '../../relay/index.js'
import { number, plural, safe } from '../../session/format.js'

const REASONS: Readonly<Record<NonNullable<Recovery['reason']>, string>> = {
  'no-progress': 'the model did not finish it',
  refused: 'the provider refused a follow-up',
  silent: 'the provider went silent',
  'window-full': 'the context window is full',
  'given-up-before': 'it failed earlier in this conversation',
}

const OUTCOMES: Readonly<Record<Recovery['outcome'], string>> = {
  recovered: 'recovered',
  'gave-up': 'passed on as it was',
  broken: 'connection broken, for the harness to retry',
  cancelled: 'the harness hung up',
}

export function recoveryLine({
  cut,
  tool,
  outcome,
  reason,
  requests,
  outputTokens,
  keptTokens,
  estimated,
}: Recovery): string {
  const what = cut === 'stall' ? 'stalled reply' : `cut ${cut === 'call' ? `${safe(tool ?? 'nameless')} call` : cut}`
  const tokens = `${estimated ? '~' : ''}${number(outputTokens)} tokens spent${outcome === 'recovered' ? `, ~${number(keptTokens)} kept` : ''}`
  return `${what}: ${OUTCOMES[outcome]}${reason ? `, since ${REASONS[reason]}` : ''} (${plural(requests, 'request')}, ${tokens})`
}
