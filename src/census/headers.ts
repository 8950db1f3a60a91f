import { readEach } from '../logs/read.js'
import type { SessionSource } from '../logs/source.js'
import { Index } from './index/index.js'
import { memberOf, summarise, type Member } from './member.js'
import { findSources } from './sources.js'

/** The sessions under `paths`, not yet linked, with only their starts read. */
export async function loadHeaders(sources: readonly SessionSource[]): Promise<(Member | null)[]> {
  return readEach(sources, async (source) => {
    const { session } = await summarise(source, { headerOnly: true })
    return session && memberOf(session.summary, { source, index: new Index([]), detail: undefined })
  })
}

export const headersUnder = async (paths: readonly string[]): Promise<Member[]> =>
  (await loadHeaders((await findSources(paths)).sources)).filter((member) => member !== null)
