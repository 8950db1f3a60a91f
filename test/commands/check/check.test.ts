import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { create } from 'xmlbuilder2'
import { annotationsOf, summaryOf, withoutCommands } from '../../../src/output/reporters/github.js'
import { junitOf } from '../../../src/output/reporters/junit.js'
import { safe } from '../../../src/session/format.js'
import {
  DONE,
  INCIDENT,
  ROOT,
  childOf,
  cli,
  cutWrite,
  fileWith,
  homeWith,
  scratch,
  session,
  started,
  textOf,
} from '../../support/helpers.js'

const check = (args, options = {}) => cli(['check', ...args], { cwd: scratch(), ...options })
const clean = () => started().respond(DONE).endTurn()
const elements = (xml, name) => [...create(xml).root().node.getElementsByTagName(name)]

describe('exit status', () => {
  test('0 passes, 1 fails and wins over 3, and 3 is not a pass', async () => {
    const home = await homeWith(clean())
    const broken = fileWith('not a log')
    const runs = [[home], [home, broken], [INCIDENT, broken]].map((paths) => check([...paths, '--quiet']))
    expect(runs.map(({ status, stdout }) => `${status} ${stdout}`)).toEqual([
      '0 CHECK_GATE: result=pass pass=3 fail=0 unknown=0 not_applicable=0 excused=0\n',
      '3 CHECK_GATE: result=incomplete pass=3 fail=0 unknown=0 not_applicable=0 excused=0\n',
      '1 CHECK_GATE: result=fail pass=42 fail=12 unknown=0 not_applicable=0 excused=0\n',
    ])
  })

  test.each([
    [['--model', 'absent'], 'nothing was checked'],
    [['--rules', 'AC6'], '"AC6" is not a rule'],
    [['--rules', ''], '"" is not a rule'],
    [['--rules', 'cut-rate'], 'give --max-cut-rate'],
    [['--max-cut-rate', '5'], 'such as 2%'],
    [['--update-baseline'], 'needs --baseline'],
    [['--baseline', 'absent.json'], '--update-baseline creates it'],
  ])('2 for %j', (args, message) => {
    expect(check([INCIDENT, ...args])).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    })
  })

  test('a path with no log is not a pass, and a torn tail in a given log is', async () => {
    const home = await homeWith(clean())
    expect(check([home, scratch()])).toMatchObject({ status: 3, stderr: expect.stringContaining('no session logs') })
    const torn = fileWith(`${textOf(clean())}{"type":"tur`, 'session.v3.jsonl')
    expect(check([home, torn])).toMatchObject({ status: 0, stderr: expect.stringContaining('torn tail') })
  })

  test("a parent that heard of a child's cut does not pass without that child's log", async () => {
    const parent = clean()
    const child = childOf(parent).respond(cutWrite()).endTurn()
    parent.settled(child.options.id, 'ran out of room before it finished').startTurn().respond(DONE).endTurn()
    const reasons = async (...sessions) => {
      const { status, stdout } = check([await homeWith(...sessions), '--rules', 'AC5', '--json'])
      return [status, ...JSON.parse(stdout).results.map(({ reason }) => reason)]
    }
    expect(await reasons(parent)).toEqual([1, 'child-not-read'])
    expect(await reasons(parent, child)).toEqual([1, 'nothing-dropped', 'lost'])
  })

  test('simulated logs are refused, or else marked in every format', async () => {
    const home = await homeWith(started({ simulated: true }).respond(DONE).endTurn())
    expect(check([home])).toMatchObject({ status: 2, stderr: expect.stringContaining('--allow-simulated') })
    const [junit, summary] = [join(scratch(), 'a.xml'), join(scratch(), 'a.md')]
    const run = check([home, '--allow-simulated', '--junit', junit, '--github'], {
      env: { GITHUB_STEP_SUMMARY: summary },
    })
    expect(run.status).toBe(0)
    for (const text of [run.stdout, readFileSync(junit, 'utf8'), readFileSync(summary, 'utf8')])
      expect(text).toContain('1 session is simulated')
  })

  test("the incident's corrected replay passes every rule, with its four cuts", () => {
    const emitted = join(scratch(), 'replay')
    expect(cli(['replay', INCIDENT, '--emit', emitted]).status).toBe(0)
    const { status, stdout } = check([emitted, '--rules', 'all', '--allow-simulated', '--allow-open', '--json'])
    const { totals, rules } = JSON.parse(stdout)
    expect([status, totals.truncatedToolcall, totals.lost]).toEqual([0, 4, 0])
    expect(rules.slice(0, 4).map(({ status, pass }) => `${status} ${pass}`)).toEqual(Array(4).fill('pass 4'))
  })

  test('a log is never overwritten by a report or a baseline', () => {
    const log = fileWith('{"type":"session"}\n', 'session.jsonl')
    for (const args of [
      ['--junit', log],
      ['--baseline', log, '--update-baseline'],
    ])
      expect(check([INCIDENT, ...args]).status).toBe(2)
    expect(readFileSync(log, 'utf8')).toBe('{"type":"session"}\n')
  })
})

