// DeepSeek Harness.
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Harness } from '../harness.js'
import { releaseOf } from './settings/keys.js'
import { snippetFor } from './settings/snippet.js'

export const dsh: Harness = {
  name: 'dsh',
  homes: () => [join(process.env.DSH_HOME?.trim() || join(homedir(), '.dsh'), 'sessions')],
  homeVariable: 'DSH_HOME',
  settings: { cap: 'maxTokens', window: 'contextWindow', idle: 'streamIdleTimeoutMs', effort: 'reasoningEffort' },
  remedies: {
    'summary-cut': "Raise the compaction summary's own maxTokens, or compact sooner.",
    'stream-closed':
      'Check any proxy in between. DSH does not retry STREAM_CLOSED unless its retry policy lists the code.',
  },
  logsCutText: true,
  logsChunkTimes: true,
  continuesByItself: false,
  lines: async () => (await import('./reader.js')).dshFormat(),
  preset: async () => (await import('./preset.js')).preset,
  snippet: (limits) => snippetFor({ ...limits, release: releaseOf(limits.formatVersion) }),
}
