// Finds the logs that stored evidence was made from. It names them by session id, so they may have been moved.
import { createHash } from 'node:crypto'
import { headersUnder } from '../../census/load.js'
import type { Member } from '../../census/member.js'
import type { SessionSource } from '../../logs/source.js'
import { groupBy } from '../../session/group.js'
import { InputError } from '../../session/session.js'
import { shownName } from './fields.js'
import type { Evidence } from './schema.js'

export interface MatchedSource {
  session: string
  /** `changed`: the session's log is there, but does not start with the recorded bytes. */
  state: 'same' | 'changed' | 'missing'
  file: string | null
  bytes: number
}

export async function matchSources(sources: Evidence['sources'], paths: readonly string[]): Promise<MatchedSource[]> {
  const logs = await headersUnder(paths)
  if (logs.length === 0) throw new InputError(`no session log could be read in ${paths.join(', ')}`)
  const byId = groupBy(logs, ({ header }) => shownName(header.id))
  const taken = new Set<string>()
  const free = (session: string): Member[] => (byId.get(session) ?? []).filter(({ file }) => !taken.has(file))
  const matched: MatchedSource[] = []
  for (const { session, bytes, sha256 } of sources) {
    let same: string | null = null
    for (const { file, source } of free(session))
      if (same === null && (await sha256Of(source, bytes)) === sha256) same = file
    if (same !== null) taken.add(same)
    matched.push({ session, state: same === null ? 'missing' : 'same', file: same, bytes })
  }
  // Only now, so that a changed log does not take the place of an intact one with its id.
  for (const source of matched.filter(({ state }) => state === 'missing')) {
    const file = free(source.session)[0]?.file
    if (file !== undefined) taken.add(Object.assign(source, { state: 'changed', file }).file)
  }
  return matched
}

/** Of what is stored of a session, up to `length`. */
export async function sha256Of(source: SessionSource, length: number): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of source.bytes(length)) hash.update(chunk)
  return hash.digest('hex')
}
