// Paths to linked, filtered sessions: the start of every command that reads logs.
import { join, resolve, sep } from 'node:path'
import { HARNESSES } from '../harnesses/index.js'
import { readEach } from '../logs/read.js'
import type { ReadOptions, SessionSource } from '../logs/source.js'
import { InputError, type Problem } from '../session/session.js'
import type { Collector, NewCollector } from './collector.js'
import { sharedHistories, withoutCopies } from './copies.js'
import { familiesOf, linkFamilies } from './family.js'
import { select, type Filters } from './filters.js'
import { memberOf, noting, reread, summarise, type Member } from './member.js'
import { defaultLogFolders, findSources, otherHomes } from './sources.js'

export interface LoadOptions extends Filters {
  onProgress?: (logsRead: number, logsFound: number) => void
}

export interface Loaded<Detail = unknown> {
  /** The sessions that pass the filters, oldest first. */
  selected: Member<Detail>[]
  /** Of the selected sessions' families, of logs that damage may have kept out, and of every unreadable one. */
  problems: Problem[]
}

/** No log could be read. The message has one line for each problem. */
export class NothingReadError extends InputError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ file, message }) => `${file}: ${message}`).join('\n'))
  }
}

/**
 * With no paths, reads the default home of `options.harness`, or of the first harness. `lengths` pins logs to how they
 * stood when they were that long.
 */
export async function load<Detail extends Collector | undefined = undefined>(
  givenPaths: readonly string[],
  options: LoadOptions,
  newCollector?: NewCollector<Detail>,
  lengths?: ReadonlyMap<string, number>,
): Promise<Loaded<Detail>> {
  const paths = givenPaths.length > 0 ? givenPaths : defaultLogFolders(options.harness)
  const { sources, problems, emptyPaths } = await findSources(paths)
  const passedOver = new Set<SessionSource>()
  const readMember = async (source: SessionSource, range: ReadOptions): Promise<Member<Detail> | Problem[]> => {
    const read = await summarise(source, range, newCollector)
    if (!read.session && read.foreign && !source.certain) passedOver.add(source)
    if (!read.session) return passedOver.has(source) ? [] : read.problems
    const { summary, detail, revised } = read.session
    const member = { ...memberOf(summary, source, detail), inherited: range.inherited }
    if (revised && detail)
      member.detail =
        (await reread(member, newCollector as NewCollector<Collector & Detail>).catch(noting(problems))) ?? detail
    return member
  }
  const isMember = (read: Member<Detail> | Problem[]): read is Member<Detail> => {
    if (Array.isArray(read)) problems.push(...read)
    return !Array.isArray(read)
  }
  let done = 0
  const reads = await readEach(sources, (source) =>
    readMember(source, { to: lengths?.get(source.file) }).finally(() => options.onProgress?.(++done, sources.length)),
  )
  const all = reads.filter(isMember)
  problems.push(...[...emptyPaths, ...withOnlyOtherFiles(paths, sources, passedOver)].map(noLogs))
  if (all.length === 0) {
    const hints = givenPaths.length === 0 ? homeHints(paths[0]!, options.harness) : []
    throw new NothingReadError([...(problems.length > 0 ? problems : paths.map(noLogs)), ...hints])
  }

  const members = await withoutCopies(all)
  await readEach([...sharedHistories(members)], async ([member, inherited]) => {
    const own = await readMember(member.source, { to: member.storedLength, inherited })
    if (isMember(own)) Object.assign(member, own)
  })
  members.sort(byCreation)
  linkFamilies(members)
  // A log cannot be left out for lacking a name that it never gives, if that would hide a finding.
  const selected = select(members, options, ({ findings, damaged }) => damaged || findings.length > 0)
  const reported = new Set([...familiesOf(selected).flat(), ...perhapsSelected(members, options)])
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

/** The sessions under `paths`, not yet linked, with only their starts read. */
export async function loadHeaders(sources: readonly SessionSource[]): Promise<(Member | null)[]> {
  return readEach(sources, async (source) => {
    const { session } = await summarise(source, { headerOnly: true })
    return session && memberOf(session.summary, source, undefined)
  })
}

export const headersUnder = async (paths: readonly string[]): Promise<Member[]> =>
  (await loadHeaders((await findSources(paths)).sources)).filter((member) => member !== null)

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
