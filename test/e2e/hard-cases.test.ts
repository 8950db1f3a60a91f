// Damaged, exported and misleading logs, through every command.
import { execFile } from 'node:child_process'
import { appendFileSync, chmodSync, mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { zipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { Random } from '../../fixtures/random.js'
import { census, explain, replay } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { FRAME_MAGIC } from '../../src/logs/frames.js'
import {
  BIN,
  CAP,
  DONE,
  code,
  cut,
  cutWrite,
  fileWith,
  homeWith,
  scratch,
  started,
  textOf,
  unclosed,
  write,
} from '../support/helpers.js'
import { claude, qwen } from '../support/transcripts.js'

const sample = (options = {}) =>
  started({ id: 'sample', random: new Random(7).next, cwd: 'D:\\项目\\app', ...options })
    .respond({ calls: [write('b.ts')] })
    .respond(cutWrite('源\\a.ts', 300))
    .endTurn()
    .startTurn('Again.')
    .respond({ calls: [write('d:/项目/app/源/a.ts', code(5000))] })
    .respond(DONE)
    .endTurn()

const TEXT = textOf(sample())
const LINES = TEXT.split('\n')
const FRAMES = await Promise.all(sample().batches.map((batch) => compressBatches([batch])))
const PACKED = Buffer.concat(FRAMES)
const NAME = 'sample/session.v3.jsonl.zstd'

function folderWith(files, prepare = () => {}) {
  const folder = scratch()
  for (const [name, content] of Object.entries(files)) fileWith(content, name, folder)
  prepare(folder)
  return folder
}

/** Each takes a path. `inspect`, `context` and `extract` take one session, which they look for there. */
const COMMANDS = {
  census: (path) => [path],
  steps: (path) => [path],
  inspect: (path) => (path === '-' ? [path] : ['sample', '--in', path]),
  context: (path) => (path === '-' ? [path] : ['sample', '--in', path]),
  replay: (path) => [path],
  salvage: (path) => [path, '--out', scratch()],
  tune: (path) => [path],
  check: (path) => [path, '--no-config', '--rules', 'AC1'],
  compare: (path) => [path, path],
  evidence: (path) => [path, '--out', scratch()],
  extract: (path) => [...(path === '-' ? [path] : ['sample', '--in', path]), '--out', scratch()],
}
const ONE_SESSION = ['inspect', 'context', 'extract']

const run = (args, input) =>
  new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr })
    execFile(process.execPath, [BIN, ...args, '--json'], { env: { HOME: scratch() } }, done).stdin.end(input)
  })

async function runAll(path, { input, without = [] } = {}) {
  const names = Object.keys(COMMANDS).filter((name) => !without.includes(name))
  const results = await Promise.all(names.map((name) => run([name, ...COMMANDS[name](path)], input)))
  return Object.fromEntries(names.map((name, index) => [name, results[index]]))
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, one]) => [key, change(one, key)]))

/** A command's document, less what says where the log was and how it was stored. */
const STORAGE = /^(?:problems|out|paths|label|source|bytes|sha256|file|line|.*File|.*Line)$/
const findings = ({ stdout }) => JSON.parse(stdout, (key, value) => (STORAGE.test(key) ? undefined : value))

const ORIGINAL = await runAll(folderWith({ [NAME]: PACKED }))

test('the original is cut and recovered, by the rules of Windows paths', () => {
  expect(findings(ORIGINAL.census).totals).toMatchObject({ responses: 4, droppedCalls: 1, recovered: 1 })
  expect(mapValues(ORIGINAL, ({ stderr }) => stderr)).toEqual(mapValues(ORIGINAL, () => ''))
})

/** A frame that holds its text as it is, so that the magic bytes can stand inside it. */
function frameWithMagic() {
  const content = Buffer.concat([Buffer.from('{"type":"note","data":{"text":"'), FRAME_MAGIC, Buffer.from('"}}\n')])
  return Buffer.concat([
    FRAME_MAGIC,
    Buffer.from([0, 0x58, (content.length << 3) | 1, content.length >> 5, 0]),
    content,
  ])
}

