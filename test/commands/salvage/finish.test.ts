// `cutoff salvage --finish` as a process, against a synthetic provider.
import { execFile } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { apply } from '../../../src/commands/salvage/finish/apply.js'
import { endpointOf } from '../../../src/commands/salvage/finish/endpoint.js'
import { salvage } from '../../../src/index.js'
import { listing } from '../../engine/scripted.js'
import { provider } from '../../relay/provider.js'
import {
  BIN,
  INCIDENT,
  bash,
  cli,
  cut,
  edit,
  homeWith,
  scratch,
  started,
  unclosed,
  write,
} from '../../support/helpers.js'

const KEY = 'sk-synthetic-7310'
const FILE = listing(60)
const read = (...path) => readFileSync(join(...path), 'utf8')

const run = (args, env = { OPENAI_API_KEY: KEY }) =>
  new Promise((done) =>
    execFile(
      process.execPath,
      [BIN, 'salvage', ...args],
      { env: { HOME: scratch(), ...env } },
      (error, stdout, stderr) => done({ status: error?.code ?? 0, stdout, stderr }),
    ),
  )

const sending = (file_path, content) => ({ calls: [['c1', 'write', JSON.stringify({ file_path, content })]] })

/** It goes on from the quoted lines of one of `files`, and is cut after `room` characters. */
const obedient =
  (files, room = Infinity) =>
  (request) => {
    const [, path, quote] = /.*again for (\S+)\. .*end of the file\.\n\n(.*)$/s.exec(request.messages().at(-1).text)
    const rest = files[path].slice(files[path].indexOf(quote))
    if (rest.length <= room) return sending(path, rest)
    const args = unclosed(write(path, rest.slice(0, room))).args
    return { calls: [['c1', 'write', args]], finish: 'max-tokens', tokens: request.maxTokens, open: false }
  }

async function loss(call = unclosed(write('src/a.js', FILE.slice(0, 1000)))) {
  const [cwd, out] = [scratch(), join(scratch(), 'out')]
  const lost = started({ cwd, model: 'logged-model' })
    .respond({ calls: [bash('cat SPEC', { result: 'Sixty piers.' })] })
    .respond({ ...cut(call), reasoning: 'One line for each.' })
    .endTurn()
    .startTurn('Something else entirely, and private.')
  return { cwd, out, args: [await homeWith(lost), '--out', out] }
}

test('one command on the built-in incident ends with both files whole', async () => {
  const lost = (await salvage([INCIDENT])).files.filter(({ prompt }) => prompt)
  const files = Object.fromEntries(lost.map(({ path, text }) => [path, `${text}\n${listing(120)}`]))
  const { url, requests } = await provider(obedient(files, 4000))
  const [out, into] = [scratch(), scratch()]
  const flags = ['--out', out, '--finish', '--upstream', url, '--apply', '--into', into]
  const { status, stdout, stderr } = await run([INCIDENT, ...flags])
  expect([status, requests.length, Object.keys(files)]).toEqual([
    0,
    4,
    ['ops/create_cluster.sh', 'ops/preflight_gate.py'],
  ])
  for (const { path, file, prompt, chars, stoppedAt } of lost) {
    expect([read(into, path), read(out, file.replace('.partial', ''))]).toEqual([files[path], files[path]])
    const mark = JSON.parse(read(out, prompt.replace('prompt.md', 'finish.json')))
    expect(mark).toMatchObject({ model: 'synthetic-model', recordedChars: chars, newFromLine: stoppedAt.line })
    expect(stderr).toMatch(
      new RegExp(
        `${path}: sending .* to synthetic-model at ${url}/v1/chat/completions, with the key in OPENAI_API_KEY`,
      ),
    )
  }
  expect(stdout).toContain('Whole: 2 of 2.')
  expect(requests[0]).toMatchObject({ maxTokens: 32_000, headers: { authorization: `Bearer ${KEY}` } })
  expect(stdout + stderr).not.toContain(KEY)
})

