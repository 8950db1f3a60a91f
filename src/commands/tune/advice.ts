// From what the logs show to one cap and one idle timeout. A cut costs a whole deliverable and a spare token costs
// little, so a limit is raised on one case, and lowered only on many and for a gain that the logs show.
import { DEFAULT_IDLE_MS } from '../../harnesses/dsh/settings/keys.js'

export const CANDIDATE_CAPS = [4096, 8192, 16_384, 32_000, 64_000, 128_000, 256_000] as const
export const CANDIDATE_TIMEOUTS_MS = [30_000, 60_000, 120_000, 240_000, 300_000, 600_000] as const

/** If none of this many passed a limit, then with 95% confidence under 3% do. */
export const ENOUGH_RESPONSES = 100
const HEADROOM = 1.25
/** Over a cut, whose real size is unknown; over a silence; and before any limit is lowered. */
const WIDE_HEADROOM = 2

export interface CapFacts {
  /** Of the latest response. */
  current: number | null
  /** The largest whole response. */
  largest: number | null
  /** The highest cap that cut one. */
  cutAt: number | null
  /** The most that it is any use asking for. */
  ceiling: { tokens: number; source: 'server' | 'model' | 'window' | 'compaction' } | null
  /** The cap to go down to, if the provider refused the latest one. */
  afterRefusal: number | null
  measured: number
  /** Requests whose prompt left less room in the window than the current cap. */
  crowded: number
}

export interface Advice<Reason> {
  action: 'raise' | 'lower' | 'keep'
  /** Null for keeping a value that the logs do not show. */
  value: number | null
  reason: Reason
}

export type CapAdvice = Advice<'cut' | 'default' | 'near' | 'ceiling' | 'refused' | 'crowded' | 'fits' | 'not-logged'>

const capFor = (tokens: number): number =>
  CANDIDATE_CAPS.find((cap) => cap >= tokens) ?? Math.ceil(tokens / 1000) * 1000

export function adviseCap({ current, largest, cutAt, ceiling, measured, crowded, afterRefusal }: CapFacts): CapAdvice {
  if (afterRefusal) return { action: 'lower', value: afterRefusal, reason: 'refused' }
  const keep = (reason: CapAdvice['reason']): CapAdvice => ({ action: 'keep', value: current, reason })
  // A cap that is not logged shows in a cut, unless a larger response proves that it has changed.
  const inForce = current ?? ((largest ?? 0) <= (cutAt ?? 0) ? cutAt : null)
  if (inForce === null || (largest ?? cutAt) === null)
    return keep(ceiling?.source === 'server' ? 'ceiling' : 'not-logged')
  const [forCut, forWhole] = [(cutAt ?? 0) * WIDE_HEADROOM, (largest ?? 0) * HEADROOM]
  const needed = Math.max(forCut, forWhole)
  if (needed > inForce) {
    // 64,000 will do for twice 32,768.
    const wanted = capFor(Math.max(forCut * 0.97, forWhole))
    const value = Math.min(wanted, ceiling?.tokens ?? Infinity)
    if (value > inForce) return { action: 'raise', value, reason: forCut > inForce ? 'cut' : 'near' }
    if (value < wanted) return keep('ceiling')
  }
  if (ceiling?.source === 'server') return keep('ceiling')
  const lower = capFor(Math.max(forCut, (largest ?? 0) * WIDE_HEADROOM, CANDIDATE_CAPS[3]))
  const isWorthIt = crowded > 0 && measured >= ENOUGH_RESPONSES && lower < inForce
  return isWorthIt ? { action: 'lower', value: lower, reason: 'crowded' } : keep('fits')
}

/** Models that share a setting get the highest value that any needs, and a lower one only if all can bear it. */
export function sharedValue(advice: readonly Advice<unknown>[]): number | null {
  const changes = advice.some(({ action }) => action === 'raise') || advice.every(({ action }) => action === 'lower')
  return changes ? Math.max(...advice.map(({ value }) => value ?? 0)) : null
}

export interface SummaryFacts {
  /** Compaction summaries that hit their own cap. */
  cuts: number
  /** That cap, and how it is known; null if no summary was cut. */
  current: number | null
  source: 'log' | 'settings' | 'assumed' | null
  /** The most that the window and the model have room for. */
  ceiling: number | null
}

export type SummaryAdvice = Advice<'cut' | 'ceiling' | 'fits'>

export function adviseSummary({ current, ceiling }: SummaryFacts): SummaryAdvice {
  if (current === null) return { action: 'keep', value: null, reason: 'fits' }
  const value = Math.min(capFor(current * WIDE_HEADROOM * 0.97), ceiling ?? Infinity)
  return value > current
    ? { action: 'raise', value, reason: 'cut' }
    : { action: 'keep', value: current, reason: 'ceiling' }
}

export interface IdleFacts {
  /** Responses whose silences the log shows. */
  timed: number
  /** Among them; null if none was long enough to look for. */
  longestMs: number | null
  stalls: number
  /** The timeout behind the latest stall. Nothing else in a log shows it. */
  currentMs: number | null
  /** No error names it, so it is the length of the silence that it ended. */
  measured: boolean
}

export type IdleAdvice = Advice<'silence' | 'short' | 'stalls' | 'too-few' | 'fits' | 'not-logged'>

const LEAST_IDLE_MS = 60_000

export function adviseIdle({ timed, longestMs, stalls, currentMs }: IdleFacts): IdleAdvice {
  const keep = (reason: IdleAdvice['reason']): IdleAdvice => ({ action: 'keep', value: currentMs, reason })
  // A timeout this short hides every longer healthy silence, so their absence proves nothing.
  const isShort = currentMs !== null && currentMs < LEAST_IDLE_MS * 0.99
  if (timed === 0 && !isShort) return keep(stalls > 0 ? 'too-few' : 'not-logged')
  const needed = Math.max(LEAST_IDLE_MS, (longestMs ?? 0) * WIDE_HEADROOM)
  const value = CANDIDATE_TIMEOUTS_MS.find((ms) => ms >= needed) ?? Math.ceil(needed / 60_000) * 60_000
  const inForce = currentMs ?? DEFAULT_IDLE_MS
  if (needed * 0.99 > inForce) return { action: 'raise', value, reason: longestMs === null ? 'short' : 'silence' }
  if (stalls === 0 || value >= inForce * 0.99) return keep('fits')
  return timed < ENOUGH_RESPONSES ? keep('too-few') : { action: 'lower', value, reason: 'stalls' }
}
