// The first pass watches a session only for its own drops. Keeping every write of every session would cost memory
// and time on all logs, so the few sessions that ran tools after a relative's drop are read again instead.
import { readEach } from '../logs/read.js'
import type { Finding } from '../session/finding.js'
import type { Problem } from '../session/session.js'
import { WatchedKeys, digestOf } from './delivery-keys.js'
import { settleDeliveries, type Drop } from './delivery.js'
import { familiesOf } from './family.js'
import { noting, recall, reread, type Member } from './member.js'
import { settleSuspects } from './streamed.js'
import { Watchlist, type Touches } from './watchlist.js'

/** Settles the counted drops of `selected`, and those of findings that are `alsoFollowed`. Gives what could not be reread. */
export async function settleFamilies(
  selected: readonly Member[],
  alsoFollowed?: (finding: Finding) => boolean,
): Promise<Problem[]> {
  const chosen = new Set(selected)
  const families = familiesOf(selected).map((members) => ({
    members,
    drops: members.flatMap((member) =>
      chosen.has(member) ? member.drops.filter((drop) => drop.counted || alsoFollowed?.(drop.finding)) : [],
    ),
  }))
  const problems: Problem[] = []
  const touches = new Map<Member, Touches | undefined>()
  await readEach(families.flatMap(watchersOf), async ({ member, keys, since, about }) => {
    const watched = recall(member, 'touches', about, () => watch(member, keys, since))
    touches.set(member, await watched.catch(noting(problems)))
  })
  const suspects = families.flatMap(({ members, drops }) =>
    drops.length === 0
      ? []
      : settleDeliveries(
          drops,
          members.flatMap((member) => touches.get(member) ?? member.touches),
        ),
  )
  problems.push(...(await settleSuspects(selected, suspects)))
  selected[0]?.index.save()
  return problems
}

function watchersOf({
  members,
  drops,
}: {
  members: Member[]
  drops: Drop[]
}): { member: Member; keys: WatchedKeys; since: number; about: string }[] {
  const [first, ...later] = drops.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0))
  if (!first) return []
  const elsewhere = later.find((drop) => drop.finding.file !== first.finding.file)
  const keys = new WatchedKeys(drops)
  const mayHaveRecovered = ({ file, lastRunAt }: Member): boolean =>
    [first, elsewhere].some((drop) => drop && drop.finding.file !== file && (lastRunAt ?? -1) >= (drop.time ?? 0))
  const since = first.time ?? 0
  const about = digestOf(JSON.stringify([since, [...keys.all], [...keys.proofs]]))
  return members.filter(mayHaveRecovered).map((member) => ({ member, keys, since, about }))
}

async function watch(member: Member, keys: WatchedKeys, since: number): Promise<Touches> {
  const { watchlist } = await reread(member, (file, header) => ({
    watchlist: new Watchlist(file, header, keys),
    hasBegun: false,
    /** Once the watch has begun it goes on, since a clock can step back. */
    attempt(attempt, finding): void {
      this.hasBegun ||= (attempt.lastRunAt ?? attempt.endedAt ?? Infinity) >= since
      if (this.hasBegun) this.watchlist.observe(attempt, finding)
    },
  }))
  return watchlist.state().touches
}
