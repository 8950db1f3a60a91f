// Hides each part of a path that is not inside a project, so that two spellings of one file still resolve alike.
import { posix, win32 } from 'node:path'
import { fileName, resolvedPath } from '../../census/paths.js'
import { isPathLike, withinProject } from '../sharing/allowlist.js'
import type { Filler } from './filler.js'

const isWindows = (path: string, cwd: string | null): boolean => /^(?:[a-z]:|\\)\\/.test(resolvedPath(path, cwd))

/** Where the path has come to at the end of each part, and what to put for that part. */
function mapParts(path: string, cwd: string | null, put: (part: string, place: string) => string): string {
  const windows = isWindows(path, cwd)
  return path.replace(windows ? /[^\\/]+/g : /[^/]+/g, (part, at: number) => {
    if (part === '.' || part === '..' || (windows && at === 0 && /^[a-z]:$/i.test(part))) return part
    return put(part, resolvedPath(`${path.slice(0, at + part.length)}/`, cwd).replace(/[\\/]$/, ''))
  })
}

export class PathAliases {
  /** The projects' own folders and those above them. One session's folder may lie inside another's. */
  private readonly projectFolders = new Set<string>()
  private readonly cwds: (string | null)[]
  /** The names and extensions of dropped files in a project. A command that names one bears on its namesakes too. */
  private readonly shownNames = new Set<string>()

  constructor(
    cwds: readonly (string | null)[],
    droppedTargets: readonly string[],
    private readonly filler: Filler,
  ) {
    this.cwds = [...new Set(cwds)]
    for (const cwd of this.cwds)
      if (cwd !== null && isPathLike(cwd)) mapParts(cwd, null, (part, place) => (this.projectFolders.add(place), part))
    for (const name of droppedTargets.filter((target) => isPathLike(target) && this.isShown(target)).map(fileName))
      this.shownNames.add(name).add(posix.extname(name))
  }

  /** Of the same length. A project's own folder is given with a `cwd` of null. */
  of(path: string, cwd: string | null): string {
    if (!isPathLike(path)) return this.filler.word(path)
    const ignoresCase = isWindows(path, cwd)
    return mapParts(path, cwd, (part, place) => {
      if (this.isShown(place)) return part
      const ends = this.projectFolders.has(place) ? [] : [win32.basename(part), posix.extname(part)]
      const shown = ends.find((end) => this.shownNames.has(end.toLowerCase())) ?? ''
      const rest = part.slice(0, part.length - shown.length)
      return (ignoresCase ? rest.toLowerCase() : rest).replace(/[^.\\]+/g, (word) => this.filler.word(word)) + shown
    })
  }

  private isShown(place: string): boolean {
    return !this.projectFolders.has(place) && this.cwds.some((cwd) => withinProject(place, cwd) !== null)
  }
}
