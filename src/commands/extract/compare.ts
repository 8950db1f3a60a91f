// Whether an extract gives the findings of its original.
import { censusOf, type Census } from '../../census/census.js'
import { resultsOf } from '../check/index.js'
import { CheckFold } from '../check/setbacks.js'
import type { CheckResult } from '../check/result.js'
import { survey, type Survey, type SurveyOptions } from '../../census/load.js'
import { publicName } from '../sharing/allowlist.js'
import { differences, type Difference } from '../sharing/differences.js'
import { ENDINGS } from '../sharing/vocabulary.js'

export interface Judgement {
  census: Census
  /** Of every rule that `check` applies to sessions. */
  results: CheckResult[]
}

export async function judgementOf(surveyed: Survey<CheckFold>, options: SurveyOptions): Promise<Judgement> {
  const census = await censusOf(surveyed, options)
  return { census, results: await resultsOf(surveyed, census, { ...options, rules: ['all'] }) }
}

/** Text that an extract replaces, or may; and the names of its files. */
const REPLACED = new Set(['file', 'parentFile', 'cutFile', 'label', 'cwd', 'path', 'message', 'model', 'models'])

const compared = ({ census: { sessions, incidents, notices }, results }: Judgement): unknown => ({
  sessions,
  incidents,
  notices,
  results,
})

/** A name or an ending that is not on the allowlist is text like any other. */
const isHidden = ({ at, expected }: Difference): boolean =>
  typeof expected === 'string' &&
  (/\.(?:outcome|ending)$/.test(at) ? !ENDINGS.has(expected) : publicName(expected) === null)

/** Reads the written copies, and gives each figure or verdict that is not the original's. */
export async function compareExtract(original: Judgement, copies: readonly string[]): Promise<Difference[]> {
  const copy = await judgementOf(await survey(copies, {}, (file, header) => new CheckFold(file, header)), {})
  return differences(compared(original), compared(copy), REPLACED).filter((one) => !isHidden(one))
}
