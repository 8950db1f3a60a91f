// Follows tune's advice on the real DSH: cut or stall, apply, run again, and read the request on the wire.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { json } from 'node:stream/consumers'
import { describe, it } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { install, temporaryFolder } from './install.js'

const CUTOFF = fileURLToPath(new URL('../../../bin/cutoff.cjs', import.meta.url))
const DSH = { '0.1.5': install('dsh-0.1.5'), '0.2.1': install('dsh-0.2.1') }
const PROFILE = 'profiles/headless/cordis.patch.yml'
const QUIET = ['session-telemetry-otel', 'web-search-deepseek', 'tool-web', 'session-title-llm']
  .map((id) => `- { id: ${id}, disabled: true }\n`)
  .join('')

const SAMPLE = /baseURL beside the cap|^0\.2\.1(?:, stall: pi-ai| still compacts)/
const test = (name, run) => it(name, { skip: Boolean(process.env.HARNESS_SAMPLE) && !SAMPLE.test(name) }, run)

const root = temporaryFolder()
const scratch = () => mkdtempSync(join(root, 'case-'))

const run = (program, words, options) =>
  new Promise((done) =>
    execFile(program, words, { timeout: 120_000, ...options }, (error, stdout, stderr) =>
      done({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ).stdin.end(),
  )

function openaiEvents({ text, call, isCut, tokens }, promptTokens) {
  const tool_calls = call && [{ index: 0, id: call, type: 'function', function: { name: 'glob', arguments: GLOB } }]
  const finish_reason = isCut ? 'length' : call ? 'tool_calls' : 'stop'
  const usage = { prompt_tokens: promptTokens, completion_tokens: tokens }
  const chunks = [
    { choices: [{ index: 0, delta: { role: 'assistant', content: text, tool_calls } }] },
    { choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ]
  return [...chunks.map((chunk) => JSON.stringify(chunk)), '[DONE]'].map((data) => `data: ${data}\n\n`)
}

const GLOB = '{"pattern":"*.txt"}'

function anthropicEvents({ text, call, isCut, tokens }, promptTokens) {
  const block = (index, content_block, delta) => [
    { type: 'content_block_start', index, content_block },
    { type: 'content_block_delta', index, delta },
    { type: 'content_block_stop', index },
  ]
  const use = { type: 'tool_use', id: call, name: 'glob', input: {} }
  const stop_reason = isCut ? 'max_tokens' : call ? 'tool_use' : 'end_turn'
  const usage = { input_tokens: promptTokens, output_tokens: 0 }
  return [
    { type: 'message_start', message: { id: 'm', type: 'message', role: 'assistant', content: [], usage } },
    ...block(0, { type: 'text', text: '' }, { type: 'text_delta', text }),
    ...(call ? block(1, use, { type: 'input_json_delta', partial_json: GLOB }) : []),
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: tokens } },
    { type: 'message_stop' },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
}

/** A scripted model, whose answer takes `tokens` and is cut by any lower cap. */
const needs =
  (tokens) =>
  ({ cap }) => ({ text: 'The answer.', isCut: cap < tokens, tokens: Math.min(cap, tokens) })

const slowAtFirst = (_, earlier) => ({ text: 'The answer.', tokens: 3, silenceMs: earlier.length === 0 ? 2500 : 0 })

/** Fills 90,000 tokens of the window, unless it is asked for a summary before that. */
const longTask = (summaryTokens) => (request, earlier) => {
  if (request.isSummary) return needs(summaryTokens)(request)
  if (earlier.length >= 9 || earlier.some(({ isSummary }) => isSummary)) return needs(3)(request)
  return { text: 'One more note. '.repeat(2400), call: `call_${earlier.length}`, tokens: 1000 }
}

/** `files` is given the server's address. With no `baseURL`, requests come to the same server, under `/environment`. */
async function bench(t, release, files) {
  let script, requests
  const server = createServer(async (request, response) => {
    if (!/(?:completions|messages)(?:\?|$)/.test(request.url)) return response.writeHead(404).end()
    const body = await json(request)
    const cap = body.max_tokens ?? body.max_completion_tokens
    const { headers, url } = request
    const seen = { cap, via: url.split('/')[1], headers, isSummary: 'x-deepseek-harness-compact' in headers }
    const answer = script(seen, requests)
    requests.push(seen)
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
    await sleep(answer.silenceMs ?? 0)
    const promptTokens = Math.ceil(JSON.stringify([body.messages, body.tools]).length / 4)
    response.end((url.includes('completions') ? openaiEvents : anthropicEvents)(answer, promptTokens).join(''))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  const origin = `http://127.0.0.1:${server.address().port}`
  const folder = scratch()
  const home = join(folder, 'home')
  const write = (name, text) => {
    mkdirSync(dirname(join(home, name)), { recursive: true })
    writeFileSync(join(home, name), text, { mode: 0o600 })
  }
  const read = (name) => readFileSync(join(home, name), 'utf8')
  for (const [name, text] of Object.entries({ '../run.yml': QUIET, '../work/a.txt': '', ...files(origin) }))
    write(name, text)

  async function dsh(model) {
    ;[script, requests] = [model, []]
    const { program, PATH } = DSH[release]
    const keys = { DEEPSEEK_BASE_URL: `${origin}/environment`, DEEPSEEK_API_KEY: 'dummy', GATEWAY_KEY: 'dummy' }
    const env = { PATH, HOME: folder, DSH_HOME: home, DSH_TELEMETRY_DISABLED: '1', ...keys }
    const words = ['--profile', 'headless', '--patch', join(folder, 'run.yml'), 'Do the task.']
    const { status, stderr } = await run(program, words, { env, cwd: join(folder, 'work') })
    assert(requests.length > 0, `DSH sent no request: ${stderr}`)
    return { status, requests, caps: requests.map(({ cap }) => cap), via: requests[0].via }
  }
  async function tune(...words) {
    const { status, stdout, stderr } = await run(process.execPath, [CUTOFF, 'tune', '--json', ...words], {
      env: { HOME: folder, DSH_HOME: home },
    })
    assert(stdout, stderr)
    return { status, ...JSON.parse(stdout) }
  }
  /** Applies twice, and the second time must change nothing. */
  async function apply() {
    const [first, second] = [await tune('--apply'), await tune('--apply')]
    assert.deepEqual([first.status, second.status, second.files], [0, 0, []], JSON.stringify(second.changes))
    return first.files.map(({ file }) => file.slice(home.length + 1))
  }
  return { home, dsh, tune, apply, read, write }
}

const entry = (id, config) => `- id: ${id}\n  config: ${JSON.stringify(config)}\n`
const deepseek = (origin, config) => entry('llm-deepseek', { baseURL: `${origin}/file`, ...config })
const useModel = (provider, model) => entry('agent-default-model', { provider, model })
const flash = (limits) => ({ models: [{ id: 'deepseek-flash', ...limits }] })

function gateway(origin, limits, more = {}) {
  const provider = { api: 'openai-completions', baseURL: `${origin}/file`, apiKeyEnv: 'GATEWAY_KEY', ...more }
  const models = [
    { id: 'other', maxTokens: 1000 },
    { id: 'coder', ...limits },
  ]
  return { providers: { gateway: { ...provider, models } } }
}

/** Signed in with a dummy token, and with every address of the account on the test's own server. */
function account(origin, config) {
  const platform = { platformOrigin: origin, inferenceOrigin: origin, allowLoopbackHttp: true }
  const grant = { kind: 'grant', payload: { version: 1, token: 'dummy', issuer: origin } }
  const enabled = ['authorization', 'credentials', 'deepseek-account'].map((id) => `- { id: ${id}, disabled: false }\n`)
  return {
    '.credentials.yaml': JSON.stringify({ version: 1, records: { 'deepseek-account-platform/default': grant } }),
    '../run.yml': QUIET + enabled.join('') + entry('deepseek-account', platform),
    [PROFILE]:
      entry('llm-deepseek-account', { baseURL: `${origin}/file`, ...config }) +
      useModel('deepseek-account', 'deepseek-flash'),
  }
}

const BOTH = Object.keys(DSH)

/** Each: the releases, the home, the cap before and after, and the file that must change. */
const CUTS = {
  'a baseURL beside the cap is kept': [
    BOTH,
    (origin) => ({
      [PROFILE]: `\uFEFF# Mine\r\n- id: llm-deepseek\r\n  config:\r\n    baseURL: !!js '"${origin}" + "/file"'\r\n    maxTokens: 2048 # low\r\n`,
    }),
    [2048, 4096],
  ],
  'a patch file that holds [] takes an entry': [BOTH, () => ({}), [256_000, 384_000], PROFILE, 'environment'],
  "the home's own patch wins": [
    BOTH,
    (origin) => ({
      [PROFILE]: deepseek(origin, { maxTokens: 2048 }),
      'cordis.patch.yml': deepseek(origin, { maxTokens: 2048 }),
    }),
    [2048, 4096],
    'cordis.patch.yml',
  ],
  'settings.yaml wins': [
    ['0.1.5'],
    (origin) => ({
      'cordis.patch.yml': deepseek(origin, { maxTokens: 2048 }),
      'settings.yaml': 'llm-deepseek:\n  maxTokens: 2048\n',
    }),
    [2048, 4096],
    'settings.yaml',
  ],
  'settings.yaml has been imported': [
    ['0.2.1'],
    (origin) => ({ 'settings.yaml': `llm-deepseek:\n  baseURL: ${origin}/file\n  maxTokens: 2048\n` }),
    [2048, 4096],
  ],
  "a model's own cap wins": [
    BOTH,
    (origin) => ({ [PROFILE]: deepseek(origin, { maxTokens: 2048, ...flash({ maxTokens: 2048 }) }) }),
    [2048, 4096],
  ],
  "on DeepSeek's own address, the default is better": [
    ['0.2.1'],
    () => ({ [PROFILE]: entry('llm-deepseek', { maxTokens: 2048 }) }),
    [2048, 256_000],
    PROFILE,
    'environment',
  ],
  'a pi-ai model in settings.yaml': [
    ['0.1.5'],
    (origin) => ({
      [PROFILE]: useModel('gateway', 'coder'),
      'settings.yaml': `llm-pi-ai: ${JSON.stringify(gateway(origin, { maxTokens: 2048 }))}\n`,
    }),
    [2048, 4096],
    'settings.yaml',
  ],
  'a pi-ai model whose cap is not logged': [
    BOTH,
    (origin) => ({
      [PROFILE]: entry('llm-pi-ai', gateway(origin, {}, { defaultMaxTokens: 2048 })) + useModel('gateway', 'coder'),
    }),
    [2048, 4096],
  ],
  "a model of pi-ai's catalog": [
    ['0.2.1'],
    (origin) => ({
      [PROFILE]:
        entry('llm-pi-ai', { providers: { groq: { baseURL: `${origin}/file`, apiKeyEnv: 'GATEWAY_KEY' } } }) +
        useModel('groq', 'llama-3.3-70b-versatile'),
    }),
    [32_768, 64_000],
  ],
  'the account route': [['0.2.1'], (origin) => account(origin, { maxTokens: 2048 }), [2048, 4096]],
  "the account route's modelOverrides": [
    ['0.2.1'],
    (origin) => account(origin, { modelOverrides: { 'deepseek-flash': { maxTokens: 2048 } } }),
    [2048, 4096],
  ],
}

const HASTY = { streamIdleTimeoutMs: 1000 }
const STALLS = {
  "DeepSeek's adapter": [BOTH, (origin) => ({ [PROFILE]: deepseek(origin, HASTY) })],
  'pi-ai': [
    BOTH,
    (origin) => ({
      [PROFILE]: entry('llm-pi-ai', gateway(origin, { maxTokens: 2048 }, HASTY)) + useModel('gateway', 'coder'),
    }),
  ],
  'the account route': [['0.2.1'], (origin) => account(origin, HASTY)],
}

const summaryCaps = ({ requests }) => requests.filter(({ isSummary }) => isSummary).map(({ cap }) => cap)
const smallWindow = (origin, maxTokens) => deepseek(origin, { maxTokens, ...flash({ contextWindow: 100_000 }) })

describe('tune --apply', { concurrency: 2 }, () => {
  for (const [title, [releases, files, [low, high], file = PROFILE, via = 'file']] of Object.entries(CUTS))
    for (const release of releases)
      test(`${release}, cut: ${title}`, async (t) => {
        const { dsh, apply } = await bench(t, release, files)
        const before = await dsh(needs(low + 1))
        assert.deepEqual([before.caps, before.status], [[low], 1])
        assert.deepEqual(await apply(), [file])
        const after = await dsh(needs(low + 1))
        assert.deepEqual([after.caps, after.via, after.status], [[high], via, 0])
        assert.equal('x-dsh-auth-token' in after.requests[0].headers, title.includes('account'))
      })

  for (const [title, [releases, files]] of Object.entries(STALLS))
    for (const release of releases)
      test(`${release}, stall: ${title}`, async (t) => {
        const { dsh, apply } = await bench(t, release, files)
        assert((await dsh(slowAtFirst)).requests.length > 1, 'DSH did not hang up and ask again')
        assert.deepEqual(await apply(), [PROFILE])
        const after = await dsh(slowAtFirst)
        assert.deepEqual([after.requests.length, after.via, after.status], [1, 'file', 0])
      })

  for (const [release, compaction, low, high] of [
    ['0.1.5', '', 8192, 16_384],
    ['0.2.1', entry('compaction-basic', { headroomTokens: 4096 }), 4096, 8192],
  ])
    test(`${release}: a cut summary gets a higher cap`, async (t) => {
      const { dsh, apply } = await bench(t, release, (origin) => ({
        [PROFILE]: smallWindow(origin, 2048) + compaction,
      }))
      assert.deepEqual(summaryCaps(await dsh(longTask(low + 1))), [low])
      assert.deepEqual(await apply(), [PROFILE])
      assert.deepEqual(summaryCaps(await dsh(longTask(low + 1))), [high])
    })

  test('0.2.1 still compacts under the higher cap, which alone would stop that', async (t) => {
    const { dsh, apply, read, write } = await bench(t, '0.2.1', (origin) => ({
      [PROFILE]: smallWindow(origin, 16_384),
    }))
    await dsh(needs(20_000))
    await apply()
    const after = await dsh(longTask(100))
    assert.deepEqual([after.caps[0], summaryCaps(after), after.status], [32_000, [33_333], 0])
    write(PROFILE, read(`${PROFILE}.bak`).replace('16384', '32000'))
    assert.deepEqual(summaryCaps(await dsh(longTask(100))), [])
  })

  test('0.2.1 takes a change to a settings.yaml that it has yet to import', async (t) => {
    const { home, dsh, apply, write } = await bench(t, '0.2.1', (origin) => ({
      [PROFILE]: deepseek(origin, { maxTokens: 2048 }),
    }))
    await dsh(needs(3000))
    write('settings.yaml', 'llm-deepseek:\n  maxTokens: 2048\n')
    assert.deepEqual(await apply(), ['settings.yaml'])
    assert.deepEqual([(await dsh(needs(3000))).caps, existsSync(join(home, 'settings.yaml'))], [[4096], false])
  })

  test('a cap from a --patch file changes nothing', async (t) => {
    const { dsh, tune } = await bench(t, '0.2.1', (origin) => ({
      '../run.yml': QUIET + deepseek(origin, { maxTokens: 2048 }),
    }))
    await dsh(needs(3000))
    const { status, changes, files } = await tune('--apply')
    assert.deepEqual([status, changes.map(({ reason }) => reason), files], [2, ['unmatched'], []])
  })

  test('with no home at hand, the snippet works in place of []', async (t) => {
    const { home, dsh, tune, read, write } = await bench(t, '0.1.5', () => ({}))
    await dsh(needs(300_000))
    const copy = scratch()
    cpSync(join(home, 'sessions'), join(copy, 'sessions'), { recursive: true })
    const [{ text, instructions }] = (await tune(copy)).settings
    assert.match(instructions, /in place of any \[\] line/)
    write(PROFILE, read(PROFILE).replace(/^\[\]$/m, text))
    assert.deepEqual((await dsh(needs(300_000))).caps, [384_000])
  })
})