const reversed = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value
const resaved = `\uFEFF${TEXT.replace(/.+/g, (line) => JSON.stringify(JSON.parse(line), reversed, 1).replace(/\n */g, ' '))}`
const EXPORT = zipSync({
  'subagents/sample/session.v3.jsonl': Buffer.from(TEXT),
  'media/session.jsonl': Buffer.from(textOf(started().respond(cutWrite()))),
  'session.v3.jsonl': Buffer.from(TEXT),
})
const STALE = textOf(started({ version: 0, id: 'sample' }))

describe('every command gives what it gives for the original', () => {
  test.each([
    ['the magic bytes inside a frame', { [NAME]: Buffer.concat([PACKED, frameWithMagic()]) }],
    ['one frame, renamed', { 'bug.zst': compressBatches([TEXT]) }],
    ['a BOM, CRLF, blank lines, other keys and spacing', { 'bug.txt': resaved.trimEnd().replaceAll('\n', '\r\n\r\n') }],
    [
      'an older generation and a plain twin',
      { [NAME]: PACKED, 'sample/session.jsonl': STALE, 'sample/session.v3.jsonl': TEXT },
    ],
    ['a home beside its export', { [NAME]: PACKED, 'dsh-session-sample.zip': EXPORT }],
    ['an export', { 'dsh-session-sample.zip': EXPORT }],
    ['zeros after the last frame', { [NAME]: Buffer.concat([PACKED, Buffer.alloc(512)]) }, /note: .*torn tail at byte/],
  ])('%s', async (_, files, note = /^$/) => {
    for (const name of Object.keys(files)) files[name] = await files[name]
    const results = await runAll(folderWith(files, (folder) => symlinkSync(folder, join(folder, 'loop'))))
    expect(mapValues(results, ({ status, stderr }) => [status, stderr])).toEqual(
      mapValues(ORIGINAL, ({ status }) => [status, expect.stringMatching(note)]),
    )
    expect(mapValues(results, findings)).toEqual(mapValues(ORIGINAL, findings))
  })

  test('an export on standard input', async () => {
    const results = await runAll('-', { input: EXPORT })
    expect(mapValues(results, findings)).toEqual(mapValues(ORIGINAL, findings))
  })
})

const flipped = Buffer.concat(FRAMES.with(FRAMES.length - 2, FRAMES.at(-2).with(30, FRAMES.at(-2)[30] ^ 0xff)))

describe('every command says what it could not read', () => {
  test.each([
    ['a torn last frame', { [NAME]: PACKED.subarray(0, -9) }, 0, /note: .*torn tail at byte \d+/],
    ['a damaged frame', { [NAME]: flipped }, 3, /damaged frame at byte \d+; resumed at byte/],
    ['a damaged line', { [NAME]: LINES.with(7, 'junk').join('\n') }, 3, /line 8 is not a valid event/],
    [
      'two writers',
      { [NAME]: [...LINES.slice(0, 15), ...LINES.slice(11)].join('\n') },
      3,
      /line 16: expected seq 14 but found 10/,
    ],
  ])('%s', async (_, files, status, message) => {
    const results = await runAll(folderWith(files))
    expect(mapValues(results, (result) => [result.status, result.stderr])).toEqual(
      mapValues(ORIGINAL, (original) => [original.status || status, expect.stringMatching(message)]),
    )
    expect(findings(results.census).totals.droppedCalls).toBe(1)
  })

  test('no header, an empty log, an unknown generation, a dead link and a SQLite store, beside a good log', async () => {
    const files = {
      [NAME]: PACKED,
      'a/session.v3.jsonl': LINES.slice(1).join('\n'),
      'b/session.v3.jsonl': '',
      'c/session.v3.jsonl': textOf(started()),
      'c/session.v9.jsonl': TEXT.replace('"version":3', '"version":9'),
    }
    const folder = folderWith(files, (root) => {
      mkdirSync(join(root, '.segments'))
      symlinkSync('gone', join(root, 'gone.jsonl'))
    })
    const results = await runAll(folder, { without: ONE_SESSION })
    const causes = [/not a session header/, /empty/, /v9 is not known/, /gone.jsonl: no such file/, /ZIP export/]
    expect(mapValues(results, ({ status, stderr }) => [status, causes.filter((cause) => !cause.test(stderr))])).toEqual(
      mapValues(results, (_, name) => [ORIGINAL[name].status || 3, []]),
    )
    expect(findings(results.census).totals).toMatchObject({ sessions: 1, unreadable: 4 })
  })
})

