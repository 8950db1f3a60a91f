// Makes the changes that `tune` shows. Every file is changed, or none is.
import { accessSync, constants, fchmodSync, fchownSync, lstatSync, readFileSync, rmSync, statSync } from 'node:fs'
import type { Stats } from 'node:fs'
import { dirname } from 'node:path'
import { draftTuning, type TuneOptions, type Tuning } from './index.js'
import type { Draft } from '../../harnesses/dsh/settings/plan.js'
import { systemErrorMessage } from '../../logs/problems.js'
import { InputError } from '../../session/session.js'
import { OWNER_ONLY, writeAtomically } from '../../output/atomic.js'

const OWNER_WRITES = 0o200
const PERMISSIONS = 0o777

const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined

/** Replacing a file takes no right to write it, and root needs none, so both are asked here. */
function obstacleTo({ file, before }: Draft): string | null {
  try {
    if ((exists(file) ? readFileSync(file, 'utf8') : null) !== before) return 'it changed while tune was running'
    if (before !== null && !(statSync(file).mode & OWNER_WRITES)) return 'it is read-only'
    accessSync(before === null ? dirname(file) : file, constants.W_OK)
    return null
  } catch (error) {
    return systemErrorMessage(error)
  }
}

/** `replaced` is the text that the file must still hold; without it, the file must be new. */
const write = (file: string, text: string, { uid, gid }: Stats, mode: number, replaced?: string): Promise<void> =>
  writeAtomically(file, text, {
    mayReplace: replaced === undefined ? undefined : (path): boolean => readFileSync(path, 'utf8') === replaced,
    prepare(descriptor) {
      fchownSync(descriptor, uid, gid)
      fchmodSync(descriptor, mode)
    },
  })

/** Gives the backup's path. `undo` gains a step for each thing done. */
async function replace({ file, before, after }: Draft, undo: (() => unknown)[]): Promise<string | null> {
  if (before === null) {
    await write(file, after, statSync(dirname(file)), OWNER_ONLY)
    undo.push(() => rmSync(file))
    return null
  }
  const stats = statSync(file)
  let backup = `${file}.bak`
  for (let count = 2; exists(backup); count++) backup = `${file}.${count}.bak`
  await write(backup, before, stats, stats.mode & OWNER_ONLY)
  undo.push(() => rmSync(backup))
  await write(file, after, stats, stats.mode & PERMISSIONS, before)
  undo.push(() => write(file, before, stats, stats.mode & PERMISSIONS, after))
  return backup
}

/** As `tune`, and then makes each change whose `status` is `change`. */
export async function applyTuning(paths: readonly string[] = [], options: TuneOptions = {}): Promise<Tuning> {
  const { tuning, drafts } = await draftTuning(paths, options)
  const obstacles = drafts.flatMap((draft) => {
    const obstacle = obstacleTo(draft)
    return obstacle === null ? [] : `${draft.file}: ${obstacle}, so nothing was changed`
  })
  if (obstacles.length > 0) throw new InputError(obstacles.join('\n'))
  const undo: (() => unknown)[] = []
  try {
    for (const [index, draft] of drafts.entries())
      Object.assign(tuning.files[index]!, { applied: true, backup: await replace(draft, undo) })
  } catch (error) {
    for (const step of undo.reverse()) await step()
    throw new InputError(`${systemErrorMessage(error)}, so nothing was changed`)
  }
  return tuning
}
