// Which cuts and sessions get a lane in a chart.
import type { EvidenceFinding, EvidenceSession } from '../schema.js'
import { worst } from '../../../output/severity.js'
import type { View } from './view.js'

const MOST_BARS = 12
const MOST_LANES = 50

export const budgetCuts = (view: View): EvidenceFinding[] =>
  view.worstCuts(
    MOST_BARS,
    view.cuts.filter(({ outputTokens }) => outputTokens !== null),
  )

/** One session, or several that share a lane under a `name`. */
export interface Lane {
  sessions: EvidenceSession[]
  name?: string
}

/** Every session with a time is in one. Where there is no room for a lane each, the worst get their own. */
export function timelineLanes(view: View): Lane[] {
  const { words, evidence } = view
  const timed = evidence.sessions.filter(({ createdAt, lastEventAt }) => createdAt !== null && lastEventAt !== null)
  const alone = (session: EvidenceSession): Lane => ({ sessions: [session] })
  if (timed.length <= MOST_LANES) return timed.map(alone)
  const affected = new Set(timed.filter((session) => view.weight(session) > 0))
  const own = new Set(worst([...affected], MOST_LANES, (session) => view.weight(session)))
  const shared = (sessions: EvidenceSession[], nameOf: (count: number) => string): Lane[] =>
    sessions.length > 0 ? [{ sessions, name: nameOf(sessions.length) }] : []
  return [
    ...[...own].map(alone),
    ...shared(
      [...affected].filter((session) => !own.has(session)),
      words.more,
    ),
    ...shared(
      timed.filter((session) => !affected.has(session)),
      words.charts.faultless,
    ),
  ]
}