describe('the baseline', () => {
  /** Each recording has new ids, times, titles and a new working directory. */
  function recording(run, tasks) {
    const cwd = `/tmp/run-${run}`
    const sessions = Object.entries(tasks).flatMap(([task, paths]) => {
      const root = session({ cwd, createdAt: run * 1e9 }).startTurn(`Do ${task} in ${cwd}.`)
      root.event('session/title', { title: `Title ${run}` })
      const children = paths.map((path) =>
        childOf(root, { cwd })
          .respond(cutWrite(run % 2 ? path : `${cwd}/${path}`))
          .endTurn(),
      )
      return [root.respond(DONE).endTurn(), ...children]
    })
    return homeWith(...sessions)
  }

  test('outlasts a new recording, and fails only on what is new', async () => {
    const file = join(scratch(), 'new/baseline.json')
    const against = async (run, tasks, ...more) => check([await recording(run, tasks), '--baseline', file, ...more])
    const known = { one: ['a.ts'], two: ['b.ts'] }
    expect((await against(1, known, '--update-baseline')).status).toBe(0)
    const text = readFileSync(file, 'utf8')
    expect((await against(2, { two: ['b.ts'], one: ['a.ts'] }, '--update-baseline')).status).toBe(0)
    expect(readFileSync(file, 'utf8')).toBe(text)
    expect(text.split('\n').filter((line) => line.includes('"rule"'))).toHaveLength(4)
    expect(text).not.toMatch(/tmp|Title|Do one/)

    writeFileSync(file, `\ufeff${JSON.stringify(JSON.parse(text), null, '\t').replaceAll('\n', '\r\n')}`)
    expect(await against(3, { one: ['a.ts'], two: [] })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('2 entries'),
    })
    for (const worse of [{ ...known, one: ['c.ts'] }, { ...known, one: ['a.ts', 'a.ts'] }, { three: ['a.ts'] }]) {
      const { status, stdout } = await against(4, worse, '--json')
      const fresh = JSON.parse(stdout).results.filter((result) => result.status === 'fail' && !result.excused)
      expect([status, fresh.map(({ rule }) => rule)]).toEqual([1, ['AC5', 'survived']])
    }
  })

  test('keeps the entries of rules that did not run, and accepts a ceiling only up to its value', () => {
    const file = join(scratch(), 'baseline.json')
    const run = (...args) => check([INCIDENT, '--baseline', file, '--quiet', ...args]).status
    run('--update-baseline')
    run('--update-baseline', '--rules', 'wasted-tokens', '--max-wasted-tokens', '5')
    expect(run('--max-wasted-tokens', '5')).toBe(0)
    writeFileSync(file, readFileSync(file, 'utf8').replace('128001', '128000'))
    expect(run('--max-wasted-tokens', '5')).toBe(1)
  })

  test('is not written from logs that were partly read', () => {
    const file = join(scratch(), 'baseline.json')
    expect(check([INCIDENT, fileWith('x'), '--baseline', file, '--update-baseline']).status).toBe(2)
    expect(existsSync(file)).toBe(false)
  })

  test('of version 1 always opens', async () => {
    const entry = { task: 'c41d214df5a7', subagent: null, about: 'write src/a.ts', count: 1 }
    const entries = [
      { rule: 'AC5', reason: 'lost', ...entry },
      { rule: 'survived', reason: 'died', ...entry },
    ]
    const file = fileWith(JSON.stringify({ schema: 'cutoff.baseline/1', entries }), 'baseline.json')
    expect(check([await homeWith(started().respond(cutWrite()).endTurn()), '--baseline', file]).status).toBe(0)
  })
})

