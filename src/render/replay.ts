// What was recorded, beside what each policy would have done.
import { sumKnown } from '../analysis/cost.js'
import { COMPACTED_SHARE } from '../replay/cooperative-ports.js'
import type { Figures, RecordedCut, Replay, ReplayReport } from '../replay/replay.js'
import { groupBy } from '../session/group.js'
import type { Page } from './page.js'
import { worst } from './severity.js'
import { addTable } from './table.js'
import { BLANK, command, duration, number, pathArgument, place, plural, safe, sessionName } from './text.js'

const MOST_CUTS = 8

const titleOf = ({ policy, escalate }: Replay): string => (escalate ? `${policy}+escalate` : policy)

export function addReplay(page: Page, report: ReplayReport, all: boolean): void {
  const { recorded, replays } = report
  if (recorded.length === 0)
    return page.text(`No response was cut in ${plural(report.sessions, 'session')}: nothing to replay.`)
  page.heading(`Replay of ${plural(recorded.length, 'cut')}, each from the cut until its work is settled`)
  page.gap()
  addTotals(page, report)
  const byCut = groupBy(replays, ({ file, line }) => `${file}:${line}`)
  const shown = worst(
    recorded,
    all ? Infinity : MOST_CUTS,
    (cut) => cut.deliverables - cut.delivered - cut.recoveredLater,
  )
  page.heading('Each cut')
  for (const cut of shown) addCut(page, cut, byCut.get(`${cut.file}:${cut.line}`) ?? [])
  if (shown.length < recorded.length)
    page.text(`${shown.length} of ${plural(recorded.length, 'cut')}; --all lists them all.`)
  addAssumptions(page, replays)
}

export function nextAfterReplay({ recorded }: ReplayReport): string | null {
  const cut = recorded.find(({ deliverables, delivered }) => delivered < deliverables) ?? recorded[0]
  return cut ? command(['inspect', pathArgument(cut.file)]) : null
}

const tally = (words: readonly string[]): string =>
  [...groupBy(words, safe)]
    .map(([word, group]) => (group.length === words.length ? word : `${group.length} ${word}`))
    .join('\n')

function addTotals(page: Page, { recorded, replays }: ReplayReport): void {
  const policies = groupBy(replays, titleOf)
  const sides: (readonly (Figures & Partial<Replay>)[])[] = [recorded, ...policies.values()]
  type Side = (typeof sides)[number]
  const sum = (side: Side, valueOf: (cut: Side[number]) => number | undefined): number =>
    side.reduce((total, cut) => total + (valueOf(cut) ?? 0), 0)
  const measured =
    (key: 'requests' | 'outputTokens' | 'discardedTokens' | 'durationMs', format: typeof number) =>
    (side: Side): string => {
      const values = side.map((cut) => cut[key])
      const total = sumKnown(values)
      const atLeast = values.includes(null) ? '≥' : ''
      const about = side.some((cut) => cut.estimated) && total !== 0 ? '~' : ''
      return total === null ? BLANK : atLeast + about + format(total)
    }
  const engine =
    (valueOf: (cut: Side[number]) => number | undefined) =>
    (side: Side): string =>
      side === recorded ? '' : number(sum(side, valueOf))
  const rows: Record<string, (side: Side) => string> = {
    Outcome: (side) => tally(side.map((cut) => cut.outcome)),
    'Delivered in turn': (side) => `${sum(side, (cut) => cut.delivered)} of ${sum(side, (cut) => cut.deliverables)}`,
    'Calls run as sent': engine((cut) => cut.executedCalls?.length),
    'Calls reported': engine((cut) => cut.reportedCalls?.length),
    Continuations: engine((cut) => cut.continuations),
    Requests: measured('requests', number),
    'Output tokens': measured('outputTokens', number),
    'Thrown away': measured('discardedTokens', number),
    'Model time': measured('durationMs', duration),
    Basis: (side) => tally(side.map((cut) => cut.basis ?? 'recorded')),
  }
  const titles = ['recorded', ...policies.keys()]
  const spareOf = (title: string): number | undefined =>
    titles.length < 3 ? undefined : { dsh: 2, 'corrected+escalate': 1 }[title]
  const columns = [{ title: '' }, ...titles.map((title) => ({ title, right: true, spare: spareOf(title) }))]
  addTable(
    page,
    columns,
    Object.entries(rows).map(([title, cell]) => [title, ...sides.map(cell)]),
  )
}

function addCut(page: Page, cut: RecordedCut, replays: readonly Replay[]): void {
  page.text(`${sessionName({ id: cut.session, label: cut.label })}, ${place(cut)}: ${cut.kind}`, 0, 2)
  for (const { kind, tool, path, streamedChars, sizeChars, basis } of replays.at(-1)?.work ?? []) {
    const name = kind === 'text' ? 'answer' : safe([tool, path].filter(Boolean).join(' '))
    page.text(`${name}: ${number(streamedChars)} characters streamed, of ${number(sizeChars)} (${basis})`, 2, 2)
  }
  const later = cut.recoveredLater > 0 ? `, ${cut.recoveredLater} made good later` : ''
  page.text(`recorded: ${fate(cut)}${later}`, 2, 2)
  for (const replay of replays) {
    // The dsh policy is expected to repeat the recording, so it gets a line only when alone or different.
    if (replay.policy === 'dsh' && replays.length > 1 && fate(replay) === fate(cut)) continue
    const steps = [
      fate(replay),
      replay.escalatedTo !== null && `resent at ${number(replay.escalatedTo)}`,
      replay.compactions > 0 && plural(replay.compactions, 'compaction'),
      plural(replay.requests, 'request'),
    ]
    const largest =
      replay.largestDeliverableChars === null
        ? ''
        : `; lands up to ~${number(replay.largestDeliverableChars)} characters`
    page.text(`${titleOf(replay)}: ${steps.filter(Boolean).join(', ')}${largest}`, 2, 2)
  }
}

const fate = ({ outcome, delivered, deliverables }: Figures): string =>
  `${safe(outcome)}${deliverables > 0 ? `, ${delivered} of ${deliverables} delivered` : ''}`

function addAssumptions(page: Page, replays: readonly Replay[]): void {
  const simulated = replays.filter(({ policy }) => policy !== 'dsh')
  const hasWork = (basis: string): boolean => simulated.some(({ work }) => work.some((one) => one.basis === basis))
  const notes = [
    simulated.some(({ estimated }) => estimated) &&
      '~ marks an estimate. The model is assumed to follow the notice, at its recorded pace and with no further reasoning.',
    hasWork('assumed') &&
      'assumed: the log ends at the cut, so the full size is --size, or else twice what streamed and at least a quarter of a response.',
    hasWork('witnessed') &&
      'witnessed: the file was written later, larger than what had streamed, which gives its size.',
    simulated.some(({ executedCalls }) => executedCalls.length > 0) &&
      'A complete call that never ran is assumed to succeed.',
    simulated.some(({ compactions }) => compactions > 0) &&
      `A compaction is assumed to leave ${COMPACTED_SHARE * 100}% of the prompt; its own cost is not counted.`,
    simulated.some(({ escalatedTo }) => escalatedTo !== null) &&
      "escalate assumes that the logged cap was a default, not the user's, and that the model allows more.",
  ].filter((note) => note !== false)
  if (notes.length > 0) page.heading('What this assumes')
  for (const note of notes) page.text(`- ${note}`, 0, 2)
}
