// `relay --harness`, on synthetic settings. `npm run test:harnesses` tries the real programs.
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { parse } from 'yaml'
import { SetUp } from '../../../src/commands/relay/set-up.js'
import { harnessNamed } from '../../../src/harnesses/index.js'
import { cli, fileWith, scratch } from '../../support/helpers.js'

const RELAY = 'http://127.0.0.1:9'
const UPSTREAM = 'https://gateway.example/llm'
const OTHER = 'https://gateway.example/llm2'

let home, setUp
beforeEach(() => {
  vi.stubEnv('HOME', (home = scratch()))
  for (const name of Object.keys(process.env))
    if (/_BASE_URL$|^(?:DSH|CODEX|QWEN|CLAUDE|OPENCODE)_/.test(name)) vi.stubEnv(name, undefined)
})
afterEach(() => {
  setUp?.clean()
  vi.unstubAllEnvs().unstubAllGlobals()
})

const put = (name, content) => fileWith(typeof content === 'string' ? content : JSON.stringify(content), name, home)
const read = (file) => readFileSync(file, 'utf8')

/** `printed` is what the program says of its settings. */
async function launch(name, words = [], { printed = '', upstream = UPSTREAM } = {}) {
  setUp = new SetUp(RELAY, upstream)
  const ask = vi.spyOn(setUp, 'ask').mockReturnValue(printed)
  const { command, env } = await setUp.launchOf(harnessNamed(name), words)
  return { command, env, asked: ask.mock.calls[0]?.[0], after: (flag) => command[command.lastIndexOf(flag) + 1] }
}

describe('dsh', () => {
  const dump = (release, more = '') =>
    `- {id: settings, name: '@deepseek-ai/dsh-settings${release === '0.1' ? '-file' : ''}'}\n- id: agent-default-model\n${more || '- id: llm-deepseek'}`
  const entry = `- id: llm-deepseek\n  config:\n    baseURL: ${UPSTREAM}/\n    maxTokens: !!js Number(process.env.CAP)\n`

  test.each([
    ['0.1', 'https://api.deepseek.com', RELAY],
    ['0.2', 'https://api.deepseek.com', `${RELAY}/anthropic`],
    ['0.2', UPSTREAM, RELAY],
  ])('%s with no base URL of its own reaches %s by the variable alone', async (release, upstream, url) => {
    const { command, env } = await launch('dsh', ['dsh', 'web'], { printed: dump(release), upstream })
    expect([command, env]).toEqual([['dsh', 'web'], { DEEPSEEK_BASE_URL: url }])
  })

  test("the last patch holds the whole entry, and comes before the app's words", async () => {
    const launcher = ['--profile=headless', '--patch', put('p.yml', '[]')]
    const { command, asked, after } = await launch('dsh', [...launcher, 'the task'], { printed: dump('0.2', entry) })
    expect([asked, command]).toEqual([
      [...launcher, '--dump-config'],
      ['dsh', ...launcher, '--patch', after('--patch'), 'the task'],
    ])
    expect(read(after('--patch'))).toContain(`baseURL: ${RELAY}\n    maxTokens: !!js "Number(process.env.CAP)"`)
  })

  test("only the upstream's providers are redirected", async () => {
    const providers = { a: { baseURL: `${UPSTREAM}/v1` }, b: { baseURL: OTHER }, openai: {} }
    const printed = dump('0.2', `- ${JSON.stringify({ id: 'llm-pi-ai', config: { providers } })}`)
    const { env, after } = await launch('dsh', ['dsh', 'web'], { printed })
    expect(parse(read(after('--patch')))[0].config.providers).toEqual({ ...providers, a: { baseURL: `${RELAY}/v1` } })
    expect(env.DEEPSEEK_BASE_URL).toBeUndefined()
  })

  const SETTINGS = `llm-deepseek: {baseURL: "${UPSTREAM}", maxTokens: 9}\nagent-default-model: {model: m}`

  test('0.1 reads a copy of settings.yaml, which is kept if it changes it', async () => {
    put('.dsh/settings.yaml', SETTINGS)
    const { after } = await launch('dsh', ['dsh', 'web'], { printed: dump('0.1') })
    const copy = parse(read(after('--patch'))).at(-1).config.path
    expect(parse(read(copy))).toEqual(parse(SETTINGS.replace(UPSTREAM, RELAY)))
    writeFileSync(copy, 'theme: dark')
    expect([setUp.clean(), read(copy)]).toEqual([[copy], 'theme: dark'])
  })

  test('0.2 is kept from importing settings.yaml in part, and gets its values', async () => {
    put('.dsh/settings.yaml', SETTINGS)
    const { after } = await launch('dsh', ['dsh', 'web'], { printed: dump('0.2') })
    expect(parse(read(after('--patch')))).toEqual([
      { id: 'llm-deepseek', config: { baseURL: RELAY, maxTokens: 9 } },
      { id: 'agent-default-model', config: { model: 'm' } },
      { id: 'settings', disabled: true },
    ])
    expect([setUp.clean(), existsSync(dirname(after('--patch')))]).toEqual([[], false])
  })
})

