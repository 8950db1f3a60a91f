// Stored evidence against the same evidence made afresh. A measurement is read from the logs, and every release must
// agree on it. A judgement is a release's own, so only that release can confirm it.
import { differences, type Difference } from '../sharing/differences.js'
import type { Evidence, EvidenceFinding } from './schema.js'

export interface Changes {
  differences: Difference[]
  judgementChanges: Difference[]
  replayChanges: Difference[]
}

/** The sources have been compared already. */
const NOT_COMPARED = new Set(['tool', 'command', 'sources'])

const JUDGED = [
  /^(?:verdict|rules|control|usage)\b/,
  /^totals\.(?!(?:sessions|responses|responsesWithoutUsage|outputTokens|logs|simulated|outcomes)\b)/,
  /^sessions\[\d+\]\.(?:parent|origin|missingRelatives)\b/,
  /^findings\[\d+\]$/,
  /^findings\[\d+\]\.(?:kind|cut|inferredFrom|windowPercent|textChars|silenceMs|parentWasTold|redispatchOf|excerpt)\b/,
  /^findings\[\d+\]\.(?:turnStartedAt|turnEndedAt|calls\[\d+\]$)/,
  /\.calls\[\d+\]\.(?:path|outsideProject|delivery|laterCall|recoveredChars|shrunk)\b/,
]

const placeOf = ({ session, line, attempt }: EvidenceFinding): string => `${line} ${attempt} ${session}`

/** A later release may find more or less, and may add keys at the end of a verdict line. */
function aligned(stored: Evidence, fresh: Evidence): unknown {
  const others = [...fresh.findings]
  const matched = stored.findings.map((finding) => {
    const index = others.findIndex((other) => placeOf(other) === placeOf(finding))
    return index < 0 ? null : others.splice(index, 1)[0]
  })
  const verdict = fresh.verdict.map((line, index) =>
    line.startsWith(`${stored.verdict[index]} `) ? stored.verdict[index] : line,
  )
  return { ...fresh, verdict, findings: [...matched, ...others] }
}

export function changesSince(stored: Evidence, fresh: Evidence): Changes {
  if (stored.tool.version === fresh.tool.version)
    return { differences: differences(stored, fresh, NOT_COMPARED), judgementChanges: [], replayChanges: [] }
  const changes: Changes = { differences: [], judgementChanges: [], replayChanges: [] }
  for (const one of differences(stored, aligned(stored, fresh), NOT_COMPARED)) {
    // 0.2.0 counted no output, where it is unknown, for a session whose only cut arrived as an error.
    const wasAssumed = one.at.endsWith('outputTokens') && one.expected === 0 && one.actual === null
    const isJudged = wasAssumed || JUDGED.some((pattern) => pattern.test(one.at))
    changes[one.at.startsWith('replay[') ? 'replayChanges' : isJudged ? 'judgementChanges' : 'differences'].push(one)
  }
  return changes
}
