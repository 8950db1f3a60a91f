// Paths to linked, filtered sessions: the start of every command that reads logs.
import { join, resolve, sep } from 'node:path'
import { HARNESSES } from '../harnesses/index.js'
import { readEach } from '../logs/read.js'
import type { Glance, SessionSource } from '../logs/source.js'
import type { Problem } from '../session/session.js'
import type { Collector, Gathering, NewCollector } from './collector.js'
import { sharedHistories, withoutCopies } from './copies.js'
import { familiesOf, linkFamilies } from './family.js'
import { select, wantedIds, type Filters } from './filters.js'
import type { Named } from './ids.js'
import { Index } from './index/index.js'
import type { Member } from './member.js'
import { MemberReader, type Read } from './reading.js'
import { NothingReadError, defaultLogFolders, findSources, mayBeId, otherHomes } from './sources.js'

export interface LoadOptions extends Filters {
  /** Keep an index, so that unchanged logs are not read again: in the user's cache folder, or in this one. */
  cache?: boolean | string
  /** Where to look for a session id that stands in place of a path. By default, the harnesses' homes. */
  in?: readonly string[]
  /** @internal An id selects its session's whole family. */
  wholeFamilies?: boolean
  onProgress?: (logsRead: number, logsToRead: number) => void
}

export interface Loaded<Detail = unknown> {
  /** The sessions that pass the filters, oldest first. */
  selected: Member<Detail>[]
  /** Of the selected sessions' families, of logs that damage may have kept out, and of every unreadable one. */
  problems: Problem[]
}

/**
 * With no paths, reads the default home of `options.harness`, or of the first harness. An id selects its session and
 * that one's descendants, and their whole family is read. `lengths` pins logs to how they stood when they were that long.
 */
export async function load<Detail extends Collector | undefined = undefined>(
  givenPaths: readonly string[],
  options: LoadOptions,
  gather?: Gathering<Detail> | NewCollector<Detail>,
  lengths?: ReadonlyMap<string, number>,
): Promise<Loaded<Detail>> {
  const named = givenPaths.some(mayBeId)
    ? await (await import('./ids.js')).Named.by(givenPaths, options.in, options.harness)
    : undefined
  const asked = named?.paths ?? (givenPaths.length > 0 ? givenPaths : options.in?.length ? options.in : undefined)
  const paths = asked ?? defaultLogFolders(options.harness)
  const { sources, problems, emptyPaths } = await findSources(paths)
  problems.push(...(named?.problems ?? []))
  const index = new Index(sources, !lengths && options.cache)
  const gathering = typeof gather === 'function' ? { newCollector: gather, needsLog: (): boolean => true } : gather
  const reader = new MemberReader(index, gathering, problems)
  const isMember = (read: Read<Detail> | undefined): read is Member<Detail> => {
    if (Array.isArray(read)) problems.push(...read)
    return read !== undefined && !Array.isArray(read)
  }
  const reads = new Map<SessionSource, Read<Detail>>()
  const readAll = async (some: readonly SessionSource[]): Promise<Member[]> => {
    const tasks = some.map((source) => ({ source, options: { to: lengths?.get(source.file) } }))
    const results = await reader.read(tasks, options.onProgress)
    for (const [place, source] of some.entries()) reads.set(source, results[place]!)
    return results.flatMap((read) => (Array.isArray(read) ? [] : read))
  }
  const glances = lengths || !(named || mayRuleOut(options)) ? new Map() : await glancesAt(sources, index)
  const read = await readAll(sources.filter((source) => !glances.has(source)))
  await readAll(notRuledOut(glances, read, options, named))
  const all = sources.map((source) => reads.get(source)).filter(isMember)
  problems.push(...[...emptyPaths, ...withOnlyOtherFiles(paths, sources, reader.passedOver)].map(noLogs))
  if (all.length === 0 && reads.size === sources.length) {
    const hints = asked ? [] : homeHints(paths[0]!, options.harness)
    throw new NothingReadError([...(problems.length > 0 ? problems : paths.map(noLogs)), ...hints])
  }

  const members = await withoutCopies(all)
  const heirs = [...sharedHistories(members)]
  const owns = await reader.read(
    heirs.map(([{ source, storedLength: to }, inherited]) => ({ source, options: { to, inherited } })),
  )
  for (const [place, own] of owns.entries()) if (isMember(own)) Object.assign(heirs[place]![0], own)
  index.save()
  members.sort(byCreation)
  linkFamilies(members)
  const isAsked = named?.selector(members, options.wholeFamilies) ?? ((): boolean => true)
  if (named && problems.length > 0 && !members.some(isAsked)) throw new NothingReadError(problems)
  // A log cannot be left out for lacking a name that it never gives, if that would hide a finding.
  const selected = select(members, options, ({ findings, damaged }) => damaged || findings.length > 0).filter(isAsked)
  const reported = new Set([...familiesOf(selected).flat(), ...perhapsSelected(members, options).filter(isAsked)])
  return { selected, problems: problems.concat([...reported].flatMap((one) => one.problems)) }
}

