// The first pass watches a session only for its own drops. Keeping every write of every session would cost memory
// and time on all logs, so the few sessions that ran tools after a relative's drop are read again instead.
import { readLog, type ReadOptions } from '../logs/read.js'
import type { Attempt, Problem, SessionSink } from '../session/session.js'
import type { CensusFold } from './summary.js'
import type { Drop } from './delivery.js'
import type { Member } from './family.js'
import { WatchedKeys } from './delivery-keys.js'
import { Watchlist } from './watchlist.js'

export interface FamilyWatch {
  keys: WatchedKeys
  /** The first drop, and the first in any other log than that one's. */
  earliest: Drop[]
}

export function familyWatch(drops: readonly Drop[]): FamilyWatch {
  const keys = new WatchedKeys()
  for (const drop of drops) keys.add(drop)
  const sorted = drops.toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0))
  const elsewhere = sorted.find((drop) => drop.finding.file !== sorted[0]?.finding.file)
  return { keys, earliest: [...sorted.slice(0, 1), ...(elsewhere ? [elsewhere] : [])] }
}

export const mayHaveRecovered = ({ file, sink }: Member<CensusFold>, { earliest }: FamilyWatch): boolean =>
  earliest.some((drop) => drop.finding.file !== file && sink.lastRunAt >= (drop.time ?? 0))

class RelativeFold implements SessionSink {
  private watching = false

  constructor(
    readonly watchlist: Watchlist,
    private readonly since: number,
  ) {}

  /** Once the watch has begun it goes on, since a clock can step back. */
  attempt(attempt: Attempt): void {
    this.watching ||= (attempt.lastRunAt ?? attempt.endedAt ?? Infinity) >= this.since
    if (this.watching) this.watchlist.observe(attempt)
  }
}

/** Replaces the member's watchlist with one for its whole family. Gives a problem if its log has gone. */
export async function watchAgain(
  { file, sink }: Member<CensusFold>,
  { keys, earliest }: FamilyWatch,
  options: ReadOptions,
): Promise<Problem[]> {
  const since = earliest[0]?.time ?? 0
  const read = await readLog(file, (header) => new RelativeFold(new Watchlist(file, header, keys), since), options)
  if (read.session) sink.watchlist = read.session.sink.watchlist
  return read.session ? [] : read.problems
}
