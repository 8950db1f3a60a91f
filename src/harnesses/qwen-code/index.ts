import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Snippet, Harness, WantedLimits } from '../harness.js'

/** How far it raises a cap that the user did not set. */
const OWN_CEILING = 64_000

export const qwenCode: Harness = {
  name: 'qwen-code',
  homes() {
    const { QWEN_RUNTIME_DIR, QWEN_HOME } = process.env
    return [join(QWEN_RUNTIME_DIR?.trim() || QWEN_HOME?.trim() || join(homedir(), '.qwen'), 'projects')]
  },
  homeVariable: 'QWEN_HOME',
  relay: { program: 'qwen', load: async () => (await import('./relay.js')).setUp },
  settings: {
    cap: 'QWEN_CODE_MAX_OUTPUT_TOKENS',
    window: 'model.generationConfig.contextWindowSize',
    idle: 'QWEN_STREAM_IDLE_TIMEOUT_MS',
    effort: 'the reasoning effort',
  },
  logsCutText: false,
  logsChunkTimes: false,
  continuesByItself: true,
  blindSpot: () =>
    'qwen-code logs no cap and no finish reason, so an answer or a command cut at an unusual cap goes unseen.',
  commandNotDone:
    /^(?:Background (?:shell|command) started|Foreground command "|Command (?:timed out|was cancelled))|(?<![^\n])Exit Code: (?!0\b)(?![^]*?\nExit Code: )/,
  lines: async () => (await import('./reader.js')).format,
  presets: { 'qwen-code': async () => (await import('./preset.js')).preset },
  snippet,
}

function snippet({ maxTokens, idleTimeoutMs: idleMs }: WantedLimits): Snippet {
  const idle = idleMs === null ? [] : [`export QWEN_STREAM_IDLE_TIMEOUT_MS=${idleMs}`]
  if (maxTokens === null) return { instructions: 'In the shell that starts qwen-code.', text: idle.join('\n') }
  return maxTokens <= OWN_CEILING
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
