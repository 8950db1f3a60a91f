import { disprovesWindow } from '../session/cut.js'
import { number, percent } from '../session/format.js'
import { ACCOUNT_WORDING, OVERFLOW_WORDING, soundsLikeOverflow } from '../session/overflow.js'
import type { Failure } from '../session/session.js'
import { STATED, type Diagnosis, type Refinement, type Worded } from './diagnosis.js'
import { kindByCode, statusOf } from './failures.js'

const NAMES_WINDOW =
  /maximum (?:context|prompt) length (?:is|of) (\d+)|> (\d+) maximum|context limit: \d+ \+ \d+ > (\d+)|context size \((\d+) tokens/i
const NAMES_PROMPT =
  /(\d+) in the messages|(\d+) (?:input tokens|tokens > \d)|request contains (\d+)|context limit: (\d+) \+|request \((\d+) tokens/i

/** Tool output is code and data, which are dense. */
export const CHARS_PER_TOKEN = 3

const countIn = (pattern: RegExp, failure: Failure | null): number | null =>
  Number(pattern.exec(failure?.message ?? '')?.findLast(Boolean)) || null

export const namedPrompt = ({ failure }: Worded): number | null => countIn(NAMES_PROMPT, failure)

export const windowOf = ({ statedWindow, contextWindow }: Worded): number | null => statedWindow ?? contextWindow

const namesAnother = ({ statedWindow, contextWindow }: Worded): boolean =>
  statedWindow !== null && contextWindow !== null && statedWindow !== contextWindow

const wasServed = ({ promptTokens, outputTokens, contextWindow }: Worded): boolean =>
  Boolean(outputTokens) && disprovesWindow(promptTokens ?? 0, contextWindow ?? Infinity)

export const overflow: Diagnosis = {
  kind: 'context-window-exceeded',
  phrases: [OVERFLOW_WORDING, ACCOUNT_WORDING, NAMES_WINDOW, NAMES_PROMPT],
  detect({ failure }) {
    if (!failure || failure.code === 'CONTEXT_WINDOW_EXCEEDED') return failure && STATED
    const isAboutAccount =
      kindByCode(failure) === 'rate-limited' || statusOf(failure) === 402 || failure.code === 'QUOTA'
    return !isAboutAccount && soundsLikeOverflow(failure.message) ? { inferredFrom: ['overflow-wording'] } : null
  },
  measure: ({ failure }, { accepted }) => ({
    statedWindow: countIn(NAMES_WINDOW, failure),
    previousPromptTokens: accepted?.promptTokens ?? null,
  }),
  cause(finding) {
    const { statedWindow, contextWindow, promptTokens, previousPromptTokens: previous } = finding
    const declared = `the declared window of ${number(contextWindow)}`
    if (wasServed(finding))
      return `The harness called it an overflow, but the provider served the prompt of ${number(promptTokens)} tokens, so ${declared} is too small`
    if (namesAnother(finding))
      return `The request overflowed the server's window of ${number(statedWindow)}, so ${declared} is wrong`
    if (statedWindow !== null) return `The request overflowed the context window of ${number(statedWindow)}`
    const isFar = previous !== null && contextWindow !== null && previous < contextWindow / 2
    const doubt = `, although the prompt before it took only ${percent(previous, contextWindow)} of the declared ${number(contextWindow)}, so that is probably wrong`
    return `The request overflowed the context window${isFar ? doubt : ''}`
  },
  remedy: ({ statedWindow, contextWindow }, { window }) =>
    statedWindow !== null && statedWindow === contextWindow
      ? 'Compact sooner, or start a fresh session.'
      : `Set ${window} to the server's real size, so that compaction starts in time.`,
  signs: { 'overflow-wording': "the error's wording is about input length" },
}

export const hugeResult: Refinement = {
  name: 'huge-result',
  refines: ['context-window-exceeded'],
  detect(finding, _, { accepted }) {
    const window = windowOf(finding) ?? Infinity
    const tokens = (accepted?.resultSize ?? 0) / CHARS_PER_TOKEN
    // With no window named, the result must account for the overflow by itself.
    const least = Math.max(window / 4, finding.statedWindow === null ? window - (accepted?.promptTokens ?? 0) : 0)
    return tokens >= least && !namesAnother(finding) && !wasServed(finding) ? STATED : null
  },
  cause: (finding) =>
    `A huge tool result, just before it, took the request past the window of ${number(windowOf(finding))}`,
  remedy: () => 'Keep tool output small: read large files in ranges, and filter what commands print.',
}
