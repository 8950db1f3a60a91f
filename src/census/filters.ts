import { distance } from 'fastest-levenshtein'
import type { Glance } from '../logs/source.js'
import { groupBy } from '../session/group.js'
import { InputError } from '../session/session.js'
import { subtreesOf, type Relative } from './family.js'

/** Filters choose whole sessions. They narrow what is reported, not where recovery is looked for. */
export interface Filters {
  /** The descendants of the session with this id or unique id prefix, without itself. */
  parent?: string
  /** Sessions with an event at or after this time. */
  since?: Date
  /** Sessions created at or before this time. */
  until?: Date
  /** Sessions that asked a model whose name contains this, in any case. */
  model?: string
  /** Sessions of this harness. With no paths, its default home is read instead of DSH's. */
  harness?: string
}

/** DSH's root ids all start with `session-`, so a prefix may leave that out. */
export const idStartsWith = (id: string, prefix: string): boolean =>
  id.startsWith(prefix) || id.startsWith(`session-${prefix}`)

/** The one id that `prefix` stands for, or null if there is none. */
export function resolveId(prefix: string, ids: Iterable<string>): string | null {
  const matches = [...new Set(ids)].filter((id) => idStartsWith(id, prefix)).sort()
  if (matches.includes(prefix)) return prefix
  if (matches.length < 2) return matches[0] ?? null
  const shown = `${matches.slice(0, 3).join(', ')}${matches.length > 3 ? ', ...' : ''}`
  throw new InputError(`"${prefix}" starts ${matches.length} session ids (${shown}): give more of it`)
}

const COMPARED_CHARS = 80

/** Words for the id whose start is nearest to a `typed` one that matched none; empty if none is near. */
export function didYouMean(typed: string, ids: Iterable<string>): string {
  const text = typed.toLowerCase().slice(0, COMPARED_CHARS)
  let best = { id: '', edits: Math.min(2, Math.floor(text.length / 4)) + 1 }
  for (const id of ids) {
    for (const spelling of [id.toLowerCase(), id.replace(/^session-/, '')]) {
      const edits = Math.min(...[-1, 0, 1].map((more) => distance(text, spelling.slice(0, text.length + more))))
      if (edits < best.edits) best = { id, edits }
    }
  }
  return best.id && `; did you mean ${best.id}?`
}

export function passesAtAGlance({ header, lastEventAt }: Glance, { since, until, harness }: Filters): boolean {
  return (
    (harness === undefined || header.harness === harness) &&
    (!since || (lastEventAt ?? header.createdAt ?? Infinity) >= since.getTime()) &&
    (!until || (header.createdAt ?? -Infinity) <= until.getTime())
  )
}

/** `isKeptUnnamed` says whether a session that names no model passes `model`. */
export function select<One extends Relative>(
  members: readonly One[],
  filters: Filters,
  isKeptUnnamed?: (member: One) => boolean,
): One[] {
  const model = filters.model?.toLowerCase()
  const parent = filters.parent === undefined ? undefined : parentId(members, filters.parent)
  const within = parent ? subtreesOf(members, ({ header }) => header.parent === parent) : members
  return within.filter(
    (member) =>
      passesAtAGlance(member, filters) &&
      (model === undefined ||
        member.models.some((name) => name.toLowerCase().includes(model)) ||
        (member.models.length === 0 && isKeptUnnamed?.(member) === true)),
  )
}

/** The ids of the sessions that are `named`, or else may pass the filters, and of all that are related to them. */
export function wantedIds(sessions: readonly Glance[], filters: Filters, named?: Iterable<string>): Set<string> {
  const wanted = new Set(
    named ??
      (filters.parent === undefined
        ? sessions.filter((one) => passesAtAGlance(one, filters)).map(({ header }) => header.id)
        : [parentId(sessions, filters.parent)]),
  )
  const byId = groupBy(sessions, ({ header }) => header.id)
  const byParent = groupBy(sessions, ({ header }) => header.parent)
  for (const id of wanted)
    for (const { header } of [...(byId.get(id) ?? []), ...(byParent.get(id) ?? [])])
      wanted.add(header.id).add(header.parent ?? id)
  return wanted
}

function parentId(members: readonly Glance[], prefix: string): string {
  const ids = members.flatMap(({ header }) => [header.id, header.parent ?? header.id])
  const id = resolveId(prefix, ids)
  if (id === null) throw new InputError(`--parent: no session id starts with "${prefix}"${didYouMean(prefix, ids)}`)
  return id
}
