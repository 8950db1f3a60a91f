// What a request and a reply are, whichever vendor's protocol carries them.
import { asArray, asObject, asString, type JsonObject } from '../session/json.js'
import type { Message, ModelChunk } from '../session/message.js'
import type { ReplyBlock } from '../session/reply.js'

export type CodecName = 'chat' | 'responses' | 'messages'

export interface OfferedTool {
  name: string
  description: string
  /** The JSON Schema of its arguments. */
  parameters: JsonObject
  /** It takes plain text. */
  plain?: boolean
}

export interface WireMessage {
  role: 'system' | 'user' | 'assistant' | 'tool'
  text: string
  /** The call that a `tool` message answers. */
  callId?: string | null
}

export interface WireRequest {
  model: string
  maxTokens: number | null
  streamed: boolean
  /** Those that the reply may call. */
  tools: OfferedTool[]
  /** The conversation as it was sent. Null when the body holds none. */
  history: readonly unknown[] | null
  /** The same as text, with the system prompt. */
  messages(): WireMessage[]
  /** Whether it asks for reasoning, where that has to be asked for. */
  takesReasoning: boolean
  /** Whether the reply is to report its usage. */
  wantsUsage: boolean
  /** False when there is more than one reply, or the server keeps the conversation, so no follow-up could be made. */
  extendable: boolean
}

/** The parts of a reply that are not its content. */
export interface Envelope {
  id: string
  model: string
  promptTokens?: number
  /** Chat: usage that was not asked for gets no chunk of its own. By default it was asked for. */
  wantsUsage?: boolean
  /** The provider's own outer fields, unknown ones included. */
  native?: JsonObject
  /** Where the provider's numbering stands: of its first call on chat, of its next event on Responses, up to that call. */
  numbering?: number
}

/** One server-sent event. */
export interface WireEvent {
  event?: string | undefined
  data: string
}

/** For one reply. What it cannot read gives no chunks. */
export interface Decoder {
  /** As far as it has been read. */
  readonly envelope: Envelope
  /** The stream's last event has been read. */
  readonly done: boolean
  event(event: WireEvent): ModelChunk[]
  body(body: JsonObject): ModelChunk[]
}

/** For one reply. Each method but `body` gives server-sent events. */
export interface Encoder {
  open(): string
  /** In place of `open`, to take over a stream of which these blocks have gone out. */
  adopt(blocks: readonly ReplyBlock[]): void
  /**
   * A block starts at its first delta, and stays open until its `block-end`. Usage and the finish wait for `close`,
   * but a finish with an `error` is an error event, and ends the stream. An empty delta is sent as one.
   */
  encode(chunk: ModelChunk): string
  /** An event that adds nothing and that an SDK yields, unlike a `keep-alive`. Empty where there is none to give. */
  emptyEvent(): string
  close(): string
  /** All that was encoded, as a reply that is not streamed. */
  body(): JsonObject
}

export interface Codec {
  name: CodecName
  /** The end of its endpoint's path. */
  path: string
  matches(path: string): boolean
  /** A streamed request with no messages yet. */
  begin(model: string, tools: readonly OfferedTool[]): JsonObject
  readRequest(body: JsonObject): WireRequest
  /** With `more` after its history, and every other field kept. A null `cap` leaves the cap as it is. */
  extend(body: JsonObject, more: readonly Message[], cap: number | null): JsonObject
  decoder(): Decoder
  encoder(envelope: Envelope): Encoder
}

export const endsIn =
  (end: string) =>
  (path: string): boolean =>
    path.replace(/\/?(?:\?.*)?$/, '').endsWith(end)

/** Every protocol gives content as a string, or as a list of parts. */
export const textOf = (content: unknown): string =>
  asString(content) ??
  asArray(content)
    .flatMap((part) => asString(asObject(part).text) ?? [])
    .join('\n')

export const toolOf = ({ name, description }: JsonObject, parameters: unknown): OfferedTool => ({
  name: asString(name) ?? '',
  description: asString(description) ?? '',
  parameters: asObject(parameters),
})
