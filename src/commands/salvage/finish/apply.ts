// Puts a whole file at its target. The target comes from a log, so it has to lie inside the session's working folder.
import { lstatSync, readFileSync, statSync } from 'node:fs'
import { isAbsolute, join, posix, resolve, win32 } from 'node:path'
import { FILE_HEADERS_ONLY, createTwoFilesPatch } from 'diff'
import { systemErrorMessage } from '../../../logs/problems.js'
import { writeFiles } from '../../../output/files.js'

export interface Applied {
  /** Null where it has none on this machine. */
  target: string | null
  /** `same` and `differs`: a file was there, and is as it was. */
  outcome: 'written' | 'same' | 'differs' | 'refused'
  reason: string | null
  /** From the file that is there to the whole one. Null if they have too little in common. */
  diff: string | null
}

const MOST_CHANGED_LINES = 2000

/** The steps from `cwd` down to `path`, by the rules of the machine that wrote the log. Null if it is not below. */
function stepsTo(path: string, cwd: string | null): string[] | null {
  const rules = cwd !== null && !cwd.startsWith('/') && win32.isAbsolute(cwd) ? win32 : posix
  const base = cwd ?? '/unknown'
  const way = rules.relative(base, rules.resolve(base, path))
  const steps = way.split(rules.sep)
  return way === '' || steps[0] === '..' || path.startsWith('~') || rules.isAbsolute(way) ? null : steps
}

export async function apply(
  { path, cwd }: { path: string | null; cwd: string | null },
  text: string,
  into: string | undefined,
): Promise<Applied> {
  const applied: Applied = { target: null, outcome: 'refused', reason: null, diff: null }
  if (path === null) return { ...applied, reason: 'the log does not name its target' }
  const steps = stepsTo(path, cwd)
  if (!steps) return { ...applied, reason: "its target is outside the session's working folder" }
  try {
    const isHere = cwd !== null && isAbsolute(cwd) && statSync(cwd, { throwIfNoEntry: false })?.isDirectory()
    const root = into ?? (isHere ? cwd : null)
    if (root === null)
      return { ...applied, reason: "the session's working folder is not on this machine; give one with --into" }
    const target = (applied.target = resolve(root, ...steps))
    if (!lstatSync(target, { throwIfNoEntry: false })?.isFile()) {
      await writeFiles(root, [{ path: join(...steps), content: text }], { shared: true })
      return { ...applied, outcome: 'written' }
    }
    const there = readFileSync(target, 'utf8')
    if (there === text) return { ...applied, outcome: 'same' }
    const options = { maxEditLength: MOST_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY }
    const diff = createTwoFilesPatch(target, 'whole file', there, text, undefined, undefined, options)
    return { ...applied, outcome: 'differs', diff: diff ?? null }
  } catch (error) {
    return { ...applied, reason: systemErrorMessage(error).replace(/; give another folder$/, '') }
  }
}