// Permissions do not bind root, or Windows.
test.skipIf(!process.getuid?.())('a folder that cannot be opened is named, and the rest is read', async () => {
  const folder = folderWith({ [NAME]: PACKED }, (root) => mkdirSync(join(root, 'shut'), 0))
  const { totals, problems } = await census([folder])
  chmodSync(join(folder, 'shut'), 0o700)
  expect([totals.sessions, problems]).toMatchObject([1, [{ file: join(folder, 'shut'), message: 'permission denied' }]])
})

test('different logs that share an id each count, in every command', async () => {
  const logOf = (path) => textOf(started({ id: '{{sessionId}}' }).respond(cutWrite(path)).endTurn())
  const folder = folderWith({ 'a/session.v3.jsonl': logOf('a.ts'), 'b/session.v3.jsonl': logOf('b.ts') })
  const results = await runAll(folder, { without: ONE_SESSION })
  expect(mapValues(results, ({ stderr }) => stderr)).toEqual(mapValues(results, () => ''))
  const { census: counted, steps, replay: replayed, salvage } = mapValues(results, ({ stdout }) => JSON.parse(stdout))
  const saved = new Set(salvage.files.map(({ file }) => file))
  const cuts = new Set(replayed.replays.map(({ file }) => file))
  expect([counted.totals.lost, steps.sessions.length, cuts.size, saved.size]).toEqual([2, 2, 2, 2])
})

test('a log that vanishes during the scan is named, and one that grows is read', async () => {
  const logs = Array.from({ length: 12 }, () => textOf(started().respond(DONE)))
  const folder = folderWith(Object.fromEntries(logs.map((text, index) => [`${index + 10}/session.v3.jsonl`, text])))
  const onProgress = (done) => {
    if (done > 1) return
    rmSync(join(folder, '21'), { recursive: true })
    for (const name of ['11', '20']) appendFileSync(join(folder, name, 'session.v3.jsonl'), '{"type":"turn/e')
  }
  const { totals, problems } = await census([folder], { onProgress })
  expect(totals).toMatchObject({ sessions: 11, damaged: 0, unreadable: 1 })
  expect(problems[0]).toMatchObject({ file: join(folder, '21/session.v3.jsonl'), message: 'no such file or folder' })
})

const open = unclosed(write('a.ts', code(3000)))
const failure = (name, message, more = {}) => ({ finish: { code: name, message }, ...more })
const idle = failure('TIMEOUT', 'stream idle timeout after 300000ms', { text: 'So', silenceMs: 300_000 })
const thrice = (log, response) => [1, 2, 3].reduce((same) => same.respond(response).endTurn().startTurn('Go on.'), log)
const QUOTE = '{"type":"turn/end","data":{"reason":{"kind":"max-tokens"}}}'

