// Advice as the settings of the harness that wrote the logs.
import type { Advice } from '../analysis/tune-advice.js'
import type { ModelTuning } from '../analysis/tune.js'
import { DEFAULT_CEILING } from '../engine/limits.js'
import { groupBy } from '../session/group.js'
import { json, number } from './text.js'

export interface Setting {
  harness: ModelTuning['harness']
  /** The models that share it. */
  models: (string | null)[]
  /** Null where nothing is to change. */
  maxTokens: number | null
  idleTimeoutMs: number | null
  /** Where the text goes, and what to mind. */
  instructions: string
  text: string
}

/** Models that share a setting get the highest value that any needs, and a lower one only if all can bear it. */
function shared(advice: readonly Advice<unknown>[]): number | null {
  const changes = advice.some(({ action }) => action === 'raise') || advice.every(({ action }) => action === 'lower')
  return changes ? Math.max(...advice.map(({ value }) => value ?? 0)) : null
}

type Words = Pick<Setting, 'instructions' | 'text'>

const entry = (indent: number, key: string, value: number | null): string[] =>
  value === null ? [] : [`${' '.repeat(indent)}${key}: ${value}`]

const PATCH = "In your profile's cordis.patch.yml, or a --patch file."

function dshWords({ piAiRoute, model }: ModelTuning, maxTokens: number | null, idleMs: number | null): Words {
  if (piAiRoute === null) {
    const config = [...entry(4, 'maxTokens', maxTokens), ...entry(4, 'streamIdleTimeoutMs', idleMs)]
    return {
      instructions: `${PATCH} A patch replaces an entry's whole config, so if you have this entry, keep its other keys. A maxTokens set on an agent or a model wins over this one.`,
      text: ['- id: llm-deepseek', '  config:', ...config].join('\n'),
    }
  }
  const models = ['        models:', `          - id: ${json(model)}`, ...entry(12, 'maxTokens', maxTokens)]
  const route = [...entry(8, 'streamIdleTimeoutMs', idleMs), ...(maxTokens === null ? [] : models)]
  return {
    instructions: `${PATCH} Merge it into the entry that you have, and keep its other keys. A models list replaces the provider's catalog, so list each model that you use.`,
    text: ['- id: llm-pi-ai', '  config:', '    providers:', `      ${json(piAiRoute)}:`, ...route].join('\n'),
  }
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

function wordsOf(first: ModelTuning, maxTokens: number | null, idleMs: number | null): Words | null {
  if (maxTokens === null && idleMs === null) return null
  if (first.harness === 'dsh') return dshWords(first, maxTokens, idleMs)
  if (first.harness === 'qwen-code') return qwenWords(maxTokens, idleMs)
  if (first.harness !== 'claude-code' || maxTokens === null) return null
  const text = `export CLAUDE_CODE_MAX_OUTPUT_TOKENS=${maxTokens}`
  return { instructions: 'In the shell that starts Claude Code.', text }
}

/** The changes to make: one for each place that holds a setting. Simulated sessions are no ground for any. */
export function settingsOf(models: readonly ModelTuning[]): Setting[] {
  const placeOf = ({ harness, piAiRoute, model }: ModelTuning): string =>
    json([harness, piAiRoute, piAiRoute === null ? null : model])
  const real = models.filter(({ simulated }) => !simulated)
  return [...groupBy(real, placeOf).values()].flatMap((group) => {
    const first = group[0]!
    const onRoute = real.filter(({ harness, piAiRoute }) => harness === first.harness && piAiRoute === first.piAiRoute)
    const maxTokens = shared(group.map(({ cap }) => cap.advice))
    const idleTimeoutMs = shared(onRoute.map(({ idle }) => idle.advice))
    const words = wordsOf(first, maxTokens, idleTimeoutMs)
    const names = group.map(({ model }) => model)
    if (!words) return []
    const tooSmall = group.filter(({ cap }) => (maxTokens ?? 0) > (cap.ceiling?.tokens ?? Infinity))
    const caveats = tooSmall.map(
      ({ model, cap }) => ` Give ${json(model)} a cap of its own, ${number(cap.ceiling!.tokens)} at most.`,
    )
    const instructions = words.instructions + caveats.join('')
    return [{ harness: first.harness, models: names, maxTokens, idleTimeoutMs, instructions, text: words.text }]
  })
}
