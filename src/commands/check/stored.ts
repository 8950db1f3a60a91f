// The two files that `check` reads besides logs.
import { dirname, isAbsolute, join } from 'node:path'
import * as z from 'zod'
import { readJson, validated } from '../../logs/document.js'
import type { Baseline } from './baseline.js'
import type { CheckSettings } from './index.js'
import { rulesNamed } from './result.js'

/** Loose, so that an update keeps what people have added. */
const BASELINE = z.looseObject({
  schema: z.literal('cutoff.baseline/1'),
  entries: z.array(
    z.looseObject({
      rule: z.string(),
      reason: z.string(),
      task: z.string().nullable(),
      subagent: z.string().nullable(),
      about: z.string().nullable(),
      count: z.number().nonnegative(),
    }),
  ),
})

export const readBaseline = (file: string): Baseline => validated(file, readJson(file), BASELINE, 'a baseline')

const RULE_NAME = z.string().superRefine((name, context) => {
  try {
    rulesNamed([name])
  } catch (error) {
    context.addIssue((error as Error).message)
  }
})

/** Strict, since a misspelt key would quietly change the gate. */
const CONFIG = z
  .strictObject({
    schema: z.literal('cutoff.config/1'),
    rules: z.array(RULE_NAME).min(1),
    allowOpen: z.boolean(),
    allowUnknown: z.boolean(),
    allowSimulated: z.boolean(),
    maxContinuations: z.int().min(1),
    maxCutRate: z.number().min(0).max(1, 'give a share from 0 to 1, such as 0.02 for 2%'),
    maxWastedTokens: z.int().min(0),
    baseline: z.string().min(1),
  })
  .partial()

export function readConfig(file: string): CheckSettings {
  const { schema: _, ...settings } = validated(file, readJson(file), CONFIG, 'a config file')
  const { baseline } = settings
  return baseline === undefined || isAbsolute(baseline)
    ? settings
    : { ...settings, baseline: join(dirname(file), baseline) }
}
