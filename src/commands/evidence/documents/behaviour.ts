// What a harness should have done, beside what the logs show that it did.
import { isFailureKind } from '../../../session/finding.js'
import { number, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import { PLAIN_NAMES, type Rule } from '../../check/result.js'
import type { EvidenceFinding, EvidenceRule } from '../schema.js'
import { code, some, t, tableOf, type DocumentBlock, type Text } from './blocks.js'
import { distinct, type View } from './view.js'

function observed({ words }: View, what: Text, same: readonly { session: string }[]): Text {
  const sessions = distinct(same.map(({ session }) => session)).map((id) => code(shortId(id)))
  return t`${number(same.length)} × ${what}${words.colon}${some(sessions)}`
}

function ruleRow(view: View, { rule, status, results }: EvidenceRule): Text[][] {
  const { words } = view
  const judged = results.filter((result) => result.status !== 'not-applicable')
  const reasons = groupBy(
    judged.toSorted((a, b) => Number(b.status === status) - Number(a.status === status)),
    ({ reason }) => reason,
  )
  const name = Object.hasOwn(PLAIN_NAMES, rule) && PLAIN_NAMES[rule as Rule]
  return [
    [view.word(words.expectations, rule), name ? t`${code(name)} (${rule})` : code(rule)],
    [
      view.badge(words.statuses, status),
      ...[...reasons].map(([reason, same]) => {
        const line = observed(view, view.word(words.reasons, reason), same)
        return same[0]!.status === status ? line : t`${view.badge(words.statuses, same[0]!.status)} ${line}`
      }),
    ],
  ]
}

const expectationOf = ({ kind }: EvidenceFinding): string =>
  kind === 'context-window-exceeded' ? 'overflow' : isFailureKind(kind) && kind !== 'error' ? 'passing' : 'other'

/** No rule judges these, so they get no verdict. */
function failureRow(view: View, expectation: string, failures: readonly EvidenceFinding[]): Text[][] {
  const { words } = view
  const sorted = failures.toSorted((a, b) => Number(b.endedTurn) - Number(a.endedTurn))
  const lines = [...groupBy(sorted, ({ kind, endedTurn }) => `${kind} ${endedTurn}`).values()].map((same) => {
    const { kind, endedTurn } = same[0]!
    const attempts = same.reduce((most, { attempt }) => Math.max(most, attempt ?? 1), 1)
    const fate = endedTurn ? words.endedTurn + (attempts > 1 ? words.afterAttempts(attempts) : '') : words.didNotEnd
    return observed(view, t`${code(kind)} ${fate}`, same)
  })
  return [[view.word(words.expectations, expectation)], lines]
}

const stepOf = ({ session, turn, step }: EvidenceFinding): string => `${turn} ${step} ${session}`

export function behaviourOf(view: View): DocumentBlock[] {
  const rules = view.cuts.length > 0 ? view.evidence.rules.filter(({ status }) => status !== 'not-applicable') : []
  // The last attempt of a step that ended its turn stands for the earlier ones.
  const fatal = new Set(view.failures.filter(({ endedTurn, step }) => endedTurn && step !== null).map(stepOf))
  const failures = view.failures.filter((failure) => failure.endedTurn || !fatal.has(stepOf(failure)))
  return tableOf(view.words.behaviour, [
    ...rules.map((rule) => ruleRow(view, rule)),
    ...[...groupBy(failures, expectationOf)].map(([expectation, same]) => failureRow(view, expectation, same)),
  ])
}
