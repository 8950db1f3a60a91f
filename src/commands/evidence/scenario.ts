// The scenario and the preset of `cutoff drill` that play a finding's fault.
import { isUnlogged } from '../../diagnoses/cut-unlogged.js'
import { harnessNamed } from '../../harnesses/index.js'
import { readArguments } from '../../session/arguments.js'
import { BLOCK_LEFT_OPEN } from '../../session/cut.js'
import type { Finding } from '../../session/finding.js'
import { toolOf, type ToolTable } from '../../session/tools.js'

export const PLAYED = [
  'oversized-write',
  'complete-then-cut',
  'cut-text',
  'masked-cut',
  'cut-command',
  'open-block',
  'withheld-cut',
  'closed-cut',
  'cut-reasoning',
  'silent-start',
  'silent-after-text',
] as const

export type Played = (typeof PLAYED)[number]

/** Null if none does: the drill fills no window, breaks no connection and refuses no request. */
export function scenarioOf(finding: Finding, tools: ToolTable): Played | null {
  const { kind, calls, endedIn, silence, failure } = finding
  if (kind === 'stall') {
    // The drill stalls once, which a harness that retries gets past.
    if (finding.endedTurn && (finding.attempt ?? 1) > 1) return null
    return silence?.where === 'before-first-token' ? 'silent-start' : endedIn === 'text' ? 'silent-after-text' : null
  }
  const last = calls.at(-1)
  const work = last && toolOf(last.name, readArguments(''), tools).kind
  const isFile = work === 'write' || work === 'edit'
  if (kind === 'masked-truncation')
    return !isFile ? null : BLOCK_LEFT_OPEN.test(failure?.message ?? '') ? 'open-block' : 'masked-cut'
  if (kind !== 'output-cap' && kind !== 'server-cap') return null
  if (calls.slice(0, -1).some(({ complete, executed }) => complete && !executed)) return 'complete-then-cut'
  if (isUnlogged(finding)) return 'open-block'
  if (endedIn === 'text' || endedIn === 'reasoning') {
    if (last?.complete && !last.executed) return 'complete-then-cut'
    return endedIn === 'text' ? 'cut-text' : last ? null : 'cut-reasoning'
  }
  // A harness cannot tell a call that the server closed from one that ended just at the limit.
  if (last?.complete) return isFile ? 'closed-cut' : last.executed ? null : 'complete-then-cut'
  if (isFile) return last!.streamedChars === 0 ? 'withheld-cut' : 'oversized-write'
  return work === 'command' || work === 'program' ? 'cut-command' : null
}

export function presetOf(harness: string, provider: string | null): string | null {
  const { presets = {}, presetFor } = harnessNamed(harness) ?? {}
  return presetFor?.(provider) ?? Object.keys(presets)[0] ?? null
}
