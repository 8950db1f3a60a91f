// Where `--finish` sends its requests, and with which key.
import { InputError } from '../../../session/session.js'
import { CODECS, codecFor, type Codec, type CodecName } from '../../../wire/index.js'
import { baseOf, versionFor } from '../../relay/base-url.js'

export interface EndpointFlags {
  upstream?: string
  protocol?: CodecName
  keyEnv?: string
}

export interface Endpoint {
  url: string
  /** Without any name and password in it. */
  shown: string
  codec: Codec
  headers: Record<string, string>
  keyVariable: string | null
}

const VENDORS = [
  ['DEEPSEEK', 'api.deepseek.com'],
  ['OPENAI', 'api.openai.com'],
  ['ANTHROPIC', 'api.anthropic.com'],
  ['OPENROUTER', 'openrouter.ai'],
] as const
const LOOPBACK = /^(?:127\.0\.0\.1|localhost|\[::1\])$/

/** A vendor's key goes only to its own host, to the one in its base-URL variable, or to this machine. */
function usualVariable({ hostname, origin }: URL, codec: Codec): string | null {
  const own = VENDORS.filter(
    ([name, host]) => host === hostname || URL.parse(process.env[`${name}_BASE_URL`] ?? '')?.origin === origin,
  )
  const local = LOOPBACK.test(hostname) ? [codec.name === 'messages' ? 'ANTHROPIC' : 'OPENAI', 'DEEPSEEK'] : []
  const variables = [...own.map(([name]) => name), ...local].map((name) => `${name}_API_KEY`)
  return variables.find((variable) => process.env[variable]?.trim()) ?? null
}

function urlOf(base: string, codec: Codec): string {
  if (codec.matches(base)) return base
  return base + (codec.name !== 'messages' ? versionFor(base) : base.endsWith('/v1') ? '' : '/v1') + codec.path
}

export function endpointOf({ upstream, protocol, keyEnv }: EndpointFlags): Endpoint {
  if (upstream === undefined) throw new InputError("--finish needs --upstream, your provider's base URL")
  const base = baseOf(upstream)
  const codec = protocol ? CODECS[protocol] : (codecFor(base) ?? CODECS[/anthropic/i.test(base) ? 'messages' : 'chat'])
  const url = new URL(urlOf(base, codec))
  const keyVariable = keyEnv ?? usualVariable(url, codec)
  const key = keyVariable === null ? null : process.env[keyVariable]?.trim()
  // Its value is not shown, since it may be the key itself.
  if (keyEnv !== undefined && !key) throw new InputError('--key-env: give the name of a variable that is set')
  const headers = {
    'content-type': 'application/json',
    ...(codec.name === 'messages' && { 'anthropic-version': '2023-06-01' }),
    ...(key && (codec.name === 'messages' ? { 'x-api-key': key } : { authorization: `Bearer ${key}` })),
  }
  return { url: url.href, shown: url.origin + url.pathname, codec, headers, keyVariable }
}