test("claude-code keeps the user's own --settings", async () => {
  put('.claude/settings.json', `\uFEFF{"env":{"ANTHROPIC_BASE_URL":"${UPSTREAM}/a"}}\r\n`)
  const { command, after } = await launch('claude-code', ['-p', 'task', '--settings={"env":{"A":"1"},"model":"m"}'])
  expect(JSON.parse(read(after('--settings')))).toEqual({
    env: { A: '1', ANTHROPIC_BASE_URL: `${RELAY}/a` },
    model: 'm',
  })
  expect(command).toEqual(['claude', '--settings', after('--settings'), '-p', 'task'])
})

test('settings that name only another provider are refused, by its origin alone', async () => {
  put('.claude/settings.json', { env: { ANTHROPIC_BASE_URL: 'https://user:secret@other.example/secret' } })
  await expect(launch('claude-code')).rejects.toThrow(/--upstream\. They name https:\/\/other\.example\.$/)
})

test("codex gets every -c before its subcommand, the relay's last", async () => {
  put('.codex/config.toml', `[model_providers]\na.base_url = "${UPSTREAM}/v1"\nb.base_url = "${OTHER}"`)
  const { command } = await launch('codex', ['codex', 'exec', '-c', 'model_provider=a', 'task'])
  expect(command.join(' ')).toBe(
    `codex -c model_provider=a -c model_providers.a.base_url="${RELAY}/v1" -c features.enable_request_compression=false exec task`,
  )
})

test("codex's own provider is redirected when there is no other", async () => {
  const { command } = await launch('codex', [], { upstream: 'https://api.openai.com' })
  expect(command).toContain(`openai_base_url="${RELAY}/v1"`)
})

test("opencode keeps the user's own inline settings", async () => {
  vi.stubEnv('OPENCODE_CONFIG_CONTENT', '{"provider":{"a":{"name":"A"}}, /* mine */}')
  const printed = JSON.stringify({
    provider: { a: { options: { baseURL: UPSTREAM } }, b: { options: { baseURL: OTHER } } },
  })
  const { env } = await launch('opencode', [], { printed })
  expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toEqual({
    provider: { a: { name: 'A', options: { baseURL: RELAY } } },
  })
})

test("qwen-code gets its providers as system settings, beside the system's own", async () => {
  vi.stubEnv('QWEN_CODE_SYSTEM_SETTINGS_PATH', put('etc/settings.json', { tools: { sandbox: true } }))
  const models = (url) => ({
    openai: [
      { id: 'a', baseUrl: url },
      { id: 'b', baseUrl: OTHER },
    ],
  })
  put('.qwen/settings.json', `// mine\n${JSON.stringify({ modelProviders: models(UPSTREAM) })}`)
  const { env } = await launch('qwen-code')
  expect(JSON.parse(read(env.QWEN_CODE_SYSTEM_SETTINGS_PATH))).toMatchObject({
    tools: { sandbox: true },
    modelProviders: models(RELAY),
  })
  expect(env.QWEN_CODE_SYSTEM_DEFAULTS_PATH).toBe(join(home, 'etc/system-defaults.json'))
})

test("pi's extension redirects only the upstream's requests, also after pi replaces fetch", async () => {
  const { after } = await launch('pi')
  const handlers = {}
  const { default: extension } = await import(pathToFileURL(after('--extension')).href)
  extension({ on: (event, handler) => (handlers[event] = handler) })
  for (const event of ['session_start', 'context']) {
    vi.stubGlobal('fetch', (target) => target.url ?? String(target))
    expect(handlers[event]()).toBeUndefined()
    expect([`${UPSTREAM}/a?b`, new Request(`${UPSTREAM}/a`), OTHER].map((one) => fetch(one))).toEqual([
      `${RELAY}/a?b`,
      `${RELAY}/a`,
      OTHER,
    ])
  }
})

test("as a process, it sets no other vendor's variable, and leaves no file", () => {
  const program = put('claude', '#!/bin/sh\necho "$2 ${OPENAI_BASE_URL-unset}"; cat "$2"; exit 7')
  chmodSync(program, 0o755)
  const { status, stdout } = cli([
    'relay',
    '--harness',
    'claude-code',
    '--upstream',
    'http://127.0.0.1:1',
    '--',
    program,
  ])
  const [file, variable, settings] = stdout.split(/\s/)
  expect([status, variable, existsSync(file)]).toEqual([7, 'unset', false])
  expect(settings).toMatch(/"ANTHROPIC_BASE_URL":"http:\/\/127\.0\.0\.1:\d+"/)
})
