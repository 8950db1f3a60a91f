// A session as the commands see it: its summary, its family, and the two ways in which its attempts are read.
import type { Checkpoint } from '../logs/checkpoint.js'
import type { ReadOptions, Reading, SessionSource } from '../logs/source.js'
import type { Finding } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import { InputError, type Attempt, type SessionSink } from '../session/session.js'
import { broadcast, type Collector, type NewCollector } from './collector.js'
import { dropsOf, type Drop } from './delivery.js'
import type { Relative } from './family.js'
import { Index } from './index/index.js'
import { SummaryFold, type Summary } from './summary.js'

export interface Member<Detail = unknown> extends Omit<Summary, 'drops' | 'children'>, Relative {
  source: SessionSource
  index: Index
  inherited?: ReadOptions['inherited']
  drops: Drop[]
  children: Map<string, string | null>
  damaged: boolean
  /** The collector that `load` was given. */
  detail: Detail
}

export interface Summarised<Detail> {
  summary: Summary
  detail: Detail
  /** A review changed a finding that the collector had seen. */
  revised: boolean
  checkpoint?: Checkpoint
}

export type SummaryReading<Detail = undefined> = Omit<Reading<never>, 'session'> & {
  session: Summarised<Detail> | null
}

/** One pass gives the summary, and any collector's detail. */
export async function summarise<Detail extends Collector | undefined = undefined>(
  source: SessionSource,
  options: ReadOptions = {},
  newCollector?: NewCollector<Detail>,
): Promise<SummaryReading<Detail>> {
  const { file } = source
  let own!: { fold: SummaryFold; detail: Detail }
  const { session, ...read } = await source.read((header, state): SessionSink => {
    const fold = new SummaryFold(file, header, state)
    const detail = newCollector?.(file, header) as Detail
    own = { fold, detail }
    return detail ? { ...broadcast([fold, detail]), attempt: (one) => detail.attempt(one, fold.attempt(one)) } : fold
  }, options)
  if (!session) return { ...read, session }
  const { facts, storedLength, checkpoint } = session
  const { revised, ...tally } = own.fold.finish()
  const summary = { ...facts, ...tally, file, storedLength, problems: [...read.problems, ...unseen(file, tally)] }
  return { ...read, session: { summary, detail: own.detail, revised, checkpoint } }
}

/** The response was lost to damage, or is in an event that this release does not know. */
const unseen = (file: string, { unseenCuts }: Pick<Summary, 'unseenCuts'>): Summary['problems'] =>
  unseenCuts.slice(0, 1).map((line) => ({
    file,
    severity: 'damaged',
    message: `line ${line}: a turn ended max-tokens, but no response that could be read shows the cut`,
  }))

/** It takes the summary over: settling deliveries fills in its findings. */
export const memberOf = <Detail>(
  summary: Summary,
  read: Pick<Member<Detail>, 'source' | 'index' | 'inherited' | 'detail'>,
): Member<Detail> => ({
  ...summary,
  ...read,
  drops: dropsOf(summary),
  children: new Map(summary.children),
  damaged: summary.problems.some(({ severity }) => severity === 'damaged'),
  parent: null,
  family: [],
})

const placeOf = ({ line, step, attempt }: Finding | Attempt): string => `${line} ${step} ${attempt}`

/**
 * Reads a member again, as far as its summary went. Each attempt comes with the member's own finding on it. A collector
 * that has `drained` is waited for now and then, and at the end.
 */
export async function reread<Detail extends Collector & Pick<ReadOptions, 'drained' | 'isDone'>>(
  { source, file, findings, firstLine, storedLength, inherited, isCompact }: Member,
  newCollector: NewCollector<Detail>,
  format?: ReadOptions['format'],
): Promise<Detail> {
  let latest: Detail | undefined
  // Kept from the reader, which would take a full disk for a fault of the log.
  let failure: { error: unknown } | undefined
  const drained = (): Promise<void> | undefined =>
    latest?.drained?.()?.catch((error: unknown) => {
      failure = { error }
      throw error
    })
  const { session, problems } = await source.read(
    (header) => {
      const detail = (latest = newCollector(file, header))
      const waiting = groupBy(findings, placeOf)
      const attempt = (one: Attempt): void => {
        if (one.line >= (firstLine ?? Infinity)) detail.attempt(one, waiting.get(placeOf(one))?.shift() ?? null)
      }
      return { ...broadcast([detail]), attempt }
    },
    { to: storedLength, inherited, isCompact, format, drained, isDone: () => latest?.isDone?.() },
  )
  if (failure) throw failure.error
  if (!session) throw new RereadError(problems)
  await drained()
  return latest!
}

/** What `work` learns by rereading a member, from the index if it has been learnt before. `about` is all else that it rests on. */
export const recall = <Value>(
  { index, source, storedLength, inherited }: Member,
  kind: string,
  about: string,
  work: () => Promise<Value>,
): Promise<Value> => index.recall(kind, source, JSON.stringify([storedLength, inherited, about]), work)

/** A log that had been read has gone, or has been replaced by one that cannot be. */
class RereadError extends InputError {
  constructor(readonly problems: Summary['problems']) {
    super(problems.map(({ file, message }) => `${file}: ${message}`).join('\n'))
  }
}

/** For `catch`, where the work can go on without one log: its problems are added to `problems`. */
export const noting =
  (problems: Summary['problems']) =>
  (error: unknown): undefined => {
    if (!(error instanceof RereadError)) throw error
    problems.push(...error.problems)
  }
