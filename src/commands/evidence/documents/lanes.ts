// Which cuts and sessions get a lane in a chart.
import { groupBy } from '../../../session/group.js'
import type { EvidenceFinding, EvidenceSession } from '../schema.js'
import { worst } from '../../../output/severity.js'
import { weightOf, type View } from './view.js'

const MOST_BARS = 12
const MOST_LANES = 30

export const budgetCuts = ({ cuts }: View): EvidenceFinding[] =>
  worst(
    cuts.filter(({ outputTokens }) => outputTokens !== null),
    MOST_BARS,
    weightOf,
  )

/** All of them if there is room, and otherwise those of the worst family. */
export function timelineSessions(view: View): EvidenceSession[] {
  const timed = view.evidence.sessions.filter(
    ({ createdAt, lastEventAt }) => createdAt !== null && lastEventAt !== null,
  )
  if (timed.length <= MOST_LANES) return timed
  const tops = new Map<EvidenceSession, string>()
  const topOf = (session: EvidenceSession): string => {
    // Ids can repeat, so parents can form a ring.
    const line = new Set([session])
    for (const member of line) if (!tops.has(member)) line.add(view.session(member.parent) ?? member)
    const last = [...line].at(-1)!
    const top = tops.get(last) ?? last.parent ?? last.id
    for (const member of line) tops.set(member, top)
    return top
  }
  const families = [...groupBy(timed, topOf).values()]
  const [family = []] = worst(families, 1, (members) => members.reduce((sum, member) => sum + view.weight(member), 0))
  return worst(family, MOST_LANES, (member) => view.weight(member))
}
