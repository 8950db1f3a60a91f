// DeepSeek Harness.
import { join } from 'node:path'
import type { Harness } from '../harness.js'
import { PI_AI, adapterOf, releaseOf } from './settings/keys.js'
import { dshHome } from './settings/locate.js'
import { snippetFor } from './settings/snippet.js'

/** Markers stand on lines of their own. Those of an exit, a signal and a timeout end the result. */
export const COMMAND_NOT_DONE =
  /^started background job|^Your command timed out|(?<![^\n])\[(?:(?:(?:Command finished with )?exit code:? (?!0\])(?:-?\d+|null)|killed by signal|timed out|stopped)(?=[^\]\n]{0,80}\]\s*$)|still running after|shell (?:exited(?!: code 0\])|killed))/

export const dsh: Harness = {
  name: 'dsh',
  homes: () => [join(dshHome(), 'sessions')],
  homeVariable: 'DSH_HOME',
  relay: { program: 'dsh', load: async () => (await import('./relay.js')).setUp },
  settings: { cap: 'maxTokens', window: 'contextWindow', idle: 'streamIdleTimeoutMs', effort: 'reasoningEffort' },
  remedies: {
    'summary-cut': "Raise the compaction summary's own maxTokens, or compact sooner.",
    'stream-closed':
      'Check any proxy in between. DSH does not retry STREAM_CLOSED unless its retry policy lists the code.',
  },
  logsCutText: true,
  logsChunkTimes: true,
  continuesByItself: false,
  commandNotDone: COMMAND_NOT_DONE,
  lines: async () => (await import('./reader.js')).dshFormat(),
  presets: {
    dsh: async () => (await import('./preset.js')).preset,
    'dsh-pi-ai': async () => (await import('./preset.js')).piAiPreset,
  },
  presetFor: (provider) => (adapterOf({ provider }) === PI_AI ? 'dsh-pi-ai' : 'dsh'),
  snippet: (limits) => snippetFor({ ...limits, release: releaseOf(limits.formatVersion) }),
}
