import { wordsFor, type Explanation, type Worded } from '../diagnoses/index.js'
import { HARNESSES, harnessNamed } from '../harnesses/index.js'

/** A finding's cause, and its remedy in the terms of the harness that logged it. */
export const explain = (finding: Worded): Explanation =>
  wordsFor(finding, harnessNamed(finding.harness) ?? HARNESSES[0]!)
