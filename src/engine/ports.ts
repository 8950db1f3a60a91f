// Everything that the engine needs from outside. It has no file system and knows nothing of logs.
import type { CutKind } from '../session/cut.js'
import type { Call, Delta, NormalFinish, Usage } from '../session/reply.js'

/** The figures behind a notice, for a host that shows or simulates them. */
export interface NoticeFacts {
  cause: CutKind
  /** The most text that the next piece should hold. */
  pieceChars: number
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
}

export type ModelChunk =
  Delta | { type: 'usage'; usage: Usage } | { type: 'finish'; reason: NormalFinish | 'error' | 'cancelled' }

export interface ToolResult {
  text: string
  failed: boolean
}

export interface Ports {
  /** A stream that ends with no finish chunk is a failed request. */
  model(request: ModelRequest): AsyncIterable<ModelChunk> | Iterable<ModelChunk>
  tool(call: Call): Promise<ToolResult> | ToolResult
  /** Monotonic milliseconds. */
  now(): number
  /** Input that is already queued for the next step, if any. */
  takeInput?(): string | null
  /** Shortens the history. Without it, a cut at the window ends the turn as incomplete. */
  compact?(messages: readonly Message[]): Promise<Compacted> | Compacted
}

export interface Compacted {
  messages: Message[]
  promptTokens: number
}
