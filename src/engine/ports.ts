// Everything that the engine needs from outside. It has no file system and knows nothing of logs.
import type { CutKind } from '../session/cut.js'
import type { Call, Delta, NormalFinish, Usage } from '../session/reply.js'
import type { Timers } from './clock.js'
import type { EngineEvent } from './events.js'

/** The figures behind a notice, for a host that shows or simulates them. */
export interface NoticeFacts {
  /** `unfinished`: the model stopped in the middle of a file that it had split by itself. */
  cause: CutKind | 'connection' | 'budget' | 'unfinished'
  /** The most text that the next piece should hold, if the notice states it. */
  pieceChars: number | null
  /** How much of the file is kept, when the cut call was writing one. */
  stagedChars: number | null
}

export type Message =
  /** A message with `notice` is the engine's, not the user's. */
  | { role: 'user'; text: string; notice?: NoticeFacts }
  | { role: 'assistant'; text: string; calls: Call[] }
  | { role: 'tool'; callId: string; text: string; failed: boolean; notice?: NoticeFacts }

export interface ModelRequest {
  messages: readonly Message[]
  maxTokens: number | null
  /** Aborts when a guard fires, or the caller cancels. */
  signal: AbortSignal
}

export type ModelChunk =
  | Delta
  | { type: 'usage'; usage: Usage }
  /** `windowFilled`: the provider said that the window, and not the cap, ended a `max-tokens` response. */
  | { type: 'finish'; reason: NormalFinish | 'error' | 'cancelled'; windowFilled?: boolean }
  /** Holds nothing, but shows that the provider is there. */
  | { type: 'keep-alive' }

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
