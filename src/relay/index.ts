// The relay as a `fetch`, as `agent-cutoff/fetch`.
import { parseObject } from '../session/json.js'
import { codecFor } from '../wire/index.js'
import { GivenUp } from './given-up.js'
import { DEFAULTS, type RelayOptions, type Settings } from './options.js'
import { Relayed } from './relayed.js'
import { textOf } from './upstream.js'

export type { Recovery, RelayOptions } from './options.js'

/** A `fetch` that gives one whole reply where the provider's was cut. It follows no redirect. */
export function recoveringFetch(options: RelayOptions = {}): typeof fetch {
  const given = Object.entries(options).filter(([, value]) => value !== undefined)
  // Taken now, so that the result can be put in the global one's place.
  const settings: Settings = { ...DEFAULTS, fetch: globalThis.fetch.bind(globalThis), ...Object.fromEntries(given) }
  const givenUp = new GivenUp()
  return async (target, stated) => {
    const url = target instanceof Request ? target.url : String(target)
    const init = { ...(target instanceof Request && initOf(target)), ...stated, redirect: 'manual' as const }
    const codec = init.method?.toUpperCase() === 'POST' && codecFor(new URL(url).pathname)
    if (!codec || !init.body || init.body instanceof FormData) return settings.fetch(url, init)
    const body = await bytesOf(init.body, settings.maxRequestBytes)
    if (body === null) return tooLarge(settings.maxRequestBytes)
    const { history, messages: _, ...request } = codec.readRequest(parseObject(textOf(body)) ?? {})
    const isRelayed = history && request.extendable && (request.maxTokens ?? Infinity) >= settings.leastCap
    if (history && !request.extendable) settings.onUnprotected?.()
    if (!isRelayed) return settings.fetch(url, { ...init, body })
    return new Relayed({ url, init: { ...init, body }, codec }, request, settings, givenUp).respond()
  }
}

const initOf = ({ method, headers, body, signal }: Request): RequestInit => ({
  method,
  headers,
  body,
  signal,
  duplex: 'half',
})

/** Null past `most` bytes. The rest is read and dropped, or a client that is still sending would miss the refusal. */
async function bytesOf(body: NonNullable<RequestInit['body']>, most: number): Promise<string | Uint8Array | null> {
  if (typeof body === 'string') return body.length > most ? null : body
  const parts: Uint8Array[] = []
  let length = 0
  for await (const part of (Symbol.asyncIterator in body
    ? body
    : new Response(body).body!) as AsyncIterable<Uint8Array>)
    if ((length += part.length) <= most) parts.push(part)
  if (length > most) return null
  const whole = new Uint8Array(length)
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0)
  return whole
}

function tooLarge(most: number): Response {
  const error = { type: 'request_too_large', message: `cutoff relay: the request is over its limit of ${most} bytes.` }
  return Response.json({ type: 'error', error }, { status: 413 })
}
