// The recovery engine alone, as `agent-cutoff/engine`.
export type { CutKind } from '../session/cut.js'
export type { Call, Delta, Limits, Usage } from '../session/reply.js'
export type { Timers } from './clock.js'
export { compactor, type Compactor, type CompactorOptions } from './compactor.js'
export type { CallFate, EngineEvent, Outcome } from './events.js'
export type { Fault } from './faults.js'
export {
  StreamTimeoutError,
  guardStream,
  resolveGuards,
  type GuardOptions,
  type GuardSetting,
  type Guards,
} from './guards.js'
export type { CutRecord } from './ledger.js'
export { resolveLimits, type LimitSettings, type Protocol, type TurnLimits } from './limits.js'
export { MODEL_TABLE, type ModelRow } from './model-table.js'
export { stitch } from './overlap.js'
export { POLICIES, type Policy, type PolicyName } from './policy.js'
export type {
  Compacted,
  Message,
  ModelChunk,
  ModelRequest,
  ModelStream,
  NoticeFacts,
  Ports,
  ToolResult,
  WindowUse,
} from './ports.js'
export type { TurnInput } from './run.js'
export type { Settlement } from './settlement.js'
export type { StagedFile } from './staging.js'
export { runTurn, type TurnResult } from './turn.js'
export { planWrite, writeTool, type PlannedWrite, type ToolDefinition } from './write-tool.js'