test.each(['chat', 'responses', 'messages'])('on %s, the model gets the session up to the cut', async (protocol) => {
  const { out, args } = await loss()
  const { url, requests } = await provider(obedient({ 'src/a.js': FILE }))
  const { stdout } = await run([...args, '--finish', '--upstream', url, '--protocol', protocol, '--json'])
  const [{ whole, applied }] = JSON.parse(stdout).finished
  expect([read(out, whole.file), whole.recordedChars, applied]).toEqual([FILE, 1000, null])
  const [{ text }, ...others] = requests[0].messages().filter(({ role }) => role !== 'system')
  expect(text).toMatch(/Do the task\..*cat SPEC.*Sixty piers\..*One line for each\./s)
  expect([text.includes(FILE.slice(0, 1000)), text.includes('private'), others]).toEqual([true, false, []])
  expect(requests[0]).toMatchObject({ model: 'logged-model', url: expect.stringContaining(`/v1/${protocol}`) })
})

test('a later --apply sends nothing, and shows the difference from a file that is there', async () => {
  const { cwd, args } = await loss()
  const { url, requests } = await provider(obedient({ 'src/a.js': FILE }))
  expect(await run([...args, '--apply'])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('needs --finish'),
  })
  await run([...args, '--finish', '--upstream', url])
  expect(readdirSync(cwd)).toEqual([])
  expect((await run([...args, '--apply'])).status).toBe(0)
  expect(read(cwd, 'src/a.js')).toBe(FILE)
  writeFileSync(join(cwd, 'src/a.js'), `\x1b[2Jmine\n${FILE}`)
  const { stdout } = await run([...args, '--finish', '--upstream', url, '--apply'])
  expect(stdout).toMatch(/left alone\n.*-\\u001b\[2Jmine/s)
  expect(stdout).toMatch(/Not put in place: 1\.[^]*in\s+an\s+earlier\s+run/)
  expect([read(cwd, 'src/a.js'), requests.length]).toEqual([`\x1b[2Jmine\n${FILE}`, 1])
})

test.each([
  ['copies the saved text and closes the call', sending('src/a.js', FILE.slice(0, 1000))],
  ['sends a tail that repeats nothing', sending('src/a.js', FILE.slice(1000))],
  ['writes another file', sending('src/b.js', FILE)],
  ['only says that it is done', { text: 'Done.' }],
])('a model that %s gives no file', async (_, reply) => {
  const { cwd, out, args } = await loss()
  const { url, requests } = await provider(reply)
  const { status, stdout } = await run([...args, '--finish', '--upstream', url, '--apply'])
  expect([status, requests.length, readdirSync(cwd)]).toEqual([1, 6, []])
  expect(stdout).toContain('not whole')
  expect(readdirSync(out, { recursive: true }).filter((name) => /a\.js$|finish/.test(name))).toEqual([])
})

test('a request that overflows is sent again without the session', async () => {
  const { args } = await loss()
  const overflow = { status: 400, body: `{"error":{"message":"This model's maximum context length is 900 tokens."}}` }
  const { url, requests } = await provider(overflow, obedient({ 'src/a.js': FILE }))
  expect((await run([...args, '--finish', '--upstream', url])).status).toBe(0)
  expect(requests.map(({ raw }) => [/Sixty piers/.test(raw), /Do the task/.test(raw)])).toEqual([
    [true, true],
    [false, true],
  ])
})

test('a refusal is shown without the key, and a redirect is not followed', async () => {
  const { args } = await loss()
  const other = await provider({ text: 'Hello.' })
  const body = JSON.stringify({ error: { message: `Bad key ${KEY}.` } })
  const { url } = await provider({ status: 307, body, headers: { location: other.url } })
  const { status, stdout } = await run([...args, '--finish', '--upstream', url])
  expect([status, other.requests]).toEqual([1, []])
  expect(stdout).toContain('307 Bad key OPENAI_API_KEY.')
})

test('a text that the log holds whole is applied with no model', async () => {
  const { cwd, args } = await loss({ name: 'write', args: JSON.stringify(write('a.js', FILE).args).slice(0, -1) })
  expect((await run([...args, '--apply'])).stdout).toContain('all from the log')
  expect(read(cwd, 'a.js')).toBe(FILE)
})

test('a target is written only inside the working folder, and never through a link', async () => {
  const outside = scratch()
  const cwd = join(outside, 'work')
  mkdirSync(cwd)
  symlinkSync(outside, join(cwd, 'up'))
  symlinkSync(join(outside, 'x'), join(cwd, 'dangling'))
  for (const path of [null, '../x', join(outside, 'x'), 'up/x', 'dangling', '~/x', '.'])
    expect([path, (await apply({ path, cwd }, FILE)).outcome]).toEqual([path, 'refused'])
  expect((await apply({ path: 'x', cwd: join(outside, 'gone') }, FILE)).reason).toContain('--into')
  expect(readdirSync(outside)).toEqual(['work'])
  await apply({ path: 'C:\\app\\lib\\x', cwd: 'c:\\app' }, FILE, cwd)
  expect(read(cwd, 'lib/x')).toBe(FILE)
})

