// The one place where a finding is put into words.
import type { SessionReport } from '../../census/census.js'
import type { ParentNotice } from '../../census/notices.js'
import type { Inference } from '../../session/cut.js'
import type { CallFinding, Finding, FindingKind } from '../../session/finding.js'
import type { Place } from '../../session/time.js'
import { characters, duration, number, percent, place, plural, safe, shortId } from '../../output/text.js'

type Judged = Omit<Finding, 'calls'>

export interface Explanation {
  cause: string
  remedy: string
}

export const explain = (finding: Judged): Explanation => ({ cause: causeOf(finding), remedy: remedyOf(finding) })

const PLACES: Record<Place, string> = {
  'before-first-token': 'before the first token',
  reasoning: 'in the reasoning',
  text: 'in the text',
  'tool-call': 'in a tool call',
  'mid-stream': 'after the first token',
}

const SIGNS: Record<Inference, string> = {
  'cap-not-logged': 'the cap is not logged',
  'usage-not-logged': 'the usage is not logged',
  'window-not-logged': 'the window is not logged',
  'window-disproved': 'the prompt was well past the declared window, which must be wrong',
  'output-at-cap': 'the output reached the cap',
  'deltas-at-cap': 'as many deltas streamed as the cap has tokens',
  'characters-at-cap': 'at least as many characters streamed as the cap has tokens',
  'arguments-unclosed': 'the arguments never close',
  'text-mid-sentence': 'the text ends mid-sentence',
  'text-in-open-fence': 'the text ends in an open code fence',
  'reasoning-only': 'it holds only reasoning',
  'silence-before-failure': 'a long silence came before it broke off',
  'silence-before-cancel': 'a long silence came before the cancel',
  'overflow-wording': "the error's wording is about input length",
  'error-wording': "the error's wording says so",
  'output-at-usual-cap': 'the output is exactly a usual cap',
  'request-resent': 'the harness sent the same request again',
  'request-continued': 'the harness asked for more by itself',
  'continuations-used-up': 'the harness had no continuation left',
}

const LONGEST_ERROR = 160

function causeOf(finding: Judged): string {
  const signs = finding.inferredFrom
    .map((sign, index, all) => `${index > 0 && index === all.length - 1 ? 'and ' : ''}${SIGNS[sign]}`)
    .join(', ')
  return `${statement(finding)}${signs && ` (inferred: ${signs})`}.`
}

function statement(finding: Judged): string {
  const { cap, contextWindow, promptTokens, outputTokens, endedIn, silence, failure, statedWindow, causedBy } = finding
  const where = endedIn ? ` ${PLACES[endedIn]}` : ''
  const spent = outputTokens === null ? '' : ` after ${plural(outputTokens, 'token')}`
  const ofCap = cap === null ? '' : ` of ${number(cap)}`
  const window = finding.inferredFrom.includes('window-disproved') ? '' : windowUse(finding)
  const quiet = silence ? `${duration(silence.ms)} ${PLACES[silence.where]}` : 'an unknown time'
  const error = safe([failure?.code, failure?.message].filter(Boolean).join(': ').slice(0, LONGEST_ERROR))
  const reported = error && ` (${error})`
  switch (finding.kind) {
    case 'output-cap':
      return `The output cap${ofCap} cut the response${where}${spent}${window && `, with ${window}`}`
    case 'window-filled':
      if (failure)
        return `The provider said that the context window cut the response${where}${spent}, and the harness took that for an error${reported}`
      return `The context window cut the response${where}${spent}${cap === null ? '' : `, below its cap${ofCap}`}: the prompt took ${number(promptTokens)}${contextWindow === null ? '' : ` of ${number(contextWindow)}`}`
    case 'server-cap':
      return `The server cut the response${where}${spent}, although the request allowed ${number(cap)}${window && `, with ${window}`}`
    case 'masked-truncation':
      return `The ${failure ? `harness reported an error${reported}` : 'provider reported a normal finish'}, but the output cap${ofCap} cut the response${where}${spent}`
    case 'malformed-arguments':
      if (failure && cap !== null)
        return `The model sent arguments that are not valid JSON, and the harness refused the whole reply${reported}`
      return cap === null || outputTokens === null
        ? 'The model sent arguments that are not valid JSON; the log lacks the cap or the usage, so a cut cannot be ruled out'
        : `The model sent arguments that are not valid JSON, and was not cut: it used ${number(outputTokens)} tokens${ofCap}`
    case 'stall':
      return silence
        ? `The stream went silent for ${quiet}, which ended the attempt`
        : `The stream stalled, which ended the attempt${reported}`
    case 'pause':
      return `The stream went silent for ${quiet}, then finished`
    case 'context-window-exceeded':
      return statedWindow !== null && contextWindow !== null && statedWindow !== contextWindow
        ? `The request overflowed the server's window of ${number(statedWindow)}, so the declared window of ${number(contextWindow)} is wrong`
        : `The request overflowed the context window${farFromWindow(finding)}`
    case 'summary-cut':
      return 'A compaction summary hit its own output cap and was thrown away'
    case 'connection-dropped':
      return `The connection failed${where}${reported}`
    case 'stream-closed':
      return `The stream ended${where} without its terminator${reported}`
    case 'rate-limited':
      return `The provider refused the request as over its rate limit${reported}`
    case 'server-error':
      return `The provider failed${reported}`
    case 'empty-response':
      return `The model stopped${spent} with no text and no call`
    case 'error':
      return `The attempt failed${reported}${causedBy ? `, probably on the broken JSON that the masked cut at ${place(causedBy)} left in the history` : ''}`
    case 'cancelled':
      return `The user or the parent stopped the attempt${where}${silence ? `, after a silence of ${quiet}` : ''}`
    case 'unfinished':
      return `The attempt has no end${where}: the harness was killed or is still running`
  }
}

