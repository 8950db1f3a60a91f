// The patches of `apply_patch`, whole or as far as they streamed.

/** One thing that a call does to one file. */
export interface FileChange {
  kind: 'write' | 'edit'
  path: string
  /** The size after a write; the growth from an edit. Null when the call does not show it. */
  chars: number | null
  /** Its place among a patch's operations, from 0. */
  operation?: number
}

const OPERATION = /^\*\*\* (Add|Update|Delete) File: (.+)\r?\n/m
const END = /\n\*\*\* End Patch\s*$/

export const isWholePatch = (patch: string): boolean => END.test(patch.slice(-200))

function operationsOf(patch: string): { verb: string; path: string; body: string }[] {
  const parts = patch.split(OPERATION)
  return Array.from({ length: (parts.length - 1) / 3 }, (_, index) => {
    const [verb = '', path = '', body = ''] = parts.slice(3 * index + 1, 3 * index + 4)
    return { verb, path, body }
  })
}

const linesMarked = (body: string, mark: string): string =>
  body
    .split(/(?<=\n)/)
    .map((line) => (line.startsWith(mark) ? line.slice(1) : ''))
    .join('')

export const patchChanges = (patch: string): FileChange[] =>
  operationsOf(patch).flatMap(({ verb, path, body }, operation) => {
    if (verb === 'Delete') return []
    const chars = linesMarked(body, '+').length - linesMarked(body, '-').length
    return { kind: verb === 'Add' ? 'write' : 'edit', path, chars, operation }
  })

/** The file that a patch adds, if it does nothing else and each of its lines is sound. */
export function addedFile(patch: string): { path: string; content: string } | null {
  const [only, other] = operationsOf(patch)
  if (only?.verb !== 'Add' || other || /(?:^|\n)[^+*]/.test(only.body.trimEnd())) return null
  return { path: only.path, content: linesMarked(only.body, '+') }
}
