// The room that compaction needs. DSH 0.2 starts it at the window less the cap and its headroom, and silently gives
// that up once this is no more than the recent history that it keeps.
import type { Release } from './keys.js'

export interface Policy {
  headroomTokens: number
  retainTokens: number
  /** Of the window less the cap. */
  retainRatio: number
  /** Null if no key sets it. */
  summaryTokens: number | null
}

export const DEFAULT_POLICY: Policy = {
  headroomTokens: 65_536,
  retainTokens: 0,
  retainRatio: 0.16,
  summaryTokens: null,
}

/** With less than this share of the window less the cap to fill, it would compact at nearly every step. */
const WORKING_SHARE = 1 / 6

export const summaryCapOf = (release: Release, policy: Policy = DEFAULT_POLICY): number =>
  policy.summaryTokens ?? (release === '0.1' ? 8192 : policy.headroomTokens)

/** The history that is summarised takes up to two thirds of the window. */
export const mostSummaryTokens = (window: number): number => Math.floor(window / 3)

const spareShare = ({ retainRatio }: Policy): number => Math.max(0, 1 - WORKING_SHARE - retainRatio)

/** The highest cap that leaves room under this policy; 0 if none does. */
export const mostCap = (window: number, policy: Policy): number =>
  Math.max(0, Math.floor(window - (policy.headroomTokens + policy.retainTokens) / spareShare(policy)) || 0)

export interface Room {
  headroomTokens: number
  /** The summary's cap would fall with the headroom, unless it is set to this. */
  summaryTokens: number | null
}

/** What makes room for this cap; null if it has room already. */
export function roomFor(cap: number, window: number, policy: Policy): Room | null {
  if (cap <= mostCap(window, policy)) return null
  const left = window - cap
  const headroomTokens = Math.max(0, Math.floor(Math.min(left / 4, left * spareShare(policy) - policy.retainTokens)))
  const kept = Math.min(policy.headroomTokens, mostSummaryTokens(window))
  return { headroomTokens, summaryTokens: policy.summaryTokens === null ? kept : null }
}
