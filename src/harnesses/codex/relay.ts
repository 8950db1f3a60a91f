// Each `-c` sets one key over config.toml.
import { homedir } from 'node:os'
import { join } from 'node:path'
import { TomlError, parse } from 'smol-toml'
import { asObject, type JsonObject } from '../../session/json.js'
import { InputError } from '../../session/session.js'
import type { RelaySetUp } from '../harness.js'
import { KNOWN_URLS, merged, settingsText, takeFlag } from '../relaying.js'

const CHATGPT_URL = 'https://chatgpt.com/backend-api/codex'

function fileSettings(path: string): JsonObject {
  try {
    return parse(settingsText(path), { integersAsBigInt: 'asNeeded' })
  } catch (error) {
    throw error instanceof TomlError ? new InputError(`${path}:${error.line}: not valid TOML`) : error
  }
}

/** A value that is not TOML is a string. */
function flagSettings(flag: string): JsonObject {
  try {
    return parse(flag)
  } catch {
    const [key = '', ...value] = flag.split('=')
    return asObject(key.split('.').reduceRight<unknown>((inner, step) => ({ [step.trim()]: inner }), value.join('=')))
  }
}

export const setUp: RelaySetUp = (relay, words) => {
  const home = process.env.CODEX_HOME?.trim() || join(homedir(), '.codex')
  const names = ['config', ...takeFlag(words, '-p', '--profile').values.map((name) => `${name}.config`)]
  // One after the subcommand would hide all those before it, so they all go first.
  const { values: given, rest } = takeFlag(words, '-c', '--config')
  const layers = [...names.map((name) => fileSettings(join(home, `${name}.toml`))), ...given.map(flagSettings)]
  const settings = layers.reduce(merged)
  const urls: (string | null | undefined)[][] = Object.entries(asObject(settings.model_providers)).map(
    ([name, provider]) => [`model_providers.${name}.base_url`, relay.through(asObject(provider).base_url)],
  )
  if ((settings.model_provider ?? 'openai') === 'openai')
    urls.push(['openai_base_url', relay.forDefault(settings.openai_base_url, [KNOWN_URLS.openai!, CHATGPT_URL], '/v1')])
  const own = urls.flatMap(([key, url]) => (url ? `${key}=${JSON.stringify(url)}` : []))
  // The relay could not read a request in zstd.
  const flags = [...given, ...own, 'features.enable_request_compression=false']
  return { words: [...flags.flatMap((flag) => ['-c', flag]), ...rest], env: {} }
}
