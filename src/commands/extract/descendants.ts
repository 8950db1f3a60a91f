// Finds the logs of a session and of its descendants from their headers alone.
import { statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { ancestorsOf, linkFamilies } from '../../census/family.js'
import { headersUnder } from '../../census/load.js'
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

export async function withDescendants(session: string, within: readonly string[]): Promise<string[]> {
  const paths = await locate(session, within)
  const tops = await headersUnder(paths)
  const isId = paths[0] !== session
  const nearby = isId ? defaultLogFolders() : tops.map(({ header }) => surroundings(session, header.id))
  // Each log is listed once, under the first path that leads to it.
  const members = await headersUnder([...paths, ...(within.length > 0 ? within : nearby)])
  linkFamilies(members)
  const topFiles = new Set(tops.map(({ file }) => file))
  const descendants = members.filter((member) => [...ancestorsOf(member)].some(({ file }) => topFiles.has(file)))
  return [...paths, ...descendants.map(({ file }) => file)]
}
