// Sets two groups of sessions against each other.
import { isFailed, responsesWithCuts, type Fault } from '../../census/cost.js'
import { topOf } from '../../census/family.js'
import { groupBy } from '../../session/group.js'
import type { Confounder } from './drills.js'
import { rank } from './rank.js'
import {
  cutsIn,
  endedBadly,
  lostWork,
  undelivered,
  unfinished,
  wastedRequests,
  type Compared,
  type Observed,
} from './sample.js'
import {
  chances,
  difference,
  proportion,
  ratio,
  type Cluster,
  type Estimate,
  type Interval,
  type Share,
  type Stratum,
} from './statistics.js'

export type Unit = 'family' | 'session'

export interface Group {
  label: string
  members: Compared[]
}

const flag = (test: boolean): Share => [Number(test), 1]

/** An empty response streamed to its end, so it is already among the responses. */
function ofAttempts(one: Observed, test: (finding: Fault) => boolean): Share {
  const failed = one.findings.filter((finding) => isFailed(finding) && finding.kind !== 'empty-response').length
  return [one.findings.filter(test).length, responsesWithCuts(one) + failed]
}

/** A change smaller than `margin`, or than the rate itself, need not be ruled out to say that nothing changed. */
const MEASURES = [
  { name: 'lost-work', per: 'session', margin: 0.1, share: (one: Observed): Share => flag(lostWork(one)) },
  { name: 'ended-badly', per: 'session', margin: 0.1, share: (one: Observed): Share => flag(endedBadly(one)) },
  { name: 'cut-sessions', per: 'session', margin: 0.1, share: (one: Observed): Share => flag(cutsIn(one) > 0) },
  {
    name: 'cut-responses',
    per: 'response',
    margin: 0.05,
    share: (one: Observed): Share => [cutsIn(one), responsesWithCuts(one)],
  },
  {
    name: 'failed-attempts',
    per: 'attempt',
    margin: 0.05,
    share: (one: Observed): Share => ofAttempts(one, isFailed),
  },
  {
    name: 'stalls',
    per: 'attempt',
    margin: 0.05,
    share: (one: Observed): Share => ofAttempts(one, ({ kind }) => kind === 'stall'),
  },
  { name: 'unfinished', per: 'session', margin: 0.1, share: (one: Observed): Share => flag(unfinished(one)) },
  { name: 'undelivered', per: 'session', margin: 0.1, share: (one: Observed): Share => flag(undelivered(one)) },
  { name: 'wasted-requests', per: 'session', margin: 0.5, share: (one: Observed): Share => [wastedRequests(one), 1] },
] as const

export interface Measure {
  name: (typeof MEASURES)[number]['name']
  per: 'session' | 'response' | 'attempt'
  a: Estimate
  b: Estimate
  /** The 95% interval of `b - a`. */
  change: Interval | null
  /** The chance that any of the measures would move as far in this direction if the sides did not differ. */
  p: number
  verdict: 'worse' | 'better' | 'no-change' | 'too-few'
}

export interface Side {
  label: string
  sessions: number
  families: number
  simulated: number
  open: number
  /** Output tokens for each delivered file. Null when a saved census lacks the files, or no response has its usage. */
  costPerFile: (Estimate & { atLeast: boolean }) | null
}

export type TaskOutcome = 'completed' | 'lost-work' | 'ended-badly'

export interface TaskChange {
  /** A subagent's label, or a root's title. */
  task: string | null
  a: { outcome: TaskOutcome; delivered: boolean; session: string; file: string }[]
  b: TaskChange['a']
  verdict: 'worse' | 'better'
}

export interface Pair {
  verdict: 'regression' | 'improvement' | 'no-change' | 'too-few'
  /** `cost` decides only where no change in delivery is shown. */
  decidedBy: 'delivery' | 'cost' | null
  a: Side
  b: Side
  /** Both sides ran the same tasks equally often, so each task was compared with itself. */
  paired: boolean
  /** Sessions that are on both sides. */
  shared: number
  measures: Measure[]
  matchedTasks: number
  changedTasks: TaskChange[]
  confounders: Confounder[]
}

