// What was recorded, beside what each policy would have done.
import type { Page } from '../../output/page.js'
import { worst } from '../../output/severity.js'
import { command, pathArgument } from '../../output/text.js'
import { duration, number, place, plural, safe, sessionName } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { COMPACTED_SHARE } from './cooperative-ports.js'
import { recordingKey, type RecordedCut, type Replay, type ReplayReport, type Subject } from './report.js'
import { addReplayTable, titleOf } from './table.js'
import { addTrace } from './trace.js'

const MOST_LISTED = 8

function headingOf(subject: Subject, count: number, cap: number | null): string {
  if (subject === 'failure')
    return `Replay of ${plural(count, 'stalled or overflowed step')}, each until it has a response`
  if (subject === 'backtest') return `Backtest of ${plural(count, 'whole response')}, cut at ${number(cap)} tokens`
  const at = cap === null ? '' : ` at a cap of ${number(cap)}`
  return `Replay of ${plural(count, 'cut')}${at}, each from the cut until its work is settled`
}

/** A silent miss is worse than a reported one, and any miss of `corrected` is worse than those of the other policies. */
const missRank = (replays: readonly Replay[]): number =>
  replays.reduce((rank, { match, policy }) => {
    return rank + (match === 'silent' ? 2 : Number(match === 'reported')) * (policy === 'corrected' ? 10 : 1)
  }, 0)

const stillLost = (cut: RecordedCut): number => cut.deliverables - cut.delivered - cut.recoveredLater

/** Those that a page lists without `--all`. */
export const listedCuts = ({ recorded }: ReplayReport): RecordedCut[] =>
  worst(
    recorded.filter(({ subject }) => subject === 'cut'),
    MOST_LISTED,
    stillLost,
  )

export function addReplay(page: Page, report: ReplayReport, all: boolean): void {
  const { recorded, replays, cap, skipped, emitted } = report
  if (skipped.length > 0)
    page.text(`${plural(skipped.length, 'cut')} cannot be replayed: the log does not hold the arguments that streamed.`)
  else if (recorded.length === 0) {
    const above = cap === null ? '' : `, or is above ${number(cap)} tokens,`
    page.text(
      `No response was cut, stalled or overflowed${above} in ${plural(report.sessions, 'session')}: nothing to replay.`,
    )
  }
  const byRecording = groupBy(replays, recordingKey)
  const replaysOf = (one: RecordedCut): Replay[] => byRecording.get(recordingKey(one)) ?? []
  for (const subject of ['cut', 'failure', 'backtest'] as const) {
    const group = recorded.filter((one) => one.subject === subject)
    if (group.length === 0) continue
    page.heading(headingOf(subject, group.length, cap))
    page.gap()
    addReplayTable(page, group, group.flatMap(replaysOf))
    page.gap()
    const shown = worst(group, all ? Infinity : MOST_LISTED, (one) =>
      subject === 'backtest' ? missRank(replaysOf(one)) : stillLost(one),
    )
    for (const one of shown) addRecording(page, one, replaysOf(one))
    if (shown.length < group.length) page.text(`${shown.length} of ${number(group.length)}; --all lists them all.`)
  }
  addAssumptions(page, replays)
  if (!emitted) return
  page.gap()
  page.text(`Wrote ${plural(emitted.length, 'simulated log')}: each family with a cut, as the corrected engine ran it.`)
}

export function nextAfterReplay({ recorded, emitted }: ReplayReport, folder?: string): string | null {
  if (folder !== undefined && emitted?.length) return command(['check', pathArgument(folder), '--allow-simulated'])
  const cut = recorded.find(({ deliverables, delivered }) => delivered < deliverables) ?? recorded[0]
  return cut ? command([cut.subject === 'backtest' ? 'steps' : 'inspect', pathArgument(cut.file)]) : null
}

