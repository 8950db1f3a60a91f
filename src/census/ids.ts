// Finds the sessions that ids stand for, where paths could have been given.
import { basename, dirname } from 'node:path'
import type { Problem } from '../session/session.js'
import { familiesOf, subtreesOf } from './family.js'
import { didYouMean, idStartsWith, resolveId } from './filters.js'
import { loadHeaders } from './headers.js'
import type { Member } from './member.js'
import { NothingReadError, defaultLogFolders, findSources, mayBeId, otherHomes } from './sources.js'

interface Found {
  id: string
  files: string[]
  /** Where its relatives are. */
  places: string[]
}

export async function findSession(
  prefix: string,
  within: readonly string[] = [],
  harness?: string,
): Promise<Found | Problem> {
  const places = within.length > 0 ? [...within] : defaultLogFolders(harness)
  const seen: string[] = []
  const near = await lookIn(places, prefix, seen, within.length > 0)
  if (near) return { ...near, places }
  if (within.length === 0 && harness === undefined) {
    const others = otherHomes()
    const folders = others.map(({ folder }) => folder)
    const far = await lookIn(folders, prefix, seen, false)
    const home = others.find(({ folder }) => far?.files[0]!.startsWith(folder))
    if (far) return { ...far, places: home ? defaultLogFolders(home.harness) : folders }
    places.push(...folders)
  }
  const hint = didYouMean(prefix, seen) || '; --in PATH looks elsewhere'
  return notFound(prefix, `no session id starts with it in ${places.join(', ')}${hint}`)
}

const notFound = (file: string, why: string): Problem => ({
  file,
  severity: 'unreadable',
  message: `no such file, and ${why}`,
})

/** A log or its folder is named after its session, so other logs are opened only when no name settles it. */
async function lookIn(
  places: string[],
  prefix: string,
  seen: string[],
  given: boolean,
): Promise<Omit<Found, 'places'> | null> {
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
    if (id !== null) return { id, files: candidates.filter((_, index) => ids[index] === id).map(({ file }) => file) }
    for (const other of ids) seen.push(other)
  }
  return null
}

const folderName = (path: string): string => basename(dirname(path))

/** The name of a missing folder, such as `a` or `bad`, must not stand for some session by chance. */
const SHORTEST_PREFIX = 4

/** What a list of paths and ids asks for. */
export class Named {
  readonly ids = new Set<string>()
  /** One for each id that was not found. */
  readonly problems: Problem[] = []

  private constructor(
    /** The paths, and then the places that hold the ids' families. */
    readonly paths: string[],
    /** The logs under the paths that were given. */
    readonly files: ReadonlySet<string>,
  ) {}

  static async by(given: readonly string[], within?: readonly string[], harness?: string): Promise<Named> {
    const paths = given.filter((argument) => !mayBeId(argument))
    const named = new Named(paths, new Set((await findSources(paths)).sources.map(({ file }) => file)))
    for (const prefix of new Set(given.filter(mayBeId))) named.add(prefix, await findSession(prefix, within, harness))
    return named
  }

  /** An id selects its session and that one's descendants, or else all its family. */
  selector(members: readonly Member[], wholeFamilies: boolean = false): (member: Member) => boolean {
    const isNamed = ({ header }: Member): boolean => this.ids.has(header.id)
    const chosen = new Set(wholeFamilies ? familiesOf(members.filter(isNamed)).flat() : subtreesOf(members, isNamed))
    return (member) => this.files.has(member.file) || chosen.has(member)
  }

  private add(prefix: string, found: Found | Problem): void {
    if (!('id' in found)) this.problems.push(found)
    else if (prefix.length < SHORTEST_PREFIX && prefix !== found.id)
      this.problems.push(notFound(prefix, `it is too short to stand for the session ${found.id}: give more of that`))
    else {
      this.ids.add(found.id)
      this.paths.push(...found.places)
    }
  }
}

/** The paths under which the given paths and ids, and all their relatives, lie. */
export async function placesOf(given: readonly string[], within: readonly string[] = []): Promise<readonly string[]> {
  if (!given.some(mayBeId)) return given.length > 0 ? given : within
  const { paths, problems } = await Named.by(given, within)
  return [...new Set(paths), ...problems.map(({ file }) => file)]
}
