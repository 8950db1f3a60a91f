// Everything that the engine needs from outside. It has no file system and knows nothing of logs.
import type { Message, ModelChunk } from '../session/message.js'
import type { Call } from '../session/reply.js'
import type { Timers } from './clock.js'
import type { EngineEvent } from './events.js'

export interface ModelRequest {
  messages: readonly Message[]
  maxTokens: number | null
  /** Aborts when a guard fires, or the caller cancels. */
  signal: AbortSignal
}

export type ModelStream = AsyncIterable<ModelChunk> | Iterable<ModelChunk>

export interface ToolResult {
  text: string
  failed: boolean
}

export interface Ports {
  /**
   * Resolve when the headers are in; the stream guards start then. What it throws is sorted by `status`, by `code`
   * and by wording, and retried if the policy says so.
   */
  model(request: ModelRequest): ModelStream | Promise<ModelStream>
  /** A call that fails gives `failed`. An error that this throws ends the turn, as its `fault`. */
  tool(call: Call): Promise<ToolResult> | ToolResult
  /** Monotonic milliseconds. */
  now(): number
  /** By default, the real ones. */
  timers?: Timers
  onEvent?(event: EngineEvent): void
  /** Under `checked` joins: more of the answer, as soon as it is known to belong there. It is never taken back. */
  onText?(text: string): void
  /**
   * Under `checked` joins: whether the model carries on from these messages' last, which is its own. It counts as a
   * request. Such a response then has to hold only what follows.
   */
  takesPrefill?(request: ModelRequest): Promise<boolean>
  /** Input that is already queued for the next step, if any. */
  takeInput?(): string | null
  /** Shortens the history. Without it, or if it throws, a full window ends the turn. */
  compact?(messages: readonly Message[], use: WindowUse): Promise<Compacted> | Compacted
}

export interface WindowUse {
  promptTokens: number | null
  contextWindow: number | null
}

export interface Compacted {
  messages: Message[]
  promptTokens: number
  /** What was done, if the host says. Null means that nothing could be freed. */
  layer?: string | null
}
