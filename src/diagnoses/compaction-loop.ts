import { bareFinding } from '../session/finding.js'
import { number } from '../session/format.js'
import type { Diagnosis, PastCompaction } from './diagnosis.js'

const LEAST_IN_A_ROW = 3
const MOST_STEPS_APART = 2
/** A prompt that keeps this share of its size is about as large. */
const KEPT_SHARE = 0.85

const madeNoRoom = ({ outcome, promptBefore, promptAfter }: PastCompaction): boolean =>
  outcome !== 'completed' || (promptAfter ?? 0) >= (promptBefore || Infinity) * KEPT_SHARE

export const compactionLoop: Diagnosis = {
  kind: 'compaction-loop',
  review({ compactions }, source) {
    let inARow = 0
    return compactions.flatMap((compaction, index) => {
      const { line, turn, time, responses, promptBefore } = compaction
      const isNear = responses - (compactions[index - 1]?.responses ?? -Infinity) <= MOST_STEPS_APART
      inARow = madeNoRoom(compaction) ? (isNear ? inARow : 0) + 1 : 0
      if (inARow !== LEAST_IN_A_ROW) return []
      const finding = bareFinding('compaction-loop', { ...source, line, turn, step: null, attempt: null }, time)
      return { ...finding, previousPromptTokens: promptBefore }
    })
  },
  cause: ({ previousPromptTokens: prompt }) =>
    `Compaction ran ${LEAST_IN_A_ROW} times or more in a row and made no room${prompt === null ? '' : `: the prompt stayed near ${number(prompt)} tokens`}`,
  remedy: () =>
    'Start a fresh session. What cannot be compacted is too large for the window: trim the tools, the instructions and the latest results.',
}
