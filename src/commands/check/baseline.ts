// Known failures, named without session ids, times or positions, so that they outlast a new recording.
import { ancestorsOf } from '../../census/family.js'
import type { Member } from '../../census/member.js'
import { portablePath, portableText } from '../../census/task.js'
import { groupBy } from '../../session/group.js'
import type { CheckResult } from './result.js'

export interface Identity {
  rule: string
  reason: string
  /** A digest of the first prompt of its family's topmost session. */
  task: string | null
  /** A subagent's label. Null for a root, whose title a model makes up, and where a path says more. */
  subagent: string | null
  /** The calls concerned, or else the kind of finding. */
  about: string | null
}

export interface BaselineEntry extends Identity {
  /** How many such results are accepted; for a ceiling, the value that is. */
  count: number
}

export interface Baseline {
  schema: 'cutoff.baseline/1'
  entries: BaselineEntry[]
}

export interface Judgement {
  result: CheckResult
  /** Null for a ceiling. */
  member: Member | null
}

function identityOf({ result: { rule, reason, calls = [], finding }, member }: Judgement): Identity {
  if (!member) return { rule, reason, task: null, subagent: null, about: null }
  const { cwd, origin } = member.header
  const names = calls.map(({ name, path }) => (path === null ? name : `${name} ${portablePath(path, cwd)}`))
  const labelled = origin === 'subagent' && calls.every(({ path }) => path === null)
  return {
    rule,
    reason,
    task: ([...ancestorsOf(member)].at(-1) ?? member).task,
    subagent: labelled && member.label !== null ? portableText(member.label, cwd) : null,
    about: [...new Set(names)].sort().join(', ') || (finding?.kind ?? null),
  }
}

const keyOf = ({ rule, task, subagent, about, reason }: Identity): string =>
  JSON.stringify([rule, task, subagent, about, reason])

const weightOf = ({ result, member }: Judgement): number => (member ? 1 : (result.value ?? 0))

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)

/** A baseline of `failures`, with the entries of `kept` as they are. */
export function baselineOf(failures: readonly Judgement[], kept: readonly BaselineEntry[]): Baseline {
  const groups = groupBy(failures, (failure) => keyOf(identityOf(failure)))
  const entries = [...groups.values()].map((same) => ({ ...identityOf(same[0]!), count: sum(same.map(weightOf)) }))
  const sorted = [...entries, ...kept].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
  return { schema: 'cutoff.baseline/1', entries: sorted }
}

/** Excuses the failures that `entries` accept, and gives what is left of the entries that were not used up. */
export function applyBaseline(failures: readonly Judgement[], entries: readonly BaselineEntry[]): BaselineEntry[] {
  const left = new Map(
    [...groupBy(entries, keyOf)].map(([key, same]) => [
      key,
      { ...same[0]!, count: sum(same.map(({ count }) => count)) },
    ]),
  )
  for (const failure of failures) {
    const key = keyOf(identityOf(failure))
    const entry = left.get(key)
    if (entry && weightOf(failure) <= entry.count) failure.result.excused = 'baseline'
    if (entry && (!failure.member || --entry.count <= 0)) left.delete(key)
  }
  return [...left.values()]
}

/** One entry on each line, so that a diff shows what changed. */
export const baselineText = ({ schema, entries }: Baseline): string =>
  `{\n  "schema": "${schema}",\n  "entries": [${entries.map((entry) => `\n    ${JSON.stringify(entry)}`).join(',')}\n  ]\n}\n`
