// What a dropped call had streamed, set against what its file was given later.
import { readEach } from '../logs/read.js'
import { groupBy } from '../session/group.js'
import type { Problem } from '../session/session.js'
import { digestOf } from './delivery-keys.js'
import type { Suspect } from './delivery.js'
import { judgeCalls } from './findings.js'
import { noting, recall, reread, type Member } from './member.js'

/** A summary cannot hold the digest of every start of a text, so these few logs are read again. */
export async function settleSuspects(members: readonly Member[], suspects: readonly Suspect[]): Promise<Problem[]> {
  const byFile = groupBy(suspects, ({ drop }) => drop.finding.file)
  const problems: Problem[] = []
  await readEach(
    members.filter(({ file }) => byFile.has(file)),
    async (member) => {
      const own = byFile.get(member.file)!
      const about = JSON.stringify(own.map(({ drop, written }) => [drop.finding.line, drop.index, written]))
      const places = await recall(member, 'starts', about, () => confirmed(member, own)).catch(noting(problems))
      for (const place of places ?? []) own[place]!.confirm()
    },
  )
  return problems
}

/** The places of those whose file was given only the start of what had streamed. */
async function confirmed(member: Member, suspects: readonly Suspect[]): Promise<number[]> {
  const byFinding = groupBy([...suspects.entries()], ([, { drop }]) => drop.finding)
  const { places } = await reread(member, () => ({
    places: [] as number[],
    attempt(attempt, finding): void {
      const own = finding && byFinding.get(finding)
      const calls = own ? judgeCalls(attempt) : []
      for (const [place, { drop, written }] of own ?? []) {
        const streamed = calls[drop.index]?.action.payload?.trimEnd() ?? ''
        if (streamed.length > written.chars && digestOf(streamed.slice(0, written.chars)) === written.digest)
          this.places.push(place)
      }
    },
  }))
  return places
}
