// The requests that are made for one request of the harness's: its own, and the follow-ups.
import type { ModelRequest } from '../engine/ports.js'
import { parseObject } from '../session/json.js'
import { Received } from '../session/received.js'
import { readChunks } from '../wire/chunks.js'
import type { Codec } from '../wire/codec.js'

export interface Sending {
  url: string
  init: RequestInit & { body: string | Uint8Array }
  codec: Codec
}

export const textOf = (body: string | Uint8Array): string =>
  typeof body === 'string' ? body : new TextDecoder().decode(body)

export class Upstream {
  requests = 0

  constructor(
    private readonly sending: Sending,
    private readonly send: typeof fetch,
  ) {}

  /** Parsed afresh, so that a healthy stream holds no second copy of its request. */
  get history(): readonly unknown[] {
    return this.sending.codec.readRequest(parseObject(textOf(this.sending.init.body))!).history!
  }

  /** With no messages, it is the harness's own request, byte for byte. */
  post(
    { messages, maxTokens }: Omit<ModelRequest, 'signal'>,
    signal: AbortSignal,
    changes: object = {},
  ): Promise<Response> {
    const { url, init, codec } = this.sending
    this.requests++
    if (messages.length === 0) return this.send(url, { ...init, signal })
    // The first request has delivered DSH's upload of its log, which can be 8 MiB.
    const { dsh_session_log: _, ...body } = parseObject(textOf(init.body))!
    const headers = new Headers(init.headers)
    for (const name of ['content-length', 'idempotency-key']) headers.delete(name)
    return this.send(url, {
      ...init,
      headers,
      signal,
      body: JSON.stringify({ ...codec.extend(body, messages, maxTokens), ...changes }),
    })
  }

  /** Unstreamed, llama.cpp repeats a prefill that it took. */
  async takesPrefill(request: ModelRequest): Promise<boolean> {
    const response = await this.post(request, request.signal, { stream: false, stream_options: undefined })
    const received = new Received()
    for await (const chunk of await readChunks(this.sending.codec, response)) received.add(chunk)
    return received.reply(true).text.startsWith(request.messages.at(-1)!.text)
  }
}
