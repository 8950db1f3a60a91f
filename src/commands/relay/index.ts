// The relay as a server on the loopback address: a thin shell round `recoveringFetch`.
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { recoveringFetch, type RelayOptions } from '../../relay/index.js'
import { baseOf } from './base-url.js'
import { headersOf, httpFetch } from './http-fetch.js'

export interface RelayServerOptions extends Omit<RelayOptions, 'fetch'> {
  /** A request to the relay's `/PATH` goes to this URL's. */
  upstream: string
  /** By default, a free one. */
  port?: number
}

export interface RelayServer {
  url: string
  /** How many requests have come so far. */
  readonly requests: number
  close(): Promise<void>
}

const LOCAL_HOST = /^(?:127\.0\.0\.1|localhost)(?::\d+)?$/i

export async function startRelay(options: RelayServerOptions): Promise<RelayServer> {
  const base = baseOf(options.upstream)
  const send = recoveringFetch({ ...options, fetch: httpFetch })
  let requests = 0
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 120_000 }, (request, response) => {
    requests++
    serve(base, send, request, response).catch(() => response.destroy())
  })
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    get requests(): number {
      return requests
    },
    async close(): Promise<void> {
      server.close().closeAllConnections()
      await once(server, 'close')
    },
  }
}

function refusal(status: number, message: string): Response {
  const error = { type: status < 500 ? 'invalid_request_error' : 'api_error', message: `cutoff relay: ${message}` }
  return Response.json({ type: 'error', error }, { status })
}

function answer(
  base: string,
  send: typeof fetch,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Response> | Response {
  const {
    method,
    url: path = '',
    headers: { host = '', origin, upgrade = '' },
  } = request
  if (origin !== undefined || !LOCAL_HOST.test(host))
    return refusal(403, 'it serves only programs on this machine, and no web page.')
  // On this status, Codex goes straight to HTTP.
  if (/websocket/i.test(upgrade)) return refusal(426, 'it carries no WebSocket.')
  const url = path.startsWith('/') ? URL.parse(base + path)?.href : null
  if (!url?.startsWith(`${base}/`)) return refusal(400, "the path does not lie below the upstream's.")
  const hasBody = 'content-length' in request.headers || 'transfer-encoding' in request.headers
  const init = { method, headers: headersOf(request), body: hasBody ? request : null, signal }
  return send(url, init).catch((error: NodeJS.ErrnoException) => {
    const code = error.code ?? (error.cause as NodeJS.ErrnoException | undefined)?.code
    return refusal(code === 'ETIMEDOUT' ? 504 : 502, `the upstream did not answer${code ? ` (${code})` : ''}.`)
  })
}

async function serve(
  base: string,
  send: typeof fetch,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const hangUp = new AbortController()
  response.once('close', () => response.writableFinished || hangUp.abort())
  const { status, statusText, headers, body } = await answer(base, send, request, hangUp.signal)
  response.writeHead(status, statusText || undefined, [...headers].flat()).flushHeaders()
  for await (const bytes of body ?? [])
    if (!response.write(bytes)) await once(response, 'drain', { signal: hangUp.signal })
  response.end()
}
