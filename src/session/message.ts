// What goes to a model and what comes back, in no vendor's form.
import type { CutKind } from './cut.js'
import type { JsonObject } from './json.js'
import type { Call, Delta, NormalFinish, ReplyBlock, Usage } from './reply.js'

/** The figures behind a notice, for a host that shows or simulates them. */
export interface NoticeFacts {
  /** `unfinished`: the model stopped, or sent something that did not fit, while work was owed. */
  cause: CutKind | 'connection' | 'budget' | 'unfinished'
  /** The most text that the next piece should hold, if the notice states it. */
  pieceChars: number | null
  /** How much of the file is kept, when the cut call was writing one. */
  stagedChars: number | null
}

export interface StagedFile {
  tool: string
  /** Null when the text was cut before its path streamed. */
  path: string | null
  /** All that has arrived. */
  text: string
  /** Where the next piece begins. It has to repeat the text after that, which shows that it is in its place. */
  keptChars: number
  pieces: number
  /** The other arguments of the call that began it, such as `append`. They win over a later piece's. */
  values: JsonObject
  /** The cut came after the text had ended. */
  textEnded: boolean
}

export type Message = {
  /** On the last message of a turn: what it left unwritten, so that the next does not take a tail for the file. */
  unfinished?: StagedFile[]
} & (
  | /** A message with `notice` is the engine's, not the user's. */
    { role: 'user'; text: string; notice?: NoticeFacts }
    /** `native` is the reply block by block, for a codec to send its reasoning back. `text` and `calls` win over it. */
  | { role: 'assistant'; text: string; calls: Call[]; native?: readonly ReplyBlock[] }
  | { role: 'tool'; callId: string; text: string; failed: boolean; notice?: NoticeFacts }
)

export interface Finish {
  type: 'finish'
  reason: NormalFinish | 'error' | 'cancelled'
  /** The provider said that the window, and not the cap, ended a `max-tokens` response. */
  windowFilled?: boolean
  /** A call that ends this response is cut even if it parses: its server may have closed it. */
  cutsLastCall?: boolean
  /** What the provider said of an `error`. Its `type` or `code` decides whether it is retried. */
  error?: JsonObject
  /** The provider's own word for the ending. */
  native?: string
}

export type ModelChunk =
  | Delta
  /** The provider closed a block. `native` is its final form; `cut` says that it is closed short of its end. */
  | { type: 'block-end'; index: number; native?: JsonObject; cut?: boolean }
  | { type: 'usage'; usage: Usage; native?: JsonObject }
  | Finish
  /** Holds nothing, but shows that the provider is there. */
  | { type: 'keep-alive' }

export const isDelta = (chunk: ModelChunk): chunk is Delta =>
  chunk.type === 'text' || chunk.type === 'reasoning' || chunk.type === 'tool-call'
