// A model server on the loopback address. It knows the protocols, and leaves what to say to its caller.
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { asString, parseObject, type JsonObject } from '../../../session/json.js'
import { anthropic } from './anthropic.js'
import { openai } from './openai.js'
import { play, type Answer } from './play.js'
import type { ProtocolName, WireRequest } from './protocol.js'

export const MODEL = 'drill-model'
const PROMPT_CHARS_PER_TOKEN = 4

export interface Arrival extends WireRequest {
  protocol: ProtocolName
  streamed: boolean
  userAgent: string | null
}

export interface ServerOptions {
  port?: number
  /** Null leaves the request unanswered: an error would enter the harness's log as a provider's. */
  answer(request: Arrival): Answer | null
  /** A request that no protocol here can take, as its method and path. */
  onStranger?(line: string): void
  onError(error: unknown): void
}

export interface ModelServer {
  url: string
  close(): Promise<void>
}

export async function listen(options: ServerOptions): Promise<ModelServer> {
  let responses = 0
  const server = createServer((request, response) => {
    const hangUp = new AbortController()
    response.once('close', () => hangUp.abort())
    route(request, response, `drill-${++responses}`, hangUp.signal, options).catch((error: unknown) => {
      if (!hangUp.signal.aborted && !request.errored) options.onError(error)
      response.destroy()
    })
  })
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}

async function route(
  request: IncomingMessage,
  response: ServerResponse,
  id: string,
  hungUp: AbortSignal,
  options: ServerOptions,
): Promise<void> {
  const send = (status: number, body: JsonObject): void =>
    void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  const refuse = (status: number, message: string): void =>
    send(status, { type: 'error', error: { type: 'invalid_request_error', message } })
  const path = (request.url ?? '').replace(/\/?(?:\?.*)?$/, '')
  const raw = await text(request)
  const promptTokens = Math.ceil(raw.length / PROMPT_CHARS_PER_TOKEN)
  if (path.endsWith('/models'))
    return send(200, { object: 'list', data: [{ id: MODEL, object: 'model', type: 'model' }], has_more: false })
  if (path.endsWith('/messages/count_tokens')) return send(200, { input_tokens: promptTokens })

  const protocol = path.endsWith('/chat/completions') ? openai : path.endsWith('/messages') ? anthropic : null
  const body = parseObject(raw)
  if (!protocol || !Array.isArray(body?.messages)) {
    options.onStranger?.(`${request.method} ${path || '/'}`)
    return protocol
      ? refuse(400, 'The body must be a JSON object with a list of messages.')
      : refuse(404, 'The drill serves /v1/chat/completions and /v1/messages.')
  }
  const read = protocol.read(body)
  // DSH sends its tools with a request for a summary, which is no request to use them.
  const tools = 'x-deepseek-harness-compact' in request.headers ? [] : read.tools
  const streamed = body.stream === true
  const answer = options.answer({
    ...read,
    tools,
    protocol: protocol.name,
    streamed,
    userAgent: request.headers['user-agent'] ?? null,
  })
  if (!answer) return
  const envelope = { id, model: asString(body.model) ?? MODEL, promptTokens }
  return play(answer, { protocol, envelope, streamed }, response, hungUp)
}
