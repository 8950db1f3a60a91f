// The recovery engine alone, as `agent-cutoff/engine`.
export type { CutKind } from '../session/cut.js'
export type { Message, ModelChunk, NoticeFacts, StagedFile } from '../session/message.js'
export type { Call, Delta, Limits, Reply, Usage } from '../session/reply.js'
export type { ToolTable } from '../session/tools.js'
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
export { POLICIES, type Policy, type PolicyName } from './policy.js'
export type { Compacted, ModelRequest, ModelStream, Ports, ToolResult, WindowUse } from './ports.js'
export type { TurnInput } from './run.js'
export type { Settlement } from './settlement.js'
export { stitch } from './stitch.js'
export { runTurn, step, type StepResult, type TurnResult } from './turn.js'
export { planWrite, writeTool, type PlannedWrite, type ToolDefinition } from './write-tool.js'
