// Sorts a failed request by what can be done about it.
import { asNumber, asObject, asString, type JsonObject } from '../session/json.js'
import { soundsLikeOverflow } from '../session/overflow.js'

/** Those that have a budget of retries. */
export type RetryableKind = 'transport' | 'unclosed' | 'invalid' | 'leaked-tags' | 'rate-limit' | 'server'

export interface Fault {
  /** `unclosed`: the stream ended with no finish. `invalid`: it finished with nothing usable. */
  kind: RetryableKind | 'overflow' | 'aborted' | 'fatal'
  message: string
  /** What the model port threw, if it did. */
  error?: unknown
  /** The wait that the provider asked for. */
  retryAfterMs?: number
}

const TRANSPORT_CODE =
  /^(?:ETIMEDOUT|ECONNRESET|ECONNREFUSED|EPIPE|EAI_AGAIN|UND_ERR_(?:SOCKET|(?:CONNECT|HEADERS|BODY)_TIMEOUT))$/
/** The vendors' clients and `fetch` give these neither a status nor a code. */
const TRANSPORT_MESSAGE = /^(?:Request timed out\.|Connection error\.|fetch failed|terminated)$/
const SPENT_QUOTA = /^(?:insufficient_quota|enforced_spend_limit_reached)$/
const SERVER_TYPE = /^(?:overloaded|api|timeout|server)_error$/
const DEEPEST_CAUSE = 5

/** `fetch` and the vendors' clients wrap the error that has the code, as a `cause` or as the body's `error`. */
function linksOf(error: unknown): JsonObject[] {
  const links = [asObject(error)]
  while (links.length < DEEPEST_CAUSE) links.push(asObject(links.at(-1)!.cause ?? links.at(-1)!.error))
  return links
}

/** With `readsAll`, the provider's own type, code and headers count too. */
export function faultOf(error: unknown, signal: AbortSignal | undefined, readsAll: boolean = false): Fault {
  const message = asString(asObject(error).message) ?? String(error)
  if (signal?.aborted) return { kind: 'aborted', message, error }
  const kind = kindOf(error, message)
  if (!readsAll || kind === 'aborted') return { kind, message, error }
  const retryAfterMs = retryAfterOf(error)
  return { kind: statedKind(error, message, kind), message, error, ...(retryAfterMs !== null && { retryAfterMs }) }
}

function kindOf(error: unknown, message: string): Fault['kind'] {
  const { name, status } = asObject(error)
  const codes = linksOf(error).map(({ code }) => asString(code) ?? '')
  if (name === 'AbortError') return 'aborted'
  if (codes.some((code) => TRANSPORT_CODE.test(code))) return 'transport'
  if (codes.includes('PROTOCOL_TAG_LEAK')) return 'leaked-tags'
  if (status === 429) return 'rate-limit'
  if ((asNumber(status) ?? 0) >= 500) return 'server'
  return soundsLikeOverflow(`${codes[0]} ${message}`) ? 'overflow' : 'fatal'
}

function statedKind(error: unknown, message: string, kind: Fault['kind']): Fault['kind'] {
  const links = linksOf(error)
  const words = links.flatMap(({ type, code, details }) => [type, code, asObject(details).error_code].map(String))
  const advice = headerOf(error, 'x-should-retry')
  if (advice === 'false' || words.some((word) => SPENT_QUOTA.test(word))) return kind === 'overflow' ? kind : 'fatal'
  if (kind !== 'fatal') return kind
  const stated = asNumber(asObject(error).status)
  // An error inside a stream has no status, but some gateways give one as its code.
  const status = stated ?? links.map(({ code }) => asNumber(code)).find((code) => code !== null && code < 600) ?? 0
  if (status === 408 || status === 409 || status >= 500 || advice === 'true') return 'server'
  if (stated !== null) return kind
  if (status === 429 || words.some((word) => word.startsWith('rate_limit'))) return 'rate-limit'
  if (words.some((word) => SERVER_TYPE.test(word))) return 'server'
  return TRANSPORT_MESSAGE.test(message) ? 'transport' : kind
}

function headerOf(error: unknown, name: string): string | null {
  const { headers } = asObject(error)
  return headers instanceof Headers ? headers.get(name) : asString(asObject(headers)[name])
}

function retryAfterOf(error: unknown): number | null {
  const after = headerOf(error, 'retry-after') ?? ''
  const waits = [
    parseFloat(headerOf(error, 'retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? parseFloat(after) * 1000 : Math.max(0, Date.parse(after) - Date.now()),
  ]
  return waits.find((ms) => ms >= 0) ?? null
}
