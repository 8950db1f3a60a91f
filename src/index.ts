// The library: what the commands do, as functions that return what `--json` prints.
export { census, type Census, type SessionReport } from './census/census.js'
export type { Baseline, BaselineEntry } from './commands/check/baseline.js'
export type { Check, CheckOptions, CheckSettings } from './commands/check/index.js'
export type { CheckResult, Reason, Rule } from './commands/check/result.js'
export type { CompareOptions, Comparison, SessionComparison } from './commands/compare/index.js'
export type { DrillComparison } from './commands/compare/drills.js'
export type { Measure, Pair } from './commands/compare/pair.js'
export type { ContextOptions, ContextReport, ContextRequest, LoggedCompaction } from './commands/context/index.js'
export type { Cost } from './census/cost.js'
export type { CutPoint } from './commands/cut-point.js'
export type { Filters } from './census/filters.js'
export type { Incident, IncidentCut } from './census/incidents.js'
export type { InspectOptions, InspectedAttempt, InspectedCall, Inspection } from './commands/inspect/index.js'
export { locate } from './census/locate.js'
export type { ParentNotice } from './census/notices.js'
export type { Salvage, SalvagedFile } from './commands/salvage/index.js'
export type { SalvageForm } from './census/content.js'
export type { Loss, LostAttempt } from './census/losses.js'
export { steps, type Ledger, type SessionSteps, type Step } from './commands/steps/index.js'
export type { LoadOptions } from './census/load.js'
export { NothingReadError } from './census/sources.js'
export type { Outcomes, Totals } from './census/totals.js'
export type { ModelTuning } from './commands/tune/model.js'
export { settingsOf, type Setting } from './commands/tune/settings.js'
export type { TuneOptions, TunedFile, Tuning } from './commands/tune/index.js'
export type { DrillOptions } from './commands/drill/index.js'
export type { DrillCheck, DrillReport, ScenarioResult } from './commands/drill/report.js'
export type { Change as SettingChange } from './harnesses/dsh/settings/plan.js'
export { resultSentence } from './commands/check/render.js'
export type { Verification } from './commands/evidence/verify.js'
export type { StandIn } from './commands/sharing/stand-ins.js'
export type { EvidenceFile } from './commands/evidence/documents/files.js'
export { resumePrompt } from './commands/salvage/resume-prompt.js'
export { verdictLines } from './output/verdict.js'
export { explain } from './census/explain.js'
export type { Explanation } from './diagnoses/index.js'
export type { ReplayOptions } from './commands/replay/index.js'
export type { RecordedCut, Replay, ReplayReport, TraceEntry } from './commands/replay/report.js'
export type { EvidenceOptions } from './commands/evidence/options.js'
export type { Evidence } from './commands/evidence/schema.js'
export type { Extract, ExtractOptions } from './commands/extract/index.js'
export type { CallFinding, Delivery, Finding, FindingKind } from './session/finding.js'
export { InputError, type Locator, type Problem } from './session/session.js'

/** An asynchronous function whose module is loaded by its first call, so that a program pays only for what it uses. */
function onDemand<Name extends string, Module extends Record<Name, (...args: never) => Promise<unknown>>>(
  name: Name,
  load: () => Promise<Module>,
): Module[Name] {
  return (async (...args: never) => (await load())[name](...args)) as Module[Name]
}

export const inspect = onDemand('inspect', () => import('./commands/inspect/index.js'))
export const context = onDemand('context', () => import('./commands/context/index.js'))
export const salvage = onDemand('salvage', () => import('./commands/salvage/index.js'))
export const tune = onDemand('tune', () => import('./commands/tune/index.js'))
export const applyTuning = onDemand('applyTuning', () => import('./commands/tune/apply.js'))
export const replay = onDemand('replay', () => import('./commands/replay/index.js'))
export const check = onDemand('check', () => import('./commands/check/index.js'))
export const compare = onDemand('compare', () => import('./commands/compare/index.js'))
export const compareBy = onDemand('compareBy', () => import('./commands/compare/index.js'))
export const fullCensus = onDemand('fullCensus', () => import('./commands/compare/sample.js'))
export const evidence = onDemand('evidence', () => import('./commands/evidence/index.js'))
export const readEvidence = onDemand('readEvidence', () => import('./commands/evidence/index.js'))
export const verifyEvidence = onDemand('verifyEvidence', () => import('./commands/evidence/verify.js'))
export const evidenceFiles = onDemand('evidenceFiles', () => import('./commands/evidence/documents/files.js'))
export const extract = onDemand('extract', () => import('./commands/extract/index.js'))
export const compareExtract = onDemand('compareExtract', () => import('./commands/extract/compare.js'))
export const drill = onDemand('drill', () => import('./commands/drill/index.js'))
