// A synthetic provider on the loopback address, which plays one scripted reply for each request.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { recoveringFetch } from '../../src/relay/index.js'
import { CODECS, codecFor } from '../../src/wire/index.js'
import { lineOf, listing } from '../engine/scripted.js'
import { CAP, askSdk, chunksOf, requestOf } from '../wire/clients.js'

export const MODES = Object.values(CODECS).flatMap((codec) =>
  [true, false].map((streamed) => ({ codec, streamed, name: `${codec.name}${streamed ? ' streamed' : ''}` })),
)
export const STREAMED = MODES.filter(({ streamed }) => streamed)
/** Outside a stream, Messages gives none of a cut argument. */
export const RESUMING = MODES.filter(({ name }) => name !== 'messages')

export const FILE = listing(40)
export const argsOf = (content) => JSON.stringify({ file_path: 'a.js', content })
export const cut = (reply) => ({ finish: 'max-tokens', tokens: CAP, open: false, ...reply })
export const CUT = cut({
  thought: 'Plan.',
  text: 'Writing.',
  calls: [['c1', 'write', argsOf(FILE.slice(0, 900)).slice(0, -2)]],
})
export const REST = {
  thought: 'Secret.',
  text: 'Sorry.',
  calls: [['c2', 'write', argsOf(FILE.slice(lineOf(FILE, 18)))]],
}
export const WHOLE = { calls: [['c2', 'write', argsOf(FILE)]] }
export const never = () => new Promise(() => {})

export async function listen(handler) {
  const server = createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

/**
 * The last reply repeats. One is as `chunksOf` takes it, or { status }, or a function from the request to either. It
 * may have `headers`, and `before(chunk, response)`, which is awaited ahead of each chunk.
 */
export async function provider(...script) {
  const requests = []
  const url = await listen(async (request, response) => {
    const raw = await text(request)
    const codec = codecFor(request.url)
    const seen = { raw, url: request.url, headers: request.headers, ...(codec && codec.readRequest(JSON.parse(raw))) }
    response.on('close', () => (seen.closed = true))
    const next = script[Math.min(requests.push(seen), script.length) - 1]
    const reply = typeof next === 'function' ? next(seen, requests.length) : next
    const type = seen.streamed && !reply.status ? 'text/event-stream' : 'application/json'
    response.writeHead(reply.status ?? 200, { 'content-type': type, ...reply.headers }).flushHeaders()
    if (reply.status) return void response.end(reply.body ?? '{"error":{"message":"No."}}')
    const encoder = codec.encoder({
      id: `r${requests.length}`,
      model: 'synthetic',
      promptTokens: 300,
      native: { created: 1, created_at: 1, x_vendor: 7 },
    })
    const write = (events) => seen.streamed && !response.writableEnded && response.write(events)
    write(encoder.open())
    for (const chunk of chunksOf({ prompt: 300 * requests.length, ...reply })) {
      await reply.before?.(chunk, response)
      write(encoder.encode(chunk))
    }
    if (!response.writableEnded) response.end(seen.streamed ? encoder.close() : JSON.stringify(encoder.body()))
  })
  return { url, requests }
}

/** One reply, asked for by the vendor's client through `recoveringFetch`. */
export async function relayed({ codec, streamed }, script, { options, request, ...client } = {}) {
  const { url, requests } = await provider(...script)
  const recoveries = []
  const fetch = recoveringFetch({ onRecovery: (one) => recoveries.push(one), ...options })
  return {
    ...(await askSdk(codec, requestOf(codec, streamed, request), { url, fetch, ...client })),
    requests,
    recoveries,
  }
}

export const post = (send, url, codec, body, init = {}) =>
  send(`${url}/v1${codec.path}`, {
    method: 'POST',
    body: typeof body === 'string' ? body : JSON.stringify(body),
    ...init,
  })
