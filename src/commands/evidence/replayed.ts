// The replay, summed: what was recorded, then each policy.
import { sumKnown } from '../../census/cost.js'
import type { Figures, Replay, ReplayReport } from '../replay/report.js'
import { groupBy } from '../../session/group.js'
import { shownEnding } from './shown.js'
import type { ReplaySide } from './schema.js'

const SUMS = ['requests', 'outputTokens', 'discardedTokens', 'durationMs'] as const

const FAILURE_OUTCOMES = new Set(['answered', 'unknown'])

export function sidesOf({ recorded, replays }: ReplayReport): ReplaySide[] {
  // A policy can end on the log's own word, which is text like any other.
  const logged = new Set(recorded.map(({ outcome }) => outcome).filter((word) => !FAILURE_OUTCOMES.has(word)))
  const shown = ({ outcome }: Figures): string => (logged.has(outcome) ? shownEnding(outcome) : outcome)
  const sideOf = (cuts: readonly (Figures & Partial<Replay>)[]): ReplaySide => {
    const sum = (key: (typeof SUMS)[number] | 'deliverables' | 'delivered'): number | null =>
      sumKnown(cuts.map((cut) => cut[key]))
    return {
      subject: cuts[0]?.subject ?? 'cut',
      policy: cuts[0]?.policy ?? null,
      escalate: cuts[0]?.escalate ?? false,
      outcomes: Object.fromEntries([...groupBy(cuts, shown)].map(([outcome, same]) => [outcome, same.length])),
      deliverables: sum('deliverables') ?? 0,
      delivered: sum('delivered') ?? 0,
      requests: sum('requests'),
      outputTokens: sum('outputTokens'),
      discardedTokens: sum('discardedTokens'),
      durationMs: sum('durationMs'),
      bases: [...new Set(cuts.map(({ basis }) => basis ?? 'recorded'))],
      estimated: cuts.some(({ estimated }) => estimated),
      lowerBounds: SUMS.filter((key) => cuts.some((cut) => cut[key] === null)),
    }
  }
  const sides = groupBy<Figures & Partial<Replay>, string>(
    [...recorded, ...replays],
    ({ subject, policy, escalate }) => `${subject} ${policy} ${escalate}`,
  )
  return [...sides.values()].map(sideOf).sort((a, b) => Number(a.subject !== 'cut') - Number(b.subject !== 'cut'))
}
