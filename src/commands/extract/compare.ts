// Whether an extract gives the findings of its original.
import { censusOf, type Census } from '../../census/census.js'
import { isFailed } from '../../census/cost.js'
import { load, type Loaded } from '../../census/load.js'
import type { Checked } from '../check/criteria.js'
import { newCheckCollector, resultsOf } from '../check/index.js'
import type { CheckResult } from '../check/result.js'
import { publicName } from '../sharing/allowlist.js'
import { differences, type Difference } from '../sharing/differences.js'
import { ENDINGS } from '../sharing/vocabulary.js'

export interface Judgement {
  census: Census
  /** Of every rule that `check` applies to sessions. */
  results: CheckResult[]
}

export async function judgementOf(loaded: Loaded<Checked['detail']>): Promise<Judgement> {
  const census = await censusOf(loaded, isFailed)
  return { census, results: await resultsOf(loaded, census, { rules: ['all'] }) }
}

/** Text that an extract replaces, or may; and the names of its files. */
const REPLACED = new Set([
  'file',
  'parentFile',
  'cutFile',
  'diagnoses',
  'textChars',
  'label',
  'cwd',
  'path',
  'message',
  'model',
  'models',
])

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
  const copy = await judgementOf(await load(copies, {}, newCheckCollector))
  return differences(compared(original), compared(copy), REPLACED).filter((one) => !isHidden(one))
}
