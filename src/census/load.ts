// Paths to linked, filtered sessions: the start of every command that reads many logs.
import { findLogs } from '../logs/find.js'
import { defaultLogFolders, otherHomes } from './sources.js'
import { readEach, readLog, type ReadOptions } from '../logs/read.js'
import { InputError, type Problem, type SessionHeader, type SessionSink } from '../session/session.js'
import { sharedHistories, withoutCopies } from './copies.js'
import { linkFamilies, type Member } from './family.js'
import { select, type Filters } from './filters.js'

export interface SurveyOptions extends Filters, Pick<ReadOptions, 'parseEverything' | 'byteLimit'> {
  onProgress?: (logsRead: number, logsFound: number) => void
}

export interface Survey<Sink> {
  /** The sessions that pass the filters, oldest first. */
  selected: Member<Sink>[]
  /** Of the selected sessions' families, and of every log that could not be read. */
  problems: Problem[]
}

/** No log could be read. The message has one line for each problem. */
export class NothingReadError extends InputError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ file, message }) => `${file}: ${message}`).join('\n'))
  }
}

/** With no paths, reads the default home of `options.harness`, or of DSH. */
export async function survey<Sink extends SessionSink>(
  givenPaths: readonly string[],
  options: SurveyOptions,
  newSink: (file: string, header: SessionHeader) => Sink,
): Promise<Survey<Sink>> {
  const paths = givenPaths.length > 0 ? givenPaths : await defaultLogFolders(options.harness)
  const { logs, problems, emptyPaths } = await findLogs(paths)
  const problemsOf = new Map<Member<Sink>, Problem[]>()
  let done = 0
  const reads = await readEach(logs, async ({ path, certain }) => {
    const read = await readLog(path, (header) => newSink(path, header), options)
    options.onProgress?.(++done, logs.length)
    return read.foreign && !certain ? null : read
  })
  for (const read of reads) {
    const damaged = read?.problems.some(({ severity }) => severity === 'damaged') ?? false
    if (read?.session) problemsOf.set({ ...read.session, damaged, parent: null, family: [] }, read.problems)
    else if (read) problems.push(...read.problems)
  }
  problems.push(...emptyPaths.map(noLogs))
  if (problemsOf.size === 0) {
    const elsewhere = givenPaths.length === 0 && options.harness === undefined ? await otherHomes() : []
    const hints = elsewhere.map(({ harness, folder }) => note(folder, `--harness ${harness} reads the logs here`))
    if (givenPaths.length === 0 && (options.harness ?? 'dsh') === 'dsh')
      hints.unshift(note(paths[0]!, 'this is the default home: give a path, or set DSH_HOME'))
    throw new NothingReadError([...(problems.length > 0 ? problems : paths.map(noLogs)), ...hints])
  }

  const members = await withoutCopies([...problemsOf.keys()], options)
  await readEach([...sharedHistories(members)], async ([member, inherited]) => {
    const read = await readLog(member.file, (header) => newSink(member.file, header), { ...options, inherited })
    if (read.session) Object.assign(member, read.session)
    else problems.push(...read.problems)
  })
  members.sort(byCreation)
  linkFamilies(members)
  const selected = select(members, options)
  for (const member of familiesOf(selected).flat()) problems.push(...(problemsOf.get(member) ?? []))
  return { selected, problems }
}

const note = (file: string, message: string): Problem => ({ file, severity: 'note', message })

const noLogs = (file: string): Problem => note(file, 'no session logs here')

export const familiesOf = <Sink>(members: readonly Member<Sink>[]): Member<Sink>[][] => [
  ...new Set(members.map((member) => member.family)),
]

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b)

const byCreation = (a: Member<unknown>, b: Member<unknown>): number =>
  (a.header.createdAt ?? 0) - (b.header.createdAt ?? 0) || compare(a.header.id, b.header.id) || compare(a.file, b.file)
