import { InputError } from '../../session/session.js'

/** With no slash at its end. An error never shows it, since it may hold a key. */
export function baseOf(upstream: string): string {
  const url = URL.parse(upstream)
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InputError('--upstream: give a URL that starts with http:// or https://')
  if (url.search || url.hash) throw new InputError('--upstream: give the base URL, with no query')
  return url.href.replace(/\/*$/, '')
}

/** OpenAI's clients want a base URL that ends in the version, and Anthropic's one that does not. */
export const versionFor = (upstream: string): string => (new URL(upstream).pathname === '/' ? '/v1' : '')
