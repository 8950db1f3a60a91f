// The library: what the commands do, as functions that return what `--json` prints.
export { census, type Census, type SessionReport } from './analysis/census.js'
export type { Baseline, BaselineEntry } from './analysis/check/baseline.js'
export type { Check, CheckOptions, CheckSettings } from './analysis/check/check.js'
export type { CheckResult, Reason, Rule } from './analysis/check/result.js'
export type { CompareOptions, Comparison, SessionComparison } from './analysis/compare/compare.js'
export type { DrillComparison } from './analysis/compare/drills.js'
export type { Measure, Pair } from './analysis/compare/pair.js'
export type { ContextOptions, ContextReport, ContextRequest, LoggedCompaction } from './analysis/context.js'
export type { Cost } from './analysis/cost.js'
export type { CutPoint } from './analysis/cut-point.js'
export type { Filters } from './analysis/filters.js'
export type { Incident, IncidentCut } from './analysis/incidents.js'
export type { InspectOptions, InspectedAttempt, InspectedCall, Inspection } from './analysis/inspect.js'
export { locate } from './analysis/locate.js'
export type { ParentNotice } from './analysis/notices.js'
export type { Salvage, SalvageForm, SalvagedFile } from './analysis/salvage.js'
export { steps, type Ledger, type SessionSteps, type Step } from './analysis/steps.js'
export { NothingReadError, type SurveyOptions } from './analysis/survey.js'
export type { Outcomes, Totals } from './analysis/totals.js'
export type { ModelTuning } from './analysis/tune-model.js'
export { settingsOf, type Setting } from './analysis/tune-settings.js'
export type { TuneOptions, TunedFile, Tuning } from './analysis/tune.js'
export type { DrillOptions } from './drill/drill.js'
export type { DrillCheck, DrillReport, ScenarioResult } from './drill/report.js'
export type { Change as SettingChange } from './logs/dsh/settings/plan.js'
export { resultSentence } from './render/check.js'
export type { Verification } from './render/evidence/evidence.js'
export type { EvidenceFile } from './render/evidence/files.js'
export { resumePrompt } from './render/resume-prompt.js'
export { verdictLines } from './render/verdict.js'
export { explain, type Explanation } from './render/wording.js'
export type { ReplayOptions } from './replay/replay.js'
export type { RecordedCut, Replay, ReplayReport, TraceEntry } from './replay/report.js'
export type { EvidenceOptions } from './sharing/evidence/collect.js'
export type { Evidence } from './sharing/evidence/schema.js'
export type { Extract, ExtractOptions } from './sharing/extract/extract.js'
export type { CallFinding, Delivery, Finding, FindingKind } from './session/finding.js'
export { InputError, type Locator, type Problem } from './session/session.js'

/** An asynchronous function whose module is loaded by its first call, so that a program pays only for what it uses. */
function onDemand<Name extends string, Module extends Record<Name, (...args: never) => Promise<unknown>>>(
  name: Name,
  load: () => Promise<Module>,
): Module[Name] {
  return (async (...args: never) => (await load())[name](...args)) as Module[Name]
}

export const inspect = onDemand('inspect', () => import('./analysis/inspect.js'))
export const context = onDemand('context', () => import('./analysis/context.js'))
export const salvage = onDemand('salvage', () => import('./analysis/salvage.js'))
export const tune = onDemand('tune', () => import('./analysis/tune.js'))
export const applyTuning = onDemand('applyTuning', () => import('./cli/tune-apply.js'))
export const replay = onDemand('replay', () => import('./replay/replay.js'))
export const check = onDemand('check', () => import('./analysis/check/check.js'))
export const compare = onDemand('compare', () => import('./analysis/compare/compare.js'))
export const compareBy = onDemand('compareBy', () => import('./analysis/compare/compare.js'))
export const fullCensus = onDemand('fullCensus', () => import('./analysis/compare/sample.js'))
export const evidence = onDemand('evidence', () => import('./render/evidence/evidence.js'))
export const readEvidence = onDemand('readEvidence', () => import('./render/evidence/evidence.js'))
export const verifyEvidence = onDemand('verifyEvidence', () => import('./render/evidence/evidence.js'))
export const evidenceFiles = onDemand('evidenceFiles', () => import('./render/evidence/files.js'))
export const extract = onDemand('extract', () => import('./sharing/extract/extract.js'))
export const compareExtract = onDemand('compareExtract', () => import('./sharing/extract/compare.js'))
export const drill = onDemand('drill', () => import('./drill/drill.js'))
