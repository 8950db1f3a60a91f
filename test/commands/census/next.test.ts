// The commands that the census suggests, run through a shell as they are printed.
import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { HARNESSES } from '../../../src/harnesses/index.js'
import { command } from '../../../src/output/text.js'
import {
  BIN,
  DONE,
  childOf,
  cli,
  code,
  cutWrite,
  fileWith,
  homeWith,
  scratch,
  started,
  textOf,
  write,
} from '../../support/helpers.js'
import { WRITERS, cutAt, folderOf } from '../../support/writers.js'

const commandsIn = (stdout) => stdout.match(/(?<=^(?:Next|Then): ).*/gm) ?? []

const bin = scratch()
writeFileSync(join(bin, 'cutoff'), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, { mode: 0o755 })

/** The name of each suggested command, once all have run without a complaint. */
function follow(args, { cwd = scratch(), HOME = scratch() } = {}) {
  const lines = commandsIn(cli(args, { cwd, env: { HOME } }).stdout)
  for (const line of lines) {
    const env = { HOME, PATH: `${bin}:${process.env.PATH}` }
    const { status, stderr } = spawnSync(line, { shell: true, cwd, env, encoding: 'utf8' })
    expect({ line, status, stderr }).toEqual({ line, status: 0, stderr: '' })
  }
  return lines.map((line) => line.split(' ')[1]).join(' ')
}

const salvaged = (cwd, out = 'rescued') => JSON.parse(readFileSync(join(cwd, out, 'manifest.json'), 'utf8')).files
const lost = (options, path) => started(options).respond(cutWrite(path)).endTurn()
const failing = (code, message) => started().respond({ finish: { code, message } }).endTurn('error')

const FOLDERS = {
  dsh: '.dsh/sessions',
  'qwen-code': '.qwen/projects',
  'claude-code': '.claude/projects',
  pi: '.pi/agent/sessions',
  opencode: '.local/share/opencode',
  codex: '.codex/sessions',
}

/** Each of these harnesses lost a file of its own. */
function machineWith(names) {
  const HOME = scratch()
  for (const name of names) {
    const log = WRITERS[name](`${name}-id`).prompt()
    log.say(cutAt({ path: `${name}.ts`, content: code(4000), cut: true }))
    cpSync(folderOf(log), join(HOME, FOLDERS[name]), { recursive: true })
  }
  return HOME
}

describe('the next commands', () => {
  test.each([
    ['a clean home', () => started().respond(DONE).endTurn(), 'steps'],
    [
      'a recovered file',
      () =>
        lost()
          .startTurn('Again.')
          .respond({ calls: [write('src/a.ts', code(6000))] }),
      'tune relay evidence',
    ],
    ['an overflow', () => failing('CONTEXT_WINDOW_EXCEEDED', 'maximum context length'), 'context evidence'],
    ['a dropped connection', () => failing('TRANSPORT', 'reset'), 'steps evidence'],
  ])('follow the need of %s', async (_, log, names) => {
    expect(follow(['census', await homeWith(log())])).toBe(names)
  })

  test('keep an awkward path and the filters, and write over nothing', async () => {
    const cwd = scratch()
    const folder = '-it\'s $HOME; "日志" *!\t\n~'
    const parent = started({ id: 'parent' })
    const child = childOf(parent, { model: 'big model' }).respond(cutWrite('kept.ts')).endTurn()
    cpSync(await homeWith(parent, child, lost({ model: 'big model' })), join(cwd, folder), { recursive: true })
    for (const file of ['rescued/manifest.json', 'evidence/issue.md']) fileWith('mine', file, cwd)
    const filters = [
      '--parent',
      'par',
      '--model',
      'big m',
      '--since',
      '2026-09-22 01:00',
      '--tz',
      '-08:00',
      '--no-cache',
    ]
    const HOME = scratch()
    expect(follow(['census', ...filters, '--', folder], { cwd, HOME })).toBe('salvage tune relay evidence')
    expect(salvaged(cwd, 'rescued-2')).toMatchObject([{ path: 'kept.ts' }])
    expect(existsSync(join(HOME, '.cache'))).toBe(false)
  })

  test('keep an id, and where to look for it', async () => {
    const [cwd, home] = [scratch(), await homeWith(lost({ id: 'wanted' }, 'kept.ts'), lost())]
    expect(follow(['census', 'want', '--in', home], { cwd })).toBe('salvage tune relay evidence')
    expect(salvaged(cwd)).toMatchObject([{ path: 'kept.ts' }])
  })

  test.each(HARNESSES)('run on the home of $name', ({ name }) => {
    expect(follow([], { HOME: machineWith([name]) })).toMatch(
      name === 'qwen-code' ? /tune relay evidence$/ : /^salvage tune relay evidence$/,
    )
  })

  test('are not given for a pipe, which they could not read', () => {
    const { stdout } = cli(['census', '-'], { input: textOf(lost()) })
    expect([commandsIn(stdout), stdout]).toEqual([[], expect.stringContaining('A pipe cannot be read again')])
  })

  test('hand any word to the program as it was', () => {
    const unit = fc.constantFrom(...'a-.~%\\\'"`$!*#&;(){}[] \t\n\r\x1b\u202e日😀')
    const words = fc.sample(fc.string({ unit }), 300).map((word) => word.replace(/\n+$/, ''))
    const line = command(words).replace('cutoff', "printf '%s\\0'")
    expect(line).toMatch(/^[ -~日😀]*$/u)
    for (const shell of ['sh', 'bash'])
      expect(spawnSync(line, { shell, encoding: 'utf8' }).stdout.split('\0').slice(0, -1)).toEqual(words)
  })
})