describe('the config file', () => {
  test('is found, yields to flags, and places its baseline beside itself', () => {
    const cwd = scratch()
    fileWith(Buffer.from('\ufeff{"rules":["closed"],"allowOpen":true}', 'utf16le'), 'cutoff.config.json', cwd)
    const status = (...args) => check([INCIDENT, ...args], { cwd }).status
    expect([status(), status('--rules', 'ac5'), status('--no-config')]).toEqual([0, 1, 1])
    fileWith('{"baseline":"known.json"}', 'ci/gate.json', cwd)
    expect(status('--config', 'ci/gate.json', '--update-baseline')).toBe(0)
    expect(existsSync(join(cwd, 'ci/known.json'))).toBe(true)
  })

  test.each([
    ['--config', '{\n"allowOpen": true,\n}', ':3: not valid JSON'],
    ['--config', '{"alowOpen":true}', '"alowOpen"'],
    ['--config', '{"rules":["AC1","AC9"]}', 'rules[1]: "AC9" is not a rule'],
    ['--baseline', '{\n<<<<<<< HEAD\n', ':2: not valid JSON: it holds a merge conflict'],
    ['--baseline', '{"schema":"cutoff.baseline/2"}', 'schema: '],
    ['--baseline', '{"schema":"cutoff.baseline/1","entries":[{}]}', 'entries[0].rule'],
  ])('%s %j is refused with its place', (flag, text, message) => {
    const run = check([INCIDENT, flag, fileWith(text, 'bad.json')])
    expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining(message) })
    expect(run.stderr).toContain('bad.json')
  })
})