/** Each session's id, its responses, and the kinds of its findings. */
const JUDGEMENT = [
  ['server', (log) => log.respond({ ...cut(open), usage: { outputTokens: 128 } }), 'server-cap'],
  ['window', (log) => log.respond({ ...cut(open), usage: { outputTokens: 1, promptTokens: 99_990 } }), 'window-filled'],
  [
    'reasoning',
    (log) => thrice(log, { ...cut(), reasoning: code(500) }).respond(DONE),
    'output-cap output-cap output-cap',
  ],
  ['empty', (log) => log.respond({ reasoning: 'Hmm.' }), 'empty-response'],
  [
    'masked',
    (log) =>
      log.respond({ calls: [open], usage: { outputTokens: CAP - 3 } }).respond(failure('INVALID_REQUEST', 'Bad JSON')),
    'masked-truncation error',
  ],
  ['sentence', (log) => log.respond({ text: 'And then the', usage: { outputTokens: CAP } }), 'masked-truncation'],
  [
    'repaired',
    (log) => log.respond(cut({ ...open, id: 'fixed', repaired: '{"file_path":"a.ts","content":"x"}' })),
    'output-cap',
  ],
  ['four', (log) => thrice(log, cutWrite()).respond(cutWrite()), 'output-cap output-cap output-cap output-cap'],
  [
    'later',
    (log) =>
      log
        .respond(cutWrite())
        .input('Go on.')
        .respond({ calls: [write('src/a.ts', code(5000))] })
        .respond(DONE),
    'output-cap',
  ],
  [
    'stalls',
    (log) =>
      log
        .respond(idle)
        .respond(idle)
        .respond({ ...idle, finish: 'cancelled' }),
    'stall stall stall',
  ],
  [
    'silences',
    (log) =>
      log
        .respond(failure('TRANSPORT', 'terminated', { text: 'So', silenceMs: 300_000 }))
        .respond({ ...idle, silenceMs: 1_020_000 })
        .respond({ calls: [write('a.ts', 'x', { runMs: 900_000 })] })
        .respond(DONE),
    'stall stall',
  ],
  [
    'overflow',
    (log) =>
      log
        .respond({ calls: [write('a.ts', code(5000))] })
        .respond(failure('INVALID_REQUEST', 'Input length exceeds the maximum')),
    'context-window-exceeded',
  ],
  [
    'quotes',
    (log) =>
      log
        .input(QUOTE)
        .respond({ text: QUOTE, calls: [write('a.ts', QUOTE, { result: QUOTE })] })
        .respond(DONE),
    '',
  ],
]

describe('misleading logs', async () => {
  const home = await homeWith(...JUDGEMENT.map(([id, play]) => play(started({ id })).endTurn()))
  const { sessions, incidents } = await census([home])
  const of = (id) => sessions.find((session) => session.id === id).findings

  test('are judged by their streams', () => {
    for (const [id, , kinds] of JUDGEMENT)
      expect([
        id,
        of(id)
          .map(({ kind }) => kind)
          .join(' '),
      ]).toEqual([id, kinds])
    expect(explain(of('server')[0]).cause).toMatch(/128 tokens.*2,000/)
    expect(of('reasoning').map((finding) => explain(finding).remedy)).toEqual(
      Array(3).fill(expect.stringMatching(/reasoningEffort/)),
    )
    expect(of('masked')[1].causedBy).toMatchObject({ step: 1 })
    expect(of('repaired')[0].calls[0].complete).toBe(false)
    expect(incidents.filter(({ cuts }) => cuts.length > 1)).toMatchObject([
      { cuts: { length: 4 }, wastedOutputTokens: 4 * CAP },
    ])
    expect(of('later')[0].calls[0].delivery).toBe('recovered')
    expect(of('silences').map(({ silence }) => Math.round(silence.ms / 60_000))).toEqual([5, 17])
    expect(explain(of('overflow')[0]).cause).toMatch(/declared 100,000, so that is probably wrong/)
  })

  test('are replayed without escalating into a full window, or running a repaired call', async () => {
    const { replays } = await replay([home], { policy: 'corrected', escalate: true })
    expect(replays.find(({ session }) => session === 'window').escalatedTo).toBeNull()
    expect(replays.find(({ session }) => session === 'repaired').executedCalls).toEqual([])
  })

  test("go through every command, with other harnesses' logs among them", async () => {
    fileWith(qwen().prompt().say(100, 32_000, ['a', 'write_file', {}]).say(100, 9, 'Done.').text, 'q.jsonl', home)
    fileWith(claude().prompt().say('max_tokens', 8000, ['a', 'Write', {}]).text, 'c.jsonl', home)
    const results = await runAll(home, { without: ONE_SESSION })
    for (const id of ['masked', 'stalls', 'overflow', 'q-1', 'c-1'])
      for (const name of ['inspect', 'context']) results[`${name} ${id}`] = await run([name, id, '--in', home])
    expect(mapValues(results, ({ status, stdout, stderr }) => [status, stderr, JSON.parse(stdout).schema])).toEqual(
      mapValues(results, (_, name) => [Number(name === 'check'), '', `cutoff.${name.split(' ')[0]}/1`]),
    )
  })
})
