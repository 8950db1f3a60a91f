// A home's profiles. A log does not name the one that wrote it, so they are told apart by the values that it shows.
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { systemErrorMessage } from '../../../logs/problems.js'
import { number } from '../../../session/format.js'
import { InputError } from '../../../session/session.js'
import { mostCap } from './compaction.js'
import { PI_AI, adapterOf, routeKey, type Release, type Route } from './keys.js'
import { compactsAhead, inForce, policyOf, serves, windowOf, type InForce, type Limit } from './limits.js'
import { PATCH_FILE, PROFILES, SETTINGS_FILE } from './locate.js'
import { Profile, type Place } from './profile.js'
import { Undecided, decided } from './undecided.js'

/** A silence runs past its timeout by the time that it takes to send the request and to log the failure. */
const MOST_OVERRUN_MS = 5000
const couldEnd = (timeoutMs: number, silenceMs: number): boolean =>
  silenceMs >= timeoutMs * 0.98 && silenceMs <= timeoutMs + MOST_OVERRUN_MS

const DEEPSEEK_API = /^https:\/\/api\.deepseek\.com(?:\/|$)/

export interface CapBounds {
  /** The highest cap that can be given room for compaction; null if none is too high. */
  mostTokens: number | null
  /** Requests go to DeepSeek's own API, which takes DSH's default cap. */
  takesDefault: boolean
}

export const placeOf = ({ profile, winner, keys }: InForce): Place =>
  profile.place((winner ?? keys.shared ?? keys.own)!)

export const idOf = ({ file, path }: Place): string => JSON.stringify([file.realPath, path])

export function describe(found: InForce): string {
  const { profile, winner, value } = found
  if (winner) return `${number(value!)} in ${placeOf(found).bundle ?? placeOf(found).file.path}`
  const unset = value === null ? 'none' : `the default of ${number(value)}`
  return profile.name === '' ? unset : `${unset} in profile ${profile.name}`
}

function profileNames(home: string): string[] {
  const folder = join(home, PROFILES)
  const isProfile = (name: string): boolean =>
    [PATCH_FILE, 'package.json'].some((file) => existsSync(join(folder, name, file)))
  try {
    return existsSync(folder) ? readdirSync(folder).filter(isProfile).sort() : []
  } catch (error) {
    throw new Undecided('unreadable', `${folder}: ${systemErrorMessage(error)}.`)
  }
}

export class Home {
  private readonly profiles = new Map<string, Profile | Undecided>()
  /** Also after an upgrade that has written no log yet. Only a log of 0.2 allows its keys, which stop 0.1 starting. */
  readonly reservesHeadroom: boolean

  /** `release` wrote the latest log. `chosen` is the profile that the user names. */
  constructor(
    readonly folder: string,
    readonly release: Release,
    private readonly chosen?: string,
  ) {
    this.reservesHeadroom = release === '0.2' || existsSync(join(folder, `${SETTINGS_FILE}.imported`))
    const names = decided(() => profileNames(folder))
    if (names instanceof Undecided) this.profiles.set(chosen ?? '', names)
    else if (chosen !== undefined && !names.includes(chosen))
      throw new InputError(`${folder} has no profile "${chosen}"; it has ${names.join(', ') || 'none'}`)
    else
      for (const name of names.length > 0 ? names : [''])
        this.profiles.set(
          name,
          decided(() => new Profile(folder, name, release)),
        )
  }

  /** What each profile that could have served the route gives it. */
  candidates(route: Route, limit: Limit): InForce[] {
    const profiles = this.chosen === undefined ? [...this.profiles.values()] : [this.profiles.get(this.chosen)!]
    return profiles.flatMap((profile) => {
      if (profile instanceof Undecided) throw profile
      return serves(profile, route) ? inForce(profile, route, limit) : []
    })
  }

  /** Those of them that give what the logs show. It throws if another one sets the limit otherwise. */
  matching(route: Route, limit: Limit, logged: number | null, isRough: boolean = false): InForce[] {
    const all = this.candidates(route, limit)
    // A cap that is not logged was set by no file. Any other limit may just not have shown.
    const shown = logged ?? (limit === 'cap' ? null : (all[0]?.value ?? null))
    const matches = all.filter(({ value }) => (isRough ? couldEnd(value!, shown!) : value === shown))
    const rivals = all.filter((found) => !matches.includes(found) && (found.winner || shown !== logged))
    if (matches.length === 0 || rivals.length === 0) return matches
    const values = all.map(({ profile, value }) => `${profile.name} ${value === null ? 'none' : number(value)}`)
    throw new Undecided(
      'profiles',
      `The profiles disagree (${values.join('; ')}), and a log does not name its own. Name it with --profile.`,
    )
  }

  /** With the profiles that were not chosen, but take the limit from the same place. */
  affected(route: Route, limit: Limit, found: readonly InForce[]): InForce[] {
    const places = new Set(found.map(placeOf).map(idOf))
    return [...this.profiles.values()].flatMap((profile) => {
      if (profile instanceof Undecided) return []
      const one = decided(() => serves(profile, route) && inForce(profile, route, limit))
      return one && !(one instanceof Undecided) && places.has(idOf(placeOf(one))) ? one : []
    })
  }

  /** The highest cap that compaction can be given room for in this profile. */
  mostCapIn(profile: Profile, route: Route, loggedWindow: number | null): number {
    const window = windowOf(profile, route) ?? loggedWindow
    if (window === null || !this.reservesHeadroom || !compactsAhead(profile)) return Infinity
    const policy = policyOf(profile, route)
    const isFixed = profile.bundles.hasPresets || this.release === '0.1'
    return mostCap(window, isFixed ? policy : { ...policy, headroomTokens: 0 })
  }

  /** Null where the settings in force cannot be told. */
  capBounds(route: Route, logged: number | null, window: number | null): CapBounds | null {
    const bounds = decided(() => {
      const profiles = this.affected(route, 'cap', this.matching(route, 'cap', logged)).map(({ profile }) => profile)
      if (profiles.length === 0) return null
      const most = Math.min(...profiles.map((profile) => this.mostCapIn(profile, route, window)))
      const urls = profiles.map((profile) => profile.value(routeKey(route, 'baseURL')) ?? process.env.DEEPSEEK_BASE_URL)
      const takesDefault = adapterOf(route) !== PI_AI && urls.every((url) => !url || DEEPSEEK_API.test(String(url)))
      return { mostTokens: most < Infinity ? most : null, takesDefault }
    })
    return bounds instanceof Undecided ? null : bounds
  }

  /** Null unless every profile that could have served the route gives the same. */
  summaryCap(route: Route): number | null {
    const found = decided(() => this.matching(route, 'summary', null))
    return found instanceof Undecided ? null : (found[0]?.value ?? null)
  }
}
