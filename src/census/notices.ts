// Sets what a parent was told about a child beside the limit that the child's own log shows.
import type { Finding, FindingKind } from '../session/finding.js'
import { firstIndex, groupBy, leastFrom } from '../session/group.js'
import type { LimitNotice } from '../session/session.js'
import { timeOf } from '../session/time.js'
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
  return familiesOf(selected)
    .flatMap(noticesIn)
    .flatMap(({ about, notice }) => (chosen.has(about) ? notice : []))
}

/** Each is `about` a child, or about the parent if the child's log is not there. */
export function noticesIn(family: readonly Member[]): { about: Member; notice: ParentNotice }[] {
  const byParent = groupBy(family, (member) => member.parent)
  return family.flatMap((parent) => {
    if (parent.notices.length === 0) return []
    const children = new Children(parent, byParent.get(parent) ?? [])
    return parent.notices.map((notice) => {
      const { child, cut } = children.behind(notice)
      const { kind: limit = null, cap = null, contextWindow = null, promptTokens = null } = cut ?? {}
      const told = { parent: parent.header.id, child: child?.header.id ?? notice.childId, said: notice.said }
      const where = { file: parent.file, line: notice.line, cutFile: cut?.file ?? null, cutLine: cut?.line ?? null }
      return { about: child ?? parent, notice: { ...told, ...where, limit, cap, contextWindow, promptTokens } }
    })
  })
}

/** A cut, and the times between which it was its child's latest. */
interface ChildCut {
  child: Member
  cut: Finding
  from: number
  until: number | undefined
}

/** `earliest` is the least `from` of it and of those that wait behind it. The first is last, to be cheap to take out. */
type Queue = (ChildCut & { earliest: number })[]

class Children {
  private readonly explained = new Set<Finding>()
  private readonly cuts: Map<Member, ChildCut[]>
  private readonly byId: Map<string, Member[]>
  private readonly byLabel: Map<string | null, Member[]>
  private readonly dated: Member[]
  private readonly queues = new Map<unknown, Queue>()

  /** `all` is in the order of creation. */
  constructor(parent: Member, all: readonly Member[]) {
    this.cuts = new Map(all.map((child) => [child, cutsOf(child)]))
    this.byId = groupBy(all, (child) => child.header.id)
    this.byLabel = groupBy(all, (child) => parent.children.get(child.header.id) ?? child.label)
    this.dated = all.filter(({ header }) => header.createdAt !== null)
  }

  /** Notices must come in the order of the log. */
  behind(notice: LimitNotice): Partial<ChildCut> {
    const time = notice.time ?? Infinity
    const found = notice.childId === null ? this.take(this.queueFor(notice), time) : this.named(notice.childId, time)
    if (found.cut) this.explained.add(found.cut)
    return found
  }

  private named(id: string, time: number): Partial<ChildCut> {
    const children = this.byId.get(id) ?? []
    for (const child of children) {
      const cuts = this.cuts.get(child)!
      const latest = cuts[firstIndex(cuts, ({ from }) => from > time) - 1]
      if (latest) return latest
    }
    return { child: children[0] }
  }

  /** The cuts of the children of its label, or else of those that were created during its call. */
  private queueFor({ label, calledAt, time }: LimitNotice): Queue {
    const labelled = this.byLabel.get(label)
    const start = firstIndex(this.dated, ({ header }) => header.createdAt! >= (calledAt ?? Infinity))
    const end = firstIndex(this.dated, ({ header }) => header.createdAt! > (time ?? -Infinity))
    const key = labelled ?? `${start} ${end}`
    if (!this.queues.has(key)) {
      const cuts = (labelled ?? this.dated.slice(start, end)).flatMap((child) => this.cuts.get(child)!)
      const earliest = leastFrom(cuts, ({ from }) => from)
      this.queues.set(key, cuts.map((cut, index) => ({ ...cut, earliest: earliest[index]! })).reverse())
    }
    return this.queues.get(key)!
  }

  /** The first that was its child's latest at this time, and that no other notice was about. */
  private take(queue: Queue, time: number): Partial<ChildCut> {
    for (let index = queue.length - 1; index >= 0 && queue[index]!.earliest <= time; index--) {
      const one = queue[index]!
      if (one.from > time) continue
      queue.splice(index, 1)
      if ((one.until === undefined || one.until > time) && !this.explained.has(one.cut)) return one
    }
    return {}
  }
}

/** A cut with no time may have come before any notice. */
function cutsOf(child: Member): ChildCut[] {
  const cuts = child.findings.filter(isCut)
  const times = leastFrom(cuts, ({ time }) => timeOf(time) ?? -Infinity)
  return cuts.map((cut, index) => ({ child, cut, from: times[index]!, until: times[index + 1] }))
}
