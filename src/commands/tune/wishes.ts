// The advice for one home's models, as the limits that its settings should give.
import type { UsedModel, Wish } from '../../harnesses/dsh/settings/edits.js'
import { groupBy } from '../../session/group.js'
import { timeOf } from '../../session/time.js'
import { sharedValue, type Advice } from './advice.js'
import { latestOf, type ModelTuning } from './model.js'

function usedModel({ provider, model, declaredWindow: window, cap: { advice, ceiling } }: ModelTuning): UsedModel {
  // A server that cuts by itself takes any cap.
  const bears = ceiling === null || ceiling.source === 'server' ? null : ceiling.tokens
  return { provider, model, window, wants: advice.value, bears }
}

export function wishesOf(models: readonly ModelTuning[]): Wish[] {
  function wish(tuning: ModelTuning, limit: Wish['limit'], advice: Advice<unknown>, logged: number | null): Wish[] {
    const { action, value } = advice
    if (action === 'keep' || value === null) return []
    const others = models.filter((other) => other !== tuning).map(usedModel)
    return [{ ...usedModel(tuning), limit, action, value, logged, seenAt: timeOf(tuning.seenAt[limit]), others }]
  }
  const timeouts = [...groupBy(models, ({ provider }) => provider).values()].flatMap((group) => {
    const advice = group.map(({ idle }) => idle.advice)
    const { tuning } = latestOf(group.map((one) => ({ tuning: one, time: timeOf(one.seenAt.idle) })))!
    const [value, logged] = [sharedValue(advice), tuning.idle.currentMs]
    const action = value === logged ? 'keep' : advice.some((one) => one.action === 'raise') ? 'raise' : 'lower'
    return wish(tuning, 'idle', { action, value, reason: null }, logged).map((one) => ({
      ...one,
      isRough: tuning.idle.measured,
    }))
  })
  return [
    ...models.flatMap((tuning) => wish(tuning, 'cap', tuning.cap.advice, tuning.cap.current)),
    ...timeouts,
    ...models.flatMap((tuning) => {
      const { advice, source, current } = tuning.summary
      return wish(tuning, 'summary', advice, source === 'log' ? current : null)
    }),
  ]
}
