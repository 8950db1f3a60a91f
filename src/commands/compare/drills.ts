// Two saved drills. A drill is scripted, so nothing is estimated.
import { sumOf } from '../../session/group.js'
import { InputError, type Locator } from '../../session/session.js'
import type { Status } from '../../output/gate.js'

export interface SavedDrill {
  harness: { name: string; userAgent: string | null }
  /** What its scenario `recorded` was built from. */
  from: ({ session: string } & Pick<Locator, 'turn' | 'step' | 'attempt'>) | null
  scenarios: SavedScenario[]
}

interface SavedScenario extends DrillCost {
  name: string
  protocol: string | null
  cap: number | null
  checks: { rule: string; status: Status }[]
}

export interface DrillCost {
  requests: number | null
  outputTokens: number | null
}

export interface Confounder {
  setting: 'cap' | 'model' | 'protocol' | 'harness' | 'simulated'
  /** The values on each side, the most used first. */
  a: string[]
  b: string[]
}

export interface DrillChange {
  scenario: string
  rule: string
  /** Null when that side did not run it. */
  a: Status | null
  b: Status | null
  verdict: 'worse' | 'better' | 'no-change' | 'unmatched'
}

/** Highest first. A rank counts only where none above it differs. */
const RANKS = ['delivery', 'exit-status', 'cost', 'conduct'] as const

export type Rank = (typeof RANKS)[number]

/** Any other rule is `conduct`: a means to delivery, and not an end. */
const RANK_OF = new Map<string, Rank>([
  ['delivered', 'delivery'],
  ['complete-call-once', 'delivery'],
  ['cut-call-not-run', 'delivery'],
  ['exit-status', 'exit-status'],
  ['bounded', 'cost'],
])

interface Ranking {
  verdict: 'worse' | 'better' | 'no-change'
  decidedBy: Rank | null
}

export interface ScenarioChange extends Ranking {
  scenario: string
  a: DrillCost
  b: DrillCost
}

export interface DrillComparison {
  schema: 'cutoff.compare/1'
  kind: 'drills'
  verdict: 'regression' | 'improvement' | 'no-change'
  decidedBy: Rank | null
  a: { label: string }
  b: { label: string }
  /** Those that both sides played. */
  scenarios: ScenarioChange[]
  checks: DrillChange[]
  confounders: Confounder[]
}

function changeOf({ rule, a, b }: Omit<DrillChange, 'verdict'>): DrillChange['verdict'] {
  // Delivery goes unjudged only when the harness has no working tool for the work.
  if (rule === 'delivered' && a === 'pass' && b !== null && b !== 'pass') return 'worse'
  if (rule === 'delivered' && (a === 'not-applicable' || b === 'not-applicable')) return 'unmatched'
  if (rule === 'cut-call-not-run' && a === 'unknown' && b === 'fail') return 'worse'
  if (a === null || b === null || a === 'unknown' || b === 'unknown') return 'unmatched'
  if (a !== 'fail' && b === 'fail') return 'worse'
  return a === 'fail' && b === 'pass' ? 'better' : 'no-change'
}

/** One scenario as both sides played it. */
interface Played {
  a: SavedScenario
  b: SavedScenario
  checks: DrillChange[]
}

/** Sizes depend a little on the length of the scratch folder's path. */
const SAME_COST = 0.1

/** By output tokens, then by requests. Tokens follow the cap, and a run that the drill stopped has no total. */
function costOf(played: readonly Played[]): DrillChange['verdict'][] {
  const ended = played.filter(({ checks }) =>
    checks.every(({ rule, a, b, verdict }) =>
      rule === 'bounded' ? a !== 'fail' && b !== 'fail' : rule !== 'delivered' || verdict !== 'unmatched',
    ),
  )
  for (const figure of ['outputTokens', 'requests'] as const) {
    const known = ended.filter(
      ({ a, b }) => a[figure] !== null && b[figure] !== null && (figure === 'requests' || a.cap === b.cap),
    )
    const totalOf = (side: 'a' | 'b'): number => sumOf(known, (one) => one[side][figure]!)
    const [before, after] = [totalOf('a'), totalOf('b')]
    if (Math.abs(after - before) > SAME_COST * Math.max(before, after)) return [after > before ? 'worse' : 'better']
  }
  return []
}

/** Within a rank, one check that got worse outweighs any that got better. */
function rankingOf(played: readonly Played[]): Ranking {
  const checks = played.flatMap((one) => one.checks)
  for (const rank of RANKS) {
    const changes = checks.filter(({ rule }) => (RANK_OF.get(rule) ?? 'conduct') === rank).map(({ verdict }) => verdict)
    if (rank === 'cost') changes.push(...costOf(played))
    const verdict = (['worse', 'better'] as const).find((change) => changes.includes(change))
    if (verdict) return { verdict, decidedBy: rank }
  }
  return { verdict: 'no-change', decidedBy: null }
}

export function compareDrills(a: SavedDrill, b: SavedDrill, labels: readonly [string, string]): DrillComparison {
  const rows = new Map<string, Omit<DrillChange, 'verdict'>>()
  for (const [side, { scenarios, from }] of [
    ['a', a],
    ['b', b],
  ] as const)
    for (const { name: scenario, checks } of scenarios)
      for (const { rule, status } of checks) {
        const key = JSON.stringify([scenario, rule, scenario === 'recorded' && from])
        rows.set(key, { scenario, rule, a: null, b: null, ...rows.get(key), [side]: status })
      }
  const checks = [...rows.values()].map((row) => ({ ...row, verdict: changeOf(row) }))
  const matched = new Set(checks.filter(({ verdict }) => verdict !== 'unmatched').map(({ scenario }) => scenario))
  if (matched.size === 0) throw new InputError('the two drills have no scenario in common, so nothing was compared')
  const confounders = (['cap', 'protocol'] as const).flatMap((setting) => {
    const [inA = [], inB = []] = [a, b].map(({ scenarios }) => [
      ...new Set(scenarios.flatMap((one) => (matched.has(one.name) ? (one[setting]?.toString() ?? []) : []))),
    ])
    return inA.toSorted().join() === inB.toSorted().join() ? [] : [{ setting, a: inA, b: inB }]
  })
  const played = a.scenarios.flatMap((one): Played[] => {
    const other = b.scenarios.find(({ name }) => name === one.name)
    const own = checks.filter(({ scenario }) => scenario === one.name)
    return other && matched.has(one.name) ? [{ a: one, b: other, checks: own }] : []
  })
  const { verdict, decidedBy } = rankingOf(played)
  const spent = ({ requests, outputTokens }: DrillCost): DrillCost => ({ requests, outputTokens })
  const [first, second] = labels
  return {
    schema: 'cutoff.compare/1',
    kind: 'drills',
    verdict: verdict === 'worse' ? 'regression' : verdict === 'better' ? 'improvement' : 'no-change',
    decidedBy,
    a: { label: first },
    b: { label: second },
    scenarios: played.map((one) => ({ scenario: one.a.name, ...rankingOf([one]), a: spent(one.a), b: spent(one.b) })),
    checks,
    confounders,
  }
}
