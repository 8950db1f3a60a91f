// The title, the summary and the environment.
import { DELIVERIES } from '../../../session/finding.js'
import { minutes, number } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import { code, joined, note, paragraph, present, t, type DocumentBlock, type Text } from './blocks.js'
import { distinct, type View } from './view.js'

const AT_OUTPUT_LIMIT = new Set(['output-cap', 'masked-truncation', 'server-cap'])
/** With a fuller window than this, its part in a cut cannot be ruled out at a glance. */
const ROOMY_PERCENT = 80
const MOST_NAMED = 4

const lacksCutChild = ({ rules }: View['evidence']): boolean =>
  rules.some(({ results }) => results.some(({ reason }) => reason === 'child-not-read'))

const cleanTitleOf = ({ evidence, evidence: { totals }, words }: View): string =>
  words.cleanTitle(totals.sessions, totals.damaged + totals.unreadable > 0 || lacksCutChild(evidence))

/** It holds no text from a log. */
export function titleOf(view: View): string {
  const { cuts, words } = view
  const { totals, sessions } = view.evidence
  const limit = cuts.every(({ kind }) => AT_OUTPUT_LIMIT.has(kind)) ? words.limit.cap : words.limit.other
  const inferred = cuts.length > 0 && cuts.every(({ inferredFrom }) => inferredFrom.length > 0)
  const titles = present(
    totals.droppedCalls > 0 && words.droppedTitle(limit, totals.droppedCalls, lostIn(totals)),
    cuts.length > 0 && words.cutTitle(limit, cuts.length),
    totals.failedAttempts > 0 && words.failedTitle(totals.failedAttempts, totals.sessions),
    cleanTitleOf(view),
  )
  return `${sessions.some(({ simulated }) => simulated) ? words.simulated + words.colon : ''}${titles[0]}${inferred ? ` (${words.inferred})` : ''}`
}

/** A deliverable that arrived only in part is lost too. */
export const lostIn = ({ lost, partial = 0 }: View['evidence']['totals']): number => lost + partial

/** Each is marked when it is a lower bound. */
export function wasteOf(
  { evidence: { totals } }: View,
  mark: string,
  unknown: string,
): { tokens: string; minutes: string } {
  const shown = (value: string | null, missing: number): string =>
    value === null ? unknown : `${missing > 0 ? mark : ''}${value}`
  const { wastedOutputTokens: tokens, wastedMs: ms } = totals
  return {
    tokens: shown(tokens === null ? null : number(tokens), totals.cutsWithoutUsage),
    minutes: shown(ms === null ? null : minutes(ms), totals.cutsWithoutTimes),
  }
}

export function summaryOf(view: View): DocumentBlock[] {
  const { evidence, cuts, words } = view
  const { totals, sessions } = evidence
  const unread = totals.damaged + totals.unreadable
  const fates = DELIVERIES.filter((fate) => totals[fate])
  const tally = fates.map((fate) => words.fate(totals[fate]!, words.deliveries[fate]!))
  const waste = wasteOf(view, words.atLeast, words.uncounted)
  const what = present(
    cuts.length > 0 ? words.cutSessions(totals.maxTokens, totals.sessions) : cleanTitleOf(view) + words.stop,
    totals.droppedCalls > 0 && words.dropped(totals.droppedCalls, tally.join(words.comma)),
    totals.droppedCalls > 0 && words.cost(waste.tokens, totals.wastedMs === 0 ? null : waste.minutes),
    totals.failedAttempts > 0 && words.failures(totals.failedAttempts, totals.stalls, totals.contextOverflows),
  )
  const fullest = cuts.reduce((most, { windowPercent }) => Math.max(most, windowPercent ?? Infinity), 0)
  const isCap =
    cuts.length > 0 &&
    cuts.every((cut) => AT_OUTPUT_LIMIT.has(cut.kind) && cut.cap !== null && cut.inferredFrom.length === 0)
  const told = [...groupBy(cuts, ({ parentWasTold }) => parentWasTold)]
  const redispatched = distinct(cuts.map(({ session, redispatchOf }) => redispatchOf && session)).length
  const why = present<Text>(
    isCap && fullest <= ROOMY_PERCENT && words.notTheWindow(`${fullest.toFixed(1)}%`),
    ...told.map(([said, same]) => said !== null && words.told(same.length, code(said))),
    redispatched > 0 && words.redispatched(redispatched),
  )
  const simulated = sessions.filter((session) => session.simulated).length

  const inDoubt =
    lostIn(totals) + totals.unknown > 0 && sessions.some(({ missingRelatives }) => missingRelatives.length > 0)
  return present(
    simulated > 0 && note(words.simulatedNote(simulated)),
    paragraph(joined(what, words.space)),
    why.length > 0 && paragraph(joined(why, words.space)),
    unread > 0 && note(words.unreadNote(unread)),
    lacksCutChild(evidence) && note(words.childNote),
    inDoubt && note(words.relativesNote),
  )
}

export function some(texts: readonly Text[], separator: string = ', '): Text {
  return joined([...texts.slice(0, MOST_NAMED), ...(texts.length > MOST_NAMED ? ['…'] : [])], separator)
}

/** Names and values. The limits are those of the responses with a finding. */
export function setupOf(view: View): [string, Text][] {
  const { harnesses, sessions, findings } = view.evidence
  const { setup, versionFrom, unknown, comma } = view.words
  const orUnknown = (texts: readonly Text[]): Text => (texts.length > 0 ? some(texts, ' / ') : unknown)
  const limit = (key: 'cap' | 'contextWindow'): Text =>
    orUnknown(distinct(findings.map((finding) => finding[key])).map((value) => view.number(value)))
  const times = distinct(sessions.flatMap(({ createdAt, lastEventAt }) => [createdAt, lastEventAt])).sort()
  const names = harnesses.map(({ name, version, versionFrom: from, formatVersion }) => {
    const remarks = present(
      from === null && versionFrom.none,
      from === 'user' && versionFrom.user,
      name === 'dsh' && `${versionFrom.format} v${formatVersion}`,
    )
    return t`${code(present(name, version).join(' '))}${remarks.length > 0 ? ` (${remarks.join(comma)})` : ''}`
  })
  return present<[string, Text]>(
    [setup.harness, orUnknown(names)],
    [setup.model, orUnknown(distinct(sessions.flatMap(({ models }) => models)).map(code))],
    findings.length > 0 && [setup.cap, limit('cap')],
    findings.length > 0 && [setup.window, limit('contextWindow')],
    [setup.period, view.span(times[0] ?? null, times.at(-1) ?? null)],
  )
}
