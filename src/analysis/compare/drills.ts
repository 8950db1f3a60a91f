// Two saved drills. A drill is scripted, so every change counts and nothing is estimated.
import { InputError, type Locator } from '../../session/session.js'
import type { Status } from '../gate.js'

export interface SavedDrill {
  harness: { name: string; userAgent: string | null }
  /** What its scenario `recorded` was built from. */
  from: ({ session: string } & Pick<Locator, 'turn' | 'step' | 'attempt'>) | null
  scenarios: { name: string; protocol: string | null; cap: number | null; checks: { rule: string; status: Status }[] }[]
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

export interface DrillComparison {
  schema: 'cutoff.compare/1'
  kind: 'drills'
  verdict: 'regression' | 'improvement' | 'no-change'
  a: { label: string }
  b: { label: string }
  checks: DrillChange[]
  confounders: Confounder[]
}

function changeOf({ rule, a, b }: Omit<DrillChange, 'verdict'>): DrillChange['verdict'] {
  // Delivery goes unjudged only when the harness offers no tool for the work.
  if (rule === 'delivered' && a === 'pass' && b !== null && b !== 'pass') return 'worse'
  if (rule === 'delivered' && (a === 'not-applicable' || b === 'not-applicable')) return 'unmatched'
  if (a === null || b === null || a === 'unknown' || b === 'unknown') return 'unmatched'
  if (a !== 'fail' && b === 'fail') return 'worse'
  return a === 'fail' && b === 'pass' ? 'better' : 'no-change'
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
  const has = (change: string): boolean => checks.some(({ verdict }) => verdict === change)
  const verdict = has('worse') ? 'regression' : has('better') ? 'improvement' : 'no-change'
  const [first, second] = labels
  return {
    schema: 'cutoff.compare/1',
    kind: 'drills',
    verdict,
    a: { label: first },
    b: { label: second },
    checks,
    confounders,
  }
}
