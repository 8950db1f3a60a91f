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
  /** Some ancestor, for `topOf`. */
  shortcut?: this
  /** Its topmost ancestor among the inputs, their descendants, and any siblings under a parent that is absent. */
  family: this[]
}

/** Its topmost ancestor among the inputs, or else itself. */
export function topOf<One extends Relative>(member: One): One {
  let top = member
  while (top.shortcut) top = top.shortcut
  for (let one = member; one.shortcut;) [one.shortcut, one] = [top, one.shortcut]
  return top
}

/** Those of `members` that pass `isTop`, or descend from one that does. */
export function subtreesOf<One extends Relative>(members: readonly One[], isTop: (member: One) => boolean): One[] {
  const children = groupBy(members, ({ parent }) => parent)
  const found = new Set(members.filter(isTop))
  for (const member of found) for (const child of children.get(member) ?? []) found.add(child)
  return members.filter((member) => found.has(member))
}

export const familiesOf = <One extends Relative>(members: readonly One[]): One[][] => [
  ...new Set(members.map((member) => member.family)),
]

/** Sets `parent` and `family` on each member. */
export function linkFamilies(members: readonly Relative[]): void {
  // A simulated session stands alone: nothing in it happened, so it must not recover a cut, nor be recovered.
  const real = members.filter(({ header }) => !header.simulated)
  const byId = namesakesBy(real, ({ header }) => header.id)
  const byOpening = namesakesBy(real, ({ opening }) => opening)
  for (const member of members) {
    const { header, file, copiedOpenings } = member
    const sources = copiedOpenings?.map((opening) => byOpening.get(opening)).findLast(Boolean)
    header.parent ??= sources?.nearest(file, (other) => other !== member)?.header.id ?? null
    // Headers are untrusted, and could name each other.
    const parent = header.simulated
      ? undefined
      : byId.get(header.parent)?.nearest(file, (other) => topOf(other) !== member)
    member.parent = parent ?? null
    member.shortcut = parent
  }
  const familyKey = (member: Relative): unknown => {
    const top = topOf(member)
    return top.header.simulated ? top : (top.header.parent ?? top)
  }
  for (const family of groupBy(members, familyKey).values()) for (const member of family) member.family = family
}

const namesakesBy = (members: readonly Relative[], nameOf: (member: Relative) => unknown): Map<unknown, Namesakes> =>
  new Map([...groupBy(members, nameOf)].map(([name, all]) => [name, new Namesakes(all)]))

/** The logs that one name could stand for. */
class Namesakes {
  private byFolder?: Map<string, { log: Relative }[]>

  constructor(private readonly all: readonly Relative[]) {}

  /** The first that is possible in the innermost folder of `file` that holds one. */
  nearest(file: string, isPossible: (log: Relative) => boolean): Relative | undefined {
    if (this.all.length < 2) return this.all.find(isPossible)
    this.byFolder ??= groupBy(
      this.all.flatMap((log) => foldersOf(log.file).map((folder) => ({ folder, log }))),
      ({ folder }) => folder,
    )
    for (const folder of foldersOf(file)) {
      const found = this.byFolder.get(folder)?.find(({ log }) => isPossible(log))
      if (found) return found.log
    }
    return this.all.find(isPossible)
  }
}

/** The innermost first. */
function foldersOf(file: string): string[] {
  const parts = resolve(file).split(sep)
  return parts.slice(1).map((_, up) => parts.slice(0, -1 - up).join(sep))
}