/** For each direction, over all measures and all pairs together. */
const FALSE_ALARMS = 0.025
const DEALS = 2000

/** Many pairs need small chances to be measured finely, but only where a first look finds one. */
function chancesOf(blocks: readonly Stratum[], pairs: number): ReturnType<typeof chances> {
  const rough = chances(blocks, MEASURES.length, DEALS)
  const deals = (pairs * 10) / FALSE_ALARMS
  const isClose = deals > DEALS && rough.some(({ rise, fall }) => Math.min(rise, fall) < 0.01)
  return isClose ? chances(blocks, MEASURES.length, deals) : rough
}

/** `pairs` is how many comparisons share the allowance for false alarms. */
export function comparePair(a: Group, b: Group, unit: Unit, pairs: number): Pair {
  const taskOf = taskNames([...a.members, ...b.members])
  const [inA, inB] = [clustersOf(a, unit), clustersOf(b, unit)]
  const tasks = pairedByTask(inA, inB, ([first]) => taskOf(unit === 'family' ? topOf(first!) : first!))
  const shares = (members: Compared[]): Cluster => MEASURES.map(({ share }) => total(members, share))
  const blocks = (tasks ?? [{ a: inA, b: inB }]).map((one): Stratum => ({ a: one.a.map(shares), b: one.b.map(shares) }))
  const measures = chancesOf(blocks, pairs).map(({ rise, fall }, index): Measure => {
    const { name, per, margin } = MEASURES[index]!
    const estimate = (side: 'a' | 'b'): Estimate => {
      const own = blocks.flatMap((block) => block[side].map((one) => one[index]!))
      return name === 'wasted-requests' && own.some(([count]) => count > 0) ? ratio(own) : proportion(own)
    }
    const [before, after] = [estimate('a'), estimate('b')]
    const change = difference(before, after)
    const moved = before.value === null || after.value === null ? 0 : after.value - before.value
    const p = moved === 0 ? 1 : Math.min(1, (moved > 0 ? rise : fall) * pairs)
    const narrow = change?.every((end) => Math.abs(end) < Math.max(margin, Math.min(before.value ?? 0, 2 * margin)))
    const verdict = p <= FALSE_ALARMS ? (moved > 0 ? 'worse' : 'better') : narrow ? 'no-change' : 'too-few'
    return { name, per, a: before, b: after, change, p, verdict }
  })
  const idsInA = new Set(a.members.map(({ header }) => `${header.createdAt} ${header.id}`))
  return {
    ...rank(measures),
    a: sideOf(a, inA),
    b: sideOf(b, inB),
    paired: tasks !== null,
    shared: b.members.filter(({ header }) => idsInA.has(`${header.createdAt} ${header.id}`)).length,
    measures,
    ...matchTasks(a, b, taskOf),
    confounders: confoundersOf(a, b),
  }
}

const VERDICTS = ['regression', 'improvement', 'too-few', 'no-change'] as const

export const overall = (verdicts: readonly Pair['verdict'][]): Pair['verdict'] =>
  VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? 'too-few'

const clustersOf = ({ members }: Group, unit: Unit): Compared[][] => [
  ...groupBy(members, (member): unknown => (unit === 'family' ? member.family : member)).values(),
]

const total = (members: readonly Compared[], share: (session: Observed) => Share): Share =>
  members.map(({ observed }) => share(observed)).reduce((sum, part) => [sum[0] + part[0], sum[1] + part[1]], [0, 0])

type TaskOf = (member: Compared) => string | null

/** A model makes up a root's title, so its prompt is the better name, where both sides have it. */
function taskNames(members: readonly Compared[]): TaskOf {
  const byPrompt = members.every(({ observed }) => observed.deliveredFiles !== null)
  return ({ observed: { origin, label, task } }) => {
    const name = origin === 'subagent' || !byPrompt ? label : task
    return name === null ? null : `${origin} ${name}`
  }
}

/** Null unless each task is on both sides equally often. Pairing a part would hide a change in the rest. */
function pairedByTask<Item>(
  a: Item[],
  b: Item[],
  taskOf: (item: Item) => string | null,
): { a: Item[]; b: Item[] }[] | null {
  const inB = groupBy(b, taskOf)
  const blocks = [...groupBy(a, taskOf)].map(([task, own]) => ({ a: own, b: inB.get(task) ?? [] }))
  const isPaired = a.length === b.length && blocks.length > 1 && blocks.every((one) => one.a.length === one.b.length)
  return isPaired ? blocks : null
}

