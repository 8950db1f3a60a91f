// Paths to the sessions under them, whichever harness stored them.
import { existsSync } from 'node:fs'
import { HARNESSES, harnessNamed } from '../harnesses/index.js'
import { findLogs } from '../logs/find.js'
import { isPipe } from '../logs/pipes.js'
import { fileSource, unreadable } from '../logs/read.js'
import type { SessionSource } from '../logs/source.js'
import { groupBy } from '../session/group.js'
import { InputError, type Problem } from '../session/session.js'

export interface FoundSources {
  sources: SessionSource[]
  problems: Problem[]
  /** Given paths that hold nothing that could be a log. */
  emptyPaths: string[]
}

/** No log could be read. The message has one line for each problem. */
export class NothingReadError extends InputError {
  constructor(readonly problems: readonly Problem[]) {
    super(problems.map(({ file, message }) => `${file}: ${message}`).join('\n'))
  }
}

/** An argument that names no file, and does not look as if it were meant to. */
export const mayBeId = (argument: string): boolean =>
  !(argument === '' || isPipe(argument) || /[\\/]|\.jsonl|\.zstd?$|\.zip$/.test(argument) || existsSync(argument))

const FORMATS = HARNESSES.flatMap(({ lines }) => lines ?? [])

export const sourceAt = (file: string, certain: boolean): SessionSource => fileSource(file, certain, FORMATS)

/** `isWantedSession` can spare the search those folders that are named after other sessions. */
export async function findSources(
  paths: readonly string[],
  isWantedSession?: (id: string) => boolean,
): Promise<FoundSources> {
  const isStore = (name: string): boolean =>
    HARNESSES.some(({ database, logName }) => (database?.fileName ?? logName)?.test(name))
  const { logs, databases, problems, emptyPaths } = await findLogs(paths, { isWantedSession, isStore })
  const sources = logs.map(({ path, certain }) => sourceAt(path, certain))
  // A database is opened once, however many of its sessions are named, so that they are of one moment.
  for (const [path, found] of groupBy(databases, (one) => one.path)) {
    try {
      const all = await sessionsIn(path)
      const named = new Set(found.map(({ session }) => `${path}/${session}`))
      const isWhole = named.delete(`${path}/`)
      for (const source of all) if (named.delete(source.file) || isWhole) sources.push(source)
      for (const file of named)
        problems.push({
          file: path,
          severity: 'unreadable',
          message: `it holds no session ${file.slice(path.length + 1)}`,
        })
    } catch (error) {
      problems.push(...unreadable(path, error).problems)
    }
  }
  return { sources, problems, emptyPaths }
}

async function sessionsIn(path: string): Promise<SessionSource[]> {
  for (const { database } of HARNESSES) {
    const all = await (await database?.load())?.sources(path)
    if (all) return all
  }
  throw new InputError('a SQLite database of no harness that this release reads')
}

/** The harness's log folders that exist; or else its usual one, for the error to name. */
export function defaultLogFolders(name: string = HARNESSES[0]!.name): string[] {
  const harness = harnessNamed(name)
  if (!harness)
    throw new InputError(`"${name}" is not a harness; give one of ${HARNESSES.map((one) => one.name).join(', ')}`)
  const homes = harness.homes()
  const present = homes.filter((home) => existsSync(home))
  return present.length > 0 ? present : homes.slice(0, 1)
}

export interface Home {
  harness: string
  folder: string
}

/** The log folders that this machine has. */
export const presentHomes = (): Home[] =>
  HARNESSES.flatMap(({ name, homes }) => homes().map((folder) => ({ harness: name, folder }))).filter(({ folder }) =>
    existsSync(folder),
  )

/** Those of the harnesses that are not read by default. */
export const otherHomes = (): Home[] => presentHomes().filter(({ harness }) => harness !== HARNESSES[0]!.name)
