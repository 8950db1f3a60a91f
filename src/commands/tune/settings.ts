// Advice as settings to paste, for the harness that wrote the logs.
import type { Snippet } from '../../harnesses/harness.js'
import { harnessNamed } from '../../harnesses/index.js'
import { number } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { sharedValue } from './advice.js'
import type { ModelTuning } from './model.js'

export interface Setting extends Pick<ModelTuning, 'harness' | 'home' | 'provider'> {
  /** The models that share it. */
  models: (string | null)[]
  /** Null where nothing is to change. */
  maxTokens: number | null
  idleTimeoutMs: number | null
  summaryMaxTokens: number | null
  /** What DSH's compaction must keep free at most, to have room under that cap. */
  headroomTokens: number | null
  /** Where the text goes, and what to mind. */
  instructions: string
  text: string
}

type Values = Pick<Setting, 'maxTokens' | 'idleTimeoutMs' | 'summaryMaxTokens'>
function wordsOf(group: readonly ModelTuning[], values: Values): Snippet | null {
  if (Object.values(values).every((value) => value === null)) return null
  const { harness, provider, piAiRoute, model } = group[0]!
  const formatVersion = Math.max(...group.map((one) => one.formatVersion))
  const windows = group.flatMap(({ declaredWindow }) => declaredWindow ?? [])
  const window = windows.length === 0 ? null : Math.min(...windows)
  return (
    harnessNamed(harness)?.snippet?.({ ...values, provider: piAiRoute ?? provider, model, formatVersion, window }) ??
    null
  )
}

const routeOf = ({ harness, home, provider, piAiRoute }: ModelTuning): string =>
  JSON.stringify([harness, home, piAiRoute ?? provider])

const hasOwnCap = ({ harness, piAiRoute }: ModelTuning): boolean =>
  piAiRoute !== null || harnessNamed(harness)?.setsCapByModel === true

/** The changes to make: one for each place that holds a setting. Simulated sessions are no ground for any. */
export function settingsOf(models: readonly ModelTuning[]): Setting[] {
  const placeOf = (tuning: ModelTuning): string => routeOf(tuning) + JSON.stringify(hasOwnCap(tuning) && tuning.model)
  const real = models.filter(({ simulated }) => !simulated)
  const routes = groupBy(real, routeOf)
  return [...groupBy(real, placeOf).values()].flatMap((group) => {
    const { harness, home, provider } = group[0]!
    const values = {
      maxTokens: sharedValue(group.map(({ cap }) => cap.advice)),
      idleTimeoutMs: sharedValue(routes.get(routeOf(group[0]!))!.map(({ idle }) => idle.advice)),
      summaryMaxTokens: sharedValue(group.map(({ summary }) => summary.advice)),
    }
    const words = wordsOf(group, values)
    if (!words) return []
    const tooSmall = group.filter(({ cap }) => (values.maxTokens ?? 0) > (cap.ceiling?.tokens ?? Infinity))
    const caveats = tooSmall.map(
      ({ model, cap }) => ` Give ${JSON.stringify(model)} a cap of its own, ${number(cap.ceiling!.tokens)} at most.`,
    )
    const instructions = words.instructions + caveats.join('')
    const names = group.map(({ model }) => model)
    return [{ harness, home, provider, models: names, ...values, headroomTokens: null, ...words, instructions }]
  })
}
