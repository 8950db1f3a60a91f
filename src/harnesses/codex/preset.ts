// How to point Codex at the drill, with telemetry, plugins and update checks off. It sends no cap: the server has one.
import { stringify } from 'smol-toml'
import { DRILL_MODEL, type DrillSettings, type Preset } from '../harness.js'

/** The name picks the tools, and one that Codex does not know gets none that writes. */
const KNOWN_MODEL = 'gpt-5.5'
const FEATURES_OFF =
  'apps plugins remote_plugin plugin_sharing api_key_model_discovery daemon_auto_start daemon_updates shell_snapshot'

export function preset({ url, model, task, idleMs }: DrillSettings): Preset {
  const settings = {
    model: model === DRILL_MODEL ? KNOWN_MODEL : model,
    model_provider: 'drill',
    approval_policy: 'never',
    sandbox_mode: 'danger-full-access',
    check_for_update_on_startup: false,
    web_search: 'disabled',
    analytics: { enabled: false },
    feedback: { enabled: false },
    otel: { exporter: 'none', metrics_exporter: 'none' },
    features: Object.fromEntries(FEATURES_OFF.split(' ').map((name) => [name, false])),
    model_providers: {
      drill: {
        name: 'drill',
        base_url: `${url}/v1`,
        env_key: 'OPENAI_API_KEY',
        wire_api: 'responses',
        stream_idle_timeout_ms: idleMs,
      },
    },
  }
  return {
    program: 'codex',
    words: ['exec', '--skip-git-repo-check', task],
    env: {},
    logs: '.codex/sessions',
    files: { '.codex/config.toml': stringify(settings) },
  }
}
