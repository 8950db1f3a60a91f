// What a parent was told about a child. Keeping every tool result would slow every run, so the few parents of a cut
// child are read again instead.
import type { Collector } from '../../census/collector.js'
import type { Member } from '../../census/member.js'
import { asString } from '../../session/json.js'
import type { Attempt, LimitNotice, Settlement, TurnEnd } from '../../session/session.js'
import { kindOfTool } from '../../session/tools.js'
import { Setbacks } from './setbacks.js'

export interface Told {
  text: string
  file: string
  line: number
  /** It is the harness's own report of a length finish. */
  saysCut: boolean
}

/** The result of a call that waited for a child. It has no child id, and no time of its own. */
interface Returned {
  label: string | null
  text: string
  line: number
  calledAt: number | null
  /** When the parent next asked its model. */
  before: number | null
}

const BACKGROUND_START = /^(?:started (?:background )?subagent|(?:async|background) agent launched)/i

const inOrder = (first: number | null, second: number | null): boolean =>
  first === null || second === null || first <= second

export class Inbox implements Collector {
  private readonly settlements = new Map<string, Settlement[]>()
  private readonly returns: Returned[] = []
  private readonly limitLines = new Set<number>()
  private timed = 0

  constructor(private readonly file: string) {}

  attempt(attempt: Attempt): void {
    while (this.timed < this.returns.length) this.returns[this.timed++]!.before = attempt.startedAt
    const runs = attempt.runs().filter(({ name }) => kindOfTool(name, attempt.tools) === 'delegate')
    const outputs = runs.length > 0 ? attempt.outputs() : []
    for (const run of runs) {
      const index = outputs.findIndex(({ callId }) => callId === run.callId)
      const [output] = index < 0 ? [] : outputs.splice(index, 1)
      const text = output?.text() ?? ''
      if (!output || BACKGROUND_START.test(text)) continue
      const label = asString(run.arguments()?.description)
      this.returns.push({ label, text, line: output.line, calledAt: run.time, before: null })
    }
  }

  settlement(settlement: Settlement): void {
    const { childId } = settlement
    this.settlements.set(childId, [...(this.settlements.get(childId) ?? []), settlement])
  }

  limitNotice({ line }: LimitNotice): void {
    this.limitLines.add(line)
  }

  /** The word about the turn of `child` that has this `end`, and in which something happened at `time`. */
  about(child: Member<{ setbacks: Setbacks }>, end: TurnEnd, time: number | null): Told | null {
    const settled = this.settlements.get(child.header.id)
    const { turnEnds } = child.detail.setbacks
    // With one settlement for each turn, their order is surer than the clock.
    const byOrder = settled?.length === turnEnds.length ? settled[turnEnds.indexOf(end)] : undefined
    const word = settled ? (byOrder ?? settled.find((one) => inOrder(time, one.time))) : this.returned(child, time)
    return word ? { text: word.text, file: this.file, line: word.line, saysCut: this.limitLines.has(word.line) } : null
  }

  private returned(child: Member, time: number | null): Returned | undefined {
    const waiting = this.returns.filter(({ calledAt, before }) => inOrder(calledAt, time) && inOrder(time, before))
    const named = waiting.filter(({ label }) => label === child.label)
    if (named.length === 0)
      return waiting.length === 1 && (waiting[0]?.label === null || child.label === null) ? waiting[0] : undefined
    if (named.length === 1) return named[0]
    // Calls with one label start their children in order.
    const twins = child.family.filter(
      ({ parent, label, header }) =>
        parent === child.parent && label === child.label && inOrder(named[0]!.calledAt, header.createdAt),
    )
    return named[twins.indexOf(child)]
  }
}
