// A `fetch` for a proxy. Node's own adds headers to a request, and gives up on any silence of five minutes.
import { request as http, type IncomingMessage, type OutgoingHttpHeaders, type RequestOptions } from 'node:http'
import { request as https } from 'node:https'
import { Readable, pipeline, type Transform } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'

const DECODERS = new Map<unknown, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
])
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|expect)$/i
const BODILESS = new Set([204, 205, 304])

/** Those that are meant for the far end. */
export function headersOf({ rawHeaders }: IncomingMessage): Headers {
  const headers = new Headers()
  for (let at = 0; at < rawHeaders.length; at += 2)
    if (!HOP_BY_HOP.test(rawHeaders[at]!)) headers.append(rawHeaders[at]!, rawHeaders[at + 1]!)
  return headers
}

function responseOf(incoming: IncomingMessage): Response {
  const { statusCode: status = 502, statusMessage: statusText } = incoming
  const headers = headersOf(incoming)
  if (BODILESS.has(status)) return (incoming.resume(), new Response(null, { status, statusText, headers }))
  const decoder = DECODERS.get(headers.get('content-encoding'))
  if (decoder) for (const name of ['content-encoding', 'content-length']) headers.delete(name)
  const body = decoder ? pipeline(incoming, decoder(), () => {}) : incoming
  return new Response(webStreamOf(body), { status, statusText, headers })
}

/** `Readable.toWeb` copies each chunk and reads ahead, which adds up over many streams. */
function webStreamOf(body: Readable): ReadableStream<Uint8Array> {
  const parts = body[Symbol.asyncIterator]()
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const { done, value } = await parts.next()
    return done ? controller.close() : controller.enqueue(value)
  }
  // An error that comes before the first read is still thrown by that read.
  body.on('error', () => {})
  return new ReadableStream({ pull, cancel: () => void body.destroy() }, { highWaterMark: 0 })
}

function send(url: URL, options: RequestOptions, { body, signal }: RequestInit): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const outgoing = (url.protocol === 'https:' ? https : http)(url, options)
    let incoming: IncomingMessage | undefined
    // Not Node's `signal` option: once a response is in, that raises its error on a socket that no one listens to.
    signal?.addEventListener('abort', () => (incoming ?? outgoing).destroy())
    outgoing.on('response', (response) => resolve((incoming = response)))
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // A server may close an idle connection just as it is taken up again.
      const wasStale = !incoming && outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE')
      if (wasStale && !(body instanceof Readable)) resolve(send(url, options, { body, signal }))
      else reject(error)
    })
    if (body instanceof Readable) body.pipe(outgoing)
    else outgoing.end(body ?? undefined)
  })
}

export const httpFetch: typeof fetch = async (target, { method, headers: given, body, signal } = {}) => {
  const headers: OutgoingHttpHeaders = Object.fromEntries(new Headers(given))
  // A reply has to be read to be judged, and Node 20 cannot decode zstd.
  if (/zstd|\*/.test(String(headers['accept-encoding']))) headers['accept-encoding'] = [...DECODERS.keys()].join(', ')
  if (body instanceof Readable && !headers['content-length']) headers['transfer-encoding'] = 'chunked'
  return responseOf(await send(new URL(String(target)), { method, headers }, { body, signal }))
}
