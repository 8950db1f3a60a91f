// The scenario of `cutoff drill` that plays a finding's fault.
import { readArguments } from '../../session/arguments.js'
import type { Finding } from '../../session/finding.js'
import { toolOf, type ToolTable } from '../../session/tools.js'

export const PLAYED = [
  'oversized-write',
  'complete-then-cut',
  'cut-text',
  'masked-cut',
  'cut-command',
  'silent-start',
  'silent-after-text',
] as const

export type Played = (typeof PLAYED)[number]

/** Null if none does: the drill fills no window, breaks no connection and refuses no request. */
export function scenarioOf(finding: Finding, tools: ToolTable): Played | null {
  const { kind, calls, endedIn, silence, diagnoses } = finding
  if (kind === 'stall') {
    // The drill stalls once, which a harness that retries gets past.
    if (finding.endedTurn && (finding.attempt ?? 1) > 1) return null
    return silence?.where === 'before-first-token' ? 'silent-start' : endedIn === 'text' ? 'silent-after-text' : null
  }
  const open = calls.findLast(({ complete }) => !complete)
  const work = open && toolOf(open.name, readArguments(''), tools).kind
  const isFile = work === 'write' || work === 'edit'
  if (kind === 'masked-truncation') return isFile ? 'masked-cut' : null
  if (kind !== 'output-cap' && kind !== 'server-cap') return null
  if (calls.some(({ complete, executed }) => complete && !executed)) return 'complete-then-cut'
  if (open) return isFile ? 'oversized-write' : work === 'command' || work === 'program' ? 'cut-command' : null
  if (diagnoses.includes('cut-unlogged')) return null
  return endedIn === 'text' ? 'cut-text' : null
}
