// Turns a SESSION argument into a log.
import { existsSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { isPipe } from '../logs/pipes.js'
import { InputError, type Problem } from '../session/session.js'
import type { Collector, NewCollector } from './collector.js'
import { didYouMean, idStartsWith, resolveId } from './filters.js'
import { NothingReadError, load, loadHeaders } from './load.js'
import type { Member } from './member.js'
import { defaultLogFolders, findSources, otherHomes } from './sources.js'

/**
 * Gives a path as it is, and the logs of the one session whose id starts with anything else. An id is looked for
 * `within` the given paths; or in the home of `harness`; or else in DSH's home and then in the others.
 */
export async function locate(session: string, within: readonly string[] = [], harness?: string): Promise<string[]> {
  if (existsSync(session) || isPipe(session) || /[\\/]|\.jsonl|\.zstd?$|\.zip$/.test(session)) return [session]
  const places = within.length > 0 ? [...within] : defaultLogFolders(harness)
  const seen: string[] = []
  let files = await lookIn(places, session, seen, within.length > 0)
  if (!files && within.length === 0 && harness === undefined) {
    const others = otherHomes().map(({ folder }) => folder)
    places.push(...others)
    files = await lookIn(others, session, seen, false)
  }
  if (files) return files
  const hint = didYouMean(session, seen) || '; --in PATH looks elsewhere'
  throw new InputError(`${session}: no such file, and no session id starts with it in ${places.join(', ')}${hint}`)
}

/** A log or its folder is named after its session, so other logs are opened only when no name settles it. */
async function lookIn(places: string[], prefix: string, seen: string[], given: boolean): Promise<string[] | null> {
  const isNamed = (name: string): boolean => idStartsWith(name, prefix)
  for (const byName of [true, false]) {
    const { sources, problems } = await findSources(places, byName ? isNamed : undefined)
    if (sources.length === 0 && problems.length > 0 && given && !byName) throw new NothingReadError(problems)
    const candidates = sources.filter(({ file }) => !byName || isNamed(folderName(file)) || isNamed(basename(file)))
    const headers = await loadHeaders(candidates)
    // An unreadable log goes by its folder's name, so that asking for it gives the reason.
    const ids = candidates.map(
      ({ file, certain }, index) => headers[index]?.header.id ?? (certain ? folderName(file) : ''),
    )
    const id = resolveId(prefix, ids)
    if (id !== null) return candidates.filter((_, index) => ids[index] === id).map(({ file }) => file)
    for (const other of ids) seen.push(other)
  }
  return null
}

const folderName = (path: string): string => basename(dirname(path))

export interface LocateOptions {
  /** Where to look for a session id. By default, the harnesses' homes. */
  in?: readonly string[]
  /** Look for it only in this harness's home. */
  harness?: string
}

/** Reads the one session that a SESSION argument stands for. */
export async function loadOne<Detail extends Collector | undefined = undefined>(
  session: string,
  options: LocateOptions,
  newCollector?: NewCollector<Detail>,
): Promise<{ member: Member<Detail>; problems: Problem[] }> {
  const { selected, problems } = await load(await locate(session, options.in, options.harness), {}, newCollector)
  const [member, other] = selected
  if (!member || other)
    throw new InputError(`${session} stands for ${selected.length} sessions: give one log, or an id with --in PATH`)
  return { member, problems }
}