describe('cutoff with no command', () => {
  test('names every home, and its salvage covers them all', () => {
    const [cwd, HOME] = [scratch(), machineWith(['dsh', 'pi', 'opencode', 'codex'])]
    mkdirSync(join(HOME, FOLDERS['claude-code']), { recursive: true })
    const { stdout, stderr, status } = cli([], { env: { HOME, COLUMNS: '200' } })
    expect([status, stderr]).toEqual([0, ''])
    expect(stdout).toMatch(/^4 files lost in 4 attempts[^]*CENSUS: sessions=4 max_tokens=4 /)
    const rows = [...stdout.matchAll(/^([a-z-]+) +(\d) +(\d) +(\/.*)$/gm)]
    expect(rows.map((row) => row.slice(1, 4).join(' '))).toEqual([
      'dsh 1 1',
      'claude-code 0 0',
      'pi 1 1',
      'opencode 1 1',
      'codex 1 1',
    ])
    for (const [, name, , , folder] of rows) expect(folder).toContain(join(HOME, FOLDERS[name]))
    follow([], { cwd, HOME })
    expect(
      salvaged(cwd)
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['codex.ts', 'dsh.ts', 'opencode.ts', 'pi.ts'])
  })

  test("takes the census's options, while cutoff census still reads one home", () => {
    const env = { HOME: machineWith(['dsh', 'pi']) }
    const printed = (...args) => JSON.parse(cli([...args, '--json'], { env }).stdout)
    expect(printed().homes).toMatchObject([
      { harness: 'dsh', sessions: 1 },
      { harness: 'pi', sessions: 1 },
    ])
    expect(printed('--harness', 'pi').homes).toMatchObject([{ harness: 'pi' }])
    expect(printed('census').sessions).toMatchObject([{ harness: 'dsh' }])
    expect(printed('census', 'pi-id').sessions).toMatchObject([{ harness: 'pi' }])
    expect(cli(['--json', 'census'], { env })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('command before'),
    })
  })

  test('points to the demo when there is no log, but not when one is unreadable', () => {
    const HOME = scratch()
    const none = { status: 2, stdout: '', stderr: expect.stringMatching(/no harness's session logs[^]*cutoff demo/) }
    expect(cli([], { env: { HOME } })).toMatchObject(none)
    mkdirSync(join(HOME, FOLDERS.dsh), { recursive: true })
    expect(cli([], { env: { HOME } })).toMatchObject(none)
    fileWith('junk\n', `${FOLDERS.dsh}/p/s/session.jsonl`, HOME)
    expect(cli([], { env: { HOME } })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('not a session log'),
    })
  })
})
