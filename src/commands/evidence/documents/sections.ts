// The sections that the issue and the page share. One that has nothing to say has no blocks.
import { number, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import type { EvidenceCall, EvidenceFinding } from '../schema.js'
import { bullets, code, joined, listing, note, paragraph, present, some, t, tableOf } from './blocks.js'
import type { DocumentBlock, Text } from './blocks.js'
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
    present<Text>(
      kindOf(view, cut),
      view.place(cut),
      cut.endedTurn ? view.span(cut.turnStartedAt, cut.turnEndedAt, true) : words.turnWentOn,
      cut.turnSeconds !== null && words.turnTook(number(cut.turnSeconds)),
    ),
    present(
      `${view.number(cut.outputTokens)} / ${view.number(cut.cap)}`,
      cut.reasoningTokens !== null && `${words.split.reasoning}${words.colon}${number(cut.reasoningTokens)}`,
      cut.argumentTokens !== null && `${words.split.rest}${words.colon}${number(cut.argumentTokens)}`,
    ),
    present(
      view.number(cut.promptTokens),
      cut.windowPercent !== null && words.ofWindow(`${cut.windowPercent.toFixed(1)}%`),
    ),
    present<Text>(
      cut.calls.length > MOST_CALLS && `+${cut.calls.length - MOST_CALLS} …`,
      ...cut.calls.slice(-MOST_CALLS).flatMap((call) => callLines(view, call)),
    ),
  ])
  const kinds = distinct(cuts.map(({ kind }) => kind))
  return [
    ...tableOf(words.impact, rows, ['output', 'input']),
    ...shownOf(view, cuts.length, view.cuts.length),
    ...bullets([
      ...kinds.map((kind) => t`${code(kind)}${words.colon}${view.word(words.kinds, kind)}`),
      words.impactNote,
    ]),
  ]
}

function longestSilence({ words }: View, findings: readonly EvidenceFinding[]): Text[] {
  const ms = findings.reduce((most, { silenceMs }) => Math.max(most, silenceMs ?? 0), 0)
  return ms > 0 ? [words.longestSilence((ms / 1000).toFixed(1))] : []
}

export const othersHeading = ({ cuts, words }: View): string => words.headings[cuts.length > 0 ? 'others' : 'findings']

export function othersOf(view: View): DocumentBlock[] {
  const { words, evidence } = view
  const others = evidence.findings.filter(({ cut }) => !cut)
  const groups = groupBy(others, ({ kind, inferredFrom }) => `${kind} ${inferredFrom.length > 0}`)
  const rows = [...groups.values()].map((same) => [
    [kindOf(view, same[0]!), view.word(words.kinds, same[0]!.kind), ...longestSilence(view, same)],
    [number(same.length)],
    [number(same.filter(({ endedTurn }) => endedTurn).length)],
    [some(distinct(same.map(({ errorCode }) => errorCode)).map(code))],
    [code(shortId(same[0]!.session)), view.place(same[0]!)],
  ])
  return tableOf(words.others, rows, ['count', 'ended'])
}

export function controlOf(view: View): DocumentBlock[] {
  const { words } = view
  const { control } = view.evidence
  if (!control || view.cuts.length === 0) return []
  const { write } = control
  const sentences = present<Text>(
    words.controlIntro(joined(view.name(control.session, control.label), ' '), code(control.outcome), control.cuts),
    words.controlSettings(control.sameModel, control.sameCap),
    write ? words.controlWrite(write, view.path(write)) : words.controlNoWrite,
    write && write.edits > 0 && words.controlGrowth(write),
  )
  return [paragraph(joined(sentences, words.space)), paragraph(words.chosenBy[control.chosenBy])]
}

export const captioned = (caption: Text, text: string | null | undefined): DocumentBlock[] =>
  text ? [paragraph(caption), listing(text)] : []

export function reproduceOf({ evidence, words, privacy }: View): DocumentBlock[] {
  const { tool, sources, command, verdict, options, totals } = evidence
  return [
    paragraph(words.reproduce(code(`${tool.name} ${tool.version}`), sources.length)),
    listing(`${command}\ncutoff evidence --verify evidence/evidence.json "$LOGS"`),
    ...(totals.droppedCalls > 0 ? [paragraph(words.countsCalls)] : []),
    listing(verdict.join('\n')),
    options.includeContent ? note(words.withContent) : paragraph(privacy),
  ]
}
