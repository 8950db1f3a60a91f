// Names for salvaged files. A path from a log is never followed: it only lends its last part to a numbered name,
// so no name can leave its folder, collide in any case, hide, or be one that a system or a tool gives a meaning to.
import { win32 } from 'node:path'
import { timedStartOf } from '../../session/format.js'

/** At four bytes each, well inside the 255 bytes that file systems allow. */
const NAME_CHARS = 50
const PARTIAL = '.partial'

const plain = (text: string): string[] => Array.from(text.normalize('NFC').replace(/[^\p{L}\p{M}\p{N}._-]+/gu, '_'))

/** `taken` holds the folders given out so far. Ids can repeat, or differ only in case. */
export function sessionFolder(id: string, taken: Set<string>): string {
  const name = `session-${(timedStartOf(id) ?? id.replace(/^session-/, '').slice(0, 8))
    .toLowerCase()
    .replace(/[^a-z\d]/g, '_')}`
  let folder = name
  for (let copy = 2; taken.has(folder); copy++) folder = `${name}-${copy}`
  taken.add(folder)
  return folder
}

const numbered = (folder: string, number: number): string => `${folder}/${String(number).padStart(2, '0')}`

export const promptName = (folder: string, number: number): string => `${numbered(folder, number)}.prompt.md`

/** A long name keeps its end, and so its extension. Only a partial file ends in `.partial`. */
export function textName(folder: string, number: number, path: string, suffix: string, partial: boolean): string {
  const name = plain(win32.basename(path)).slice(-NAME_CHARS).join('').replace(/\.+$/, '') || 'unnamed'
  return `${numbered(folder, number)}-${`${name}${suffix}`.replace(/\.(?=partial$)/i, '_')}${partial ? PARTIAL : ''}`
}
