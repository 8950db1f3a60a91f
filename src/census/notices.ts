// Sets what a parent was told about a child beside the limit that the child's own log shows.
import type { Finding, FindingKind } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import type { LimitNotice } from '../session/session.js'
import { isCut } from './cost.js'
import { familiesOf } from './family.js'
import type { Member } from './member.js'

export interface ParentNotice {
  parent: string
  child: string | null
  /** The harness's phrase, such as `ran out of room`. */
  said: string
  /** In the parent's log. */
  file: string
  line: number
  /** The child's cut. Null when its log is not among the inputs, or shows none. */
  limit: FindingKind | null
  cutFile: string | null
  cutLine: number | null
  cap: number | null
  contextWindow: number | null
  promptTokens: number | null
}

export function noticesOf(selected: readonly Member[]): ParentNotice[] {
  const chosen = new Set(selected)
  return familiesOf(selected).flatMap((family) => {
    const children = groupBy(family, (member) => member.parent)
    return family.flatMap((parent) => {
      const explained = new Set<Finding>()
      const own = children.get(parent) ?? []
      const byId = groupBy(own, (child) => child.header.id)
      const byLabel = groupBy(own, (child) => parent.children.get(child.header.id) ?? child.label)
      return parent.notices.flatMap((notice) => {
        const candidates =
          notice.childId === null
            ? (byLabel.get(notice.label) ?? own.filter((child) => createdDuring(notice, child)))
            : (byId.get(notice.childId) ?? [])
        const cuts = candidates.flatMap((child) => {
          const cut = child.findings.findLast((finding) => isCut(finding) && !isAfter(finding, notice))
          return cut && (notice.childId !== null || !explained.has(cut)) ? [{ child, cut }] : []
        })
        const { child = notice.childId === null ? undefined : candidates[0], cut } = cuts[0] ?? {}
        if (cut) explained.add(cut)
        if (!chosen.has(child ?? parent)) return []
        const { kind: limit = null, cap = null, contextWindow = null, promptTokens = null } = cut ?? {}
        const told = { parent: parent.header.id, child: child?.header.id ?? notice.childId, said: notice.said }
        const where = { file: parent.file, line: notice.line, cutFile: cut?.file ?? null, cutLine: cut?.line ?? null }
        return [{ ...told, ...where, limit, cap, contextWindow, promptTokens }]
      })
    })
  })
}

const createdDuring = ({ calledAt, time }: LimitNotice, { header: { createdAt } }: Member): boolean =>
  createdAt !== null && createdAt >= (calledAt ?? Infinity) && createdAt <= (time ?? -Infinity)

const isAfter = (finding: Finding, notice: LimitNotice): boolean =>
  Date.parse(finding.time ?? '') > (notice.time ?? Infinity)
