// Is B better than A? Each side is logs or a saved result; or one set is split into sides.
import { statSync } from 'node:fs'
import type { LoadOptions } from '../../census/load.js'
import { documentStart } from '../../logs/document.js'
import { onDisk, spoolPipes } from '../../logs/pipes.js'
import { groupBy } from '../../session/group.js'
import { InputError, type Problem } from '../../session/session.js'
import { compareDrills, type DrillComparison, type SavedDrill } from './drills.js'
import type { Group, Pair, Unit } from './pair.js'
import { fullCensus, membersOf, type Compared } from './sample.js'

export type Split = 'model' | 'harness' | 'format' | 'version' | 'day'

export interface CompareOptions extends LoadOptions {
  /** Names for the two sides. By default, the harness version that a side records, or else its path. */
  labels?: readonly string[]
  /** What counts as one independent observation. By default, a family. */
  unit?: Unit
  /** For splitting by day: an IANA name or `UTC+8`. By default, the system's. */
  zone?: string
}

export interface SessionComparison {
  schema: 'cutoff.compare/1'
  kind: 'sessions'
  verdict: Pair['verdict']
  by: Split | null
  unit: Unit
  /** One for two sides. For a split, each group against the one before; for models, against the one first used. */
  pairs: Pair[]
  /** Sessions that a split left out, since their logs lack the value or have several. */
  ungrouped: number
  problems: Problem[]
}

export type Comparison = SessionComparison | DrillComparison

interface Sessions {
  members: Compared[]
  problems: Problem[]
}

/** A log is JSON too, but its first line is a whole record with other keys. */
const RESULT_START =
  /^\s*\{\s*"(?:schema|totals|losses|sessions|incidents|notices|blindSpots|homes|problems|harness|passed|relay|from|scenarios)"/

export function isSavedResult(given: string): boolean {
  const path = onDisk(given)
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true && RESULT_START.test(documentStart(path))
}

async function readSide(paths: readonly string[], options: CompareOptions): Promise<Sessions | SavedDrill> {
  await spoolPipes(paths)
  const saved = paths.find(isSavedResult)
  if (saved !== undefined && paths.length > 1) throw new InputError(`${saved}: give a saved result alone, or only logs`)
  const read = saved === undefined ? await fullCensus(paths, options) : (await import('./stored.js')).readSaved(saved)
  if ('scenarios' in read) return read
  const members = membersOf(read.sessions, saved === undefined ? {} : options)
  if (members.length === 0) throw new InputError(`${paths.join(', ') || 'the home'}: no session was selected`)
  return { members, problems: read.problems }
}

function sharedBy(side: Sessions, key: 'harness' | 'harnessVersion'): string | null {
  const values = new Set(side.members.map(({ header }) => header[key]))
  return values.size === 1 ? [...values][0]! : null
}

/** With the harness's name, if the other side's is another. */
function versionOf(side: Sessions | SavedDrill, other: Sessions | SavedDrill): string | null {
  if ('scenarios' in side) return side.harness.userAgent
  const [harness, version] = [sharedBy(side, 'harness'), sharedBy(side, 'harnessVersion')]
  if (harness === null || 'scenarios' in other || harness === sharedBy(other, 'harness')) return version
  return version === null ? harness : `${harness} ${version}`
}

/** Compares `b` with `a`. Each is a log, a folder, a saved census or a saved drill. */
export async function compare(a: string, b: string, options: CompareOptions = {}): Promise<Comparison> {
  const { labels = [] } = options
  if (labels.length !== 0 && labels.length !== 2) throw new InputError('give two labels, one for each side')
  const [first, second] = [await readSide([a], options), await readSide([b], options)]
  const versions = [versionOf(first, second), versionOf(second, first)]
  const [versionA, versionB] = versions[0] === versions[1] ? [] : versions
  const [labelA = versionA ?? a, labelB = versionB ?? b] = labels
  if ('scenarios' in first && 'scenarios' in second) return compareDrills(first, second, [labelA, labelB])
  if ('scenarios' in first || 'scenarios' in second)
    throw new InputError(`${'scenarios' in first ? a : b}: a drill can be compared only with another drill`)
  // What one side cannot show must not count against the other.
  const all = [...first.members, ...second.members].map(({ observed }) => observed)
  if (all.some(({ lostToFailures }) => lostToFailures === null)) for (const one of all) one.lostToFailures = null
  const sides: [Group, Group] = [
    { label: labelA, members: first.members },
    { label: labelB, members: second.members },
  ]
  return comparisonOf([sides], options, { by: null, ungrouped: 0, problems: [...first.problems, ...second.problems] })
}

/** Splits the sessions under `paths`, or in a saved census, and compares the groups. */
export async function compareBy(
  by: Split,
  paths: readonly string[] = [],
  options: CompareOptions = {},
): Promise<SessionComparison> {
  const side = await readSide(paths, options)
  if ('scenarios' in side) throw new InputError(`${paths[0]}: a drill cannot be split; compare it with another drill`)
  const { DateTime } = await import('luxon')
  const keys: Record<Split, (member: Compared) => string | null> = {
    model: ({ models }) => (models.length === 1 ? models[0]! : null),
    harness: ({ header }) => header.harness,
    format: ({ header }) => `${header.harness} v${header.formatVersion}`,
    version: ({ header }) => header.harnessVersion,
    day: ({ header: { createdAt } }) =>
      createdAt === null ? null : DateTime.fromMillis(createdAt, { zone: options.zone }).toISODate(),
  }
  const split = groupBy(side.members, keys[by])
  const groups = [...split].flatMap(([label, members]) => (label === null ? [] : [{ label, members }]))
  if (by !== 'model') groups.sort((one, other) => compareVersions(one.label, other.label))
  if (groups.length === 0)
    throw new InputError(`no session records one ${by}; give two sides, and name them with --label`)
  if (groups.length === 1) throw new InputError(`the only ${by} is ${groups[0]?.label}, so there is nothing to compare`)
  const pairs = groups.slice(1).map((group, index): [Group, Group] => [groups[by === 'model' ? 0 : index]!, group])
  return comparisonOf(pairs, options, { by, ungrouped: split.get(null)?.length ?? 0, problems: side.problems })
}

/** By their numbers, with a release after its own previews. */
function compareVersions(a: string, b: string): number {
  const [first, second] = [a, b].map((text) => text.replace(/^(v?\d+(?:\.\d+)+)$/, '$1-zzz'))
  return first!.localeCompare(second!, 'en', { numeric: true })
}

async function comparisonOf(
  sides: readonly [Group, Group][],
  { unit = 'family' }: CompareOptions,
  { by, ungrouped, problems }: Pick<SessionComparison, 'by' | 'ungrouped' | 'problems'>,
): Promise<SessionComparison> {
  const { comparePair, overall } = await import('./pair.js')
  const pairs = sides
    .map(([a, b]) => comparePair(a, b, unit, sides.length))
    .map((pair) => ({ ...pair, confounders: pair.confounders.filter(({ setting }) => setting !== by) }))
  const verdict = overall(pairs.map((pair) => pair.verdict))
  return { schema: 'cutoff.compare/1', kind: 'sessions', verdict, by, unit, pairs, ungrouped, problems }
}
