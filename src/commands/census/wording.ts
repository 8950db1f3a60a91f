// Calls, deliveries and notices in words.
import type { SessionReport } from '../../census/census.js'
import type { ParentNotice } from '../../census/notices.js'
import type { CallFinding, FindingKind } from '../../session/finding.js'
import { characters, number, plural, safe, shortId } from '../../session/format.js'

export const listed = (words: readonly string[]): string =>
  words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : words.join('')

export function callSummary(call: CallFinding): string {
  const target = call.path === null ? '' : ` ${safe(call.path)}`
  const state = call.complete ? 'complete' : 'not complete'
  const run = call.succeeded ? 'ran' : call.executed ? 'ran without success' : 'never ran'
  const partial = call.succeeded && !call.complete ? ' on repaired arguments' : ''
  return `${safe(call.name) || 'unnamed call'}${target}: ${characters(call.argumentChars)}, ${state}, ${run}${partial}`
}

export function deliverySummary({ delivery, laterCall, streamedChars, recoveredChars, shrunk }: CallFinding): string {
  const by = laterCall && `${safe(laterCall.tool)} in ${shortId(laterCall.session)} (line ${laterCall.line})`
  if (delivery === 'unknown') return `unknown: a later ${by} may have done it`
  if (delivery === 'partial' && !shrunk) return `partial${by ? `: a later ${by} did only a part` : ''}`
  if (delivery === null || delivery === 'lost') return delivery ?? ''
  const sizes =
    recoveredChars === null
      ? ''
      : !streamedChars
        ? `: it ended up at ${plural(recoveredChars, 'character')}`
        : `: ${number(streamedChars)} characters had streamed, and it ended up at ${number(recoveredChars)}`
  return `${shrunk ? 'partial, as rewritten' : 'recovered'} by ${by}${sizes}`
}

const LIMITS: Partial<Record<FindingKind, string>> = {
  'output-cap': 'the output cap, not the context window',
  'masked-truncation': 'the output cap, not the context window',
  'server-cap': "the server's own output limit, not the context window",
  'window-filled': 'the context window',
}

export const windowSummary = ({ contextWindow, promptTokens }: NonNullable<SessionReport['beyondWindow']>): string =>
  `A prompt of ${number(promptTokens)} tokens succeeded, so the declared window of ${number(contextWindow)} is wrong.`

export function noticeSummary(notice: ParentNotice): string {
  const limit = notice.limit && LIMITS[notice.limit]
  return limit
    ? `Its parent was told "${notice.said}". That was ${limit}.`
    : `${shortId(notice.parent)} was told that ${notice.child === null ? 'a child' : shortId(notice.child)} "${notice.said}", DSH's words for a length finish. No log that was read shows that cut, so the limit is unknown.`
}
