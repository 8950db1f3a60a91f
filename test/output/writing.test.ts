// A limit on file size stands in for a full disk: both cut a write short, and then fail the next.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { BIN, INCIDENT, cli, fileWith, scratch } from '../support/helpers.js'

const WRITERS = [
  ['salvage', (out) => ['salvage', INCIDENT, '--out', out]],
  ['replay --emit', (out) => ['replay', INCIDENT, '--emit', out]],
  ['evidence', (out) => ['evidence', INCIDENT, '--out', out]],
  ['an extract', (out) => ['extract', '9b9ae011', '--in', INCIDENT, '--out', out]],
  ['a baseline', (out) => ['check', INCIDENT, '--baseline', join(out, 'baseline.json'), '--update-baseline']],
  ['a JUnit report', (out) => ['check', INCIDENT, '--junit', join(out, 'report.xml')]],
  ['a saved side', (out) => ['compare', INCIDENT, '--save', join(out, 'side.json')]],
]

const sizesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, statSync(join(folder, name)).size]),
  )

const onFullDisk = (args) =>
  spawnSync('sh', ['-c', 'ulimit -f 1; exec "$@"', 'sh', process.execPath, BIN, ...args], { encoding: 'utf8' })

/** Makes the first write to a file stop halfway and hang, as on a slow disk, and says so. */
const SLOW_DISK = fileWith(
  `const fs = require('node:fs')
  fs.writeFile = (file, content) => {
    fs.writeSync(file, content.slice(0, content.length / 2))
    setInterval(() => {}, 1000)
    process.send('halfway')
  }`,
  'slow-disk.cjs',
)

describe.skipIf(process.platform === 'win32').each(WRITERS)('%s', (_, argsFor) => {
  test('is whole or absent on a full disk, and the error names the file', () => {
    const [good, full] = [scratch(), scratch()]
    cli(argsFor(good))
    const { status, stderr } = onFullDisk(argsFor(full))
    expect([status, stderr]).toEqual([2, expect.stringMatching(new RegExp(`${full}.*: not written`))])
    expect(sizesIn(good)).toMatchObject(sizesIn(full))
  })

  test('is absent after an interrupt', async () => {
    const out = scratch()
    const stdio = ['ignore', 'ignore', 'ignore', 'ipc']
    const child = spawn(process.execPath, ['--require', SLOW_DISK, BIN, ...argsFor(out)], { stdio })
    const exit = once(child, 'exit')
    await Promise.race([once(child, 'message'), exit])
    child.kill('SIGINT')
    expect([await exit, sizesIn(out)]).toEqual([[null, 'SIGINT'], {}])
  })
})

test.skipIf(process.platform === 'win32')('a file that cannot be replaced stays as it was', () => {
  const file = fileWith('earlier', 'report.xml')
  expect(onFullDisk(['check', INCIDENT, '--junit', file]).status).toBe(2)
  expect(readFileSync(file, 'utf8')).toBe('earlier')
})