function farFromWindow({ previousPromptTokens: prompt, contextWindow }: Judged): string {
  if (prompt === null || contextWindow === null || prompt >= contextWindow / 2) return ''
  return `, although the prompt before it took only ${percent(prompt, contextWindow)} of the declared ${number(contextWindow)}, so that is probably wrong`
}

function windowUse({ promptTokens, contextWindow }: Pick<Finding, 'promptTokens' | 'contextWindow'>): string {
  const known = promptTokens !== null && contextWindow !== null
  return known ? `the context window ${percent(promptTokens, contextWindow)} full` : ''
}

const SMALLER_CALLS = 'Ask for large files in pieces: a skeleton first, then edits.'

const REMEDIES: Record<FindingKind, string> = {
  'output-cap': `${SMALLER_CALLS} Raising maxTokens helps until the next larger file; trimming the context does not help.`,
  'window-filled': 'Compact or start a fresh session before a large output. Raising maxTokens will not help.',
  'server-cap': `The provider or a proxy enforces a lower limit, so raising maxTokens will not help. ${SMALLER_CALLS}`,
  'masked-truncation': `Do not trust this provider's finish reason. ${SMALLER_CALLS} Or raise maxTokens.`,
  'malformed-arguments':
    'Let the model try again. If it keeps happening, simplify the tool schema or change the model.',
  stall:
    'Check the provider and any proxy. Keep retries on, and set streamIdleTimeoutMs just above the healthy silences.',
  pause: 'Keep streamIdleTimeoutMs above this silence, or such responses will be killed.',
  'context-window-exceeded': "Set contextWindow to the server's real size, so that compaction starts in time.",
  'summary-cut': "Raise the compaction summary's own maxTokens, or compact sooner.",
  'connection-dropped': 'Check the network and any proxy, and keep retries on.',
  'stream-closed':
    'Check any proxy in between. DSH does not retry STREAM_CLOSED unless its retry policy lists the code.',
  'rate-limited': 'Run fewer sessions at once, or raise the quota.',
  'server-error': "Try again later, and check the provider's status.",
  'empty-response': 'Send the request again. If it keeps happening, lower the reasoning effort or change the model.',
  error: "Fix what the provider's message names.",
  cancelled: 'Nothing, if it was meant. Calls of a cancelled attempt never run.',
  unfinished: 'Run the census again once the session has ended. If it was killed, resume it.',
}

function remedyOf({ kind, causedBy, endedIn, outputTokens, reasoningTokens, reasoningShare }: Judged): string {
  if (causedBy) return 'Fork the session from before the cut, or compact it: every request will fail until then.'
  const atCap = kind === 'output-cap' || kind === 'masked-truncation'
  const isCounted = reasoningTokens !== null && outputTokens !== null
  const share = isCounted ? reasoningTokens / outputTokens : (reasoningShare ?? 0)
  if (atCap && (endedIn === 'reasoning' || share > 0.5))
    return `Reasoning used most of the cap${isCounted ? '' : ', going by its length'}: lower reasoningEffort, or raise maxTokens.`
  if (atCap && endedIn === 'text') return 'The text so far is kept: ask the model to continue, or raise maxTokens.'
  return REMEDIES[kind]
}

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
      : streamedChars === null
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
