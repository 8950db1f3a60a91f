// The title, the summary and the environment.
import { harnessNamed } from '../../../harnesses/index.js'
import { isCutKind } from '../../../session/cut.js'
import { DELIVERIES, isFailureKind } from '../../../session/finding.js'
import { minutes, number } from '../../../session/format.js'
import { groupBy, sumOf } from '../../../session/group.js'
import type { EvidenceFinding } from '../schema.js'
import { code, joined, note, paragraph, present, some, t, type DocumentBlock, type Text } from './blocks.js'
import { countedWork, lostWork } from './losses.js'
import { causeOf, distinct, isFault, type View } from './view.js'

/** With a fuller window than this, its part in a cut cannot be ruled out at a glance. */
const ROOMY_PERCENT = 80

const lacksCutChild = ({ rules }: View['evidence']): boolean =>
  rules.some(({ results }) => results.some(({ reason }) => reason === 'child-not-read'))

const sessionsIn = (findings: readonly EvidenceFinding[]): number =>
  distinct(findings.map(({ session }) => session)).length

export const isFailedRequest = ({ kind, errorCode, errorStatus }: EvidenceFinding): boolean =>
  isFailureKind(kind) || (errorCode ?? errorStatus) !== null

function failuresOf({ failures, words, evidence }: View): string {
  const title = failures.every(isFailedRequest) ? words.failedTitle : words.faultTitle
  return title(failures.length, sessionsIn(failures), evidence.totals.sessions)
}

function cutTitleOf(view: View): string {
  const { cuts, words, evidence } = view
  const limits = distinct(cuts.map((cut) => (cut.kind === 'server-cap' ? 'server' : causeOf(cut)))).sort()
  const title = words.cutTitle(words.list(limits.map((limit) => view.plain(words.limits, limit))), cuts.length)
  const inferred = cuts.every(({ inferredFrom }) => inferredFrom.length > 0)
  const isNotAll = lostWork(view).some(({ attempts }) => !attempts.some(({ cause }) => isCutKind(cause)))
  const failed = isNotAll ? evidence.totals.failedAttempts : 0
  return `${title}${inferred ? ` (${words.inferred})` : ''}${failed > 0 ? words.alsoFailed(failed) : ''}`
}

/** It holds no text from a log. */
export function titleOf(view: View): string {
  const { cuts, failures, words, evidence } = view
  const { totals, sessions } = evidence
  const partly = totals.damaged + totals.unreadable > 0 || lacksCutChild(evidence)
  const lost = lostWork(view)
  return present(
    sessions.some(({ simulated }) => simulated) && words.simulated,
    cuts.length > 0
      ? cutTitleOf(view)
      : failures.length > 0
        ? failuresOf(view)
        : words.cleanTitle(totals.sessions, partly),
    lost.length > 0 && words.lostTitle(countedWork(view, lost)),
  ).join(words.colon)
}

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

/** How many there are of each kind. */
export function kindsOf({ words }: View, findings: readonly EvidenceFinding[]): Text {
  const counts = [...groupBy(findings, ({ kind }) => kind)].map(
    ([kind, { length }]) => t`${number(length)} × ${code(kind)}`,
  )
  return joined(counts, words.comma)
}

/** In English only: each harness words its own. */
const blindSpotsOf = ({ harnesses }: View['evidence']): string[] =>
  distinct(
    harnesses.map(
      ({ name, version, versionFrom }) =>
        harnessNamed(name)?.blindSpot?.(versionFrom === 'log' ? version : null) ?? null,
    ),
  )

