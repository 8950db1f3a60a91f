// Finds the logs that stored evidence was made from. It does not name their files, so they may have been moved.
import { createHash } from 'node:crypto'
import { headersUnder } from '../../census/headers.js'
import type { Member } from '../../census/member.js'
import type { SessionSource } from '../../logs/source.js'
import { groupBy } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { isoTime } from '../../session/time.js'
import type { Evidence } from './schema.js'
import { Shown } from './shown.js'

export interface MatchedSource {
  session: string
  /** `changed`: the session's log is there, but does not start with the recorded bytes. */
  state: 'same' | 'changed' | 'missing'
  file: string | null
  bytes: number
}

export interface Match {
  state: MatchedSource['state']
  /** With only its start read. */
  log: Member | undefined
}

/** One for each source. A log whose id has a stand-in is known by when it was created. */
export async function matchSources({ sources, options }: Evidence, paths: readonly string[]): Promise<Match[]> {
  const logs = await headersUnder(paths)
  if (logs.length === 0) throw new InputError(`no session log could be read in ${paths.join(', ')}`)
  const shown = new Shown(options.keepNames ?? true)
  const keyOf = (id: string, createdAt: string | null = null): string =>
    shown.names.areKept || shown.names.kept('session', id) !== null ? `id ${id}` : `created ${createdAt}`
  const byKey = groupBy(logs, ({ header }) => keyOf(shown.name('session', header.id), isoTime(header.createdAt)))
  const free = ({ session, createdAt }: Evidence['sources'][number]): Member[] =>
    byKey.get(keyOf(session, createdAt)) ?? []
  const hashes = new Map<string, Promise<string>>()
  const hashOf = ({ file, source }: Member, bytes: number): Promise<string> => {
    const key = `${bytes} ${file}`
    return hashes.get(key) ?? hashes.set(key, sha256Of(source, bytes)).get(key)!
  }
  const same: (Member | undefined)[] = []
  for (const source of sources) {
    const candidates = free(source)
    const growth = ({ storedLength }: Member): number => Math.abs(storedLength - source.bytes)
    let found: Member | undefined
    for (const log of candidates.toSorted((a, b) => growth(a) - growth(b)))
      if (!found && (await hashOf(log, source.bytes)) === source.sha256) found = log
    if (found) candidates.splice(candidates.indexOf(found), 1)
    same.push(found)
  }
  // Only now, so that a changed log does not take the place of an intact one.
  return sources.map((source, index) => {
    const log = same[index] ?? free(source).shift()
    return { state: same[index] ? 'same' : log ? 'changed' : 'missing', log }
  })
}

/** Of what is stored of a session, up to `length`. */
export async function sha256Of(source: SessionSource, length: number): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of source.bytes(length)) hash.update(chunk)
  return hash.digest('hex')
}
