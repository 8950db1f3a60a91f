// What is worst, by lost work. Every list on the screen is in this order.
import type { Census } from '../../census/census.js'
import { severityOf } from '../../output/severity.js'
import type { Finding } from '../../session/finding.js'
import { ranked } from '../../session/group.js'
import type { Locator } from '../../session/session.js'

/** Higher is worse. */
export type Weigh = (finding: Finding) => number

const ABOVE_ANY_SEVERITY = 10

const keyOf = ({ file, line, turn, step, attempt }: Locator): string => [line, turn, step, attempt, file].join()

/** Keeps the order of sizes, within 0 and 1. */
const fraction = (size: number): number => size / (size + 1000)

/** The findings of each loss, in the order of the losses and the best attempt first; then the rest by severity and output. */
export function weigher({ losses }: Census): Weigh {
  const weights = new Map(
    losses.toReversed().flatMap(({ attempts, best }, rank) =>
      attempts.map((attempt, place): [string, number] => {
        const share = fraction(place === best ? Number.MAX_SAFE_INTEGER : attempt.chars)
        return [keyOf(attempt), ABOVE_ANY_SEVERITY + rank + share]
      }),
    ),
  )
  return (finding) => weights.get(keyOf(finding)) ?? severityOf(finding) + fraction(finding.outputTokens ?? 0)
}

/** The later item wins a tie. */
export const worstFirst = <Item>(items: readonly Item[], weigh: (item: Item) => number): Item[] =>
  ranked(items, (item) => [weigh(item)])
