// How often `compare` reports a regression, and how often its intervals hold the true rate, on synthetic samples.
import { CLUSTERED, isRegression, shareOf, trials } from '../test/support/samples.js'

const SEEDS = Number(process.argv[2] ?? 1000)

const CASES = [
  ['independent, 60 a side', {}, {}],
  ['independent, 8 a side', { families: 8 }, { families: 8 }],
  ['clustered, 30 families a side', CLUSTERED, CLUSTERED],
  ['clustered, 100 against 10 families', { ...CLUSTERED, families: 100 }, { ...CLUSTERED, families: 10 }],
  ['the same 30 tasks on both sides', { families: 30, tasks: 30 }, { families: 30, tasks: 30 }],
  ['clustered, counted by session', CLUSTERED, CLUSTERED, 'session'],
  ['cut rate doubled, 60 a side', {}, { cutRate: 0.02 }],
  ['cut rate tripled, 60 a side', {}, { cutRate: 0.03 }],
  ['cut rate doubled, 200 a side', { families: 200 }, { families: 200, cutRate: 0.02 }],
] as const

for (const [name, a, b, unit] of CASES) {
  const pairs = trials(SEEDS, a, b, unit)
  const truth = 'cutRate' in a ? a.cutRate : 0.01
  const covered = shareOf(pairs, ({ measures }) => {
    const [low, high] = measures.find((measure) => measure.name === 'cut-responses').a.interval
    return low <= truth && truth <= high
  })
  console.log(
    `${name}: regression ${(shareOf(pairs, isRegression) * 100).toFixed(1)}%, interval holds ${(covered * 100).toFixed(1)}%`,
  )
}
