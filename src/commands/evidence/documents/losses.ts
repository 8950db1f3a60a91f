// Lost work, counted by file and not by attempt.
import { LOSS_KINDS } from '../../../census/losses.js'
import { number, shortId } from '../../../session/format.js'
import { groupBy } from '../../../session/group.js'
import type { EvidenceLoss } from '../schema.js'
import { code, joined, present, some, t, tableOf, type DocumentBlock, type Text } from './blocks.js'
import { distinct, type View } from './view.js'

/** Work that arrived only in part is lost too. */
export const lostWork = ({ evidence: { losses = [] } }: View): EvidenceLoss[] =>
  losses.filter(({ delivery }) => delivery !== 'unknown')

/** How many there are of each kind, the worst first. A kind from a later release counts as a call. */
export function countsOf(losses: readonly EvidenceLoss[]): [kind: string, count: number][] {
  const kinds = groupBy(losses, ({ kind }) => LOSS_KINDS.find((known) => known === kind) ?? 'call')
  return LOSS_KINDS.filter((kind) => kinds.has(kind)).map((kind) => [kind, kinds.get(kind)!.length])
}

/** Such as "2 files and 1 edit". */
export const countedWork = ({ words }: View, losses: readonly EvidenceLoss[]): string =>
  words.list(countsOf(losses).map(([kind, count]) => words.count(count, words.lossKinds[kind]!)))

export function lossTable(view: View, losses: readonly EvidenceLoss[]): DocumentBlock[] {
  const { words } = view
  const rows = losses.map((loss) => {
    const { kind, tool, otherFiles, attempts } = loss
    const name = view.path(loss) || (kind === 'file' && `(${words.noPath})`)
    const what = present<Text>(view.word(words.lossKinds, kind), tool !== null && code(tool))
    const sessions = distinct(attempts.map(({ session }) => session)).map((id) => code(shortId(id)))
    return [
      present<Text>(name, otherFiles > 0 && words.otherFiles(otherFiles), joined(what, words.comma)),
      [view.badge(words.deliveries, loss.delivery)],
      [number(loss.chars)],
      [
        t`${number(attempts.length)}${words.colon}${some(sessions)}`,
        some(distinct(attempts.map(({ cause }) => cause)).map(code)),
      ],
    ]
  })
  return tableOf(words.losses, rows, ['chars'])
}
