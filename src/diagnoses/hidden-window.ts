// A local server's window can be far smaller than the one that the harness was told. It shows in where cuts add up to.
import { believedOutput } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { number } from '../session/format.js'
import { groupBy } from '../session/group.js'
import type { Refinement, Worded } from './diagnosis.js'
import { spent, where } from './phrases.js'

const NAME = 'hidden-window'

export const totalOf = ({ promptTokens, outputTokens }: Worded): number => (promptTokens ?? NaN) + (outputTokens ?? NaN)

/** A length finish that no logged limit explains, with counts that can be believed. */
const isUnexplained = (finding: Finding): boolean =>
  (finding.kind === 'server-cap' || (finding.kind === 'output-cap' && finding.cap === null)) &&
  totalOf(finding) > 0 &&
  believedOutput(finding) === finding.outputTokens &&
  !finding.inferredFrom.some((sign) => ['window-disproved', 'same-output', 'output-at-usual-cap'].includes(sign))

export const hiddenWindow: Refinement = {
  name: NAME,
  refines: ['window-filled'],
  review({ findings }) {
    const cuts = findings.filter(isUnexplained)
    const byOutput = groupBy(cuts, ({ outputTokens }) => outputTokens)
    for (const [total, same] of groupBy(cuts, totalOf)) {
      const output = same[0]!.outputTokens!
      const isShared = same.some(({ outputTokens }) => outputTokens !== output)
      const isRound =
        total % 256 === 0 && output % 100 !== 0 && output % 128 !== 0 && byOutput.get(output)!.length === same.length
      if (!isShared && !isRound) continue
      for (const finding of same) {
        Object.assign(finding, { kind: 'window-filled', inferredFrom: [isShared ? 'same-total' : 'round-total'] })
        finding.diagnoses.push(NAME)
      }
    }
  },
  cause(finding) {
    const { contextWindow } = finding
    const declared = contextWindow === null ? '' : `, not the declared ${number(contextWindow)}`
    return `The server's context window cut the response${where(finding)}${spent(finding)}: it holds ${number(totalOf(finding))} tokens${declared}`
  },
  remedy: (_, { cap }) =>
    `Give the server a larger context size, such as Ollama's num_ctx or llama.cpp's --ctx-size. Raising ${cap} will not help.`,
  signs: {
    'same-total': 'prompt and output add up to that in cuts of different lengths',
    'round-total': 'prompt and output add up to that round number',
  },
}
