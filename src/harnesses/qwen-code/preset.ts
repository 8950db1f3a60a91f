// How to point qwen-code at the drill, with telemetry and update checks off.
import type { DrillSettings, Preset } from '../harness.js'

export const preset = ({ task, cap, idleMs, lifetimeMs }: DrillSettings): Preset => ({
  program: 'qwen',
  words: ['--yolo', '-p', task],
  env: {
    ...(cap !== null && { QWEN_CODE_MAX_OUTPUT_TOKENS: String(cap) }),
    QWEN_STREAM_IDLE_TIMEOUT_MS: String(idleMs),
    QWEN_STREAM_MAX_LIFETIME_MS: String(lifetimeMs),
    QWEN_USAGE_STATISTICS_ENABLED: 'false',
    QWEN_TELEMETRY_ENABLED: 'false',
    QWEN_CODE_DISABLE_PRECONNECT: '1',
    QWEN_DISABLE_AUTO_TITLE: '1',
    QWEN_CODE_NO_RELAUNCH: '1',
  },
  logs: '.qwen/projects',
  files: {
    '.qwen/settings.json': {
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false },
      ui: { enableFollowupSuggestions: false },
      security: { auth: { selectedType: 'openai' } },
    },
  },
})
