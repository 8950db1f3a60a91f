// How to point DSH at the drill, with telemetry and web tools off.
import { DRILL_MODEL, type DrillSettings, type Preset } from '../harness.js'

/** The 0.1 wheels lack a package that `session-title-llm` imports, and die at boot with it on. */
const PLUGINS_OFF = ['session-telemetry-otel', 'web-search-deepseek', 'tool-web', 'session-title-llm']

const presetWith = ({ task, home }: DrillSettings, entries: readonly object[]): Preset => ({
  program: 'dsh',
  words: ['--profile', 'headless', '--patch', `${home}/drill-patch.yml`, task],
  env: { DSH_HOME: `${home}/.dsh`, DSH_TELEMETRY_DISABLED: '1' },
  logs: '.dsh',
  files: { 'drill-patch.yml': [...PLUGINS_OFF.map((id) => ({ id, disabled: true })), ...entries] },
})

export function preset(settings: DrillSettings): Preset {
  const { url, cap, idleMs } = settings
  const model = settings.model === DRILL_MODEL ? 'deepseek-v4-flash' : settings.model
  return presetWith(settings, [
    { id: 'llm-pi-ai', disabled: true },
    { id: 'agent-default-model', config: { provider: 'deepseek-official', model } },
    { id: 'llm-deepseek', config: { baseURL: url, maxTokens: cap ?? undefined, streamIdleTimeoutMs: idleMs } },
  ])
}

/** Through the adapter that DSH uses for every other provider. */
export function piAiPreset(settings: DrillSettings): Preset {
  const { url, model, cap, idleMs } = settings
  const drill = {
    api: 'openai-completions',
    baseURL: `${url}/v1`,
    apiKeyEnv: 'OPENAI_API_KEY',
    streamIdleTimeoutMs: idleMs,
    models: [{ id: model, maxTokens: cap ?? undefined }],
  }
  return presetWith(settings, [
    { id: 'agent-default-model', config: { provider: 'drill', model } },
    { id: 'llm-pi-ai', config: { providers: { drill } } },
  ])
}
