// The four kinds of cut. `session/cut.ts` tells them apart, since the engine asks the same question.
import { callsWithRuns, ranInPart } from '../session/calls.js'
import { BLOCK_LEFT_OPEN, STOP_REASON, cutInError, cutOf, isUnclosed, type Cut } from '../session/cut.js'
import { number } from '../session/format.js'
import { streamedToEnd, type Reply } from '../session/reply.js'
import type { Attempt } from '../session/session.js'
import type { Diagnosis, Worded } from './diagnosis.js'
import { SMALLER_CALLS, ofCap, reported, spent, where, windowUse } from './phrases.js'

function cutIn(attempt: Attempt): Cut | null {
  const { finish, failure, usage, limits, signs } = attempt
  const reply = (): Reply => attempt.reply()
  if (!streamedToEnd(finish)) return failure && cutInError(failure, { usage, limits, reply })
  const cut = cutOf({ finish, usage, limits, reply })
  if (cut) return { ...cut, inferredFrom: [...(signs?.inferredFrom ?? []), ...cut.inferredFrom] }
  if (limits.cap !== null || !attempt.mayHaveBadArguments() || !reply().calls.some(isUnclosed)) return null
  const isRound =
    usage !== null && usage.outputTokens > 0 && [1000, 1024].some((unit) => usage.outputTokens % unit === 0)
  if (!isRound && !callsWithRuns(attempt).some(ranInPart)) return null
  const size = isRound ? ['output-at-usual-cap'] : []
  return { kind: 'masked-truncation', inferredFrom: ['cap-not-logged', ...size, 'arguments-unclosed'] }
}

const cutTheResponse = (finding: Worded): string => `cut the response${where(finding)}${spent(finding)}`

const continueText = ({ endedIn, failure }: Worded, cap: string): string | null =>
  endedIn === 'text' && !failure ? `The text so far is kept: ask the model to continue, or raise ${cap}.` : null

export const outputCap: Diagnosis = {
  kind: 'output-cap',
  detect: cutIn,
  phrases: [STOP_REASON, BLOCK_LEFT_OPEN],
  cause: (finding) => `The output cap${ofCap(finding)} ${cutTheResponse(finding)}${windowUse(finding)}`,
  remedy: (finding, { cap }) =>
    continueText(finding, cap) ??
    `${SMALLER_CALLS} Raising ${cap} helps until the next larger file; trimming the context does not help.`,
}

export const windowFilled: Diagnosis = {
  kind: 'window-filled',
  cause(finding) {
    const { failure, cap, promptTokens, contextWindow } = finding
    if (failure)
      return `The provider said that the context window ${cutTheResponse(finding)}, and the harness took that for an error${reported(finding)}`
    const prompt = `${number(promptTokens)}${contextWindow === null ? '' : ` of ${number(contextWindow)}`}`
    return `The context window ${cutTheResponse(finding)}${cap === null ? '' : `, below its cap${ofCap(finding)}`}: the prompt took ${prompt}`
  },
  remedy: (_, { cap }) => `Compact or start a fresh session before a large output. Raising ${cap} will not help.`,
}

export const serverCap: Diagnosis = {
  kind: 'server-cap',
  cause: (finding) =>
    `The server ${cutTheResponse(finding)}${finding.cap === null ? '' : `, although the request allowed ${number(finding.cap)}`}${windowUse(finding)}`,
  remedy: (_, { cap }) =>
    `The provider or a proxy enforces a lower limit, so raising ${cap} will not help. ${SMALLER_CALLS}`,
}

export const maskedTruncation: Diagnosis = {
  kind: 'masked-truncation',
  cause(finding) {
    const said = finding.failure ? `harness reported an error${reported(finding)}` : 'provider reported a normal finish'
    return `The ${said}, but the output cap${ofCap(finding)} ${cutTheResponse(finding)}`
  },
  remedy: (finding, { cap }) =>
    continueText(finding, cap) ??
    `${finding.failure ? 'The error hides a cut.' : "Do not trust this provider's finish reason."} ${SMALLER_CALLS} Or raise ${cap}.`,
}
