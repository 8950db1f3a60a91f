// Which logs go into an extract: a session's, its descendants', and its whole family's if a delivery rests on that.
import { statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { censusOf } from '../../census/census.js'
import { isFailed } from '../../census/cost.js'
import { familiesOf, linkFamilies, subtreesOf } from '../../census/family.js'
import { headersUnder } from '../../census/headers.js'
import { load } from '../../census/load.js'
import { locate } from '../../census/locate.js'
import { defaultLogFolders } from '../../census/sources.js'
import { PROJECT_FOLDER } from '../../logs/find.js'

/** Children are sibling folders of a session's own, or under another project's folder in the same home. */
function surroundings(path: string, id: string): string {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false
  const folder = isFolder ? path : dirname(path)
  const real = resolve(folder)
  if (PROJECT_FOLDER.test(basename(dirname(real)))) return join(folder, '..', '..')
  if (basename(real) === id) return join(folder, '..')
  // Any other file may be anywhere, such as in a home folder, which is not for searching.
  return isFolder || /^session\b.*\.jsonl/.test(basename(path)) ? folder : path
}

export async function withRelatives(
  session: string,
  within: readonly string[],
): Promise<{ paths: string[]; added: string[] }> {
  const paths = await locate(session, within)
  const tops = await headersUnder(paths)
  const isId = paths[0] !== session
  const nearby = isId ? defaultLogFolders() : tops.map(({ header }) => surroundings(session, header.id))
  // Each log is listed once, under the first path that leads to it.
  const members = await headersUnder([...paths, ...(within.length > 0 ? within : nearby)])
  linkFamilies(members)
  const topFiles = new Set(tops.map(({ file }) => file))
  const asked = subtreesOf(members, ({ file }) => topFiles.has(file))
  const own = new Set(asked.map(({ file }) => file))
  const others = familiesOf(asked)
    .flat()
    .filter(({ file }) => !own.has(file))
  const isNeeded =
    others.length > 0 &&
    (await restsOnOthers(
      own,
      others.map(({ file }) => file),
    ))
  const added = isNeeded ? others : []
  return {
    paths: [...paths, ...[...asked, ...added].flatMap(({ file }) => (topFiles.has(file) ? [] : file))],
    added: added.map(({ header }) => header.id),
  }
}

/** Whether some call that was dropped in one of the `own` logs would fare otherwise without the others. */
async function restsOnOthers(own: ReadonlySet<string>, others: readonly string[]): Promise<boolean> {
  const fatesAmong = async (files: readonly string[]): Promise<string[]> => {
    const loaded = await load(files, {})
    const selected = loaded.selected.filter(({ file }) => own.has(file))
    await censusOf({ ...loaded, selected }, isFailed)
    return selected.flatMap(({ drops }) => drops.map(({ call }) => JSON.stringify(call)))
  }
  const alone = await fatesAmong([...own])
  return alone.length > 0 && String(alone) !== String(await fatesAmong([...own, ...others]))
}