describe('reporters', () => {
  test('count an excused result once, and list it only with --all', () => {
    const args = [INCIDENT, '--rules', 'closed', '--allow-open']
    const { status, stdout } = check(args)
    expect(status).toBe(0)
    expect(stdout).toMatch(/^closed +excused +14 +0 +0 +0 +4 /m)
    expect(stdout).toContain('Excused: 4 (allow-open).')
    expect(stdout).toContain('The check passed: 4 excused, 14 passed.')
    expect(stdout).toContain('result=pass pass=14 fail=0 unknown=0 not_applicable=0 excused=4')
    expect(stdout).not.toContain('has no end')
    expect(check([...args, '--all']).stdout.match(/excused \(allow-open\)/g)).toHaveLength(4)
  })

  test('agree with each other', () => {
    const [junit, summary] = [join(scratch(), 'a.xml'), fileWith('Earlier step.\n', 'a.md')]
    const env = { GITHUB_STEP_SUMMARY: summary, GITHUB_WORKSPACE: ROOT }
    const run = check([INCIDENT, fileWith('x'), '--allow-open', '--json', '--junit', junit, '--github'], { env })
    const failed = JSON.parse(run.stdout).results.filter(({ status, excused }) => status === 'fail' && !excused)
    const xml = readFileSync(junit, 'utf8')
    expect(failed).toHaveLength(8)
    expect(elements(xml, 'failure').map((one) => one.getAttribute('message'))).toEqual(
      failed.map((one) => one.sentence),
    )
    expect(xml).toContain('<testsuites name="cutoff.check" tests="55" failures="8" errors="1" skipped="4">')
    expect(run.stderr.match(/^::error file=fixtures\/incident\/\S+,line=\d+,title=/gm)).toHaveLength(8)
    expect(readFileSync(summary, 'utf8')).toMatch(/^Earlier step.\n\n## cutoff check\n\n\*\*The check failed/)
  })

  const MARKUP = [
    '<b>',
    '&amp;',
    '&#10;',
    ']]>',
    '"',
    '|',
    '\n',
    '\r',
    '::error::',
    '##[error]',
    '%0A',
    '\x1b[31m',
    '\0',
    '[a](b)',
    '`',
    '*',
    '\\',
    ',',
    ' ',
    '字',
  ]
  const hostile = fc.array(fc.constantFrom(...MARKUP), { minLength: 1 }).map((parts) => `x${parts.join('')}x`)

  test('keep any text as text', () => {
    fc.assert(
      fc.property(hostile, (text) => {
        const result = { subject: text, rule: text, status: 'fail', sentence: text, locator: { file: text, line: 1 } }
        const report = { name: 'check', results: [result], notes: [text] }
        const xml = junitOf(report)
        const [, message] = /<failure type="fail" message="([^"<]*)">[^<]*<\/failure>/.exec(xml)
        expect(message.replace(/&#(\d+);/g, (_, point) => String.fromCharCode(point))).toBe(safe(text))
        expect(annotationsOf(report, String)).toMatch(
          /^::error file=[^:,\n]+,line=1,title=[^:,\n]+::.*\n::notice .*\n$/,
        )
        expect(annotationsOf(report, String)).not.toMatch(/##\[|%0A/)
        const cells = summaryOf(report).trim().split('\n').at(-1).split('|')
        expect(cells).toHaveLength(7)
        expect(cells.join('')).not.toMatch(/[<>[\]`*\\]/)
        expect(cells[4].trim().replace(/&#(\d+);/g, (_, point) => String.fromCharCode(point))).toBe(safe(text))
        expect(JSON.parse(withoutCommands(JSON.stringify(text)))).toBe(text)
      }),
    )
  })

  test('write no character that XML forbids', () => {
    const xml = junitOf({ name: 'check', results: [{ subject: 'a\ud800b\uffff😀', rule: 'r', status: 'pass' }] })
    expect(elements(xml, 'testcase')[0].getAttribute('name')).toBe('a\ufffdb\ufffd😀')
  })

  test('make no link or mention in the summary', () => {
    const notes = ['See ![x](https://example.com/a_b), @name']
    expect(summaryOf({ name: 'check', results: [], notes })).toContain('&#93;(`https://example.com/a_b`), `@name`')
  })

  test('let no label act on a terminal or a runner', async () => {
    const child = childOf(started(), { label: '::error::x \x1b[31m ##[error]y' })
    const home = await homeWith(
      child.respond(cutWrite(`${'long '.repeat(9)}::stop-commands::${'z'.repeat(30)}`)).endTurn(),
    )
    const { stdout } = check([home], { env: { COLUMNS: '50' } })
    expect(stdout).toContain(':stop-commands::')
    expect(stdout.replaceAll('\x1b', '##[')).not.toMatch(/^\s*::|##\[/m)
  })
})

describe('the workflow in the docs', () => {
  const [, workflow] = /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/check.md'), 'utf8'))

  test.skipIf(spawnSync('actionlint', ['-version']).error)('passes actionlint', () => {
    expect(spawnSync('actionlint', ['-'], { input: workflow, encoding: 'utf8' })).toMatchObject({
      status: 0,
      stdout: '',
    })
  })

  test('has a command that runs', () => {
    const args = /cutoff check recordings (.*)/.exec(workflow)[1].split(' ')
    expect(check([INCIDENT, ...args])).toMatchObject({ status: 1, stderr: '' })
  })
})
