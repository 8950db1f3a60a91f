// A server with a cap of its own can report it as a normal finish. One such response looks like the model's mistake.
import { isUnclosed } from '../session/cut.js'
import type { Finding } from '../session/finding.js'
import { groupBy } from '../session/group.js'
import { STATED, type Refinement } from './diagnosis.js'

/** A short call that is sent again has the same count too. */
const LEAST_CAP = 100

export const unclosedArguments: Refinement = {
  name: 'unclosed-arguments',
  refines: ['malformed-arguments'],
  detect: ({ failure }, attempt) => (!failure && attempt.reply().calls.some(isUnclosed) ? STATED : null),
  review({ findings }) {
    const isUnclosedOne = ({ diagnoses }: Finding): boolean => diagnoses.includes('unclosed-arguments')
    const stops = findings.filter((finding) => isUnclosedOne(finding) || finding.kind === 'server-cap')
    for (const [tokens, same] of groupBy(stops, ({ outputTokens }) => outputTokens ?? 0))
      if (tokens >= LEAST_CAP && same.length > 1)
        for (const finding of same.filter(isUnclosedOne))
          Object.assign(finding, { kind: 'server-cap', inferredFrom: ['same-output', 'arguments-unclosed'] })
  },
  signs: { 'same-output': 'it was reported as finished at the very count at which another response stopped' },
}
