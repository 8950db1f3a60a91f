// What the user, and a subagent's parent, are told of a turn.
import type { Debt } from './debts.js'
import type { Outcome } from './events.js'
import type { CutRecord } from './ledger.js'
import { causeOf } from './notices.js'
import type { Policy } from './policy.js'

export interface Settlement {
  status: 'completed' | 'failed' | 'cancelled'
  /** The answer that a parent gets. */
  text: string
  /** One sentence on how it ended, to follow the agent's name, and then the `explanation`. */
  summary: string
}

const ENDINGS: Readonly<Record<Outcome, string>> = {
  completed: 'finished.',
  'max-tokens': 'ran out of room before it finished.',
  incomplete: 'stopped with its work incomplete.',
  error: 'failed before it finished.',
  aborted: 'was stopped.',
}

function describe(cut: CutRecord): string {
  const calls = cut.calls.map(({ name, argumentChars }) => `${name} (${argumentChars} characters of arguments)`)
  const effect = calls.length > 0 ? `These calls did not run as sent: ${calls.join(', ')}.` : 'No call was lost.'
  const usage = cut.usage ? ` It used ${cut.usage.outputTokens} output tokens.` : ''
  return `A response ${causeOf(cut)}${usage} ${effect}`
}

/** Null when nothing was cut or left unwritten, or the policy says nothing of that. */
export function explanationOf(policy: Policy, cuts: readonly CutRecord[], owed: readonly Debt[]): string | null {
  if (cuts.length + owed.length === 0 || policy.reports === 'nothing') return null
  if (policy.reports === 'room') return 'The response ran out of room.'
  const unwritten = owed.map(({ tool, path, isFile }) =>
    isFile ? `${path ?? 'A file'} was not written.` : `The call to ${tool} was not made again.`,
  )
  return [...new Set(cuts.map(describe)), ...unwritten].join(' ')
}

export function settlementOf(policy: Policy, outcome: Outcome, text: string, explanation: string | null): Settlement {
  const status = outcome === 'completed' ? 'completed' : outcome === 'aborted' ? 'cancelled' : 'failed'
  const detail = policy.reports === 'cause' && explanation !== null ? ` ${explanation}` : ''
  return { status, text, summary: ENDINGS[outcome] + detail }
}
