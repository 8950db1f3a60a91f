// Paths into parsed settings.
import { asArray, asObject } from '../../../session/json.js'
import type { Step } from './keys.js'

/** -1 if the list has no such member. */
export function positionIn(list: unknown, step: Exclude<Step, string>): number {
  if (typeof step === 'number') return step
  const fields = Object.entries(step)
  return asArray(list).findLastIndex((member) => fields.every(([name, value]) => asObject(member)[name] === value))
}

export function childOf(value: unknown, step: Step): unknown {
  if (typeof step !== 'string') return asArray(value)[positionIn(value, step)]
  return Object.hasOwn(asObject(value), step) ? asObject(value)[step] : undefined
}

export const valueAt = (value: unknown, path: readonly Step[]): unknown => path.reduce(childOf, value)

/** A copy with `leaf` at `path`. The maps and members on the way are made if they are missing. */
export function withLeaf(value: unknown, [step, ...rest]: readonly Step[], leaf: number): unknown {
  if (step === undefined) return leaf
  if (typeof step === 'string') return { ...asObject(value), [step]: withLeaf(childOf(value, step), rest, leaf) }
  const list = asArray(value)
  const position = positionIn(list, step)
  if (position < 0) return [...list, withLeaf(step, rest, leaf)]
  return list.toSpliced(position, 1, withLeaf(list[position], rest, leaf))
}
