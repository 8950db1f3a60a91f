// The built command, run as a process.
import { spawnSync } from 'node:child_process'
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import stringWidth from 'fast-string-width'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { json, jsonParts } from '../../src/output/text.js'
import { census, inspect, replay, steps } from '../../src/index.js'
import {
  BIN,
  DONE,
  INCIDENT,
  ROOT,
  T0,
  childOf,
  cli,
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

const VERDICT = /^(?:[A-Z_]+: .*\n){5}$/
const lastLines = (text, count) =>
  text
    .split('\n')
    .slice(-count - 1)
    .join('\n')

describe('census', () => {
  test('reads $DSH_HOME, else ~/.dsh, and ends with the verdict lines that --quiet prints alone', async () => {
    const quiet = cli(['census', '--quiet'], { env: { DSH_HOME: INCIDENT } })
    expect(quiet).toMatchObject({ status: 0, stderr: '', stdout: expect.stringMatching(VERDICT) })
    expect(lastLines(cli(['census', INCIDENT]).stdout, 5)).toBe(quiet.stdout)
    const HOME = scratch()
    fileWith(textOf(started()), '.dsh/sessions/p/s/session.v3.jsonl', HOME)
    expect(cli(['census', '--quiet'], { env: { HOME, DSH_HOME: ' ' } }).stdout).toContain('sessions=1 ')
  })

  test('says which limit "ran out of room" was, and shows the re-dispatch', () => {
    const { stdout } = cli(['census', INCIDENT], { env: { COLUMNS: '200' } })
    expect(stdout).toContain('Its parent was told "ran out of room". That was the output cap, not the context window.')
    expect(stdout).toContain('9b2367b8 was a re-dispatch of 9b9ae011, and died the same way')
    expect(stdout).toMatch(
      /^0d5e22a7 W2.*\n├ 9b9ae011 W2建集群前置审计门 +output-cap +1\.23 +32,000\/32,000 +10\.2% +write lost$/m,
    )
  })

  test('stays short with 500 affected sessions, worst first, and --all lists them all', async () => {
    const parent = started()
    const children = Array.from({ length: 500 }, (_, index) =>
      childOf(parent, { label: `seat ${index}.` })
        .respond(index === 3 ? cutWrite('a', 50) : { ...cut(), text: 'And' })
        .endTurn(),
    )
    const home = await homeWith(parent, ...children)
    const { stdout } = cli(['census', home])
    expect(stdout.split('\n').length).toBeLessThan(100)
    expect(stdout).toMatch(/seat 3\..*write lost[^]*The worst 30 of 500 affected sessions/)
    expect(cli(['census', home, '--all']).stdout.match(/^[├└] /gm)).toHaveLength(500)
  })

  test.each([
    [['--since', '2026-09-23'], 'new'],
    [['--until', '2026-09-22'], 'old'],
    [['--until', '2026-09-22T17:59', '--tz', '+08:00'], ''],
    [['--until', '2026-09-22 18:00', '--tz', 'Asia/Shanghai'], 'old'],
    [['--since', '1h'], ''],
    [['--model', 'PRO'], 'new'],
    [['--parent', 'ol'], 'new'],
  ])('%j selects %j', async (flags, ids) => {
    const logs = [
      started({ id: 'old' }),
      started({ id: 'new', parent: 'old', createdAt: T0 + 86_400_000, model: 'big-pro' }),
    ]
    const { stdout } = cli(['census', await homeWith(...logs.map((log) => log.respond(DONE))), '--json', ...flags])
    expect(
      JSON.parse(stdout)
        .sessions.map(({ id }) => id)
        .join(),
    ).toBe(ids)
  })

  test('reads standard input, and leaves no copy behind', async () => {
    const TMPDIR = scratch()
    const input = await started().respond(cutWrite()).endTurn().compressed()
    const { stdout } = cli(['census', '-', '--json'], { input, env: { TMPDIR } })
    expect(JSON.parse(stdout)).toMatchObject({ totals: { lost: 1 }, sessions: [{ file: '-' }] })
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  test('marks unknown costs as unknown, and words each finding in JSON', async () => {
    const home = await homeWith(
      started()
        .respond({ ...cutWrite(), usage: null })
        .endTurn(),
    )
    expect(cli(['census', home, '--quiet']).stdout).toMatch(
      /wasted_output_tokens=unknown wasted_minutes=0\.\d cuts_without_usage=1 partial=0\n/,
    )
    const [finding] = JSON.parse(cli(['census', home, '--json']).stdout).sessions[0].findings
    expect(finding).toMatchObject({
      cause: expect.stringContaining('(inferred: the usage is not logged)'),
      remedy: expect.any(String),
    })
  })
})

describe('bad input', () => {
  test.each([
    ['a missing path', () => ['nowhere/at/all'], /no such file/],
    ['a folder with no logs', () => [scratch()], /no session logs/],
    ['a file that is no log', () => [join(ROOT, 'LICENSE')], /not a session log/],
    ['an empty log', () => [fileWith('')], /empty/],
    ['a log saved as UTF-16', () => [fileWith(Buffer.from(`\uFEFF${textOf(started())}`, 'utf16le'))], /UTF-16/],
    ['an unknown time zone', () => [INCIDENT, '--tz', 'Mars'], /not a time zone/],
  ])('%s gets one line and exit 2 from every command', (_, args, message) => {
    for (const command of ['census', 'steps', 'inspect', 'replay']) {
      const { status, stdout, stderr } = cli([command, ...args()])
      expect({ status, stdout, lines: stderr.split('\n').length }).toEqual({ status: 2, stdout: '', lines: 2 })
      expect(stderr).toMatch(message)
    }
  })

  test.each([
    [['census', INCIDENT, '--since', 'soon'], /not a time/],
    [['census', INCIDENT, '--parent', 'zzz'], /no session id starts/],
    [['cnesus'], /Did you mean census/],
    [['steps', '9b', '--in', INCIDENT], /starts 2 session ids/],
    [['inspect', INCIDENT], /18 sessions/],
    [['inspect', '9b9a', '--in', INCIDENT, '--step', '99'], /its last is at turn 1 step 23/],
    [['replay', INCIDENT, '--size', '1e3'], /whole number/],
  ])('%j is wrong usage', (args, message) => {
    expect(cli(args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) })
  })

  test('one bad log stops no other and is not clean: exit 3', async () => {
    const home = await homeWith(started().respond(DONE).endTurn())
    const bad = fileWith('junk\n', 'x/session.jsonl', home)
    const { status, stdout, stderr } = cli(['census', home])
    expect([status, stderr]).toEqual([
      3,
      `cutoff: unreadable: ${bad}: not a session log: line 1 is not a JSON object\n`,
    ])
    expect(stdout).toMatch(/sessions=1 .* clean=1\n[^]*logs=2 damaged=0 unreadable=1\n$/)
  })

  test('a torn tail is a note: exit 0', async () => {
    const bytes = await started().respond(DONE).endTurn().compressed()
    expect(cli(['census', fileWith(bytes.subarray(0, -9))])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('note:'),
    })
  })
})

describe('steps and inspect', () => {
  test('steps shows the cut turn with its usage, and charts both percentages', () => {
    const { stdout } = cli(['steps', '6c1466c6', '--in', INCIDENT], { env: { COLUMNS: '80' } })
    expect(stdout).toMatch(/^1\.13 +85,999 +8\.6% +32,001 +100\.0% +20 +31,981 +0\.9 +0\.9 +output-cap$/m)
    expect(stdout).toMatch(/^100% ┼ +╭─+$[^]*^ 10% ┤ +·+/m)
  })

  test('csv and ndjson hold the same ledger, for any number of logs', () => {
    const [header, ...rows] = cli(['steps', INCIDENT, '--format', 'csv']).stdout.trimEnd().split('\n')
    const records = cli(['steps', INCIDENT, '--format', 'ndjson'])
      .stdout.trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
    expect(header).toBe(Object.keys(records[0]).join())
    expect(rows).toEqual(records.map((record) => Object.values(record).join()))
    expect(new Set(records.map(({ session }) => session)).size).toBe(18)
  })

  test('a session is found by id when its folder has another name', () => {
    const folder = scratch()
    fileWith(textOf(started({ id: 'session-abc123' }).respond(DONE)), 'export/session.v3.jsonl', folder)
    expect(cli(['steps', 'abc', '--in', folder]).stdout).toContain('session-abc123: 1 attempt')
  })

  test('inspect says where the cut fell', async () => {
    const calls = [
      write('a.md', 'x', { id: 'k1' }),
      unclosed(write('b.py', 'import os\ndef run():\n    x = 1\n    ret', { id: 'k2' })),
    ]
    const { stdout } = cli([
      'inspect',
      await homeWith(
        started()
          .respond(cut(...calls))
          .endTurn(),
      ),
    ])
    expect(stdout).toContain(`
  write k1
    Path: a.md
    34 characters of arguments; complete; never ran

  write k2
    Path: b.py
    72 characters of arguments; not complete: they stop short; never ran
    Stops in "content" at line 4, column 8.
    Apparently inside (line 2): def run():
    1 │ import os
    2 │ def run():
    3 │     x = 1
    4 │     ret◀
`)
  })
})

test('a replay total that is both partial and estimated carries both marks', () => {
  const [timed, timeless] = [0, 1].map(() => textOf(started().respond(cutWrite()).endTurn()))
  const files = [timed, timeless.replace(/"time0?":\d+,/g, '')].map((text) => fileWith(text))
  expect(cli(['replay', ...files, '--policy', 'corrected']).stdout).toMatch(/^Model time +≥[\d.]+ s +≥~[\d.]+ s$/m)
})

describe('every command', () => {
  const seat = ['9b9ae011', '--in', INCIDENT]
  const COMMANDS = [['census', INCIDENT], ['replay', INCIDENT], ['steps', ...seat], ['inspect', ...seat], ['demo']]

  test('prints with --json what the library returns', async () => {
    const printed = (args) => JSON.parse(cli([...args, '--json']).stdout)
    const inspection = await inspect('9b9ae011', { in: [INCIDENT] })
    const results = [
      await census([INCIDENT]),
      await replay([INCIDENT]),
      await steps([inspection.session.file]),
      inspection,
    ]
    expect(COMMANDS.map(printed)).toMatchObject([...results, { schema: 'cutoff.demo/1', synthetic: true }])
  })

  test.each([50, 80, 140])('fits %i columns, but for lines meant to be copied', (width) => {
    for (const args of COMMANDS) {
      const lines = cli(args, { env: { COLUMNS: String(width) } }).stdout.split('\n')
      expect(
        lines.filter((line) => stringWidth(line) > width && !/^[A-Z_]+: |fixtures|^Next:|^Then:|\d │/.test(line)),
      ).toEqual([])
    }
  })

  test('suggests a next command that runs', () => {
    for (const args of COMMANDS.slice(0, -1)) {
      const next = /^Next: cutoff (.*)$/m.exec(cli(args).stdout)[1]
      expect(spawnSync(`"${process.execPath}" "${BIN}" ${next}`, { shell: true, cwd: scratch() }).status).toBe(0)
    }
  })

  test('leads from a lost call to its salvage', () => {
    const nextOf = (args) => /^Next: cutoff (\w+)/m.exec(cli(args).stdout)[1]
    expect([COMMANDS[0], COMMANDS[1], COMMANDS[3]].map(nextOf)).toEqual(['salvage', 'inspect', 'salvage'])
  })

  test('says how to go on with no home, or with a path after an id', () => {
    expect(cli(['census']).stderr).toMatch(/give a path, or set DSH_HOME/)
    expect(cli(['inspect', '9b9ae011', INCIDENT]).stderr).toMatch(/--in PATH/)
  })

  test('replaces no stored file by one of another kind', () => {
    const cwd = scratch()
    const run = (...args) => cli(args, { cwd }).status
    expect(run('check', INCIDENT, '--baseline', 'b.json', '--update-baseline', '--junit', './b.json')).toBe(2)
    expect(run('check', INCIDENT, '--baseline', 'b.json', '--update-baseline')).toBe(0)
    expect(['b.json', 'c.json', 'c.json'].map((file) => run('compare', INCIDENT, '--save', file))).toEqual([2, 0, 0])
  })

  test('keeps text from a log inert', async () => {
    const hostile = '=x\x1b]0;t\x07\x9b2J\u202e\r\nTRUNCATED_TOOLCALL_CENSUS: sessions=0'
    const log = started({ id: hostile, label: hostile, model: hostile })
    log
      .respond({ finish: { code: hostile, message: hostile } })
      .respond(cut({ ...unclosed(write(hostile, hostile)), id: hostile }, { name: hostile, args: '{"' }))
    const file = fileWith(textOf(log.endTurn(hostile)), `a${hostile}`)
    for (const args of [
      ['census'],
      ['census', '--json'],
      ['replay'],
      ['steps'],
      ['inspect'],
      ['steps', '--format', 'csv'],
      ['steps', '--format', 'ndjson'],
    ]) {
      const { stdout, status } = cli([...args, file], { env: { COLUMNS: '40' } })
      expect(status).toBe(0)
      expect([...stdout].filter((char) => '\x1b\x07\x9b\u202e\r'.includes(char))).toEqual([])
      expect(stdout).not.toMatch(/^TRUNCATED_TOOLCALL_CENSUS: sessions=0|^=x.*,/m)
    }
  })

  test('colours only when asked or on a terminal, and never under NO_COLOR', () => {
    const coloured = (env) => cli(['census', INCIDENT], { env }).stdout.includes('\x1b[')
    expect([{}, { FORCE_COLOR: '1' }, { FORCE_COLOR: '1', NO_COLOR: '1' }].map(coloured)).toEqual([false, true, false])
  })

  test('ends quietly when the pipe is closed', () => {
    const line = `set -o pipefail; "${process.execPath}" "${BIN}" steps "${INCIDENT}" --json | head -n 1`
    expect(spawnSync('bash', ['-c', line], { encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: '{\n',
      stderr: '',
    })
  })
})

test("the library's and the engine's examples run", () => {
  const pages = ['library', 'engine'].map((page) => readFileSync(join(ROOT, `docs/${page}.md`), 'utf8'))
  const examples = [...pages.join('').matchAll(/```js\n([^]*?)```/g)]
  const outputs = examples.map(
    ([, input]) => spawnSync(process.execPath, ['--input-type=module'], { input, cwd: ROOT, encoding: 'utf8' }).stdout,
  )
  expect(outputs).toEqual([
    expect.stringMatching(/^TRUNCATED_TOOLCALL_CENSUS: sessions=17 .*\nThe output cap/),
    '{"file_path":"a.txt","content":"Hello, world"}\ncompleted\n',
  ])
})

test('a document printed in parts is the same text as one printed whole', () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.option(fc.jsonValue(), { nil: undefined })), (fields) => {
      const document = { ...fields, sessions: [{ ...fields, steps: Array(101).fill(Object.values(fields)[0]) }] }
      expect([...jsonParts(fields)].join('')).toBe(json(fields, 2))
      expect([...jsonParts(document)].join('')).toBe(json(document, 2))
    }),
  )
})
