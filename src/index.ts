// The library: what the commands do, as functions that return what `--json` prints.
export { census, type Census, type SessionReport } from './analysis/census.js'
export type { Cost } from './analysis/cost.js'
export type { CutPoint } from './analysis/cut-point.js'
export type { Filters } from './analysis/filters.js'
export type { Incident, IncidentCut } from './analysis/incidents.js'
export {
  inspect,
  type InspectOptions,
  type InspectedAttempt,
  type InspectedCall,
  type Inspection,
} from './analysis/inspect.js'
export { locate } from './analysis/locate.js'
export type { ParentNotice } from './analysis/notices.js'
export { steps, type Ledger, type SessionSteps, type Step } from './analysis/steps.js'
export { NothingReadError, type SurveyOptions } from './analysis/survey.js'
export type { Outcomes, Totals } from './analysis/totals.js'
export { verdictLines } from './render/verdict.js'
export { explain, type Explanation } from './render/wording.js'
export { replay, type RecordedCut, type Replay, type ReplayOptions, type ReplayReport } from './replay/replay.js'
export type { CallFinding, Delivery, Finding, FindingKind } from './session/finding.js'
export { InputError, type Locator, type Problem } from './session/session.js'
