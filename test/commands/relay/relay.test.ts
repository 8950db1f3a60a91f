// `cutoff relay` as a process, between the vendors' clients and a synthetic provider.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { BIN, ROOT, cli, scratch } from '../../support/helpers.js'
import {
  CUT,
  FILE,
  MODES,
  REST,
  RESUMING,
  WHOLE,
  argsOf,
  cut,
  listen,
  never,
  post,
  provider,
} from '../../relay/provider.js'
import { KEY, askSdk, requestOf } from '../../wire/clients.js'

const [{ codec: chat }] = MODES

function start(args, options = {}) {
  const child = spawn(process.execPath, [BIN, 'relay', ...args], {
    env: { PATH: process.env.PATH, ...options.env },
    cwd: options.cwd,
  })
  onTestFinished(() => void child.kill())
  const run = { child, stdout: '', stderr: '', exited: once(child, 'close').then(([status]) => status) }
  for (const name of ['stdout', 'stderr']) child[name].on('data', (data) => (run[name] += data))
  return run
}

async function relayTo(upstream, ...flags) {
  const run = start(['--upstream', upstream, ...flags])
  await once(run.child.stdout, 'data')
  return Object.assign(run, { url: run.stdout.trim() })
}

const statusOf = (url, options) =>
  new Promise((done) => request(url, options, (response) => done(response.resume().statusCode)).end())

test('it recovers on every protocol, and says so once on standard error and once in the log', async () => {
  const log = join(scratch(), 'relay.jsonl')
  const upstream = await provider((_, n) => (n % 2 === 1 ? CUT : REST))
  const relay = await relayTo(`${upstream.url}/gate/`, '--log', log)
  for (const { codec, streamed } of RESUMING)
    expect((await askSdk(codec, requestOf(codec, streamed), relay)).calls).toEqual([['c1', 'write', argsOf(FILE)]])
  const line = 'cutoff relay: cut write call: recovered (2 requests, 1,020 tokens spent, ~1,020 kept)\n'
  await vi.waitFor(() => expect(relay.stderr).toBe(line.repeat(5)), 20_000)
  await vi.waitFor(() => expect(readFileSync(log, 'utf8').match(/"outcome":"recovered"/g)).toHaveLength(5), 20_000)
  expect(upstream.requests.filter(({ url }) => !url.startsWith('/gate/v1/'))).toEqual([])
  expect(relay.stdout + readFileSync(log, 'utf8')).not.toContain(KEY)
})

test("a request gets no header of the relay's own, and any other path passes through", async () => {
  const upstream = await provider({ status: 200, body: '[]' })
  const { url } = await relayTo(upstream.url)
  expect(await statusOf(`${url}/v1/models?a=%2F`, { headers: { 'x-a': 'b' } })).toBe(200)
  expect(Object.keys(upstream.requests[0].headers).sort()).toEqual(['connection', 'host', 'x-a'])
  const upload = await fetch(`${url}/files`, {
    method: 'POST',
    body: ReadableStream.from([Buffer.from('one')]),
    duplex: 'half',
  })
  expect([await upload.text(), upstream.requests[0].url, upstream.requests[1].raw]).toEqual([
    '[]',
    '/v1/models?a=%2F',
    'one',
  ])
})

test.each([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
])('a reply in %s is read', async (encoding, compress) => {
  const plain = await provider(CUT, REST)
  const upstream = await listen(async (request, response) => {
    const reply = await post(fetch, plain.url, chat, await text(request))
    response.writeHead(200, { 'content-encoding': encoding }).end(compress(await reply.text()))
  })
  expect((await askSdk(chat, requestOf(chat, true), await relayTo(upstream))).finish).toBe('tool-calls')
})

test("it refuses a web page, another host's name, a path that leaves the upstream's, a WebSocket, and a request over its limit", async () => {
  const upstream = await provider({ status: 200 })
  const { url } = await relayTo(`${upstream.url}/gate`, '--max-request-mib', '1')
  const tries = [
    { headers: { origin: 'null' } },
    { headers: { host: 'relay.test' } },
    { path: '/../admin' },
    { path: upstream.url },
    { headers: { connection: 'upgrade', upgrade: 'websocket' } },
  ]
  expect(await Promise.all(tries.map((options) => statusOf(url, options)))).toEqual([403, 403, 400, 400, 426])
  expect([(await post(fetch, url, chat, 'x'.repeat(2 ** 20 + 1))).status, upstream.requests]).toEqual([413, []])
})

