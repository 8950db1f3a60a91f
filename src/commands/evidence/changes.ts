// Stored evidence against the same evidence made afresh. A measurement is read from the logs, and every release must
// agree on it. A judgement is a release's own, so only that release can confirm it.
import { groupBy } from '../../session/group.js'
import { differences, type Difference } from '../sharing/differences.js'
import { isStandIn } from '../sharing/stand-ins.js'
import type { Evidence, EvidenceFinding } from './schema.js'

export interface Changes {
  differences: Difference[]
  judgementChanges: Difference[]
  replayChanges: Difference[]
}

const JUDGED = [
  /^(?:verdict|losses|rules|control|usage)\b/,
  /^totals\.(?!(?:sessions|responses|responsesWithoutUsage|outputTokens|logs|simulated|outcomes)\b)/,
  /^sessions\[\d+\]\.(?:parent|origin|missingRelatives)\b/,
  /^findings\[\d+\]$/,
  /^findings\[\d+\]\.(?:kind|cut|inferredFrom|windowPercent|textChars|silenceMs|parentWasTold|redispatchOf|excerpt)\b/,
  /^findings\[\d+\]\.(?:scenario|preset|turnStartedAt|turnEndedAt|calls\[\d+\]$)/,
  /\.calls\[\d+\]\.(?:path|outsideProject|delivery|laterCall|recoveredChars|shrunk)\b/,
]

const placeOf = ({ session, line, attempt }: EvidenceFinding): string => `${line} ${attempt} ${session}`

/** Fields that a file lacks if the release that made it did not have them. */
const ADDED = /^(?:options\.keepNames|sources\[\d+\]\.createdAt)$/

/** These came together. A file that lists its losses must have them all. */
const withoutLosses = ({ losses: _, ...evidence }: Evidence): Evidence => ({
  ...evidence,
  findings: evidence.findings.map(({ scenario: _scenario, preset: _preset, ...finding }) => finding),
})

/** Each of `wanted` gives way to the one of `found` that has its key, and the rest of those follow. */
function inOrderOf<Item>(
  wanted: readonly Item[],
  found: readonly Item[],
  keyOf: (item: Item) => string,
): (Item | null)[] {
  const waiting = groupBy(found, keyOf)
  return [...wanted.map((item) => waiting.get(keyOf(item))?.shift() ?? null), ...[...waiting.values()].flat()]
}

/** A later release may find more or less, and may add counts, which change nothing as long as they are zero. */
function aligned(stored: Evidence, fresh: Evidence): unknown {
  const verdict = fresh.verdict.map((line, index) => {
    const earlier = stored.verdict[index] ?? ''
    return line.startsWith(earlier) && /^(?: \w+=0)+$/.test(line.slice(earlier.length)) ? earlier : line
  })
  const totals = Object.entries(fresh.totals).filter(([key, count]) => key in stored.totals || count !== 0)
  return {
    ...fresh,
    tool: { ...fresh.tool, version: stored.tool.version },
    verdict,
    totals: Object.fromEntries(totals),
    findings: inOrderOf(stored.findings, fresh.findings, placeOf),
    sources: inOrderOf(stored.sources, fresh.sources, ({ session }) => session),
  }
}

export function changesSince(stored: Evidence, fresh: Evidence): Changes {
  const changes: Changes = { differences: [], judgementChanges: [], replayChanges: [] }
  if (stored.tool.version === fresh.tool.version) return { ...changes, differences: differences(stored, fresh) }
  for (const one of differences(stored, aligned(stored, stored.losses ? fresh : withoutLosses(fresh)))) {
    const { at, expected, actual } = one
    if (expected === null && ADDED.test(at)) continue
    // 0.2.0 counted no output, where it is unknown, for a session whose only cut arrived as an error.
    const wasAssumed = at.endsWith('outputTokens') && expected === 0 && actual === null
    // Which names are public, and so how the others are numbered, is a release's own too.
    const isRenamed = isStandIn(expected) || isStandIn(actual)
    const isJudged = wasAssumed || isRenamed || JUDGED.some((pattern) => pattern.test(at))
    changes[at.startsWith('replay[') ? 'replayChanges' : isJudged ? 'judgementChanges' : 'differences'].push(one)
  }
  return changes
}
