// Parts of sentences that several rules share. Each is empty, or starts with a space, where it may be left out.
import { believedOutput } from '../session/cut.js'
import { duration, number, percent, plural, safe } from '../session/format.js'
import type { Place } from '../session/time.js'
import type { Worded } from './diagnosis.js'

const PLACES: Record<Place, string> = {
  'before-first-token': 'before the first token',
  reasoning: 'in the reasoning',
  text: 'in the text',
  'tool-call': 'in a tool call',
  'mid-stream': 'after the first token',
  'after-content': 'after its content was whole',
  unknown: 'at a point that the log does not show',
}

export const SIGNS: Readonly<Record<string, string>> = {
  'cap-not-logged': 'the cap is not logged',
  'usage-not-logged': 'the usage is not logged',
  'window-not-logged': 'the window is not logged',
  'window-disproved': 'the prompt was well past the declared window, which must be wrong',
  'output-at-cap': 'the output reached the cap',
  'deltas-at-cap': 'as many deltas streamed as the cap has tokens',
  'characters-at-cap': 'at least as many characters streamed as the cap has tokens',
  'arguments-unclosed': 'the arguments never close',
  'main-text-missing': 'the last call lacks its main text',
  'output-disproved': 'the stream disproves the reported output',
  'reasoning-apart': 'the reported output leaves out the reasoning',
  'timed-from-request': 'the silence is timed from the request',
  'text-mid-sentence': 'the text ends mid-sentence',
  'text-in-open-fence': 'the text ends in an open code fence',
  'reasoning-only': 'it holds only reasoning',
  'error-wording': "the error's wording says so",
  'output-at-usual-cap': 'the output is exactly a usual cap',
  'request-resent': 'the harness sent the same request again',
  'request-continued': 'the harness asked for more by itself',
  'continuations-used-up': 'the harness had no continuation left',
}

const LONGEST_ERROR = 160

export const SMALLER_CALLS = 'Ask for large files in pieces: a skeleton first, then edits.'

export const where = ({ endedIn }: Worded): string => (endedIn ? ` ${PLACES[endedIn]}` : '')

export function spent(finding: Worded): string {
  const tokens = believedOutput(finding)
  return tokens === null ? '' : ` after ${plural(tokens, 'token')}`
}

export const ofCap = ({ cap }: Worded): string => (cap === null ? '' : ` of ${number(cap)}`)

export const quiet = ({ silence }: Worded): string =>
  silence ? `${duration(silence.ms)} ${PLACES[silence.where]}` : 'an unknown time'

export function reported({ failure }: Worded): string {
  const error = safe([failure?.code, failure?.message].filter(Boolean).join(': ').slice(0, LONGEST_ERROR))
  return error && ` (${error})`
}

export function windowUse({ promptTokens, contextWindow, inferredFrom }: Worded): string {
  const isKnown = promptTokens !== null && contextWindow !== null && !inferredFrom.includes('window-disproved')
  return isKnown ? `, with the context window ${percent(promptTokens, contextWindow)} full` : ''
}