/** Damage may have taken a log's change of model, or its latest events. */
function perhapsSelected(members: readonly Member[], filters: Filters): Member[] {
  if (!members.some(({ damaged }) => damaged)) return []
  const atAnyTime = select(members, { ...filters, model: undefined, since: undefined })
  const inTime = new Set(select(members, { ...filters, model: undefined }))
  return atAnyTime.filter((member) => member.damaged && (inTime.has(member) || member.outcome === 'open'))
}

function withOnlyOtherFiles(paths: readonly string[], all: SessionSource[], others: Set<SessionSource>): string[] {
  if (others.size === 0) return []
  const files = all.map((source) => ({ path: resolve(source.file), isOther: others.has(source) }))
  return [...new Set(paths)].filter((path) => {
    const folder = join(resolve(path), sep)
    const within = files.filter((file) => file.path.startsWith(folder))
    return within.length > 0 && within.every(({ isOther }) => isOther)
  })
}

/** Whether a filter could rule a log out by its ends. */
const mayRuleOut = ({ since, until, parent }: Filters): boolean => Boolean(since ?? until) || parent !== undefined

/** Each is so little work that the wait for the decoder would be most of it. */
const GLANCES_IN_FLIGHT = 32

async function glancesAt(sources: readonly SessionSource[], index: Index): Promise<Map<SessionSource, Glance>> {
  const glances = await readEach(
    sources,
    (source) => index.recall('glance', source, '', async () => (await source.glance?.()) ?? null),
    GLANCES_IN_FLIGHT,
  )
  return new Map(sources.flatMap((source, place) => (glances[place] ? [[source, glances[place]]] : [])))
}

/** Only whole families are left out, since any relative may hold a recovery. */
function notRuledOut(
  glances: Map<SessionSource, Glance>,
  read: readonly Member[],
  filters: Filters,
  named?: Named,
): SessionSource[] {
  const hasUnknownParent = ({ header, copiedOpenings }: Member): boolean =>
    header.parent === null && Boolean(copiedOpenings?.length)
  if (glances.size === 0 || read.some(hasUnknownParent)) return [...glances.keys()]
  const wanted = wantedIds([...glances.values(), ...read], filters, named?.ids)
  return [...glances].flatMap(([source, { header }]) =>
    wanted.has(header.id) || named?.files.has(source.file) ? source : [],
  )
}

const note = (file: string, message: string): Problem => ({ file, severity: 'note', message })

const noLogs = (file: string): Problem => note(file, 'no session logs here')

function homeHints(home: string, given: string | undefined): Problem[] {
  const { name, homeVariable } = HARNESSES[0]!
  return [
    ...((given ?? name) === name ? [note(home, `this is the default home: give a path, or set ${homeVariable}`)] : []),
    ...(given ? [] : otherHomes()).map(({ harness, folder }) =>
      note(folder, `--harness ${harness} reads the logs here`),
    ),
  ]
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b)

const byCreation = (a: Member, b: Member): number =>
  (a.header.createdAt ?? 0) - (b.header.createdAt ?? 0) || compare(a.header.id, b.header.id) || compare(a.file, b.file)
