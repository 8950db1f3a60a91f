// Ranks two groups of sessions: by what they delivered, and then by what it cost.
import type { Measure, Pair } from './pair.js'

const RATES: readonly Measure['name'][] = ['cut-sessions', 'cut-responses', 'failed-attempts', 'stalls']

const shiftOf = ({ a, b }: Measure): number => (b.value ?? 0) - (a.value ?? 0)

export function rank(measures: readonly Measure[]): Pick<Pair, 'verdict' | 'decidedBy'> {
  const named = (name: Measure['name']): Measure => measures.find((one) => one.name === name)!
  const [delivery, cost] = [named('undelivered'), named('wasted-requests')]
  // A narrower measure shows a change sooner, but also moves when trouble only takes another form: it needs the whole
  // to have gone the same way.
  const is = (verdict: 'worse' | 'better', whole: Measure, parts: readonly Measure['name'][]): boolean =>
    Math.sign(shiftOf(whole)) === (verdict === 'worse' ? 1 : -1) &&
    [whole, ...parts.map(named)].some((one) => one.verdict === verdict)
  if (is('worse', delivery, ['lost-work'])) return { verdict: 'regression', decidedBy: 'delivery' }
  if (is('better', delivery, [])) return { verdict: 'improvement', decidedBy: 'delivery' }
  if (is('worse', cost, RATES)) return { verdict: 'regression', decidedBy: 'cost' }
  const deliversAsMuch = delivery.verdict === 'no-change' || shiftOf(delivery) <= 0
  if (deliversAsMuch && is('better', cost, RATES)) return { verdict: 'improvement', decidedBy: 'cost' }
  return { verdict: measures.some(({ verdict }) => verdict === 'too-few') ? 'too-few' : 'no-change', decidedBy: null }
}
