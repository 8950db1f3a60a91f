// The list of rules, and the three times at which they run: on an attempt, on its finding, and on a whole log.
// An attempt is judged by its own stream. The turn's ending can hide a cut, or cover several, so it plays no part.
import type { Finding } from '../session/finding.js'
import type { Attempt, SettingNames } from '../session/session.js'
import { brokenHistory, emptyHistory } from './broken-history.js'
import { callAsText } from './call-as-text.js'
import { capFillsWindow, capRefused } from './cap-too-high.js'
import { compactionLoop } from './compaction-loop.js'
import { cutUnlogged } from './cut-unlogged.js'
import { maskedTruncation, outputCap, serverCap, windowFilled } from './cuts.js'
import type { Diagnosis, Past, Refinement, Verdict, Worded } from './diagnosis.js'
import { emptyResponse } from './empty-response.js'
import { connectionDropped, otherError, rateLimited, serverError, streamClosed } from './failures.js'
import { hiddenWindow } from './hidden-window.js'
import { malformedArguments } from './malformed-arguments.js'
import { namelessCall } from './nameless-call.js'
import { hugeResult, overflow } from './overflow.js'
import { SIGNS } from './phrases.js'
import { reasoningHeavy } from './reasoning-heavy.js'
import { repetition } from './repetition.js'
import { heldArguments, pause, stall } from './silences.js'
import { cancelled, unfinished } from './stopped.js'
import { unclosedArguments } from './stops-at-one-count.js'
import { summaryCut } from './summary-cut.js'
import { brokeWhileFlowing, timeLimit } from './time-limit.js'

export type { Worded }

export const DIAGNOSES: readonly Diagnosis[] = [
  outputCap,
  windowFilled,
  serverCap,
  maskedTruncation,
  callAsText,
  namelessCall,
  malformedArguments,
  stall,
  emptyResponse,
  pause,
  overflow,
  connectionDropped,
  streamClosed,
  rateLimited,
  serverError,
  otherError,
  cancelled,
  unfinished,
  summaryCut,
  compactionLoop,
]

export const REFINEMENTS: readonly Refinement[] = [
  cutUnlogged,
  reasoningHeavy,
  unclosedArguments,
  hiddenWindow,
  capRefused,
  brokenHistory,
  emptyHistory,
  hugeResult,
  capFillsWindow,
  heldArguments,
  brokeWhileFlowing,
  timeLimit,
  repetition,
]

export const RULES = [...DIAGNOSES, ...REFINEMENTS]
const DETECTORS = DIAGNOSES.filter(({ detect }) => detect)
const BY_KIND = new Map(DIAGNOSES.map((diagnosis) => [diagnosis.kind, diagnosis]))

export const stopsWorkUntil = ({ kind }: Worded): Diagnosis['stopsWorkUntil'] => BY_KIND.get(kind)?.stopsWorkUntil

/** Null for an attempt that went normally. */
export function diagnose(attempt: Attempt, past: Past): Verdict | null {
  const { signs } = attempt
  if (signs?.kind) return { kind: signs.kind, inferredFrom: signs.inferredFrom }
  for (const diagnosis of DETECTORS) {
    const facts = diagnosis.detect!(attempt, past)
    if (facts) return { kind: diagnosis.kind, ...facts }
  }
  return null
}

export function refine(finding: Finding, attempt: Attempt, past: Past): Finding {
  Object.assign(finding, BY_KIND.get(finding.kind)?.measure?.(attempt, past))
  for (const { name, refines, detect } of REFINEMENTS) {
    const facts = refines.includes(finding.kind) && detect?.(finding, attempt, past)
    if (facts) Object.assign(finding, facts).diagnoses.push(name)
  }
  return finding
}

/** The session's findings, with any that belong to no attempt put among them by line. */
export function review(session: Past, source: Pick<Finding, 'file' | 'harness'>): Finding[] {
  const findings = [...session.findings]
  for (const added of RULES.flatMap((rule) => rule.review?.(session, source) ?? []))
    findings.splice(findings.findLastIndex(({ line }) => line <= added.line) + 1, 0, added)
  return findings
}

export interface Explanation {
  cause: string
  remedy: string
}

export function wordsFor(
  finding: Worded,
  { settings, remedies }: { settings: SettingNames; remedies?: Readonly<Record<string, string>> },
): Explanation {
  const diagnosis = BY_KIND.get(finding.kind) ?? otherError
  // A finding that an earlier release saved has no `diagnoses`.
  const refinements = REFINEMENTS.filter(({ name }) => finding.diagnoses?.includes(name))
  const cause = refinements.reduce((text, rule) => rule.cause?.(finding, text) ?? text, diagnosis.cause(finding))
  const signs = finding.inferredFrom.map((sign, index, all) => {
    const words = SIGNS[sign] ?? RULES.find((rule) => rule.signs?.[sign])?.signs?.[sign] ?? sign
    return index > 0 && index === all.length - 1 ? `and ${words}` : words
  })
  return {
    cause: `${cause}${signs.length > 0 ? ` (inferred: ${signs.join(', ')})` : ''}.`,
    remedy:
      refinements.findLast(({ remedy }) => remedy)?.remedy?.(finding, settings) ??
      remedies?.[finding.kind] ??
      diagnosis.remedy(finding, settings),
  }
}
