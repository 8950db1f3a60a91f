// The three protocols, as `agent-cutoff/wire`.
import { chat } from './chat.js'
import type { Codec, CodecName } from './codec.js'
import { messages } from './messages.js'
import { responses } from './responses.js'

export type { Finish, Message, ModelChunk } from '../session/message.js'
export { withholdCutArgument } from './blocks.js'
export { readChunks } from './chunks.js'
export type { Codec, CodecName, Decoder, Encoder, Envelope, OfferedTool } from './codec.js'
export type { WireEvent, WireMessage, WireRequest } from './codec.js'

export const CODECS: Readonly<Record<CodecName, Codec>> = { chat, responses, messages }

export const codecFor = (path: string): Codec | undefined => Object.values(CODECS).find((codec) => codec.matches(path))
