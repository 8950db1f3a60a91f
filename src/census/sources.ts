// Paths to the sessions under them, whichever harness stored them.
import { existsSync } from 'node:fs'
import { HARNESSES, harnessNamed } from '../harnesses/index.js'
import { findLogs, type FoundDatabase } from '../logs/find.js'
import { fileSource, unreadable } from '../logs/read.js'
import type { SessionSource } from '../logs/source.js'
import { InputError, type Problem } from '../session/session.js'

export interface FoundSources {
  sources: SessionSource[]
  problems: Problem[]
  /** Given paths that hold nothing that could be a log. */
  emptyPaths: string[]
}

const FORMATS = HARNESSES.flatMap(({ lines }) => lines ?? [])

export const sourceAt = (file: string, certain: boolean): SessionSource => fileSource(file, certain, FORMATS)

/** `isWantedSession` can spare the search those folders that are named after other sessions. */
export async function findSources(
  paths: readonly string[],
  isWantedSession?: (id: string) => boolean,
): Promise<FoundSources> {
  const isDatabase = (name: string): boolean => HARNESSES.some(({ database }) => database?.fileName.test(name))
  const { logs, databases, problems, emptyPaths } = await findLogs(paths, { isWantedSession, isDatabase })
  const sources = logs.map(({ path, certain }) => sourceAt(path, certain))
  for (const found of databases) {
    try {
      for (const source of await sessionsIn(found)) sources.push(source)
    } catch (error) {
      problems.push(...unreadable(found.path, error).problems)
    }
  }
  return { sources, problems, emptyPaths }
}

async function sessionsIn({ path, session }: FoundDatabase): Promise<SessionSource[]> {
  for (const { database } of HARNESSES) {
    const all = await (await database?.load())?.sources(path)
    const chosen = all?.filter(({ file }) => session === '' || file === `${path}/${session}`)
    if (chosen?.length === 0 && session !== '') throw new InputError(`it holds no session ${session}`)
    if (chosen) return chosen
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

/** The log folders that this machine has, of the harnesses that are not read by default. */
export const otherHomes = (): { harness: string; folder: string }[] =>
  HARNESSES.slice(1)
    .flatMap(({ name }) => defaultLogFolders(name).map((folder) => ({ harness: name, folder })))
    .filter(({ folder }) => existsSync(folder))
