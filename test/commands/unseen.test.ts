// What the logs cannot show is said, and never counts for or against a side.
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { writeTranscripts } from '../../bench/transcripts/home.js'
import { census, check, compare } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import {
  DONE,
  INCIDENT,
  bash,
  cli,
  code,
  fileWith,
  homeWith,
  scratch,
  started,
  textOf,
  unclosed,
  write,
} from '../support/helpers.js'

test.each([
  ['qwen-code', [/unusual cap/]],
  ['claude-code', [/left open/]],
  ['codex', []],
])('the cuts that a log of %s cannot show are named once', async (harness, words) => {
  const home = scratch()
  writeTranscripts(home, { harness, seed: 1, sessions: 2, decodedBytes: 1, cutShare: 0 })
  const expected = words.map((one) => expect.stringMatching(one))
  expect((await census([home])).blindSpots).toEqual(expected)
  expect((await check([home])).blindSpots).toEqual(expected)
  for (const command of ['census', 'check'])
    for (const one of words) expect(cli([command, home], { env: { COLUMNS: '200' } }).stdout).toMatch(one)
})

test('an early Codex has a blind spot', async () => {
  const header = {
    timestamp: '2026-09-01T00:00:00.000Z',
    type: 'session_meta',
    payload: { id: 'a', cli_version: '0.118.0' },
  }
  expect((await census([fileWith(`${JSON.stringify(header)}\n`, 'a.jsonl')])).blindSpots).toEqual([
    expect.stringContaining('before 0.177'),
  ])
})

test('a gate does not pass logs that a SQLite store may have left stale', async () => {
  const home = await homeWith(started().respond(DONE).endTurn())
  expect(cli(['check', home]).status).toBe(0)
  mkdirSync(join(home, '.segments'))
  expect(cli(['check', home])).toMatchObject({ status: 3, stderr: expect.stringContaining('ZIP export') })
})

test('a saved census loses as many files to failed attempts as its logs do', async () => {
  const dropped = { calls: [unclosed(write('a.ts', code(3000)))], finish: { code: 'TRANSPORT', message: 'Reset.' } }
  const home = await homeWith(
    ...Array.from({ length: 8 }, (_, id) =>
      started({ id: `s${id}` })
        .respond(dropped)
        .respond(DONE)
        .endTurn(),
    ),
  )
  const { losses, ...earlier } = await census([home])
  const lostWork = async (saved) => {
    const { pairs } = await compare(fileWith(JSON.stringify(saved), 'saved.json'), home)
    const { a, b } = pairs[0].measures.find(({ name }) => name === 'lost-work')
    return [a.count, b.count]
  }
  expect(await lostWork({ ...earlier, losses })).toEqual([8, 8])
  expect(await lostWork(earlier)).toEqual([0, 0])
})

test('a spoiled line is damage however the log was packed afterwards', async () => {
  const sound = textOf(
    started()
      .respond({ calls: [bash('ls', { result: 'one two' })] })
      .respond(DONE)
      .endTurn(),
  )
  const text = Buffer.from(sound.replace('one two', 'one "two'))
  for (const stored of [text, await compressBatches([text]), zipSync({ 'session.v3.jsonl': text })])
    expect((await census([fileWith(stored, 'log')])).totals.damaged).toBe(1)
  expect(cli(['census', fileWith(text, 'log')]).status).toBe(3)
})

test("evidence does not show the poster's time zone unless asked to", () => {
  const issueWith = (...flags) => {
    const out = scratch()
    cli(['evidence', INCIDENT, '--out', out, ...flags], { env: { TZ: 'Asia/Kathmandu' } })
    return readFileSync(join(out, 'issue.md'), 'utf8')
  }
  expect(issueWith()).not.toContain('05:45')
  expect(issueWith('--tz', 'Asia/Kathmandu')).toContain('+05:45')
})

test('salvage says which logs it did not read, and why a used folder will not do', async () => {
  const [user, out] = [scratch(), scratch()]
  writeTranscripts(join(user, '.pi/agent'), { harness: 'pi', seed: 1, sessions: 1, decodedBytes: 1, cutShare: 1 })
  const salvage = (...args) => cli(['salvage', '--out', out, ...args], { env: { HOME: user, DSH_HOME: INCIDENT } })
  expect(salvage(INCIDENT, '--harness', 'pi').stdout).toBe('No session passes the filters.\n')
  expect(salvage().stdout).toContain('The logs of pi were not read')
  expect(salvage('--apply', '--into', scratch()).stdout).toContain('The logs of pi were not read')
  expect(salvage('--harness', 'pi')).toMatchObject({ status: 2, stderr: expect.stringContaining('from other logs') })
})