function workOf(view: View): string[] {
  const { words } = view
  const { losses, totals } = view.evidence
  if (!losses) {
    const fates = DELIVERIES.filter((fate) => totals[fate])
    const tally = fates.map((fate) => words.fate(totals[fate]!, words.deliveries[fate]!))
    return present(totals.droppedCalls > 0 && words.dropped(totals.droppedCalls, tally.join(words.comma)))
  }
  const lost = lostWork(view)
  const doubtful = losses.filter(({ delivery }) => delivery === 'unknown')
  const attempts = sumOf(lost, (loss) => loss.attempts.length)
  return present(
    lost.length > 0 && words.lost(countedWork(view, lost), lost.length, attempts),
    doubtful.length > 0 && words.mayBeLost(countedWork(view, doubtful)),
    totals.recovered > 0 && words.recovered(totals.recovered),
  )
}

/** Which limit it was, as far as the logs state it. */
function limitOf({ cuts, words }: View): string | false {
  const stated = cuts.filter(({ inferredFrom }) => inferredFrom.length === 0)
  const byWindow = stated.filter((cut) => causeOf(cut) === 'window')
  const percent = (share: number): string => `${share.toFixed(1)}%`
  if (byWindow.length > 0) {
    const least = byWindow.reduce((low, { windowPercent }) => Math.min(low, windowPercent ?? 0), Infinity)
    return byWindow.length < cuts.length
      ? words.byWindow(byWindow.length)
      : words.notTheCap(least ? percent(least) : null)
  }
  const fullest = cuts.reduce((most, { windowPercent }) => Math.max(most, windowPercent ?? Infinity), 0)
  const isCap = cuts.length > 0 && stated.length === cuts.length && cuts.every(({ cap }) => cap !== null)
  return isCap && fullest <= ROOMY_PERCENT && words.notTheWindow(percent(fullest))
}

export function summaryOf(view: View): DocumentBlock[] {
  const { evidence, cuts, failures, words } = view
  const { totals, sessions } = evidence
  const unread = totals.damaged + totals.unreadable
  const waste = wasteOf(view, words.atLeast, words.uncounted)
  const harmless = evidence.findings.filter((finding) => !isFault(finding))
  const what = present<Text>(
    ...workOf(view),
    cuts.length + failures.length === 0 && words.read(totals.responses, totals.sessions),
    cuts.length > 0 && words.cutSessions(cuts.length, totals.maxTokens, totals.sessions),
    totals.wastedOutputTokens !== 0 && words.cost(waste.tokens, totals.wastedMs ? waste.minutes : null),
    failures.length > 0 && [failuresOf(view), words.colon, kindsOf(view, failures), words.stop],
    failures.length > 0 && words.endedTurns(failures.filter(({ endedTurn }) => endedTurn).length),
    harmless.length > 0 && [words.alsoLogged, words.colon, kindsOf(view, harmless), words.stop],
  )
  const told = [...groupBy(cuts, ({ parentWasTold }) => parentWasTold)]
  const redispatched = distinct(cuts.map(({ session, redispatchOf }) => redispatchOf && session)).length
  const why = present<Text>(
    limitOf(view),
    ...told.map(([said, same]) => said !== null && words.told(same.length, code(said))),
    redispatched > 0 && words.redispatched(redispatched),
  )
  const simulated = sessions.filter((session) => session.simulated).length

  const inDoubt =
    (evidence.losses?.length ?? totals.lost + totals.unknown) > 0 &&
    sessions.some(({ missingRelatives }) => missingRelatives.length > 0)
  return present(
    simulated > 0 && note(words.simulatedNote(simulated)),
    paragraph(joined(what, words.space)),
    why.length > 0 && paragraph(joined(why, words.space)),
    view.unexplained.length > 0 && note(words.unexplainedNote(view.unexplained.length)),
    unread > 0 && note(words.unreadNote(unread)),
    lacksCutChild(evidence) && note(words.childNote),
    inDoubt && note(words.relativesNote),
    ...blindSpotsOf(evidence).map(note),
  )
}

/** Names and values. The limits are those of the responses that met one. */
export function setupOf(view: View): [string, Text][] {
  const { harnesses, sessions } = view.evidence
  const findings = [...view.cuts, ...view.failures.filter(({ kind }) => kind === 'context-window-exceeded')]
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
