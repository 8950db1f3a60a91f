// The keys to set for one limit, without harm to the models that share them or to compaction.
import { number } from '../../../session/format.js'
import { roomFor } from './compaction.js'
import type { Home } from './home.js'
import { COMPACTION, DEFAULT_CAP, compactionKeys, keyName, type Key, type Keys, type Route } from './keys.js'
import { compactsAhead, inForce, listedModels, policyOf, windowOf, type InForce, type Limit } from './limits.js'
import type { Place, Profile } from './profile.js'
import { Undecided } from './undecided.js'

/** A model that the home's logs show. */
export interface UsedModel extends Route {
  /** As DSH was told, right or wrong. */
  window: number | null
  /** The cap that its own work calls for, and the highest that it can bear. */
  wants: number | null
  bears: number | null
}

export interface Wish extends UsedModel {
  limit: Limit
  action: 'raise' | 'lower'
  value: number
  /** What the logs show of the limit, and when. */
  logged: number | null
  seenAt: number | null
  /** `logged` is a silence, and not the timeout that ended it. */
  isRough?: boolean
  others: readonly UsedModel[]
}

export interface Edit {
  key: Key
  place: Place
  from: number | null
  to: number
}

interface Edits {
  edits: Edit[]
  notes: string[]
}

const set = (profile: Profile, key: Key, to: number): Edit => ({
  key,
  place: profile.place(key),
  from: profile.number(key),
  to,
})

/** The key that wins, but the model's own if others would be changed too. */
function keyFor(profile: Profile, keys: Keys, isShared: boolean): Key {
  const winner = profile.winner(keys)
  return (isShared ? keys.own : null) ?? winner ?? keys.shared ?? keys.own!
}

/** Compaction's entry serves every model of the home. */
const hasOthers = (profile: Profile, wish: Wish): boolean =>
  wish.others.length > 0 || listedModels(profile, wish).some((id) => id !== wish.model)

/** Beside the headroom, which it follows while it is not set. */
function summaryKey(profile: Profile, model: Route, isShared: boolean): Key {
  const headroom = compactionKeys(model, 'headroomTokens')
  const hasOwn = headroom.own !== null && profile.winner(headroom) === headroom.own
  return keyFor(profile, compactionKeys(model, 'maxTokens'), isShared || hasOwn)
}

/** The route's other models, logged or listed, that have no cap of their own. */
function sharersOf(profile: Profile, wish: Wish): UsedModel[] {
  const logged = wish.others.filter((other) => other.provider === wish.provider)
  const listed = listedModels(profile, wish)
    .filter((id) => ![wish, ...logged].some(({ model }) => model === id))
    .map((model) => ({ provider: wish.provider, model, window: null, wants: null, bears: null }))
  return [...logged, ...listed].filter((other) => {
    const { keys, winner } = inForce(profile, other, 'cap')
    return winner === null || winner !== keys.own
  })
}

function roomEdits(home: Home, profile: Profile, model: UsedModel, cap: number, isShared: boolean): Edit[] {
  const window = windowOf(profile, model) ?? model.window
  const room =
    window && home.reservesHeadroom && compactsAhead(profile) && roomFor(cap, window, policyOf(profile, model))
  if (!room) return []
  const headroom = set(profile, keyFor(profile, compactionKeys(model, 'headroomTokens'), isShared), room.headroomTokens)
  if (room.summaryTokens === null) return [headroom]
  return [headroom, set(profile, summaryKey(profile, model, isShared), room.summaryTokens)]
}

/** The highest that any of them wants, as far as all can bear it. */
function sharedCap(home: Home, profile: Profile, wish: Wish, models: readonly UsedModel[]): number {
  const wanted = Math.max(wish.value, ...models.map(({ wants }) => wants ?? 0))
  const bearable = models.map((model) => {
    const half = Math.floor((windowOf(profile, model) ?? Infinity) / 2)
    return Math.min(model.bears ?? Infinity, half, home.mostCapIn(profile, model, model.window))
  })
  return wish.action === 'lower' ? wanted : Math.min(wanted, ...bearable)
}

function capEdits(home: Home, wish: Wish, { profile, keys, value: present }: InForce): Edits {
  const sharers = sharersOf(profile, wish)
  const key = keyFor(profile, keys, sharers.length > 0)
  const models = key === keys.own ? [wish] : [wish, ...sharers]
  const cap = sharedCap(home, profile, wish, models)
  const names = sharers.map(({ model }) => model).join(', ')
  if (present !== null && (wish.action === 'raise' ? cap <= present : cap >= present)) {
    const cause = `is shared with ${names}, which cannot bear that. Give each model its own maxTokens, in a models list`
    throw new Undecided(
      'shared',
      `${keyName(key)} ${models.length > 1 ? cause : 'is all that the window now set allows'}.`,
    )
  }
  const room = models.flatMap((model) => roomEdits(home, profile, model, cap, hasOthers(profile, wish)))
  const notes = [
    cap !== wish.value && models.length > 1 && `${number(cap)} also suits ${names}, with the same key.`,
    cap === DEFAULT_CAP &&
      keys.shared !== null &&
      `${number(cap)} is DSH's default, which deleting maxTokens wherever it is set gives too.`,
    room.length > 0 && 'Without less headroom, this cap would leave compaction no room.',
  ]
  return { edits: [...room, set(profile, key, cap)], notes: notes.filter((note) => note !== false) }
}

export function editsFor(home: Home, wish: Wish, targets: InForce[]): { edits: Edit[]; message: string | null } {
  const parts = targets.map((target): Edits => {
    const { profile, keys } = target
    if (wish.limit === 'cap') return capEdits(home, wish, target)
    if (wish.limit === 'idle') return { edits: [set(profile, keys.shared!, wish.value)], notes: [] }
    if (!profile.bundles.hasPresets)
      return { edits: [set(profile, summaryKey(profile, wish, hasOthers(profile, wish)), wish.value)], notes: [] }
    const where = `each agent preset has its own ${COMPACTION}: set maxTokens to ${number(wish.value)} in yours`
    return { edits: [], notes: [`In profile ${profile.name}, ${where}.`] }
  })
  const edits = parts.flatMap((part) => part.edits)
  const message = [...new Set(parts.flatMap(({ notes }) => notes))].join(' ')
  if (edits.length === 0) throw new Undecided('preset', message)
  return { edits, message: message || null }
}
