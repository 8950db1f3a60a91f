// The sections that the issue and the page share. One that has nothing to say has no blocks.
import { minutes, number, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import type { EvidenceCall, EvidenceFinding, ReplaySide } from '../schema.js'
import { code, joined, listing, note, paragraph, present, t, type DocumentBlock, type Text } from './blocks.js'
import { some } from './summary.js'
import { distinct, type View } from './view.js'

const MOST_CALLS = 3

export const shownOf = ({ words }: View, shown: number, all: number): DocumentBlock[] =>
  shown < all ? [paragraph(words.shownOf(shown, all))] : []

export const kindOf = ({ words }: View, { kind, inferredFrom }: EvidenceFinding): Text =>
  t`${code(kind)}${inferredFrom.length > 0 ? ` (${words.inferred})` : ''}`

/** What it was, and then what became of it. */
export function callLines(view: View, call: EvidenceCall): Text[] {
  const { words } = view
  const { delivery, laterCall } = call
  const state = present<Text>(
    words.characters(call.argumentChars),
    call.complete ? words.call.complete : words.call.open,
    call.succeeded && words.call.ran,
    delivery !== null &&
      t`${view.badge(words.deliveries, delivery)}${laterCall ? t` (${code(shortId(laterCall.session))})` : ''}`,
    call.shrunk && words.shrunk,
  )
  return [t`${code(call.name || '?')} ${view.path(call)}`, joined(state, words.comma)]
}

export function impactOf(view: View, most: number): DocumentBlock[] {
  const { words } = view
  const cuts = view.worstCuts(most)
  if (cuts.length === 0) return []
  const rows = cuts.map((cut) => [
    view.name(cut.session),
    [kindOf(view, cut), view.place(cut)],
    cut.endedTurn
      ? present(
          view.span(cut.turnStartedAt, cut.turnEndedAt, true),
          cut.turnSeconds !== null && `${number(cut.turnSeconds)} s`,
        )
      : [words.turnWentOn],
    [`${view.number(cut.outputTokens)} / ${view.number(cut.cap)}`],
    [view.number(cut.reasoningTokens)],
    [view.number(cut.argumentTokens)],
    present(
      view.number(cut.promptTokens),
      cut.windowPercent !== null && words.ofWindow(`${cut.windowPercent.toFixed(1)}%`),
    ),
    present<Text>(
      cut.calls.length > MOST_CALLS && `+${cut.calls.length - MOST_CALLS} …`,
      ...cut.calls.slice(-MOST_CALLS).flatMap((call) => callLines(view, call)),
    ),
  ])
  const columns = Object.entries(words.impact).map(([key, title]) => ({
    title,
    figures: ['output', 'reasoning', 'rest', 'input'].includes(key),
  }))
  return [
    { type: 'table', columns, rows },
    ...shownOf(view, cuts.length, view.cuts.length),
    {
      type: 'list',
      items: [
        ...distinct(cuts.map(({ kind }) => kind)).map(
          (kind) => t`${code(kind)}${words.colon}${view.word(words.kinds, kind)}`,
        ),
        words.impactNote,
      ],
    },
  ]
}

function longestSilence({ words }: View, findings: readonly EvidenceFinding[]): Text[] {
  const ms = findings.reduce((most, { silenceMs }) => Math.max(most, silenceMs ?? 0), 0)
  return ms > 0 ? [words.longestSilence((ms / 1000).toFixed(1))] : []
}

export function othersOf(view: View): DocumentBlock[] {
  const { words, evidence } = view
  const others = evidence.findings.filter(({ cut }) => !cut)
  const groups = groupBy(others, ({ kind, inferredFrom }) => `${kind} ${inferredFrom.length > 0}`)
  const rows = [...groups.values()].map((same) => [
    [kindOf(view, same[0]!), view.word(words.kinds, same[0]!.kind), ...longestSilence(view, same)],
    [number(same.length)],
    [number(same.filter(({ endedTurn }) => endedTurn).length)],
    [some(distinct(same.map(({ errorCode }) => errorCode)).map(code))],
    [t`${code(shortId(same[0]!.session))} ${view.place(same[0]!)}`],
  ])
  const columns = Object.entries(words.others).map(([key, title]) => ({
    title,
    figures: key === 'count' || key === 'ended',
  }))
  return rows.length > 0 ? [{ type: 'table', columns, rows }] : []
}

export function controlOf(view: View): DocumentBlock[] {
  const { words } = view
  const { control } = view.evidence
  if (!control) return []
  const { write } = control
  const sentences = present<Text>(
    words.controlIntro(joined(view.name(control.session, control.label), ' '), code(control.outcome), control.cuts),
    words.controlSettings(control.sameModel, control.sameCap),
    write ? words.controlWrite(write, view.path(write)) : words.controlNoWrite,
    write && write.edits > 0 && words.controlGrowth(write),
  )
  return [paragraph(joined(sentences, words.space)), paragraph(words.chosenBy[control.chosenBy])]
}

export function rulesOf(view: View): DocumentBlock[] {
  const { words, evidence } = view
  if (view.cuts.length === 0) return []
  const rows = evidence.rules.map(({ rule, status, results }) => [
    [t`${code(rule)} ${view.word(words.ruleTitles, rule)}`],
    [view.badge(words.statuses, status)],
    [...groupBy(results, ({ reason }) => reason)].map(([reason, same]) => {
      const sessions = distinct(same.map(({ session }) => session)).map((id) => code(shortId(id)))
      return t`${number(same.length)} × ${view.word(words.reasons, reason)}${words.colon}${some(sessions)}`
    }),
  ])
  return [{ type: 'table', columns: Object.values(words.rules).map((title) => ({ title })), rows }]
}

const SUMS = ['requests', 'outputTokens', 'discardedTokens', 'durationMs'] as const

export function replayOf(view: View): DocumentBlock[] {
  const { words } = view
  const sides = view.evidence.replay
  const replayed = sides.find(({ subject }) => subject === 'cut')?.outcomes ?? {}
  const skipped = view.cuts.length - Object.values(replayed).reduce((sum, count) => sum + count, 0)
  const gap = skipped > 0 ? [note(words.notReplayed(skipped))] : []
  if (sides.length === 0) return gap
  const sum = (side: ReplaySide, key: (typeof SUMS)[number]): string => {
    const value = side[key]
    if (value === null) return words.unknown
    const marks = `${side.lowerBounds.includes(key) ? '≥' : ''}${side.estimated && value !== 0 ? '~' : ''}`
    return marks + (key === 'durationMs' ? minutes(value) : number(value))
  }
  const rowOf = (side: ReplaySide): Text[][] => [
    [side.policy === null ? words.replay.recorded : code(`${side.policy}${side.escalate ? '+escalate' : ''}`)],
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
    sides.some(({ estimated }) => estimated) && words.assumptions.estimated,
    rests('cut', 'assumed') && words.assumptions.assumed,
    rests('failure', 'assumed') && words.assumptions.silence,
    rests('cut', 'witnessed') && words.assumptions.witnessed,
    sides.some(({ subject, escalate }) => subject === 'cut' && escalate) && words.assumptions.escalate,
    sides.some(({ subject, policy }) => subject === 'cut' && policy !== null) &&
      view.cuts.some(({ calls }) => calls.some((call) => call.complete && !call.executed)) &&
      words.assumptions.succeeds,
  )
  const subjects = groupBy(sides, ({ subject }) => subject)
  const tables = [...subjects].flatMap(([subject, own]) =>
    present<DocumentBlock>((subjects.size > 1 || subject !== 'cut') && paragraph(view.word(words.subjects, subject)), {
      type: 'table',
      columns,
      rows: own.map(rowOf),
    }),
  )
  return present<DocumentBlock>(
    paragraph(words.replayIntro),
    ...tables,
    ...gap,
    items.length > 0 && { type: 'list', items },
  )
}

export const captioned = (caption: Text, text: string | null | undefined): DocumentBlock[] =>
  text ? [paragraph(caption), listing(text)] : []

export function reproduceOf({ evidence, words, privacy }: View): DocumentBlock[] {
  const { tool, sources, command, verdict, options } = evidence
  return [
    paragraph(words.reproduce(code(`${tool.name} ${tool.version}`), sources.length)),
    listing(`${command}\ncutoff evidence --verify evidence/evidence.json "$LOGS"`),
    listing(verdict.join('\n')),
    options.includeContent ? note(words.withContent) : paragraph(privacy),
  ]
}
