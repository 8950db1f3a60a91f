import { expect, test } from 'vitest'
import { replay } from '../../../src/index.js'
import {
  CAP,
  DONE,
  bash,
  cli,
  code,
  cut,
  cutWrite,
  edit,
  homeWith,
  started,
  unclosed,
  write,
} from '../../support/helpers.js'

const replayed = async (log, options = { policy: 'corrected' }) =>
  (await replay([await homeWith(log)], options)).replays[0]
const ended = (response, options) => started(options).respond(response).endTurn()

test('complete calls need nothing beyond the log', async () => {
  const result = await replayed(ended(cut(write('a', 'x', { id: 'one' }), bash('make', { id: 'two' }))))
  expect(result).toMatchObject({
    outcome: 'completed',
    basis: 'recorded',
    estimated: false,
    delivered: 2,
    outputTokens: CAP,
  })
  expect(result).toMatchObject({ executedCalls: ['one', 'two'], reportedCalls: [], largestDeliverableChars: null })
})

test('a later, larger write witnesses the size; a smaller one does not', async () => {
  const then = (chars) =>
    ended(cutWrite())
      .startTurn('Again.')
      .respond({ calls: [write('src/a.ts', code(chars))] })
      .endTurn()
  expect(await replayed(then(7000))).toMatchObject({
    basis: 'witnessed',
    delivered: 1,
    work: [{ streamedChars: 5000, sizeChars: 7000 }],
  })
  expect(await replayed(then(4000))).toMatchObject({ basis: 'assumed', work: [{ sizeChars: 10_000 }] })
})

test.each([
  ['file', cutWrite(), {}],
  ['answer', { ...cut(), text: code(6000) }, {}],
  ['file, with escalation', cutWrite(), { escalate: true }],
])('the largest %s that is said to land does, and a larger one does not', async (_, response, more) => {
  const sized = (size) => replayed(ended(response, { contextWindow: null }), { policy: 'corrected', size, ...more })
  const largest = (await sized(undefined)).largestDeliverableChars
  expect(await sized(largest)).toMatchObject({ outcome: 'completed', delivered: 1 })
  expect(await sized(largest + 1)).toMatchObject({ outcome: 'incomplete', delivered: 0 })
})

test('the bounds can be set', async () => {
  const result = await replayed(ended(cutWrite()), { policy: 'corrected', maxCallCuts: 0 })
  expect(result).toMatchObject({ outcome: 'incomplete', continuations: 0, delivered: 0 })
  expect(result.discardedTokens).toBeGreaterThan(CAP * 0.8)
})

test('the logged cap is respected unless escalation is allowed', async () => {
  const { replays } = await replay([await homeWith(ended(cutWrite()))])
  expect(replays.map((one) => [one.policy, one.outcome, one.escalatedTo, one.discardedTokens])).toEqual([
    ['dsh', 'max-tokens', null, CAP],
    ['qwen-code', 'completed', null, CAP],
    ['corrected', 'completed', null, 0],
    ['corrected', 'completed', 64_000, CAP],
  ])
})

test.each([
  ['a full window', { outputTokens: 1, promptTokens: 99_999 }, 1],
  ["the server's cap", { outputTokens: 900, promptTokens: 100 }, 0],
])('%s is not met by escalation', async (_, usage, compactions) => {
  const result = await replayed(ended({ ...cutWrite('a', 2000), usage }), { escalate: true })
  expect(result).toMatchObject({ outcome: 'completed', delivered: 1, escalatedTo: null, compactions })
})

test.each([
  ['a command', unclosed(bash(code(5000), { id: 'c' }))],
  ['a write with no path', { id: 'c', name: 'write', args: `{"content":"${'x'.repeat(5000)}` }],
  [
    'an edit cut in its old text',
    { id: 'c', name: 'edit', args: `{"file_path":"a","old_string":"${'x'.repeat(5000)}` },
  ],
  ['an edit with a huge old text', unclosed({ ...edit('a', code(5000), 'new'), id: 'c' })],
  ['a write with no arguments', { id: 'c', name: 'write', args: '' }],
  [
    'a write that the adapter repaired',
    { ...cutWrite().calls[0], id: 'c', repaired: '{"file_path":"a","content":"x"}' },
  ],
])('%s is reported, never run as it was, and delivered', async (_, call) => {
  expect(await replayed(ended(cut(call)))).toMatchObject({
    executedCalls: [],
    reportedCalls: ['c'],
    delivered: 1,
    outcome: 'completed',
  })
})

