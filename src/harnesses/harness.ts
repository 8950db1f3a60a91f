// How to point each known harness at the drill, with telemetry, update checks and web tools off.

/** What a harness has to be told. Each is also a placeholder and a variable. */
export interface Settings {
  url: string
  key: string
  model: string
  task: string
  dir: string
  home: string
  /** Null leaves the harness its own. */
  cap: number | null
  idleMs: number
  lifetimeMs: number
}

interface Preset {
  program: string
  words: string[]
  env: Record<string, string>
  /** JSON files, by their paths in the scratch home. */
  files: Record<string, unknown>
}

/** The 0.1 wheels lack a package that `session-title-llm` imports, and die at boot with it on. */
const DSH_PLUGINS_OFF = ['session-telemetry-otel', 'web-search-deepseek', 'tool-web', 'llm-pi-ai', 'session-title-llm']

export const PRESETS = {
  dsh: ({ url, task, home, cap, idleMs }: Settings): Preset => ({
    program: 'dsh',
    words: ['--profile', 'headless', '--patch', `${home}/drill-patch.yml`, task],
    env: { DSH_HOME: `${home}/.dsh`, DSH_TELEMETRY_DISABLED: '1' },
    files: {
      'drill-patch.yml': [
        ...DSH_PLUGINS_OFF.map((id) => ({ id, disabled: true })),
        { id: 'agent-default-model', config: { provider: 'deepseek-official', model: 'deepseek-v4-flash' } },
        { id: 'llm-deepseek', config: { baseURL: url, maxTokens: cap ?? undefined, streamIdleTimeoutMs: idleMs } },
      ],
    },
  }),

  'qwen-code': ({ task, cap, idleMs, lifetimeMs }: Settings): Preset => ({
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
  }),
} as const

export type HarnessName = keyof typeof PRESETS
