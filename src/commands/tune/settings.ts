// Advice as settings to paste, for the harness that wrote the logs.
import { DEFAULT_CEILING } from '../../engine/limits.js'
import { releaseOf } from '../../harnesses/dsh/settings/keys.js'
import { snippetFor } from '../../harnesses/dsh/settings/snippet.js'
import { figure } from '../../harnesses/dsh/settings/figure.js'
import { groupBy } from '../../session/group.js'
import { sharedValue } from './advice.js'
import type { ModelTuning } from './model.js'

export interface Setting extends Pick<ModelTuning, 'harness' | 'home' | 'provider'> {
  /** The models that share it. */
  models: (string | null)[]
  /** Null where nothing is to change. */
  maxTokens: number | null
  idleTimeoutMs: number | null
  summaryMaxTokens: number | null
  /** What DSH's compaction must keep free at most, to have room under that cap. */
  headroomTokens: number | null
  /** Where the text goes, and what to mind. */
  instructions: string
  text: string
}

type Values = Pick<Setting, 'maxTokens' | 'idleTimeoutMs' | 'summaryMaxTokens'>
type Words = Pick<Setting, 'instructions' | 'text'> & Partial<Pick<Setting, 'headroomTokens'>>

function dshWords(group: readonly ModelTuning[], values: Values): Words {
  const { provider, piAiRoute, model } = group[0]!
  const release = releaseOf(Math.max(...group.map(({ formatVersion }) => formatVersion)))
  const windows = group.flatMap(({ declaredWindow }) => declaredWindow ?? [])
  const window = windows.length === 0 ? null : Math.min(...windows)
  return snippetFor({ provider: piAiRoute ?? provider, model, release, window, ...values })
}

function qwenWords(maxTokens: number | null, idleMs: number | null): Words {
  const idle = idleMs === null ? [] : [`export QWEN_STREAM_IDLE_TIMEOUT_MS=${idleMs}`]
  if (maxTokens === null) return { instructions: 'In the shell that starts qwen-code.', text: idle.join('\n') }
  return maxTokens <= DEFAULT_CEILING
    ? {
        instructions:
          'In the shell that starts qwen-code; also remove any samplingParams.max_tokens. With no cap set, it goes up to 64,000 tokens and continues cut text by itself, and any cap turns both off.',
        text: ['unset QWEN_CODE_MAX_OUTPUT_TOKENS', ...idle].join('\n'),
      }
    : {
        instructions: 'In the shell that starts qwen-code. With a cap set, it no longer continues cut text by itself.',
        text: [`export QWEN_CODE_MAX_OUTPUT_TOKENS=${maxTokens}`, ...idle].join('\n'),
      }
}

function wordsOf(group: readonly ModelTuning[], values: Values): Words | null {
  const { harness } = group[0]!
  const { maxTokens, idleTimeoutMs } = values
  if (Object.values(values).every((value) => value === null)) return null
  if (harness === 'dsh') return dshWords(group, values)
  if (harness === 'qwen-code') return qwenWords(maxTokens, idleTimeoutMs)
  if (harness !== 'claude-code' || maxTokens === null) return null
  const text = `export CLAUDE_CODE_MAX_OUTPUT_TOKENS=${maxTokens}`
  return { instructions: 'In the shell that starts Claude Code.', text }
}

const routeOf = ({ harness, home, provider, piAiRoute }: ModelTuning): string =>
  JSON.stringify([harness, home, piAiRoute ?? provider])

/** The changes to make: one for each place that holds a setting. Simulated sessions are no ground for any. */
export function settingsOf(models: readonly ModelTuning[]): Setting[] {
  const placeOf = (tuning: ModelTuning): string => routeOf(tuning) + JSON.stringify(tuning.piAiRoute && tuning.model)
  const real = models.filter(({ simulated }) => !simulated)
  const routes = groupBy(real, routeOf)
  return [...groupBy(real, placeOf).values()].flatMap((group) => {
    const { harness, home, provider } = group[0]!
    const values = {
      maxTokens: sharedValue(group.map(({ cap }) => cap.advice)),
      idleTimeoutMs: sharedValue(routes.get(routeOf(group[0]!))!.map(({ idle }) => idle.advice)),
      summaryMaxTokens: sharedValue(group.map(({ summary }) => summary.advice)),
    }
    const words = wordsOf(group, values)
    if (!words) return []
    const tooSmall = group.filter(({ cap }) => (values.maxTokens ?? 0) > (cap.ceiling?.tokens ?? Infinity))
    const caveats = tooSmall.map(
      ({ model, cap }) => ` Give ${JSON.stringify(model)} a cap of its own, ${figure(cap.ceiling!.tokens)} at most.`,
    )
    const instructions = words.instructions + caveats.join('')
    const names = group.map(({ model }) => model)
    return [{ harness, home, provider, models: names, ...values, headroomTokens: null, ...words, instructions }]
  })
}
