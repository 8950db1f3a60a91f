// From the limits that a home's routes should have to the edits that give them. Nothing here writes a file.
import { number } from '../../../session/format.js'
import { maskedDiff } from './diff.js'
import { editsFor, type Edit, type Wish } from './edits.js'
import { withNumber, type SettingsFile } from './file.js'
import { describe, idOf, placeOf, type Home } from './home.js'
import { DEFAULT_PI_AI_CAP, keyName, routeKey } from './keys.js'
import type { InForce, Limit } from './limits.js'
import { Undecided, decided, type Obstacle } from './undecided.js'

export interface Change {
  home: string
  provider: string | null
  /** Null for the idle timeout, which is the provider's. */
  model: string | null
  limit: Limit
  /** `in-place`: the files already differ from the logs in the advised direction. */
  status: 'change' | 'in-place' | 'undecided'
  reason: Obstacle | null
  /** Null for a change that needs no more words than its edits. */
  message: string | null
  /** `from` is null for a key that is added. */
  edits: { file: string; key: string; from: number | null; to: number }[]
}

/** `before` and `after` may hold keys; `diff` holds none. */
export interface Draft {
  file: string
  before: string | null
  after: string
  diff: string
}

interface Edited {
  file: SettingsFile
  text: string
  names: string[]
}

const ELSEWHERE = "a --patch file, an agent's own options or an account's model list"

const isPast = ({ action }: Wish, value: number | null, mark: number): boolean =>
  value !== null && (action === 'raise' ? value > mark : value < mark)

/** The logs are older than this setting, and it has since gone the way that they call for. */
function hasMoved(wish: Wish, found: InForce): boolean {
  const { logged, limit, seenAt } = wish
  if (limit === 'idle' && logged === null) return !isPast(wish, wish.value, found.value!)
  if (placeOf(found).file.modifiedAt <= (seenAt ?? 0)) return false
  return logged === null ? found.winner !== null : isPast(wish, found.value, logged)
}

/** pi-ai logs no cap that it picks by itself: its catalog's for the model, or else the provider's default. */
function checkUnloggedCap({ profile, keys }: InForce, wish: Wish): void {
  const has = (name: string): boolean => profile.value(routeKey(wish, name)) !== null
  if (!has('baseURL')) {
    const cause = "The cap comes from pi-ai's catalog, as the most that this provider allows"
    throw new Undecided('catalog', `${cause}. If you know that it allows more, set ${keyName(keys.own!)}.`)
  }
  const sent =
    has('api') && has('models') ? (profile.number(routeKey(wish, 'defaultMaxTokens')) ?? DEFAULT_PI_AI_CAP) : 0
  if (sent >= wish.value)
    throw new Undecided('server', `The settings ask for ${number(sent)} tokens, so the cut was the server's own.`)
}

const described = (found: readonly InForce[]): string => [...new Set(found.map(describe))].join('; ')

/** The settings to change, or the words for those that have been changed already. */
function targetsOf(home: Home, wish: Wish): InForce[] | string {
  const { limit, logged } = wish
  const matches = home.matching(wish, limit, logged, wish.isRough)
  const considered = matches.length > 0 ? matches : home.candidates(wish, limit)
  if (considered.length === 0)
    throw new Undecided('unmatched', `No profile has this provider and model now. A --patch file may have had them.`)
  const moved = considered.filter((found) => hasMoved(wish, found))
  const shown = logged === null ? `The logs do not show it` : `The logs show ${number(logged)}, which matches no file`
  if (matches.length === 0 ? moved.length > 0 : logged === null && moved.length === matches.length) {
    const set = moved.filter(({ winner }) => winner !== null)
    const now = described(set.length > 0 ? set : moved)
    if (limit === 'idle' && logged === null) return `${shown}, but the settings give ${now}, which will do.`
    return `${shown}, but the settings have changed since, and give ${now}. If a new log shows no change, look for ${ELSEWHERE}.`
  }
  if (matches.length === 0)
    throw new Undecided('unmatched', `${shown}; the settings give ${described(considered)}. Look for ${ELSEWHERE}.`)
  if (limit === 'cap' && logged === null) for (const found of matches) checkUnloggedCap(found, wish)
  return home.affected(wish, limit, matches)
}

/** All of the edits, or none. */
function edit(files: Map<string, Edited>, edits: readonly Edit[]): void {
  const staged = new Map(files)
  for (const { key, place, to } of edits) {
    const { file, text, names } = staged.get(place.file.realPath) ?? { ...place, text: place.file.text, names: [] }
    if (place.bundle) {
      const cure = `Copy that entry from dsh --dump-config into ${file.path}`
      throw new Undecided('uneditable', `A patch would erase what ${place.bundle} sets in ${key.entry}. ${cure}.`)
    }
    const edited = withNumber(text ?? '', place.path, to)
    if (edited === null) {
      const cause = 'cannot be set without changing other keys, as where an anchor ties them'
      throw new Undecided('uneditable', `In ${file.path}, ${keyName(key)} ${cause}.`)
    }
    const more = key.path.flatMap((step) => (typeof step === 'object' ? Object.values(step) : String(step)))
    staged.set(file.realPath, { file, text: edited, names: [...names, key.entry, ...more] })
  }
  for (const [realPath, edited] of staged) files.set(realPath, edited)
}

export function planChanges(home: Home, wishes: readonly Wish[]): { changes: Change[]; drafts: Draft[] } {
  const files = new Map<string, Edited>()
  const changes = wishes.map((wish): Change => {
    const { provider, limit } = wish
    const subject = { home: home.folder, provider, model: limit === 'idle' ? null : wish.model, limit }
    const change = decided((): Change => {
      const targets = targetsOf(home, wish)
      if (typeof targets === 'string')
        return { ...subject, status: 'in-place', reason: null, message: targets, edits: [] }
      const { edits: all, message } = editsFor(home, wish, targets)
      const distinct = [...new Map(all.map((one) => [idOf(one.place), one])).values()]
      edit(files, distinct)
      const edits = distinct.map(({ place, key, from, to }) => ({ file: place.file.path, key: keyName(key), from, to }))
      return { ...subject, status: 'change', reason: null, message, edits }
    })
    if (!(change instanceof Undecided)) return change
    return { ...subject, status: 'undecided', reason: change.reason, message: change.message, edits: [] }
  })
  const drafts = [...files.values()].map(({ file: { path, text: before }, text: after, names }) => ({
    file: path,
    before,
    after,
    diff: maskedDiff(path, before, after, new Set(names)),
  }))
  return { changes, drafts }
}