function addRecording(page: Page, cut: RecordedCut, replays: readonly Replay[]): void {
  const name = sessionName({ ...cut, id: cut.session })
  page.text(
    `${name}, ${place(cut)}: ${cut.kind ?? (cut.outputTokens === null ? 'no usage logged' : `${number(cut.outputTokens)} tokens`)}`,
    0,
    2,
  )
  for (const { kind, tool, path, streamedChars, sizeChars, basis } of replays.at(-1)?.work ?? []) {
    const what = kind === 'text' ? 'answer' : safe([tool, path].filter(Boolean).join(' '))
    page.text(`${what}: ${number(streamedChars)} characters streamed, of ${number(sizeChars)} (${basis})`, 2, 2)
  }
  const later = cut.recoveredLater > 0 ? `, ${cut.recoveredLater} made good later` : ''
  if (cut.subject !== 'backtest') page.text(`recorded: ${fate(cut)}${later}`, 2, 2)
  // The dsh policy is expected to repeat the recording, so it gets a line only when alone or different.
  const isNews = (one: Replay): boolean => one.policy !== 'dsh' || replays.length === 1 || fate(one) !== fate(cut)
  for (const replay of replays.filter(({ trace }) => trace)) {
    page.text(`${titleOf(replay)}: ${storyOf(replay)}`, 2, 2)
    addTrace(page, replay.trace ?? [], replay.estimated)
  }
  const untraced = replays.filter((one) => !one.trace && isNews(one))
  for (const [story, alike] of groupBy(untraced, storyOf)) page.text(`${alike.map(titleOf).join(', ')}: ${story}`, 2, 2)
}

function storyOf(replay: Replay): string {
  const steps = [
    fate(replay),
    replay.repairedCalls.length > 0 && `${plural(replay.repairedCalls.length, 'call')} half run`,
    replay.escalatedTo !== null && `resent at ${number(replay.escalatedTo)}`,
    replay.compactions > 0 && plural(replay.compactions, 'compaction'),
    replay.subject !== 'failure' && plural(replay.requests, 'request'),
  ]
  const { largestDeliverableChars: largest } = replay
  return steps.filter(Boolean).join(', ') + (largest === null ? '' : `; lands up to ~${number(largest)} characters`)
}

function fate(figures: RecordedCut | Replay): string {
  const { outcome, delivered, deliverables, requests, durationMs } = figures
  const about = 'estimated' in figures && figures.estimated ? '~' : ''
  if (figures.subject === 'failure')
    return `${safe(outcome)} after ${plural(requests, 'request')}${durationMs === null ? '' : ` and ${about}${duration(durationMs)}`}`
  return `${safe(outcome)}${deliverables > 0 ? `, ${delivered} of ${deliverables} delivered` : ''}`
}

const hasWork =
  (basis: string) =>
  ({ work }: Replay): boolean =>
    work.some((one) => one.basis === basis)

const ASSUMPTIONS: readonly [applies: (replay: Replay) => boolean, note: string][] = [
  [
    ({ estimated, subject }): boolean => estimated && subject !== 'failure',
    '~ marks an estimate. The model is assumed to follow the notice, at its recorded pace and with no further reasoning.',
  ],
  [
    hasWork('assumed'),
    'assumed: the log ends at the cut, so the full size is --size, or else twice what streamed and at least a quarter of a response.',
  ],
  [hasWork('witnessed'), 'witnessed: the file was written later, larger than what had streamed, which gives its size.'],
  [
    ({ executedCalls, policy, subject }): boolean => executedCalls.length > 0 && policy !== 'dsh' && subject === 'cut',
    'A complete call that never ran is assumed to succeed.',
  ],
  [
    ({ compactions, subject }): boolean => compactions > 0 && subject !== 'failure',
    `A compaction is assumed to leave ${COMPACTED_SHARE * 100}% of the prompt; its own cost is not counted.`,
  ],
  [
    ({ escalate }): boolean => escalate,
    "+escalate is the corrected policy (or the one named), if the cap was a default and not the user's.",
  ],
  [
    ({ subject, basis }): boolean => subject === 'failure' && basis === 'assumed',
    'assumed: the harness gave up on a silence sooner than this guard would, so the silence is taken to have lasted.',
  ],
  [
    ({ subject, estimated }): boolean => subject === 'failure' && estimated,
    "~ marks an estimate. A failed attempt's tokens are judged by its length, and each retry gets the next recorded attempt.",
  ],
  [
    ({ outcome }): boolean => outcome === 'unknown',
    'unknown: the policy would send a request that the log has no answer to.',
  ],
  [
    ({ match }): boolean => match !== null,
    'identical: every file, call and text equals what was really delivered. reported: not so, and the turn says that it failed. silent: not so, yet it completed.',
  ],
]

function addAssumptions(page: Page, replays: readonly Replay[]): void {
  const notes = ASSUMPTIONS.filter(([applies]) => replays.some(applies))
  if (notes.length > 0) page.heading('What this assumes')
  for (const [, note] of notes) page.text(`- ${note}`, 0, 2)
}
