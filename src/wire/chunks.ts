// From an HTTP response to the chunks that the engine's model port gives.
import { asObject, asString, parseObject } from '../session/json.js'
import type { ModelChunk } from '../session/message.js'
import type { Codec } from './codec.js'
import { eventReader } from './events.js'

/** Some servers stream under another type, so only JSON is believed. */
export const isJson = ({ headers }: Response): boolean => /json/i.test(headers.get('content-type') ?? '')

/** A refusal is thrown, with the `status`, `headers` and `error` by which the engine decides on a retry. */
export async function readChunks(codec: Codec, response: Response): Promise<AsyncIterable<ModelChunk> | ModelChunk[]> {
  if (response.ok && response.body && !isJson(response)) return streamed(codec, response.body)
  const text = await response.text()
  const body = parseObject(text) ?? {}
  if (response.ok) return codec.decoder().body(body)
  const { status, headers } = response
  const { message, code } = asObject(body.error)
  throw Object.assign(new Error(`${status} ${asString(message) ?? text}`), { status, headers, code, error: body.error })
}

async function* streamed(codec: Codec, body: AsyncIterable<Uint8Array>): AsyncGenerator<ModelChunk> {
  const [decoder, read] = [codec.decoder(), eventReader()]
  const chunksIn = (bytes: Uint8Array | null): ModelChunk[] =>
    read(bytes).flatMap(({ event }) => (event ? decoder.event(event) : { type: 'keep-alive' }))
  for await (const bytes of body) {
    yield* chunksIn(bytes)
    if (decoder.done) return
  }
  yield* chunksIn(null)
}
