// Repeated cuts aimed at one file, re-dispatched children included, are one incident.
import type { Delivery, Finding, FindingKind } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import type { Locator } from '../session/session.js'
import type { CensusFold } from './census-fold.js'
import { costOf, isCut, type Cost } from './cost.js'
import type { Drop } from './delivery.js'
import type { Member } from './family.js'

export interface IncidentCut extends Locator {
  session: string
  kind: FindingKind
  /** The session whose earlier cut in this incident came before this session was created. */
  redispatchOf: string | null
}

export interface Incident extends Cost {
  /** As first spelled. Null for subagents of one label whose cuts named no file. */
  path: string | null
  /** Of the latest attempt at the file. */
  delivery: Delivery | null
  cuts: IncidentCut[]
}

interface AimedCut {
  member: Member<CensusFold>
  finding: Finding
  drop: Drop | undefined
  aim: string
}

export function incidentsOf(selected: readonly Member<CensusFold>[]): Incident[] {
  return [...groupBy(selected, (member) => member.family).values()].flatMap((members) => {
    const cuts = members.flatMap(aimedCuts).sort((a, b) => (timeOf(a) || 0) - (timeOf(b) || 0))
    return [...groupBy(cuts, (cut) => cut.aim).values()].filter((group) => group[0]?.drop ?? group[1]).map(incidentOf)
  })
}

const timeOf = ({ finding }: AimedCut): number => Date.parse(finding.time ?? '')

/** A cut that dropped several files counts towards the last, so that no cost is summed twice. */
function aimedCuts(member: Member<CensusFold>): AimedCut[] {
  const { findings, drops } = member.sink
  const lastDrops = new Map(drops.filter((drop) => drop.target !== null).map((drop) => [drop.finding, drop]))
  return findings.filter(isCut).flatMap((finding) => {
    const drop = lastDrops.get(finding)
    const task = member.header.origin === 'subagent' && member.label !== null ? `label:${member.label}` : null
    const aim = drop ? `path:${drop.target}` : task
    return aim === null ? [] : [{ member, finding, drop, aim }]
  })
}

function incidentOf(cuts: readonly AimedCut[]): Incident {
  const firstCuts = [...groupBy(cuts, (cut) => cut.member).values()].map(([first]) => first!)
  const redispatchOf = ({ member }: AimedCut): string | null =>
    firstCuts.findLast((other) => other.member !== member && timeOf(other) <= (member.header.createdAt ?? NaN))?.member
      .header.id ?? null
  return {
    path: cuts[0]?.drop?.call.path ?? null,
    delivery: cuts.at(-1)?.drop?.call.delivery ?? null,
    ...costOf(cuts.map((cut) => cut.finding)),
    cuts: cuts.map((cut) => {
      const { kind, file, line, turn, step, attempt } = cut.finding
      return { session: cut.member.header.id, kind, file, line, turn, step, attempt, redispatchOf: redispatchOf(cut) }
    }),
  }
}
