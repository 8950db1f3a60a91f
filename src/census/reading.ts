// One source to a member: from the index if it can be, and otherwise from as little of the log as will do.
import type { ReadOptions, SessionSource } from '../logs/source.js'
import type { Problem } from '../session/session.js'
import type { Collector, Gathering } from './collector.js'
import type { Index } from './index/index.js'
import { memberOf, noting, reread, summarise, type Member } from './member.js'
import type { Summary } from './summary.js'

const SUMMARY = 'summary'
/** A smaller log is read again in less time than checkpoints of all such logs would take. */
const CHECKPOINT_FROM = 4 * 2 ** 20

export type Range = Pick<ReadOptions, 'to' | 'inherited'>

/** A summary, or why the file is no log. */
type Kept = Summary | Problem[]

export class MemberReader<Detail extends Collector | undefined> {
  /** Files of other kinds, which nothing had marked as logs. */
  readonly passedOver = new Set<SessionSource>()

  constructor(
    private readonly index: Index,
    private readonly gathering: Gathering<Detail> | undefined,
    private readonly problems: Problem[],
  ) {}

  /** Undefined if the log has to be opened. */
  known(source: SessionSource, range: Range): Member<Detail> | Problem[] | undefined {
    const { index, gathering } = this
    const kept = index.get<Kept>(SUMMARY, source, keyOf(source, range))
    if (Array.isArray(kept)) return this.noLog(source, kept)
    if (!kept || gathering?.needsLog(kept)) return undefined
    const state = gathering?.name && index.get(gathering.name, source, keyOf(source, range))
    if (gathering?.name && state === undefined) return undefined
    const detail = gathering?.newCollector(source.file, kept.header, state) as Detail
    return memberOf(kept, { source, index, inherited: range.inherited, detail })
  }

  async read(source: SessionSource, range: Range): Promise<Member<Detail> | Problem[]> {
    const { index, gathering } = this
    // A collector has to see the whole log.
    const resumes = index.isOn && !gathering && range.to === undefined
    const resuming = resumes && { from: index.checkpoint(SUMMARY, source), checkpointFrom: CHECKPOINT_FROM }
    const { session, problems, foreign } = await summarise(source, { ...range, ...resuming }, gathering?.newCollector)
    if (foreign) index.set(SUMMARY, source, keyOf(source, range), problems)
    if (!session) return foreign ? this.noLog(source, problems) : problems
    const { summary, detail, revised, checkpoint } = session
    index.set(SUMMARY, source, keyOf(source, range), summary, checkpoint)
    const member = memberOf(summary, { source, index, inherited: range.inherited, detail })
    if (revised && gathering) {
      const again = await reread(member, gathering.newCollector as () => Collector & Detail).catch(
        noting(this.problems),
      )
      if (!again) return member
      member.detail = again
    }
    if (gathering?.name && !gathering.needsLog(summary))
      index.set(gathering.name, source, keyOf(source, range), member.detail!.state!())
    return member
  }

  private noLog(source: SessionSource, problems: Problem[]): Problem[] {
    if (!source.certain) this.passedOver.add(source)
    return source.certain ? problems : []
  }
}

const keyOf = ({ certain }: SessionSource, { to, inherited }: Range): string => JSON.stringify([certain, to, inherited])
