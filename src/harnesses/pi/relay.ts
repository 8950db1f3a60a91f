// pi tells a provider's dialect by its base URL, so that stays, and an extension redirects the requests themselves.
import type { RelaySetUp } from '../harness.js'

/** pi puts in a `fetch` of its own whenever its network settings change. */
const extension = (upstream: string, relay: string): string => `
const [upstream, relay] = ${JSON.stringify([`${upstream}/`, `${relay}/`])}
let redirecting

function redirect() {
  const { fetch } = globalThis
  if (fetch === redirecting) return
  globalThis.fetch = redirecting = (target, init) => {
    const url = String(target.url ?? target)
    if (!url.startsWith(upstream)) return fetch(target, init)
    const moved = relay + url.slice(upstream.length)
    return fetch(target.url ? new Request(moved, target) : moved, init)
  }
}

export default function (pi) {
  for (const event of ['session_start', 'context']) pi.on(event, redirect)
}
`

export const setUp: RelaySetUp = (relay, words) => {
  const file = relay.save('cutoff-relay.js', extension(relay.upstream, relay.through(relay.upstream)!))
  return { words: ['--extension', file, ...words], env: {} }
}
