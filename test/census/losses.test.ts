import { expect, test } from 'vitest'
import { census } from '../../src/index.js'
import {
  DONE,
  INCIDENT,
  T0,
  bash,
  censusOf,
  childOf,
  code,
  cut,
  cutWrite,
  edit,
  session,
  started,
  unclosed,
  write,
} from '../support/helpers.js'

const DROPPED = { code: 'TRANSPORT', message: 'reset' }
const LATER = { createdAt: T0 + 3_600_000 }

const inBrief = ({ kind, path, delivery, chars, attempts }) =>
  `${kind} ${path} ${delivery} ${chars} x${attempts.length}`
const lossesOf = async (...builders) => (await censusOf(...builders)).losses.map(inBrief)

test('the incident is 2 files in 4 attempts', async () => {
  const { losses } = await census([INCIDENT])
  expect(
    losses.map(({ path, attempts, best }) => [path, attempts.map(({ session }) => session.slice(0, 4)), best]),
  ).toEqual([
    ['ops/create_cluster.sh', ['6c14', '221c'], 0],
    ['ops/preflight_gate.py', ['9b9a', '9b23'], 1],
  ])
})

test('one file is one loss, however it is spelled and whichever session tried it', async () => {
  const parent = started().respond(cutWrite('a.ts', 900)).endTurn()
  const child = childOf(parent).respond(cutWrite('/srv/app/./a.ts', 700))
  const again = started(LATER).respond(cutWrite('x/../a.ts', 800))
  const elsewhere = started({ cwd: '/srv/other' }).respond(cutWrite('a.ts', 600))
  const simulated = started({ simulated: true }).respond(cutWrite('a.ts', 500))
  expect(await lossesOf(parent, child, again, elsewhere, simulated)).toEqual([
    'file a.ts lost 900 x3',
    'file a.ts lost 600 x1',
    'file a.ts lost 500 x1',
  ])
})

test("the best attempt is for the latest task, and is a file's start, no repetition, whole and long", async () => {
  const bestOf = async (...builders) => (await censusOf(...builders)).losses.map(({ chars }) => chars)
  const after = (...calls) => calls.reduce((log, call) => log.respond(cut(call)), started())
  const long = unclosed(write('a.ts', code(900)))
  const otherTask = (call) => session(LATER).startTurn('Do something else.').respond(cut(call))
  expect(await bestOf(after(write('a.ts', code(100)), long))).toEqual([100])
  expect(await bestOf(after(long, edit('a.ts', 'old', code(2000))))).toEqual([900])
  expect(await bestOf(after(long, unclosed(write('a.ts', 'again and '.repeat(900)))))).toEqual([900])
  expect(await bestOf(after(long), otherTask(unclosed(write('a.ts', code(50)))))).toEqual([50])
  expect(await bestOf(after(long), otherTask({ name: 'write', args: '{"file_path":"a.ts","co' }))).toEqual([900])
})

test('what is surely missing comes first: files by size, then edits, calls and answers', async () => {
  const log = started()
    .respond(cutWrite('doubted.ts', 9000))
    .respond({ calls: [edit('doubted.ts', 'a', 'b')] })
    .respond(cut(unclosed(bash(code(4000)))))
    .respond(cut(unclosed(edit('c.ts', 'old', code(3000)))))
    .respond(cutWrite('big.ts', 2000))
    .respond(cutWrite('small.ts', 100))
    .respond({ ...cut(), text: code(5000) })
  expect(await lossesOf(log)).toEqual([
    'file big.ts lost 2000 x1',
    'file small.ts lost 100 x1',
    'edit c.ts lost 3000 x1',
    'call null lost 4000 x1',
    'answer null partial 5000 x1',
    'file doubted.ts unknown 9000 x1',
  ])
})

test('calls that name no file are one loss only when they start alike', async () => {
  const nameless = (text) => cut({ name: 'write', args: JSON.stringify({ content: text }).slice(0, -2) })
  const log = started()
    .respond(nameless(code(500)))
    .respond(nameless(code(600)))
    .respond(nameless(`# Notes\n${code(292)}`))
  expect(await lossesOf(log)).toEqual(['file null lost 600 x2', 'file null lost 300 x1'])
})

test('a patch is a file only if it adds just one', async () => {
  const patch = (...names) => ({
    name: 'apply_patch',
    args: { input: `*** Begin Patch\n${names.map((name) => `*** Add File: ${name}\n+text\n`).join('')}` },
  })
  const { losses } = await censusOf(started().respond(cut(patch('a'), unclosed(patch('b', 'c', 'd')))))
  expect(losses).toMatchObject([
    { kind: 'file', path: 'a', otherFiles: 0 },
    { kind: 'edit', path: 'd', otherFiles: 2 },
  ])
})

test('a write that a failed attempt lost counts; a recovery, a read, a cancel and an answer that went on do not', async () => {
  const begun = (path, finish) => ({ calls: [unclosed(write(path, code(300)))], finish })
  const log = started()
    .respond(begun('retried.ts', DROPPED))
    .respond(cut(unclosed(write('redone.ts', code(300))), { name: 'read', args: { file_path: 'x' } }))
    .respond({ ...cut(), text: 'And then' })
    .respond({ calls: [write('retried.ts', code(400)), write('redone.ts', code(400))] })
    .respond(DONE)
    .respond(begun('dropped.ts', DROPPED))
  const running = started({ version: 0 }).respond(begun('running.ts', 'unfinished'))
  const cancelled = started().respond(begun('cancelled.ts', 'cancelled'))
  expect(await lossesOf(log, running, cancelled)).toEqual(['file dropped.ts lost 300 x1'])
})
