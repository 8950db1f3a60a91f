import { isCut, isFailed } from '../census/cost.js'
import { stopsWorkUntil } from '../diagnoses/index.js'
import type { Finding } from '../session/finding.js'

/** Higher is worse. It decides what is shown when not everything can be. */
export function severityOf(finding: Finding): number {
  const delivered = (delivery: string): boolean => finding.calls.some((call) => call.delivery === delivery)
  if (delivered('lost') || delivered('partial')) return 6
  if (isCut(finding)) return delivered('unknown') ? 5 : 3
  return isFailed(finding) || stopsWorkUntil(finding) ? (finding.endedTurn ? 4 : 2) : 1
}

/** The `count` worst items, later ones winning ties, in their given order. */
export function worst<Item>(items: readonly Item[], count: number, severity: (item: Item) => number): Item[] {
  const ranked = items.map((item, index) => ({ index, rank: severity(item) }))
  const kept = ranked.sort((a, b) => b.rank - a.rank || b.index - a.index).slice(0, count)
  return kept.sort((a, b) => a.index - b.index).map(({ index }) => items[index]!)
}
