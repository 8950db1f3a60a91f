// Which key of which entry holds each limit, and what DSH uses when none does.

export interface Route {
  provider: string | null
  model: string | null
}

/** A key of a map, a position in a list, or the fields that pick a member of one. */
export type Step = string | number | Readonly<Record<string, string>>

/** A path within one entry's `config`. */
export interface Key {
  entry: string
  path: readonly Step[]
}

/** A model's own key wins over the one that it shares with others. */
export interface Keys {
  own: Key | null
  shared: Key | null
}

export const DEEPSEEK = 'llm-deepseek'
export const ACCOUNT = 'llm-deepseek-account'
export const PI_AI = 'llm-pi-ai'
export const COMPACTION = 'compaction-basic'

/** Of both DeepSeek adapters. */
export const DEFAULT_CAP = 256_000
export const DEFAULT_PI_AI_CAP = 32_768
export const DEFAULT_IDLE_MS = 300_000

/** Logs name no release, but 0.2 is the one that writes format 4. */
export type Release = '0.1' | '0.2'
export const releaseOf = (formatVersion: number): Release => (formatVersion >= 4 ? '0.2' : '0.1')

/** `synthetic` is what the built-in incident calls DeepSeek. */
export function adapterOf({ provider }: Pick<Route, 'provider'>): string {
  if (provider === 'deepseek-account') return ACCOUNT
  return provider === null || provider === 'deepseek-official' || provider === 'synthetic' ? DEEPSEEK : PI_AI
}

/** A key among those of the route's provider. */
export function routeKey(route: Route, ...path: Step[]): Key {
  const entry = adapterOf(route)
  return { entry, path: entry === PI_AI ? ['providers', route.provider!, ...path] : path }
}

export const idleKey = (route: Route): Key => routeKey(route, 'streamIdleTimeoutMs')

/**
 * `listed` holds the ids in the route's `models`. That list replaces the built-in catalog, so none is ever begun or
 * added to. pi-ai refuses `modelOverrides` beside a list, and `llm-deepseek` has none.
 */
export function modelKey(route: Route, listed: readonly string[], name: string): Key | null {
  const { model } = route
  if (model === null) return null
  if (listed.includes(model)) return routeKey(route, 'models', { id: model }, name)
  return listed.length > 0 || adapterOf(route) === DEEPSEEK ? null : routeKey(route, 'modelOverrides', model, name)
}

/** pi-ai's `defaultMaxTokens` loses to its catalog, which no file shows, so only a model's own key is sure to work. */
export const capKeys = (route: Route, listed: readonly string[]): Keys => ({
  own: modelKey(route, listed, 'maxTokens'),
  shared: adapterOf(route) === PI_AI ? null : routeKey(route, 'maxTokens'),
})

export const compactionKeys = ({ provider, model }: Route, name: string): Keys & { shared: Key } => ({
  own:
    provider === null || model === null
      ? null
      : { entry: COMPACTION, path: ['modelPolicies', { provider, model }, name] },
  shared: { entry: COMPACTION, path: [name] },
})

const stepName = (step: Step): string => (typeof step === 'object' ? `[${Object.values(step).join('/')}]` : `.${step}`)

/** As in `llm-deepseek.models[deepseek-flash].maxTokens`. */
export const keyName = ({ entry, path }: Key): string => entry + path.map(stepName).join('')
