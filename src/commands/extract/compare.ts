// Whether an extract gives the findings of its original.
import { censusOf, type Census } from '../../census/census.js'
import { isFailed } from '../../census/cost.js'
import { explain } from '../../census/explain.js'
import { load, type Loaded } from '../../census/load.js'
import { groupBy } from '../../session/group.js'
import type { Checked } from '../check/criteria.js'
import { newCheckCollector, resultsOf } from '../check/index.js'
import type { CheckResult } from '../check/result.js'
import { differences, type Difference } from '../sharing/differences.js'
import type { StandIn } from '../sharing/stand-ins.js'

export interface Judgement {
  census: Census
  /** Of every rule that `check` applies to sessions. */
  results: CheckResult[]
  /** Those that the copy has for its names. */
  standIns: StandIn[]
}

export async function judgementOf(loaded: Loaded<Checked['detail']>): Promise<Judgement> {
  const census = await censusOf(loaded, isFailed)
  return { census, results: await resultsOf(loaded, census, { rules: ['all'] }), standIns: [] }
}

/** Text that an extract replaces, or may; and the names of its files. */
const REPLACED = /\.(?:file|parentFile|cutFile|label|cwd|path|message|model|models\[\d+\])$/

/** A stand-in can change the order of sessions that were created at one moment. */
function compared({ census: { sessions, incidents, notices }, results, standIns }: Judgement): unknown {
  const ids = new Map(standIns.filter(({ kind }) => kind === 'session').map(({ name, standIn }) => [name, standIn]))
  const sorted = <Item>(items: readonly Item[], sessionOf: (item: Item) => string | null | undefined): Item[] => {
    const keyOf = (item: Item): string => ids.get(sessionOf(item) ?? '') ?? sessionOf(item) ?? ''
    return items.toSorted((a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b)))
  }
  return {
    sessions: sorted(sessions, ({ id }) => id).map((session) => ({
      ...session,
      findings: session.findings.map((finding) => ({ ...finding, remedy: explain(finding).remedy })),
    })),
    incidents: sorted(incidents, ({ cuts }) => cuts[0]?.session),
    notices: sorted(notices, ({ parent }) => parent),
    results: sorted(results, ({ session }) => session),
  }
}

/** Reads the written copies, and gives each figure or verdict that is not the original's. */
export async function compareExtract(original: Judgement, copies: readonly string[]): Promise<Difference[]> {
  const copy = await judgementOf(await load(copies, {}, newCheckCollector))
  const isText = ({ expected, actual }: Difference): boolean =>
    typeof expected === 'string' && typeof actual === 'string'
  const found = differences(compared(original), compared(copy)).filter((one) => !(isText(one) && REPLACED.test(one.at)))
  const shown = new Set(found.map(({ actual }) => actual))
  const names = groupBy(
    original.standIns.filter(({ standIn }) => shown.has(standIn)),
    ({ standIn }): unknown => standIn,
  )
  return found.filter(({ expected, actual }) => !names.get(actual)?.some(({ name }) => name === expected))
}
