// Turns a SESSION argument into a log.
import { existsSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { defaultLogFolder, findLogs, type FoundLog } from '../logs/find.js'
import { readEach, readLog } from '../logs/read.js'
import { InputError } from '../session/session.js'
import { idStartsWith, resolveId } from './filters.js'
import { NothingReadError } from './survey.js'

/**
 * Gives a path as it is, and the logs of the one session whose id starts with anything else.
 * DSH names a session's folder after its id, so other logs are opened only when no folder name settles it.
 */
export async function locate(session: string, within: readonly string[] = []): Promise<string[]> {
  if (existsSync(session) || /[\\/]|\.jsonl|\.zstd?$/.test(session)) return [session]
  const places = within.length > 0 ? within : [defaultLogFolder()]
  const { logs, problems } = findLogs(places)
  if (logs.length === 0 && problems.length > 0 && within.length > 0) throw new NothingReadError(problems)
  const named = logs.filter(({ path }) => idStartsWith(folderName(path), session))
  for (const candidates of [named, logs]) {
    const ids = await readEach(candidates, idOf)
    const id = resolveId(session, ids)
    if (id !== null) return candidates.filter((_, index) => ids[index] === id).map(({ path }) => path)
  }
  throw new InputError(
    `${session}: no such file, and no session id starts with it in ${places.join(', ')}; --in PATH looks elsewhere`,
  )
}

const folderName = (path: string): string => basename(dirname(path))

/** An unreadable log goes by its folder's name, so that asking for it gives the reason. */
async function idOf({ path, certain }: FoundLog): Promise<string> {
  const { session } = await readLog(path, () => ({ attempt: (): void => {} }), { headerOnly: true })
  return session?.header.id ?? (certain ? folderName(path) : '')
}
