// A census of every harness's home on this machine.
import { join, sep } from 'node:path'
import { census, type Census } from '../../census/census.js'
import { isCut } from '../../census/cost.js'
import type { LoadOptions } from '../../census/load.js'
import { NothingReadError, presentHomes, type Home } from '../../census/sources.js'
import { HARNESSES } from '../../harnesses/index.js'
import type { Page } from '../../output/page.js'
import { addTable } from '../../output/table.js'
import { number, safe } from '../../session/format.js'
import { groupBy } from '../../session/group.js'
import { InputError, type Problem } from '../../session/session.js'

export interface MachineCensus extends Census {
  homes: (Home & { sessions: number; maxTokens: number; unreadable: number })[]
}

const homeOf = (homes: readonly Home[], file: string): Home | undefined =>
  homes.find(({ folder }) => file === folder || file.startsWith(join(folder, sep)))

/** The folders of the homes that hold these logs. */
export const foldersOf = (homes: readonly Home[], files: readonly string[]): string[] => [
  ...new Set(files.flatMap((file) => homeOf(homes, file)?.folder ?? [])),
]

export async function censusOfHomes(options: LoadOptions): Promise<MachineCensus> {
  const isWanted = (name: string): boolean => (options.harness ?? name) === name
  const homes = presentHomes().filter(({ harness }) => isWanted(harness))
  const folders = homes.map(({ folder }) => folder)
  // An empty home is no problem: it is listed with no sessions.
  const matters = ({ file, severity }: Problem): boolean => severity !== 'note' || !folders.includes(file)
  const noneUnlessUnreadable = (error: unknown): null => {
    if (error instanceof NothingReadError && !error.problems.some(matters)) return null
    throw error
  }
  const result = homes.length === 0 ? null : await census(folders, options).catch(noneUnlessUnreadable)
  if (!result)
    throw new InputError(
      [
        "no harness's session logs were found on this machine, in:",
        ...HARNESSES.filter(({ name }) => isWanted(name)).map((one) => `  ${one.name}: ${one.homes().join(', ')}`),
        'run `cutoff demo` to see a built-in incident, `cutoff census PATH` for logs elsewhere, or `cutoff --help`',
      ].join('\n'),
    )
  const problems = result.problems.filter(matters)
  const sessions = groupBy(result.sessions, ({ file }) => homeOf(homes, file))
  const unreadable = groupBy(problems, ({ file, severity }) => severity === 'unreadable' && homeOf(homes, file))
  const counted = homes.map((home) => {
    const own = sessions.get(home) ?? []
    const maxTokens = own.filter(({ findings }) => findings.some(isCut)).length
    return { ...home, sessions: own.length, maxTokens, unreadable: unreadable.get(home)?.length ?? 0 }
  })
  return { ...result, problems, homes: counted }
}

export function addHomes(page: Page, { homes }: MachineCensus): void {
  const counts = ['Sessions', 'Cut', ...(homes.some(({ unreadable }) => unreadable > 0) ? ['Unreadable'] : [])]
  page.gap()
  addTable(
    page,
    [{ title: 'Harness' }, ...counts.map((title) => ({ title, right: true })), { title: 'Home', least: 16 }],
    homes.map(({ harness, folder, sessions, maxTokens, unreadable }) => [
      harness,
      ...[sessions, maxTokens, unreadable].slice(0, counts.length).map((count) => number(count)),
      safe(folder),
    ]),
  )
}
