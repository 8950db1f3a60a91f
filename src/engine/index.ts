// The recovery engine alone, as `agent-cutoff/engine`.
export type { CutKind } from '../session/cut.js'
export type { Call, Delta, Limits, Usage } from '../session/reply.js'
export { POLICIES, type Policy, type PolicyName } from './policy.js'
export type { Compacted, Message, ModelChunk, ModelRequest, NoticeFacts, Ports, ToolResult } from './ports.js'
export type { StagedFile } from './staging.js'
export { runTurn, type Outcome, type TurnInput, type TurnResult } from './turn.js'
