import type { Member } from '../../census/family.js'
import { findLogs } from '../../logs/find.js'
import { readEach, readLog } from '../../logs/read.js'

/** The sessions under `paths`, not yet linked, with only their headers read. */
export async function headersUnder(paths: readonly string[]): Promise<Member<unknown>[]> {
  const reads = await readEach((await findLogs(paths)).logs, ({ path }) =>
    readLog(path, () => ({ attempt: (): void => {} }), { headerOnly: true }),
  )
  return reads.flatMap(({ session }) => (session ? { ...session, damaged: false, parent: null, family: [] } : []))
}
