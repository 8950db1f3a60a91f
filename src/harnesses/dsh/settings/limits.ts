// What one profile gives a route for each limit.
import { asArray, asObject, asString } from '../../../session/json.js'
import { DEFAULT_POLICY, summaryCapOf, type Policy } from './compaction.js'
import { COMPACTION, DEFAULT_CAP, DEFAULT_IDLE_MS, PI_AI } from './keys.js'
import { adapterOf, capKeys, compactionKeys, idleKey, modelKey, routeKey } from './keys.js'
import type { Key, Keys, Route } from './keys.js'
import type { Profile } from './profile.js'

export type Limit = 'cap' | 'idle' | 'summary'

export interface InForce {
  profile: Profile
  keys: Keys
  /** Null if no file sets it. */
  winner: Key | null
  /** Null for the cap that pi-ai picks by itself, which is not logged either. */
  value: number | null
}

export const listedModels = (profile: Profile, route: Route): string[] =>
  asArray(profile.value(routeKey(route, 'models'))).flatMap((model) => asString(asObject(model).id) ?? [])

export function windowOf(profile: Profile, route: Route): number | null {
  const key = modelKey(route, listedModels(profile, route), 'contextWindow')
  const window = key && profile.value(key)
  return typeof window === 'number' ? window : null
}

/** The profile could have sent a request by this route. */
export function serves(profile: Profile, route: Route): boolean {
  if (!profile.runs(adapterOf(route))) return false
  if (adapterOf(route) !== PI_AI) return true
  // An expression on the way hides the provider, which is not to say that it is absent.
  profile.number(idleKey(route))
  return profile.value(routeKey(route)) !== null && capKeys(route, listedModels(profile, route)).own !== null
}

export const compactsAhead = (profile: Profile): boolean =>
  profile.bundles.hasPresets ||
  (profile.runs(COMPACTION) && profile.value({ entry: COMPACTION, path: ['auto'] }) !== false)

/** A preset's is not read, and is taken to be the default. */
export function policyOf(profile: Profile, route: Route): Policy {
  if (profile.bundles.hasPresets) return DEFAULT_POLICY
  const set = (name: string): number | null => {
    const key = profile.winner(compactionKeys(route, name))
    return key && profile.number(key)
  }
  const retainTokens = set('retainTokens')
  return {
    headroomTokens: set('headroomTokens') ?? DEFAULT_POLICY.headroomTokens,
    retainTokens: retainTokens ?? 0,
    retainRatio: set('retainRatio') ?? (retainTokens === null ? DEFAULT_POLICY.retainRatio : 0),
    summaryTokens: set('maxTokens'),
  }
}

export function inForce(profile: Profile, route: Route, limit: Limit): InForce {
  if (limit === 'summary') {
    const keys = compactionKeys(route, 'maxTokens')
    const winner = profile.bundles.hasPresets ? null : profile.winner(keys)
    return { profile, keys, winner, value: summaryCapOf(profile.release, policyOf(profile, route)) }
  }
  const keys = limit === 'cap' ? capKeys(route, listedModels(profile, route)) : { own: null, shared: idleKey(route) }
  const winner = profile.winner(keys)
  const unset = limit === 'idle' ? DEFAULT_IDLE_MS : adapterOf(route) === PI_AI ? null : DEFAULT_CAP
  return { profile, keys, winner, value: winner ? profile.number(winner) : unset }
}
