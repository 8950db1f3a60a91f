// An id in place of a path.
import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { census } from '../../src/index.js'
import {
  DONE,
  INCIDENT,
  childOf,
  cli,
  code,
  cutWrite,
  fileWith,
  homeWith,
  scratch,
  started,
  write,
} from '../support/helpers.js'

const idsOf = ({ sessions }) => sessions.map(({ id }) => id)

function family() {
  const parent = started({ id: 'session-parent' })
  const cut = childOf(parent, { id: 'cut-child' }).respond(cutWrite('a.ts', 900)).endTurn()
  const again = childOf(parent, { id: 'next-child' }, cut).respond({ calls: [write('a.ts', code(2000))] })
  return homeWith(parent, cut, again.respond(DONE).endTurn(), started({ id: 'stranger' }).respond(cutWrite()))
}

test('an id selects its session and the descendants, and recovery is looked for in all the family', async () => {
  const options = { in: [await family()] }
  expect(idsOf(await census(['pare'], options))).toEqual(['session-parent', 'cut-child', 'next-child'])
  expect(await census(['cut-'], options)).toMatchObject({
    sessions: [{ id: 'cut-child', missingRelatives: [] }],
    totals: { recovered: 1, lost: 0 },
  })
})

test('ids and paths mix, and one that is not found stops no other', async () => {
  const other = await homeWith(started({ id: 'elsewhere' }))
  const result = await census(['stranger', other, 'absent'], { in: [await family()] })
  expect(idsOf(result)).toEqual(['elsewhere', 'stranger'])
  expect(result.problems).toMatchObject([{ file: 'absent', severity: 'unreadable' }])
})

test.each([
  ['9b', /starts 2 session ids/],
  ['6c', /no such file, and it is too short to stand for the session 6c1466c6/],
  ['9b9ae0l1', /no such file, and no session id .*did you mean 9b9ae011/],
])('%s is refused', (prefix, message) => {
  expect(cli(['check', prefix, '--in', INCIDENT])).toMatchObject({ status: 2, stderr: expect.stringMatching(message) })
})

test('the id of an unreadable log gives the reason', async () => {
  const home = await family()
  fileWith('junk\n', 'sessions/--p--/broken/session.jsonl', home)
  await expect(census(['broken'], { in: [home] })).rejects.toThrow(/not a session log/)
})

test.each([
  ['census', [], ({ totals }) => totals.sessions, 1],
  ['salvage', ['--out', 'out'], ({ files }) => files.length, 1],
  ['replay', ['--policy', 'dsh'], ({ replays }) => replays.length, 1],
  ['tune', [], ({ models }) => models[0].cuts, 1],
  ['check', [], ({ totals }) => totals.lost, 1],
  ['compare', ['--save', 'saved.json'], ({ sessions }) => sessions.length, 1],
  ['compare', ['b957e957'], ({ schema }) => schema, 'cutoff.compare/1'],
  ['evidence', [], ({ totals }) => totals.sessions, 18],
])('%s %j takes an id, from the home or from --in', (name, flags, figure, expected) => {
  const runs = [
    cli([name, '9b9ae011', ...flags, '--json'], { cwd: scratch(), env: { DSH_HOME: INCIDENT } }),
    cli([name, '9b9ae011', ...flags, '--json', '--in', INCIDENT], { cwd: scratch() }),
  ]
  expect(runs.map(({ stdout }) => figure(JSON.parse(stdout)))).toEqual([expected, expected])
})

test('evidence of an id is verified by that id, and by the command that it prints', async () => {
  const [home, cwd] = [await family(), scratch()]
  const { stdout } = cli(['evidence', 'cut-child', '--in', home, '--out', 'out'], { cwd })
  const printed = /cutoff (evidence --verify .*)/.exec(stdout)[1].split(' ')
  for (const args of [printed, ['evidence', '--verify', 'out/evidence.json', 'cut-child', '--in', home]])
    expect(cli(args, { cwd })).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Verified/) })
})

test('a file of that name wins over an id', async () => {
  const cwd = scratch()
  cpSync(await homeWith(started({ id: 'local' })), join(cwd, '9b9ae011'), { recursive: true })
  const read = () =>
    idsOf(JSON.parse(cli(['census', '9b9ae011', '--json'], { cwd, env: { DSH_HOME: INCIDENT } }).stdout))
  expect(read()).toEqual(['local'])
  rmSync(join(cwd, '9b9ae011'), { recursive: true })
  expect(read()).toEqual([expect.stringMatching(/^9b9ae011-/)])
})
