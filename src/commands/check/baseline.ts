// Known failures, named without session ids, times or positions, so that they outlast a new recording.
import { topOf } from '../../census/family.js'
import type { Filters } from '../../census/filters.js'
import type { Member } from '../../census/member.js'
import { portablePath, portableText } from '../../census/task.js'
import { groupBy, sumOf } from '../../session/group.js'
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
  /** A person's own. It is kept, as is any other key. */
  note?: unknown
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
    task: taskOf(member),
    subagent: labelled && member.label !== null ? portableText(member.label, cwd) : null,
    about: [...new Set(names)].sort().join(', ') || (finding?.kind ?? null),
  }
}

const keyOf = ({ rule, task, subagent, about, reason }: Identity): string =>
  JSON.stringify([rule, task, subagent, about, reason])

const weightOf = ({ result, member }: Judgement): number => (member ? 1 : (result.value ?? 0))

const taskOf = (member: Member): string | null => topOf(member).task

/** Whether a run saw all that an entry could accept. Under a filter, any task may have other sessions. */
export function coverage(
  selected: readonly Member[],
  rules: ReadonlySet<string>,
  { parent, since, until, model, harness }: Filters,
): (entry: Identity) => boolean {
  const isFiltered = [parent, since, until, model, harness].some((filter) => filter !== undefined)
  const tasks = new Set(selected.map(taskOf))
  return ({ rule, task }) => !isFiltered && rules.has(rule) && (task === null || tasks.has(task))
}

/** `earlier`, changed to accept `failures`. Only an entry that `isCovered` is lowered or dropped. */
export function baselineOf(
  failures: readonly Judgement[],
  earlier: Baseline,
  isCovered: (entry: Identity) => boolean,
): Baseline {
  const found = groupBy(failures, (failure) => keyOf(identityOf(failure)))
  const known = groupBy(earlier.entries, keyOf)
  const entries = [...new Set([...found.keys(), ...known.keys()])].sort().flatMap((key): BaselineEntry[] => {
    const [same = [], old = []] = [found.get(key), known.get(key)]
    const [count, accepted] = [sumOf(same, weightOf), sumOf(old, (entry) => entry.count)]
    if (!old[0]) return [{ ...identityOf(same[0]!), count }]
    if (count <= accepted && !isCovered(old[0])) return old
    if (same.length === 0) return []
    return count === accepted ? old : [Object.assign({}, ...old, { count })]
  })
  return { ...earlier, entries }
}

/** Excuses the failures that `entries` accept, and gives what is left of the entries that were not used up. */
export function applyBaseline(failures: readonly Judgement[], entries: readonly BaselineEntry[]): BaselineEntry[] {
  const left = new Map(
    [...groupBy(entries, keyOf)].map(([key, same]) => [key, { ...same[0]!, count: sumOf(same, ({ count }) => count) }]),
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
export const baselineText = ({ entries, ...rest }: Baseline): string =>
  `${JSON.stringify(rest, null, 2).slice(0, -2)},\n  "entries": [${entries.map((entry) => `\n    ${JSON.stringify(entry)}`).join(',')}\n  ]\n}\n`
