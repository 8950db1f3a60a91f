// Replaces a path part by part, so that two spellings of one file still resolve alike.
import { posix, win32 } from 'node:path'
import { fileName, resolvedPath } from '../../census/paths.js'
import { isPathLike, projectRoot, withinProject } from '../sharing/masking.js'
import { realExtension } from '../sharing/public-names.js'
import type { StandIns } from '../sharing/stand-ins.js'

const isWindows = (path: string, cwd: string | null): boolean => /^(?:[a-z]:|\\)\\/.test(resolvedPath(path, cwd))

/** `put` is given each part, and the path as far as its end. */
function mapParts(path: string, windows: boolean, put: (part: string, start: string) => string): string {
  return path.replace(windows ? /[^\\/]+/g : /[^/]+/g, (part, at: number) => {
    if (part === '.' || part === '..' || (windows && at === 0 && /^[a-z]:$/i.test(part))) return part
    return put(part, path.slice(0, at + part.length))
  })
}

const placeOf = (start: string, cwd: string | null): string => resolvedPath(`${start}/`, cwd).replace(/[\\/]$/, '')

export class PathAliases {
  /** The projects' own folders and those above them. One session's folder may lie inside another's. */
  private readonly projectFolders = new Set<string>()
  /** Each project, by how the paths in it start. */
  private readonly projects = new Map<string, string | null>()
  /** The names and extensions of dropped files in a project. A command that names one bears on its namesakes too. */
  private readonly shownNames = new Set<string>()

  /** What lies inside one of `projects` keeps its name. */
  constructor(
    projects: readonly (string | null)[],
    droppedTargets: readonly string[],
    private readonly standIns: StandIns,
  ) {
    for (const cwd of new Set(projects)) {
      this.projects.set(projectRoot(cwd), cwd)
      if (cwd !== null && isPathLike(cwd))
        mapParts(cwd, isWindows(cwd, null), (part, start) => (this.projectFolders.add(placeOf(start, null)), part))
    }
    for (const name of droppedTargets.filter((target) => isPathLike(target) && this.isShown(target)).map(fileName))
      this.shownNames.add(name).add(posix.extname(name))
  }

  /** It is no longer than the path. A project's own folder is given with a `cwd` of null. */
  of(path: string, cwd: string | null): string {
    if (!isPathLike(path)) return this.word(path)
    const windows = isWindows(path, cwd)
    return mapParts(path, windows, (part, start) => {
      const shown = this.projects.size > 0 ? this.shownEnd(part, placeOf(start, cwd)) : ''
      const rest = part.slice(0, part.length - shown.length)
      return (windows ? rest.toLowerCase() : rest).replace(/[^\\]+/g, (name) => this.name(name)) + shown
    })
  }

  private name(name: string): string {
    const extension = posix.extname(name)
    const stem = this.word(name.slice(0, name.length - extension.length))
    return stem + (extension && (realExtension(name) || `.${this.word(extension.slice(1))}`))
  }

  private word(text: string): string {
    return this.standIns.of('part', text, { room: text.length })
  }

  private shownEnd(part: string, place: string): string {
    if (this.isShown(place)) return part
    const ends = this.projectFolders.has(place) ? [] : [win32.basename(part), posix.extname(part)]
    return ends.find((end) => this.shownNames.has(end.toLowerCase())) ?? ''
  }

  private isShown(place: string): boolean {
    const roots = ['', ...[...place.matchAll(/[\\/]/g)].map(({ index }) => place.slice(0, index + 1))]
    const isInside = (root: string): boolean =>
      this.projects.has(root) && withinProject(place, this.projects.get(root)!) !== null
    return !this.projectFolders.has(place) && roots.some(isInside)
  }
}
