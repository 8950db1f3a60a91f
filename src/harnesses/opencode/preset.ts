// How to point opencode at the drill, with downloads, sharing and update checks off.
import type { DrillSettings, Preset } from '../harness.js'

const DISABLED = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'CLAUDE_CODE', 'EXTERNAL_SKILLS']

export const preset = ({ url, key, model, task, cap, idleMs }: DrillSettings): Preset => ({
  program: 'opencode',
  words: ['run', '--pure', task],
  env: {
    ...Object.fromEntries(DISABLED.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
    ...(cap !== null && { OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX: String(cap) }),
  },
  logs: '.local/share/opencode/opencode.db',
  files: {
    '.config/opencode/opencode.json': {
      autoupdate: false,
      share: 'disabled',
      snapshot: false,
      lsp: false,
      formatter: false,
      enabled_providers: ['drill'],
      model: `drill/${model}`,
      permission: { edit: 'allow', bash: 'allow', webfetch: 'deny', websearch: 'deny' },
      provider: {
        drill: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: key, chunkTimeout: idleMs },
          models: { [model]: cap === null ? {} : { limit: { context: 128_000 + cap, output: cap } } },
        },
      },
    },
    // Without these two, it starts to download its plugin package.
    '.config/opencode/node_modules/.keep': '',
    '.config/opencode/package-lock.json': { packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } } },
  },
})
