// What a request and a response are, whichever vendor's protocol carries them.
import { asArray, asObject, asString, type JsonObject } from '../../../session/json.js'
import type { BlockKind, NormalFinish } from '../../../session/reply.js'

export type ProtocolName = 'openai' | 'anthropic'

export interface OfferedTool {
  name: string
  /** The JSON Schema of its arguments. */
  schema: JsonObject
}

export interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool'
  text: string
  /** The call that a `tool` message answers. */
  callId?: string | null
}

export interface WireRequest {
  maxTokens: number | null
  tools: OfferedTool[]
  messages: WireMessage[]
  /** Whether the response may hold a reasoning block. */
  takesReasoning: boolean
}

export interface WireBlock {
  type: BlockKind
  /** Of a call, its arguments. */
  text: string
  id?: string
  name?: string
}

/** The parts of a response that are not its content. */
export interface Envelope {
  id: string
  model: string
  promptTokens: number
}

export interface Totals {
  finish: NormalFinish
  outputTokens: number
  reasoningTokens: number
}

/** Each method gives the server-sent events for one moment of a stream. */
export interface Encoder {
  open(): string
  startBlock(block: WireBlock): string
  delta(block: WireBlock, text: string): string
  endBlock(block: WireBlock): string
  close(totals: Totals): string
}

export interface Protocol {
  name: ProtocolName
  read(body: JsonObject): WireRequest
  encoder(envelope: Envelope): Encoder
  /** The body of a response that is not streamed. */
  whole(envelope: Envelope, blocks: readonly WireBlock[], totals: Totals): JsonObject
}

/** Both protocols give content as a string, or as a list of parts. */
export const textOf = (content: unknown): string =>
  asString(content) ??
  asArray(content)
    .flatMap((part) => asString(asObject(part).text) ?? [])
    .join('\n')
