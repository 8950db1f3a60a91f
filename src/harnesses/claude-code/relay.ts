// `--settings` is merged over the user's files, whose `env` would win over the variable. Only its last use counts.
import { homedir } from 'node:os'
import { join } from 'node:path'
import { asObject } from '../../session/json.js'
import type { RelaySetUp } from '../harness.js'
import { KNOWN_URLS, jsonSettings, merged, takeFlag } from '../relaying.js'

export const setUp: RelaySetUp = (relay, words) => {
  const { values, rest } = takeFlag(words, '--settings')
  const given = values.at(-1) ?? '{}'
  const own = given.trim().startsWith('{') ? jsonSettings('--settings', given) : jsonSettings(given)
  const files = [
    join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'settings.json'),
    '.claude/settings.json',
    '.claude/settings.local.json',
  ]
  const layers = [process.env, ...files.map((file) => jsonSettings(file).env), own.env]
  const configured = layers.map((env) => asObject(env).ANTHROPIC_BASE_URL).findLast(Boolean)
  const url = relay.forDefault(configured, [KNOWN_URLS.anthropic!], '')
  const settings = JSON.stringify(merged(own, { env: { ANTHROPIC_BASE_URL: url } }))
  return { words: ['--settings', relay.save('settings.json', settings), ...rest], env: {} }
}
