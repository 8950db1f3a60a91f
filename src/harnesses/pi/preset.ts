// How to point pi at the drill, with telemetry and update checks off.
import type { DrillSettings, Preset } from '../harness.js'

export const preset = ({ url, key, model, task, cap, idleMs }: DrillSettings): Preset => ({
  program: 'pi',
  words: ['--provider', 'drill', '--model', model, '-p', task],
  env: { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' },
  logs: '.pi/agent/sessions',
  files: {
    '.pi/agent/models.json': {
      providers: {
        drill: {
          baseUrl: `${url}/v1`,
          api: 'openai-completions',
          apiKey: key,
          models: [{ id: model, contextWindow: 128_000 + (cap ?? 0), maxTokens: cap ?? undefined }],
        },
      },
    },
    '.pi/agent/settings.json': { httpIdleTimeoutMs: idleMs, enableInstallTelemetry: false, enableAnalytics: false },
  },
})
