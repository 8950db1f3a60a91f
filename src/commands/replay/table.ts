// The totals of a group of replays: what was recorded, beside each policy.
import { sumKnown } from '../../census/cost.js'
import type { Page } from '../../output/page.js'
import { addTable } from '../../output/table.js'
import { BLANK, duration, number, percent, safe } from '../../session/format.js'
import { groupBy, sumOf } from '../../session/group.js'
import type { Figures, RecordedCut, Replay, Subject } from './report.js'

export const titleOf = ({ policy, escalate }: Replay): string =>
  escalate ? `${policy === 'corrected' ? '' : policy}+escalate` : policy

type Entry = Figures & Partial<Replay & RecordedCut>
type Cell = (side: readonly Entry[]) => string

const tally =
  (wordOf: (entry: Entry) => string): Cell =>
  (side) =>
    [...groupBy(side.map(wordOf), safe)]
      .map(([word, group]) => (group.length === side.length ? word : `${group.length} ${word}`))
      .join('\n')

const measured =
  (key: 'requests' | 'outputTokens' | 'discardedTokens' | 'durationMs', format: typeof number): Cell =>
  (side) => {
    const values = side.map((entry) => entry[key])
    const total = sumKnown(values)
    const atLeast = values.includes(null) || side.some(({ outcome }) => outcome === 'unknown') ? '≥' : ''
    const about = side.some(({ estimated }) => estimated) && total !== 0 ? '~' : ''
    return total === null ? BLANK : atLeast + about + format(total)
  }

/** Empty for the recording, which no engine played. */
const ofEngine =
  (cell: Cell): Cell =>
  (side) =>
    side[0]?.policy ? cell(side) : ''

const counted = (valueOf: (entry: Entry) => number | undefined): Cell =>
  ofEngine((side) => number(sumOf(side, valueOf)))

const delivered: Cell = (side) => `${sumOf(side, (one) => one.delivered)} of ${sumOf(side, (one) => one.deliverables)}`

const argumentsThrownAway = ofEngine((side) => {
  const streamed = sumOf(side, (one) => one.argumentChars) || null
  return percent(
    sumOf(side, (one) => one.discardedArgumentChars),
    streamed,
    '',
  )
})

const outcome = { Outcome: tally((one) => one.outcome) }
const continuations = { Continuations: counted((one) => one.continuations) }
const costs = {
  Requests: measured('requests', number),
  'Output tokens': measured('outputTokens', number),
  'Thrown away': measured('discardedTokens', number),
  'Model time': measured('durationMs', duration),
}
const basis = { Basis: tally((one) => one.basis ?? 'recorded') }
const calls = {
  'Calls half run': (side: readonly Entry[]): string =>
    number(sumOf(side, (one) => one.repairedCalls?.length ?? one.halfRun)),
  'Calls reported': counted((one) => one.reportedCalls?.length),
  'Arguments lost': argumentsThrownAway,
}

const ROWS: Readonly<Record<Subject, Record<string, Cell>>> = {
  cut: {
    ...outcome,
    Delivered: delivered,
    'Calls run whole': counted((one) => one.executedCalls?.length),
    ...calls,
    ...continuations,
    ...costs,
    ...basis,
  },
  failure: { ...outcome, ...continuations, Compactions: counted((one) => one.compactions), ...costs, ...basis },
  backtest: {
    Result: ofEngine(tally((one) => one.match ?? '')),
    Delivered: delivered,
    ...calls,
    ...continuations,
    ...costs,
  },
}

export function addReplayTable(page: Page, recorded: readonly RecordedCut[], replays: readonly Replay[]): void {
  const policies = groupBy(replays, titleOf)
  const sides = [recorded, ...policies.values()]
  const titles = ['recorded', ...policies.keys()]
  const spareOf = (title: string): number | undefined =>
    titles.length < 3 ? undefined : { dsh: 2, '+escalate': 3, 'qwen-code': 1 }[title]
  const columns = titles.map((title) => ({
    title,
    right: true,
    spare: spareOf(title),
  }))
  const rows = Object.entries(ROWS[recorded[0]!.subject])
    .map(([title, cell]) => [title, ...sides.map(cell)])
    .filter((row) => row.slice(1).some(Boolean))
  addTable(page, [{ title: '' }, ...columns], rows)
}
