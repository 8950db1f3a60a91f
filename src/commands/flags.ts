// The options that several commands share.
import { DateTime, Duration } from 'luxon'
import type { LoadOptions } from '../census/load.js'
import { zoneOf, type OutputFlags } from '../output/terminal.js'
import { InputError } from '../session/session.js'

export interface FilterFlags extends OutputFlags {
  parent?: string
  since?: string
  until?: string
  model?: string
  harness?: string
  in?: string
  cache?: boolean
}

/** `--in`, as the library takes it. */
export const within = (flags: { in?: string }): string[] => (flags.in === undefined ? [] : [flags.in])

const AGE_UNITS: Readonly<Record<string, string>> = { m: 'minutes', h: 'hours', d: 'days', w: 'weeks' }

function timeOf(flag: 'since' | 'until', flags: FilterFlags): Date | undefined {
  const text = flags[flag]
  if (text === undefined) return undefined
  const [, age, unit = ''] = /^(\d+)([mhdw])$/.exec(text) ?? []
  const iso = /^\d{4}-\d\d-\d\d/.test(text) ? text.replace(' ', 'T').replace(' ', '') : ''
  // Finding the system's locale would take 10 ms.
  const locale = 'en-US'
  const time = age
    ? DateTime.fromMillis(Date.now(), { locale }).minus(
        Duration.fromObject({ [AGE_UNITS[unit]!]: Number(age) }, { locale }),
      )
    : DateTime.fromISO(iso, { zone: zoneOf(flags), locale })
  if (!time.isValid)
    throw new InputError(
      `--${flag}: "${text}" is not a time; give 2026-09-22, 2026-09-22T18:30, or an age such as 2h or 7d`,
    )
  return (flag === 'until' && !age && !iso.includes('T') ? time.endOf('day') : time).toJSDate()
}

export function filtersOf(flags: FilterFlags): LoadOptions {
  const { parent, model, harness, cache } = flags
  return {
    parent,
    model,
    harness,
    cache,
    in: within(flags),
    since: timeOf('since', flags),
    until: timeOf('until', flags),
  }
}

/** The filters again as words, for a suggested command. */
export const filterWords = (flags: FilterFlags): string[] => [
  ...(['in', 'parent', 'since', 'until', 'model', 'harness', 'tz'] as const).flatMap((name) => {
    const value = flags[name]
    return value === undefined ? [] : [`--${name}`, value]
  }),
  ...(flags.cache === false ? ['--no-cache'] : []),
]
