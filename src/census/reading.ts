// Sources to members: from the index where they can be, and otherwise from as little of each log as will do.
import { readEach } from '../logs/read.js'
import type { ReadOptions, SessionSource } from '../logs/source.js'
import type { Problem } from '../session/session.js'
import type { Collector, Gathering } from './collector.js'
import type { Index } from './index/index.js'
import { memberOf, noting, reread, summarise, type Member, type SummaryReading } from './member.js'
import type { Summary } from './summary.js'
import { summariseAll, type Task } from './workers.js'

const SUMMARY = 'summary'
/** A smaller log is read again in less time than checkpoints of all such logs would take. */
const CHECKPOINT_FROM = 4 * 2 ** 20

export type Read<Detail> = Member<Detail> | Problem[]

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

  /** In the order of `tasks`. */
  async read(tasks: readonly Task[], onProgress?: (done: number, total: number) => void): Promise<Read<Detail>[]> {
    const { index, gathering } = this
    const reads = tasks.map((task) => this.known(task))
    const places = [...tasks.keys()].filter((place) => !reads[place])
    let done = 0
    const keep = (place: number, read: Read<Detail>): void => {
      reads[place] = read
      onProgress?.(++done, places.length)
    }
    if (gathering) await readEach(places, async (place) => keep(place, await this.gather(tasks[place]!, gathering)))
    else if (places.length > 0) {
      // A collector would have to see the whole log, and could not be sent to another thread.
      const resumed = ({ source, options }: Task): Task =>
        index.isOn && options.to === undefined
          ? { source, options: { from: index.checkpoint(SUMMARY, source), checkpointFrom: CHECKPOINT_FROM } }
          : { source, options }
      await summariseAll(
        places.map((place) => resumed(tasks[place]!)),
        (at, reading) => {
          const place = places[at]!
          this.store(tasks[place]!, reading)
          keep(place, this.accept(tasks[place]!, reading as SummaryReading<Detail>))
        },
      )
    }
    return reads as Read<Detail>[]
  }

  /** Undefined if the log has to be opened. */
  private known({ source, options: range }: Task): Read<Detail> | undefined {
    const { index, gathering } = this
    const kept = index.get<Kept>(SUMMARY, source, keyOf(source, range))
    if (Array.isArray(kept)) return this.noLog(source, kept)
    if (!kept || gathering?.needsLog(kept)) return undefined
    const state = gathering?.name && index.get(gathering.name, source, keyOf(source, range))
    if (gathering?.name && state === undefined) return undefined
    const detail = gathering?.newCollector(source.file, kept.header, state) as Detail
    return memberOf(kept, { source, index, inherited: range.inherited, detail })
  }

  private async gather(task: Task, { newCollector, needsLog, name }: Gathering<Detail>): Promise<Read<Detail>> {
    const { source, options } = task
    const reading = await summarise(source, options, newCollector)
    const member = this.accept(task, reading)
    // A collector parses lines that a census does not, and can find damage under a checksum.
    if (Array.isArray(member) || !member.damaged) this.store(task, reading)
    if (!reading.session || Array.isArray(member)) return member
    if (reading.session.revised) {
      const again = await reread(member, newCollector as () => Collector & Detail).catch(noting(this.problems))
      if (!again) return member
      member.detail = again
    }
    if (name && !member.damaged && !needsLog(reading.session.summary))
      this.index.set(name, source, keyOf(source, options), member.detail!.state!())
    return member
  }

  private store({ source, options }: Task, { session, problems, foreign }: SummaryReading<unknown>): void {
    if (session || foreign)
      this.index.set(SUMMARY, source, keyOf(source, options), session?.summary ?? problems, session?.checkpoint)
  }

  private accept({ source, options }: Task, { session, problems, foreign }: SummaryReading<Detail>): Read<Detail> {
    const { index } = this
    if (!session) return foreign ? this.noLog(source, problems) : problems
    return memberOf(session.summary, { source, index, inherited: options.inherited, detail: session.detail })
  }

  private noLog(source: SessionSource, problems: Problem[]): Problem[] {
    if (!source.certain) this.passedOver.add(source)
    return source.certain ? problems : []
  }
}

const keyOf = ({ certain }: SessionSource, { to, inherited }: ReadOptions): string =>
  JSON.stringify([certain, to, inherited])
