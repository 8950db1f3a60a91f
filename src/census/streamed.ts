// What a dropped call had streamed, set against what its file was given later.
import { readEach } from '../logs/read.js'
import { groupBy } from '../session/group.js'
import type { Problem } from '../session/session.js'
import type { Suspect } from './delivery.js'
import { digestOf } from './delivery-keys.js'
import { judgeCalls } from './findings.js'
import { noting, reread, type Member } from './member.js'

/** A summary cannot hold the digest of every start of a text, so these few logs are read again. */
export async function settleSuspects(members: readonly Member[], suspects: readonly Suspect[]): Promise<Problem[]> {
  const byFinding = groupBy(suspects, ({ drop }) => drop.finding)
  const problems: Problem[] = []
  const concerned = members.filter(({ findings }) => findings.some((finding) => byFinding.has(finding)))
  await readEach(concerned, (member) =>
    reread(member, () => ({
      attempt(attempt, finding): void {
        const own = finding && byFinding.get(finding)
        const calls = own ? judgeCalls(attempt) : []
        for (const { drop, written, confirm } of own ?? []) {
          const streamed = calls[drop.index]?.action.payload?.trimEnd() ?? ''
          if (streamed.length > written.chars && digestOf(streamed.slice(0, written.chars)) === written.digest)
            confirm()
        }
      },
    })).catch(noting(problems)),
  )
  return problems
}
