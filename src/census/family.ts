// Links sessions into families. Children are not nested on disk: the header's parent id links them, or a fork's history.
import { resolve, sep } from 'node:path'
import type { SessionFacts } from '../logs/source.js'
import { groupBy } from '../session/group.js'

/** What it takes to link and filter a session, which a saved census has too. */
export interface Relative extends Pick<
  SessionFacts,
  'header' | 'models' | 'lastEventAt' | 'opening' | 'copiedOpenings'
> {
  file: string
  /** Null for a root, and for a session whose parent was not among the inputs. */
  parent: this | null
  /** Its topmost ancestor among the inputs, their descendants, and any siblings under a parent that is absent. */
  family: this[]
}

export function* ancestorsOf<One extends Relative>(member: One): Generator<One> {
  for (let ancestor = member.parent; ancestor; ancestor = ancestor.parent) yield ancestor
}

export const familiesOf = <One extends Relative>(members: readonly One[]): One[][] => [
  ...new Set(members.map((member) => member.family)),
]

/** Sets `parent` and `family` on each member. */
export function linkFamilies(members: readonly Relative[]): void {
  // A simulated session stands alone: nothing in it happened, so it must not recover a cut, nor be recovered.
  const byId = groupBy(members, ({ header }) => (header.simulated ? null : header.id))
  const byOpening = groupBy(members, ({ header, opening }) => (header.simulated ? null : opening))
  for (const member of members) {
    const sources = member.copiedOpenings?.map((opening) => byOpening.get(opening)).findLast(Boolean)
    member.header.parent ??= nearest(member.file, sources?.filter((other) => other !== member) ?? [])?.header.id ?? null
    const { parent } = member.header
    const candidates = (parent === null || member.header.simulated ? undefined : byId.get(parent)) ?? []
    // Headers are untrusted, and could name each other.
    const possible = candidates.filter((other) => other !== member && ![...ancestorsOf(other)].includes(member))
    member.parent = nearest(member.file, possible)
  }
  const familyKey = (member: Relative): unknown => {
    const top = [...ancestorsOf(member)].at(-1) ?? member
    return top.header.simulated ? top : (top.header.parent ?? top)
  }
  for (const family of groupBy(members, familyKey).values()) for (const member of family) member.family = family
}

function nearest<Log extends { file: string }>(file: string, candidates: readonly Log[]): Log | null {
  if (candidates.length < 2) return candidates[0] ?? null
  const parts = resolve(file).split(sep)
  const shared = (other: Log): number =>
    resolve(other.file)
      .split(sep)
      .findIndex((part, index) => part !== parts[index])
  return candidates.reduce((best, other) => (shared(other) > shared(best) ? other : best))
}
