// The replay: a table for each subject, what each policy does, and what the figures assume.
import { POLICIES, type PolicyName } from '../../../engine/policy.js'
import { minutes, number } from '../../../session/format.js'
import { groupBy, sumOf } from '../../../session/group.js'
import { COMPACTED_SHARE } from '../../replay/cooperative-ports.js'
import type { ReplaySide } from '../schema.js'
import { bullets, code, note, paragraph, present, t, type DocumentBlock, type Text } from './blocks.js'
import type { View } from './view.js'

const COMPACTING = new Set(['window-filled', 'context-window-exceeded'])
const SUMS = ['requests', 'outputTokens', 'discardedTokens', 'durationMs'] as const

const nameOf = ({ policy, escalate }: ReplaySide): string => `${policy}${escalate ? '+escalate' : ''}`

/** What its policy does about its subject. */
function policyLine({ words }: View, side: ReplaySide): Text[] {
  const name = nameOf(side)
  const policy = Object.hasOwn(POLICIES, name) ? POLICIES[name as PolicyName] : undefined
  const line =
    side.subject === 'cut'
      ? Object.hasOwn(words.cutPolicies, name) && words.cutPolicies[name]
      : policy && words.failurePolicy(policy.guards.idleMs / 1000, policy.retryDelaysMs.transport.length)
  return line ? [t`${code(name)}${words.colon}${line}`] : []
}

export function replayOf(view: View): DocumentBlock[] {
  const { words } = view
  // Escalation answers only a cut.
  const sides = view.evidence.replay.filter(({ subject, escalate }) => subject === 'cut' || !escalate)
  const replayed = sides.find(({ subject }) => subject === 'cut')?.outcomes ?? {}
  const skipped = view.cuts.length - sumOf(Object.values(replayed), Number)
  const gap = skipped > 0 ? [note(words.notReplayed(skipped))] : []
  if (sides.length === 0) return gap
  const sum = (side: ReplaySide, key: (typeof SUMS)[number]): string => {
    const value = side[key]
    if (value === null) return words.unknown
    const marks = `${side.lowerBounds.includes(key) ? '≥' : ''}${side.estimated && value !== 0 ? '~' : ''}`
    return marks + (key === 'durationMs' ? minutes(value) : number(value))
  }
  const rowOf = (side: ReplaySide): Text[][] => [
    [side.policy === null ? words.replay.recorded : code(nameOf(side))],
    Object.entries(side.outcomes).map(([outcome, count]) => t`${number(count)} × ${view.badge({}, outcome)}`),
    [`${number(side.delivered)} / ${number(side.deliverables)}`],
    ...SUMS.map((key) => [sum(side, key)]),
    side.bases.map((basis) => view.word(words.bases, basis)),
  ]
  const columns = (['policy', 'outcome', 'delivered', ...SUMS, 'basis'] as const).map((key, index, all) => ({
    title: words.replay[key],
    figures: index > 1 && index < all.length - 1,
  }))
  const rests = (subject: string, basis: string): boolean =>
    sides.some((side) => side.subject === subject && side.bases.includes(basis))
  const items = present<Text>(
    view.evidence.losses?.some(({ attempts }) => attempts.length > 1) &&
      view.cuts.length > 0 &&
      words.assumptions.alone,
    view.cuts.some(({ endedTurn }) => endedTurn) && words.assumptions.minutes,
    sides.some(({ estimated }) => estimated) && words.assumptions.estimated,
    rests('cut', 'assumed') && words.assumptions.assumed,
    rests('failure', 'assumed') && words.assumptions.silence,
    rests('cut', 'witnessed') && words.assumptions.witnessed,
    view.evidence.findings.some(({ kind }) => COMPACTING.has(kind)) &&
      words.assumptions.compaction(COMPACTED_SHARE * 100),
    sides.some(({ subject, policy }) => subject === 'cut' && policy !== null) &&
      view.cuts.some(({ calls }) => calls.some((call) => call.complete && !call.executed)) &&
      words.assumptions.succeeds,
  )
  const subjects = groupBy(sides, ({ subject }) => subject)
  const tables = [...subjects].flatMap(([subject, own]) =>
    present<DocumentBlock>(
      (subjects.size > 1 || subject !== 'cut') && paragraph(view.word(words.subjects, subject)),
      {
        type: 'table',
        columns,
        rows: own.map(rowOf),
      },
      ...bullets(own.flatMap((side) => policyLine(view, side))),
    ),
  )
  return present<DocumentBlock>(
    paragraph(words.replayIntro),
    ...tables,
    ...gap,
    items.length > 0 && paragraph(words.assumes),
    ...bullets(items),
  )
}