function sideOf({ label, members }: Group, clusters: readonly Compared[][]): Side {
  const sessions = members.map(({ observed }) => observed)
  const known = sessions.every((one) => one.deliveredFiles !== null) && sessions.some((one) => one.outputTokens)
  const atLeast = sessions.some((one) => one.responsesWithoutUsage > 0 || responsesWithCuts(one) > one.responses)
  const cost = ratio(clusters.map((own) => total(own, (one) => [one.outputTokens ?? 0, one.deliveredFiles ?? 0])))
  return {
    label,
    sessions: sessions.length,
    families: new Set(members.map(({ family }) => family)).size,
    simulated: sessions.filter(({ simulated }) => simulated).length,
    open: sessions.filter(({ outcome }) => outcome === 'open').length,
    costPerFile: known ? { ...cost, atLeast } : null,
  }
}

/** A run that is open or was cancelled, and lost nothing, has no outcome to compare. */
function runsOf(members: readonly Compared[]): TaskChange['a'] {
  return members.flatMap(({ observed }) => {
    const outcome = lostWork(observed) ? 'lost-work' : endedBadly(observed) ? 'ended-badly' : 'completed'
    if (outcome === 'completed' && observed.outcome !== outcome) return []
    return [{ outcome, delivered: !undelivered(observed), session: observed.id, file: observed.file }]
  })
}

const badness = (runs: TaskChange['a']): number => runs.filter(({ delivered }) => !delivered).length / runs.length

function matchTasks(a: Group, b: Group, taskOf: TaskOf): Pick<Pair, 'matchedTasks' | 'changedTasks'> {
  const inB = groupBy(b.members, taskOf)
  const matched = [...groupBy(a.members, taskOf)]
    .filter(([task]) => task !== null)
    .map(([task, own]) => ({ task: own[0]!.label, a: runsOf(own), b: runsOf(inB.get(task) ?? []) }))
    .filter((one) => one.a.length > 0 && one.b.length > 0)
  const changedTasks = matched
    .filter((one) => badness(one.a) !== badness(one.b))
    .map((one): TaskChange => ({ ...one, verdict: badness(one.b) > badness(one.a) ? 'worse' : 'better' }))
    .sort((one, other) => Number(other.verdict === 'worse') - Number(one.verdict === 'worse'))
  return { matchedTasks: matched.length, changedTasks }
}

const settingsOf = ({ caps, models, harness, simulated }: Observed): Record<(typeof SETTINGS)[number], string[]> => ({
  cap: caps.map(String),
  model: models,
  harness: [harness],
  simulated: [simulated ? 'simulated' : 'recorded'],
})

const SETTINGS = ['cap', 'model', 'harness', 'simulated'] as const

/** Both sides may use the same values, but in another mix. */
const MIX_DIFFERS = 0.2

function confoundersOf(a: Group, b: Group): Confounder[] {
  return SETTINGS.flatMap((setting) => {
    const mixOf = ({ members }: Group): Map<string, number> => {
      const values = members.flatMap(({ observed }) => settingsOf(observed)[setting])
      const shares = [...groupBy(values, String)].map(([value, all]) => [value, all.length / values.length] as const)
      return new Map(shares.sort((one, other) => other[1] - one[1]))
    }
    const [inA, inB] = [mixOf(a), mixOf(b)]
    const differs = [...inA.keys(), ...inB.keys()].some(
      (value) => inA.has(value) !== inB.has(value) || Math.abs(inA.get(value)! - inB.get(value)!) >= MIX_DIFFERS,
    )
    const listed = (mix: Map<string, number>): string[] =>
      [...mix].map(([value, share]) => (mix.size > 1 ? `${value} (${Math.round(share * 100) || '<1'}%)` : value))
    return differs && inA.size > 0 && inB.size > 0 ? [{ setting, a: listed(inA), b: listed(inB) }] : []
  })
}
