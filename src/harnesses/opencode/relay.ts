// opencode prints the settings that it would use, and merges a variable over them.
import { asObject } from '../../session/json.js'
import type { RelaySetUp } from '../harness.js'
import { KNOWN_URLS, jsonSettings, merged } from '../relaying.js'

const VARIABLE = 'OPENCODE_CONFIG_CONTENT'

export const setUp: RelaySetUp = (relay, words) => {
  const printed = relay.ask(['debug', 'config', ...words.filter((word) => word === '--pure')])
  const providers = asObject(jsonSettings('opencode debug config', printed).provider)
  const usual: Record<string, unknown> = { ...KNOWN_URLS, anthropic: `${KNOWN_URLS.anthropic}/v1` }
  const redirected = Object.keys({ ...usual, ...providers }).flatMap((name) => {
    const { options, api } = asObject(providers[name])
    const baseURL = relay.through(asObject(options).baseURL ?? api ?? usual[name])
    return baseURL ? [[name, { options: { baseURL } }]] : []
  })
  const given = jsonSettings(VARIABLE, process.env[VARIABLE] ?? '')
  return { words, env: { [VARIABLE]: JSON.stringify(merged(given, { provider: Object.fromEntries(redirected) })) } }
}