test.each([
  ['https://api.deepseek.com', '/v1/chat/completions', 'DEEPSEEK_API_KEY'],
  ['https://api.deepseek.com/anthropic/', '/anthropic/v1/messages', 'DEEPSEEK_API_KEY'],
  ['https://api.anthropic.com/v1', '/v1/messages', 'ANTHROPIC_API_KEY'],
  ['https://api.openai.com/v1/responses', '/v1/responses', 'OPENAI_API_KEY'],
  ['https://gateway.example/llm', '/llm/chat/completions', 'OPENAI_API_KEY'],
  ['https://stranger.example/v1', '/v1/chat/completions', null],
])('%s is asked at %s with %s', (upstream, path, keyVariable) => {
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const name of ['DEEPSEEK', 'OPENAI', 'ANTHROPIC']) vi.stubEnv(`${name}_API_KEY`, `${name}_API_KEY`)
  vi.stubEnv('OPENAI_BASE_URL', 'https://gateway.example/llm')
  const { url, headers } = endpointOf({ upstream })
  expect([new URL(url).pathname, JSON.stringify(headers).match(/\w+_API_KEY/)?.[0] ?? null]).toEqual([
    path,
    keyVariable,
  ])
})

test.each([
  [['--finish'], '--finish needs --upstream'],
  [['--upstream', 'http://127.0.0.1:1'], 'needs --finish'],
  [['--into', 'x'], 'needs --apply'],
  [['--finish', '--upstream', 'http://127.0.0.1:1', '--key-env', 'UNSET'], '--key-env'],
])('%s is refused before anything is written', (flags, words) => {
  const out = join(scratch(), 'out')
  const { status, stderr } = cli(['salvage', INCIDENT, '--out', out, ...flags])
  expect([status, stderr.includes(words), existsSync(out)]).toEqual([2, true, false])
})

const twoTasks = (secondChars) =>
  started({ cwd: scratch() })
    .respond(cut(unclosed(write('pay.js', `// Cards\n${FILE.slice(0, 1000)}`))))
    .endTurn()
    .startTurn('Forget the cards: write pay.js for bank transfers.')
    .respond(cut(unclosed(write('pay.js', `// Transfers\n${FILE.slice(0, secondChars)}`))))
    .endTurn()

test('of a file that a later task began anew, that attempt is the best', async () => {
  const { files } = await salvage([await homeWith(twoTasks(900))])
  expect(files.filter(({ prompt }) => prompt)).toMatchObject([{ text: expect.stringMatching(/^.. Transfers/) }])
})

test.each([
  ['a file that a later task began anew', () => twoTasks(200), /begun\s+anew/, 1, []],
  [
    'a cancelled write',
    () =>
      started()
        .respond({ calls: [unclosed(write('a.js', FILE))], finish: 'cancelled' })
        .endTurn('aborted'),
    /was cancelled/,
    0,
    [],
  ],
  [
    'a whole write with a lost edit',
    () =>
      started()
        .respond(cut(write('a.js', 'TODO'), unclosed(edit('a.js', 'TODO', FILE))))
        .endTurn(),
    /lacks +1 later edit/,
    1,
    ['a.js'],
  ],
  [
    'a whole write beside one with no text',
    () =>
      started()
        .respond(cut(write('a.js', FILE), { name: 'write', args: '{"file_path":"b.js"' }))
        .endTurn(),
    /no text in the log[^]*b\.js/,
    1,
    ['a.js'],
  ],
])('%s is not passed off as finished', async (_, log, words, status, placed) => {
  const [{ url, requests }, into] = [await provider(), scratch()]
  const result = await run([
    await homeWith(log()),
    '--out',
    scratch(),
    '--finish',
    '--upstream',
    url,
    '--apply',
    '--into',
    into,
  ])
  expect(result.stdout + result.stderr).toMatch(words)
  expect([result.status, requests.length, readdirSync(into)]).toEqual([status, 0, placed])
})
