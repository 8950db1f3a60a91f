// Sorts a failed request by what can be done about it.
import { asNumber, asObject, asString } from '../session/json.js'
import { soundsLikeOverflow } from '../session/overflow.js'

/** Those that have a budget of retries. */
export type RetryableKind = 'transport' | 'unclosed' | 'invalid' | 'leaked-tags' | 'rate-limit' | 'server'

export interface Fault {
  /** `unclosed`: the stream ended with no finish. `invalid`: it finished with nothing usable. */
  kind: RetryableKind | 'overflow' | 'aborted' | 'fatal'
  message: string
  /** What the model port threw, if it did. */
  error?: unknown
}

const TRANSPORT_CODE =
  /^(?:ETIMEDOUT|ECONNRESET|ECONNREFUSED|EPIPE|EAI_AGAIN|UND_ERR_(?:SOCKET|(?:CONNECT|HEADERS|BODY)_TIMEOUT))$/
const DEEPEST_CAUSE = 5

/** `fetch` and the vendors' clients wrap the error that has the code. */
function codesOf(error: unknown): string[] {
  const codes: string[] = []
  for (let link = asObject(error), depth = 0; depth < DEEPEST_CAUSE; link = asObject(link.cause), depth++)
    codes.push(asString(link.code) ?? '')
  return codes
}

export function faultOf(error: unknown, signal: AbortSignal | undefined): Fault {
  const message = asString(asObject(error).message) ?? String(error)
  return { kind: signal?.aborted ? 'aborted' : kindOf(error, message), message, error }
}

function kindOf(error: unknown, message: string): Fault['kind'] {
  const { name, status } = asObject(error)
  const codes = codesOf(error)
  if (name === 'AbortError') return 'aborted'
  if (codes.some((code) => TRANSPORT_CODE.test(code))) return 'transport'
  if (codes.includes('PROTOCOL_TAG_LEAK')) return 'leaked-tags'
  if (status === 429) return 'rate-limit'
  if ((asNumber(status) ?? 0) >= 500) return 'server'
  return soundsLikeOverflow(`${codes[0]} ${message}`) ? 'overflow' : 'fatal'
}