test.each([
  [
    'steered past the cut',
    () =>
      started()
        .respond(cutWrite())
        .input('Steer.')
        .respond({ calls: [write('src/a.ts', code(5000))] })
        .endTurn(),
  ],
  [
    'masked',
    () =>
      started()
        .respond({ ...cutWrite(), finish: 'stop' })
        .respond({ calls: [write('src/a.ts', code(5000))] })
        .respond(DONE)
        .endTurn(),
  ],
])('dsh reproduces a turn that was %s', async (_, build) => {
  const { recorded, replays } = await replay([await homeWith(build())], { policy: 'dsh' })
  const { outcome, requests, outputTokens, delivered } = recorded[0]
  expect([delivered, requests > 1]).toEqual([1, true])
  expect(replays[0]).toMatchObject({ outcome, requests, outputTokens, delivered, basis: 'recorded' })
})

test('cut text that the turn went on to finish was delivered', async () => {
  const log = started()
    .respond({ ...cut(), text: code(6000) })
    .input('Go on.')
    .respond(DONE)
    .endTurn()
  const { recorded, replays } = await replay([await homeWith(log)], { policy: 'dsh' })
  expect([recorded[0], replays[0]]).toMatchObject([{ delivered: 1, recoveredLater: 0 }, { delivered: 1 }])
})

test('dsh does not reproduce a harness that went on by itself', async () => {
  const log = started()
    .respond(cutWrite())
    .respond({ calls: [write('src/a.ts', code(5000))] })
    .respond(DONE)
    .endTurn('completed')
  expect(await replayed(log, { policy: 'dsh' })).toMatchObject({ outcome: 'max-tokens', requests: 1, delivered: 0 })
})

test('a call that is no write is sized by all that streamed', async () => {
  const args = `{"rows":[${'1,'.repeat(3000)}`
  expect((await replayed(ended(cut({ name: 'upload', args })))).work).toMatchObject([
    { streamedChars: 6009, sizeChars: 12_018 },
  ])
})

test('a file whose text closed before the cut is all in the log', async () => {
  const args = JSON.stringify(write('a', code(5000)).args).slice(0, -1)
  const result = await replayed(ended(cut({ name: 'write', args })))
  expect(result).toMatchObject({ basis: 'recorded', delivered: 1, work: [{ sizeChars: 5000 }] })
})

test('calls that share an id are still told apart', async () => {
  const result = await replayed(ended(cut(write('a', 'x', { id: 'k' }), unclosed(bash(code(4000), { id: 'k' })))))
  expect(result).toMatchObject({ executedCalls: ['k'], reportedCalls: ['k'], delivered: 2 })
})

test('half a file that ran on repaired arguments is not delivered, except by an engine that sees the cut', async () => {
  const call = { ...cutWrite().calls[0], repaired: '{"file_path":"src/a.ts","content":"x"}' }
  const { recorded, replays } = await replay([await homeWith(ended({ calls: [call], usage: { outputTokens: CAP } }))])
  expect([...recorded, ...replays].map((side) => `${side.delivered}/${side.deliverables}`)).toEqual([
    '0/1',
    '0/1',
    '1/1',
    '1/1',
    '1/1',
  ])
})

test('a write after two cuts of one turn delivers both', async () => {
  const masked = { ...cutWrite(), finish: 'stop' }
  const log = started()
    .respond(masked)
    .respond(masked)
    .respond({ calls: [write('src/a.ts', code(5000))] })
    .endTurn()
  const { recorded, replays } = await replay([await homeWith(log)], { policy: 'dsh' })
  expect([...recorded, ...replays].map(({ delivered }) => delivered)).toEqual([1, 1, 1, 1])
})

test.each([500, CAP])(
  'a declared window that the prompt disproves does not bind a cut after %i tokens',
  async (outputTokens) => {
    const result = await replayed(ended({ ...cutWrite('a', 1400), usage: { outputTokens, promptTokens: 400_000 } }))
    expect(result).toMatchObject({ outcome: 'completed', delivered: 1, continuations: 1, compactions: 0 })
  },
)

test('no filler reaches a result', async () => {
  expect(JSON.stringify(await replay([await homeWith(ended(cutWrite()))]))).not.toContain('xxxx')
})

test('of many cuts, the few that a page lists read as they do in the whole list, with the index too', async () => {
  const log = started()
  for (let index = 0; index < 55; index++)
    log
      .respond(cutWrite(`src/${index}.ts`, 5000 + 100 * index))
      .endTurn()
      .startTurn('Next.')
  const home = await homeWith(log, ended(cut(unclosed(write('other.ts', code(900))), unclosed(write('b.ts')))))
  const stories = (...flags) =>
    cli(['replay', home, '--policy', 'corrected', ...flags], { env: { COLUMNS: '200' } }).stdout.match(
      /^.*\n(?:  .*\n)+?.*lands up to.*/gm,
    )
  const [listed, all] = [stories(), stories('--all')]
  expect([listed.length, all.length]).toEqual([8, 56])
  expect(all).toEqual(expect.arrayContaining(listed))
  expect(stories()).toEqual(listed)
})
