// A model in `modelProviders` takes no base URL from a variable or a flag, but system settings win over the user's.
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { asObject } from '../../session/json.js'
import { InputError } from '../../session/session.js'
import type { RelaySetUp } from '../harness.js'
import { KNOWN_URLS, jsonSettings, merged } from '../relaying.js'

const SYSTEM_FOLDERS: Record<string, string> = {
  darwin: '/Library/Application Support/QwenCode',
  win32: 'C:\\ProgramData\\qwen-code',
}
/** qwen-code rewrites a file that states none. */
const SETTINGS_VERSION = 4
const PROJECT_FILE = '.qwen/settings.json'

export const setUp: RelaySetUp = (relay, words) => {
  const { env } = process
  const systemFile =
    env.QWEN_CODE_SYSTEM_SETTINGS_PATH || join(SYSTEM_FOLDERS[process.platform] ?? '/etc/qwen-code', 'settings.json')
  const defaultsFile = env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(dirname(systemFile), 'system-defaults.json')
  const userFile = join(env.QWEN_HOME?.trim() || join(homedir(), '.qwen'), 'settings.json')
  // To copy them would give a folder that the user may not trust the rank of system settings.
  if (resolve(PROJECT_FILE) !== resolve(userFile) && jsonSettings(PROJECT_FILE).modelProviders)
    throw new InputError(
      `${PROJECT_FILE} has modelProviders of its own. Leave out --harness, and point them at --port.`,
    )
  const system = jsonSettings(systemFile)
  const settings = [jsonSettings(defaultsFile), jsonSettings(userFile), system].reduce(merged)
  const redirect = (key: string, value: unknown): unknown => (key === 'baseUrl' && relay.through(value)) || value
  const providers = JSON.stringify(settings.modelProviders ?? {})
  const modelProviders: unknown = JSON.parse(providers, redirect)
  if (JSON.stringify(modelProviders) !== providers) {
    const model = { baseUrl: redirect('baseUrl', asObject(settings.model).baseUrl) }
    const file = relay.save(
      'settings.json',
      JSON.stringify(merged({ $version: SETTINGS_VERSION, ...system }, { modelProviders, model })),
    )
    return { words, env: { QWEN_CODE_SYSTEM_SETTINGS_PATH: file, QWEN_CODE_SYSTEM_DEFAULTS_PATH: defaultsFile } }
  }
  const { selectedType, baseUrl } = asObject(asObject(settings.security).auth)
  const [variable, usual, version] =
    selectedType === 'anthropic'
      ? ['ANTHROPIC_BASE_URL', KNOWN_URLS.anthropic!, '']
      : ['OPENAI_BASE_URL', KNOWN_URLS.openai!, '/v1']
  const configured = env[variable] || asObject(settings.env)[variable] || baseUrl
  return { words, env: { [variable]: relay.forDefault(configured, [usual], version) } }
}