test('an upstream that hangs up is a 502, and one that never answers a 504', async () => {
  const statusWith = async (handler) => {
    const { url } = await relayTo(await listen(handler), '--idle-ms', '300')
    return (await post(fetch, url, chat, requestOf(chat, true))).status
  }
  expect([await statusWith(({ socket }) => socket.destroy()), await statusWith(never)]).toEqual([502, 504])
})

test('a kept connection that the upstream closes as it is used again costs the harness nothing', async () => {
  const used = new WeakSet()
  const upstream = await listen(({ socket }, response) =>
    used.has(socket) ? socket.destroy() : (used.add(socket), response.end()),
  )
  const { url } = await relayTo(upstream)
  expect([await statusOf(url, {}), await statusOf(url, {})]).toEqual([200, 200])
})

test('it outlives hanging up on follow-ups that have already arrived whole', async () => {
  const upstream = await provider(cut({ text: FILE }), { text: 'In other words, no.' })
  const relay = await relayTo(upstream.url)
  expect(await askSdk(chat, requestOf(chat, true), relay)).toMatchObject({ text: FILE, finish: 'max-tokens' })
  expect([upstream.requests.length, relay.child.exitCode]).toEqual([6, null])
})

test('when the harness hangs up, so does the relay, and it goes on serving', async () => {
  const hangUp = new AbortController()
  const upstream = await provider(
    { ...CUT, before: ({ type }) => type === 'usage' && (hangUp.abort(), never()) },
    WHOLE,
  )
  const { url } = await relayTo(upstream.url)
  await expect(askSdk(chat, requestOf(chat, true), { url, signal: hangUp.signal })).rejects.toThrow(/abort/i)
  await vi.waitFor(() => expect(upstream.requests[0].closed).toBe(true), 20_000)
  expect((await askSdk(chat, requestOf(chat, true), { url })).calls).toEqual(WHOLE.calls)
})

test.each(['openai', 'responses', 'anthropic'])(
  'round a harness that drops cuts on %s, the file arrives',
  async (protocol) => {
    const upstream = await provider(CUT, REST, { text: 'Done.' })
    const cwd = scratch()
    const harness = [
      process.execPath,
      join(ROOT, 'examples/harness.js'),
      '--policy',
      'dsh',
      '--protocol',
      protocol,
      'Go.',
    ]
    const env = {
      OPENAI_MODEL: 'm',
      ANTHROPIC_MODEL: 'm',
      OPENAI_API_KEY: KEY,
      ANTHROPIC_API_KEY: KEY,
      CUTOFF_CAP: '1000',
    }
    const run = start(['--upstream', upstream.url, '--', ...harness], { cwd, env })
    expect([await run.exited, run.stdout, readFileSync(join(cwd, 'a.js'), 'utf8')]).toEqual([0, 'Done.\n', FILE])
  },
)

test('it exits as the command does, fills in {url}, and says when no request came', async () => {
  const script = 'console.log(process.argv[1] === process.env.OPENAI_BASE_URL); process.exit(7)'
  const run = start(['--upstream', `${(await provider()).url}/v1`, '--', process.execPath, '-e', script, '{url}'])
  expect([await run.exited, run.stdout, run.stderr]).toEqual([7, 'true\n', expect.stringContaining('sent no request')])
})

test('a signal is passed to the command', async () => {
  const run = start([
    '--upstream',
    (await provider()).url,
    '--',
    process.execPath,
    '-e',
    'console.log(1); setInterval(() => {}, 99)',
  ])
  await once(run.child.stdout, 'data')
  run.child.kill('SIGTERM')
  expect(await run.exited).toBe(143)
})

test.each([
  [['--upstream', 'secret.test'], /starts with http/],
  [['--upstream', 'http://127.0.0.1:1/?key=secret'], /no query/],
  [['--upstream', 'http://127.0.0.1:1', '--port', '70000'], /--port/],
  [['--upstream', 'http://127.0.0.1:1', '--idle-ms', '9999999999'], /--idle-ms/],
  [['--upstream', 'http://127.0.0.1:1', '--log', '/no/such/folder/log'], /ENOENT/],
  [['--upstream', 'http://127.0.0.1:1', '--', 'no-such-harness'], /no such program/],
])('%j is wrong usage', (args, message) => {
  const { status, stderr } = cli(['relay', ...args])
  expect([status, stderr, stderr.includes('secret')]).toEqual([2, expect.stringMatching(message), false])
})
