import { expect, test } from 'vitest'
import { DIAGNOSES, REFINEMENTS } from '../../src/diagnoses/index.js'
import { HARNESSES } from '../../src/harnesses/index.js'
import { explain } from '../../src/index.js'
import { cutWrite, findingsOf, started } from '../support/helpers.js'

const RULES = [
  ...DIAGNOSES.map(({ kind }) => [kind, []]),
  ...REFINEMENTS.flatMap(({ name, refines }) => refines.map((kind) => [kind, [name]])),
]

test.each(HARNESSES.map(({ name }) => name))(
  "every rule is worded for %s, with no other harness's setting",
  async (harness) => {
    const [cut] = await findingsOf(started().respond(cutWrite()))
    const names = HARNESSES.flatMap(({ name, settings }) => (name === harness ? [] : Object.values(settings)))
    const own = Object.values(HARNESSES.find(({ name }) => name === harness).settings)
    const foreign = names.filter((name) => !name.includes(' ') && !own.some((one) => one.includes(name)))
    for (const [kind, diagnoses] of RULES) {
      const { cause, remedy } = explain({
        ...cut,
        kind,
        diagnoses,
        harness,
        causedBy: { turn: 1, step: 1, attempt: 1 },
      })
      expect(`${cause} ${remedy}`).toMatch(/^[A-Z].*\. [A-Z].*\.$/)
      expect(`${cause} ${remedy}`).not.toMatch(/undefined|null|NaN/)
      expect([kind, foreign.filter((name) => remedy.includes(name))]).toEqual([kind, []])
    }
  },
)
