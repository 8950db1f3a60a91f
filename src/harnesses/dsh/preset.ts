// How to point DSH at the drill, with telemetry and web tools off.
import type { DrillSettings, Preset } from '../harness.js'

/** The 0.1 wheels lack a package that `session-title-llm` imports, and die at boot with it on. */
const DSH_PLUGINS_OFF = ['session-telemetry-otel', 'web-search-deepseek', 'tool-web', 'llm-pi-ai', 'session-title-llm']

export const preset = ({ url, task, home, cap, idleMs }: DrillSettings): Preset => ({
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
})
