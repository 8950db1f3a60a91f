// Repeated cuts aimed at one file, re-dispatched children included, are one incident.
import type { Delivery, Finding, FindingKind } from '../session/finding.js'
import { firstIndex, groupBy } from '../session/group.js'
import type { Locator } from '../session/session.js'
import { costOf, isCut, type Cost } from './cost.js'
import type { Drop } from './delivery.js'
import type { Member } from './member.js'

export interface IncidentCut extends Locator {
  session: string
  kind: FindingKind
  /** Its turn ended on this cut. */
  endedTurn: boolean
  /** For a subagent: the other subagent whose cut in this incident came before this one was created. */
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
  member: Member
  finding: Finding
  drop: Drop | undefined
  aim: string
  time: number
}

export function incidentsOf(selected: readonly Member[]): Incident[] {
  return [...groupBy(selected, (member) => member.family).values()].flatMap((members) => {
    const cuts = members.flatMap(aimedCuts).sort((a, b) => (a.time || 0) - (b.time || 0))
    // A cut that named no file joins the one that a subagent of its label did name.
    const aimOfTask = new Map(cuts.filter((cut) => cut.drop).map((cut) => [taskOf(cut.member), cut.aim]))
    const groups = groupBy(cuts, (cut) => (cut.drop ? cut.aim : (aimOfTask.get(cut.aim) ?? cut.aim)))
    return [...groups.values()].filter((group) => group[0]?.drop ?? group[1]).map(incidentOf)
  })
}

const taskOf = ({ header, label }: Member): string | null =>
  header.origin === 'subagent' && label !== null ? `label:${label}` : null

/** A cut that dropped several files counts towards the last, so that no cost is summed twice. */
function aimedCuts(member: Member): AimedCut[] {
  const { findings, drops } = member
  const lastDrops = new Map(drops.filter((drop) => drop.target !== null).map((drop) => [drop.finding, drop]))
  return findings.filter(isCut).flatMap((finding) => {
    const drop = lastDrops.get(finding)
    const aim = drop ? `path:${drop.target}` : taskOf(member)
    return aim === null ? [] : [{ member, finding, drop, aim, time: Date.parse(finding.time ?? '') }]
  })
}

function incidentOf(cuts: readonly AimedCut[]): Incident {
  const subagentCuts = cuts.filter(({ member }) => member.header.origin === 'subagent')
  const timed = subagentCuts.filter(({ time }) => !Number.isNaN(time))
  const predecessors = new Map(
    [...new Set(subagentCuts.map(({ member }) => member))].map((member) => {
      let index = firstIndex(timed, ({ time }) => time > (member.header.createdAt ?? -Infinity)) - 1
      while (timed[index]?.member === member) index--
      return [member, timed[index]?.member.header.id]
    }),
  )
  const named = cuts.flatMap(({ drop }) => drop?.call ?? [])
  return {
    path: named[0]?.path ?? null,
    delivery: named.at(-1)?.delivery ?? null,
    ...costOf(cuts.map((cut) => cut.finding)),
    cuts: cuts.map(({ member, finding: { kind, file, line, turn, step, attempt, endedTurn } }) => {
      const redispatchOf = predecessors.get(member) ?? null
      return { session: member.header.id, kind, file, line, turn, step, attempt, endedTurn, redispatchOf }
    }),
  }
}
