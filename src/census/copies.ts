// Two files are one session only when id and creation time match and one history extends or migrates the other.
// Normalised test logs share both without being the same.
import type { Inheritance } from '../logs/source.js'
import { groupBy } from '../session/group.js'
import type { Attempt, TurnEnd } from '../session/session.js'
import type { Collector } from './collector.js'
import { digestOf } from './delivery-keys.js'
import { noting, recall, reread, type Member } from './member.js'

/** A digest of each entry of a history, over the parts that a migration keeps. */
class History implements Collector {
  readonly digests: string[] = []

  constructor(private readonly formatVersion: number) {}

  attempt(attempt: Attempt): void {
    // From v2 on, a killed attempt leaves no trace; and a live one has not ended yet in an earlier copy.
    if (attempt.finish === 'unfinished' || attempt.finish === 'cancelled') return
    const { text, calls } = attempt.reply()
    this.add([attempt.turn, attempt.step, attempt.finish, attempt.usage, text, calls])
  }

  /** Migration keeps event times. Without them, nothing shows that one format came from another. */
  turnStart(time: number | null): void {
    this.add(time ?? `v${this.formatVersion}`)
  }

  turnEnd({ ending }: TurnEnd): void {
    this.add(ending)
  }

  input(text: string): void {
    this.add(text)
  }

  private add(entry: unknown): void {
    this.digests.push(digestOf(JSON.stringify(entry)))
  }
}

/** Keeps the fullest file of each session, in the order given. */
export async function withoutCopies<Log extends Member>(logs: readonly Log[]): Promise<Log[]> {
  const groups = groupBy(logs, ({ header }) => `${header.createdAt} ${header.simulated} ${header.id}`)
  const copies = new Set<Log>()
  for (const group of groups.values()) if (group.length > 1) for (const copy of await copiesIn(group)) copies.add(copy)
  return logs.filter((log) => !copies.has(log))
}

/** The logs that open with responses that another session's log holds too. They count for the one that ended first. */
export function sharedHistories<Log extends Member>(logs: readonly Log[]): Map<Log, Inheritance> {
  const isSubagent = ({ header }: Log): number => Number(header.origin === 'subagent')
  const ranked = logs
    .filter((log) => log.responseLines)
    .sort((a, b) => isSubagent(a) - isSubagent(b) || (a.lastEventAt ?? 0) - (b.lastEventAt ?? 0))
  const owners = new Map<string, string>()
  const shared = new Map<Log, Inheritance>()
  for (const log of ranked) {
    for (const [key, line] of log.responseLines ?? []) {
      const from = owners.get(key)
      if (from === undefined) owners.set(key, log.header.id)
      else if (from !== log.header.id && line >= (shared.get(log)?.line ?? 0)) shared.set(log, { from, line })
    }
  }
  return shared
}

interface Digested<Log> {
  log: Log
  digests: string[]
}

async function copiesIn<Log extends Member>(group: readonly Log[]): Promise<Log[]> {
  const histories: Digested<Log>[] = []
  for (const log of group) {
    const read = async (): Promise<string[]> => (await reread(log, () => new History(log.header.formatVersion))).digests
    const digests = await recall(log, 'history', '', read).catch(noting([]))
    if (digests) histories.push({ log, digests })
  }
  histories.sort(
    (a, b) =>
      (b.log.lastEventAt ?? 0) - (a.log.lastEventAt ?? 0) ||
      Number(a.log.damaged) - Number(b.log.damaged) ||
      b.digests.length - a.digests.length ||
      b.log.header.formatVersion - a.log.header.formatVersion,
  )
  const kept = { all: [] as string[][], damaged: [] as string[][], whole: new HistoryTree() }
  return histories.flatMap(({ log, digests }) => {
    const isCopy =
      (log.damaged ? kept.all : kept.damaged).some((other) => mostlyOverlap(digests, other)) ||
      (!log.damaged && !kept.whole.add(digests))
    if (isCopy) return [log]
    kept.all.push(digests)
    if (log.damaged) kept.damaged.push(digests)
    return []
  })
}

/** Histories, merged as far as they start alike. */
class HistoryTree {
  /** By the number of a node and the next digest. The root is 0. */
  private readonly nodes = new Map<string, number>()
  private readonly ends = new Set<number>()

  /** False, and nothing is added, if it starts with one that is there, or one of those starts with it. */
  add(digests: readonly string[]): boolean {
    const before = this.nodes.size
    let node = 0
    for (const digest of digests) {
      if (this.ends.has(node)) return false
      const key = `${node} ${digest}`
      if (!this.nodes.has(key)) this.nodes.set(key, this.nodes.size + 1)
      node = this.nodes.get(key)!
    }
    if (this.nodes.size === before && this.ends.size > 0) return false
    this.ends.add(node)
    return true
  }
}

/** Damage leaves holes, so there it is enough that most of the shorter is in the longer. */
function mostlyOverlap(a: readonly string[], b: readonly string[]): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a]
  const entries = new Set(long)
  return short.filter((digest) => entries.has(digest)).length >= short.length * 0.75
}
