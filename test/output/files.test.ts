import { spawnSync } from 'node:child_process'
import { readFileSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { writeFile, writeFiles } from '../../src/output/files.js'
import { annotationsOf } from '../../src/output/reporters/github.js'
import { BIN, INCIDENT, cli, fileWith, scratch } from '../support/helpers.js'

const inShell = (script, ...args) =>
  spawnSync('sh', ['-c', script, join(scratch(), 'stdout'), process.execPath, BIN, ...args], { encoding: 'utf8' })

describe.skipIf(process.platform === 'win32')('on POSIX', () => {
  test.each([
    ['census', INCIDENT, '--json'],
    ['steps', INCIDENT, '--format', 'csv'],
    ['check', '--help'],
  ])('%s fails when its output does not fit', (...args) => {
    expect(inShell('ulimit -f 1; exec "$@" > "$0"', ...args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('standard output: not written in full'),
    })
  })

  test.each([
    ['salvage', '--out'],
    ['replay', '--emit'],
    ['compare', '--save'],
    ['evidence', '--include-content', '--out'],
  ])('only its owner can read what %s %s writes', (command, ...flags) => {
    const out = scratch()
    inShell('umask 022; exec "$@"', command, INCIDENT, ...flags, join(out, 'new'))
    const stats = readdirSync(out, { recursive: true }).map((name) => statSync(join(out, name)))
    expect(new Set(stats.filter((one) => one.isFile()).map(({ mode }) => mode & 0o777))).toEqual(new Set([0o600]))
  })

  test('--junit leaves alone the baseline of the same run, under another name', () => {
    const [folder, alias] = [scratch(), join(scratch(), 'alias')]
    symlinkSync(folder, alias)
    const run = cli([
      'check',
      INCIDENT,
      '--baseline',
      join(folder, 'a'),
      '--update-baseline',
      '--junit',
      join(alias, 'a'),
    ])
    expect([run.status, readFileSync(join(folder, 'a'), 'utf8')]).toEqual([2, expect.stringContaining('baseline/1')])
  })
})

test('--junit replaces its own report, and no other', () => {
  const other = '<?xml version="1.0"?>\n<testsuites name="vitest"/>\n'
  const [own, kept] = [join(scratch(), 'a.xml'), fileWith(other, 'b.xml')]
  expect([own, own, kept].map((file) => cli(['check', INCIDENT, '--junit', file]).status)).toEqual([1, 1, 2])
  expect(readFileSync(kept, 'utf8')).toBe(other)
})

test.each([
  ['in a folder', (folder) => writeFiles(folder, [{ path: 'a', content: 'ours' }])],
  ['by name', (folder) => writeFile(join(folder, 'a'), 'ours', { mayReplace: (file) => statSync(file).size === 0 })],
])('a file that arrives while one is written %s is left alone', async (_, start) => {
  const folder = scratch()
  const writing = start(folder)
  writeFileSync(join(folder, 'a'), 'theirs')
  await expect(writing).rejects.toThrow('left alone')
  expect([readdirSync(folder), readFileSync(join(folder, 'a'), 'utf8')]).toEqual([['a'], 'theirs'])
})

test.each([
  [9, [9, 10, 9], 0],
  [10, [10, 10, 10], 1],
  [37, [10, 10, 10], 3],
])('of %i annotations of each level, no more are printed than GitHub shows', (length, counts, totals) => {
  const many = (item) => Array.from({ length }, () => item)
  const result = { rule: 'AC5', status: 'fail', subject: 's', sentence: 'Lost.' }
  const results = [...many(result), ...many({ ...result, excused: 'baseline' })]
  const problems = many({ file: 'f', severity: 'damaged', message: 'm' })
  const lines = annotationsOf({ name: 'check', results, problems }, String).split('\n')
  const countOf = (text) => lines.filter((line) => line.includes(text)).length
  expect([['::error', '::notice', '::warning'].map(countOf), countOf(`of ${length}.`)]).toEqual([counts, totals])
})
