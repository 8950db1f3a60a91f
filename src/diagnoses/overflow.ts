import { number, percent } from '../session/format.js'
import { soundsLikeOverflow } from '../session/overflow.js'
import { STATED, type Diagnosis, type Worded } from './diagnosis.js'
import { kindByCode } from './failures.js'

const NAMES_WINDOW = /maximum context length (?:is|of) (\d+)|> (\d+) maximum/i

export const overflow: Diagnosis = {
  kind: 'context-window-exceeded',
  detect({ failure }) {
    if (!failure || failure.code === 'CONTEXT_WINDOW_EXCEEDED') return failure && STATED
    return kindByCode(failure) === 'error' && soundsLikeOverflow(failure.message)
      ? { inferredFrom: ['overflow-wording'] }
      : null
  },
  measure: ({ failure }, { accepted }) => ({
    statedWindow: Number(NAMES_WINDOW.exec(failure?.message ?? '')?.findLast(Boolean)) || null,
    previousPromptTokens: accepted?.promptTokens ?? null,
  }),
  cause(finding) {
    const { statedWindow, contextWindow } = finding
    return statedWindow !== null && contextWindow !== null && statedWindow !== contextWindow
      ? `The request overflowed the server's window of ${number(statedWindow)}, so the declared window of ${number(contextWindow)} is wrong`
      : `The request overflowed the context window${farFromWindow(finding)}`
  },
  remedy: (_, { window }) => `Set ${window} to the server's real size, so that compaction starts in time.`,
  signs: { 'overflow-wording': "the error's wording is about input length" },
}

function farFromWindow({ previousPromptTokens: prompt, contextWindow }: Worded): string {
  if (prompt === null || contextWindow === null || prompt >= contextWindow / 2) return ''
  return `, although the prompt before it took only ${percent(prompt, contextWindow)} of the declared ${number(contextWindow)}, so that is probably wrong`
}
