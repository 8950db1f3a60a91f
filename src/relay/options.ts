import { DEFAULT_GUARDS } from '../engine/guards.js'
import type { CutKind } from '../session/cut.js'
import type { CodecName } from '../wire/codec.js'

/** What became of a reply that was cut or stalled. It holds no key, path or content. */
export interface Recovery {
  schema: 'cutoff.relay/1'
  time: string
  protocol: CodecName
  model: string
  /** Where the first reply stopped. */
  cut: 'call' | 'text' | 'reasoning' | 'stall'
  /** Null for a stall. */
  cause: CutKind | null
  /** Of a cut call. */
  tool: string | null
  /** The first included. */
  requests: number
  outputTokens: number
  /** Of those, the ones behind what the harness got. A response that was kept in part is shared out by length. */
  keptTokens: number
  /** Some response reported no usage, so its tokens are worked out from its length. */
  estimated: boolean
  /** `gave-up`: the harness got the first reply. `broken`: its connection was broken, for it to retry. */
  outcome: 'recovered' | 'gave-up' | 'broken' | 'cancelled'
  /** Why it was not recovered. */
  reason: 'no-progress' | 'refused' | 'silent' | 'window-full' | 'given-up-before' | null
}

export interface RelayOptions {
  /** What makes the requests. By default, the global one. */
  fetch?: typeof fetch
  /** Allows one raise of the cap, for the follow-ups. */
  escalate?: boolean
  /** One wait for a stream's next bytes. 0 switches it off. */
  idleMs?: number
  /** All the waits of one request. Off by default, since a healthy reply can take an hour. */
  lifetimeMs?: number
  /** A request for fewer tokens is taken for a probe or a title, which is meant to be cut. */
  leastCap?: number
  /** A larger request for a reply is refused, with status 413. */
  maxRequestBytes?: number
  /** A larger reply is passed on as it comes, and not recovered. */
  maxReplyBytes?: number
  onRecovery?(recovery: Recovery): void
  /** A request allows no follow-up: it asks for several replies, or the server keeps its conversation. */
  onUnprotected?(): void
}

const MIB = 2 ** 20

export const DEFAULTS = {
  idleMs: DEFAULT_GUARDS.idleMs,
  lifetimeMs: 0,
  leastCap: 256,
  maxRequestBytes: 64 * MIB,
  maxReplyBytes: 128 * MIB,
}

export type Settings = RelayOptions & typeof DEFAULTS & { fetch: typeof fetch }
