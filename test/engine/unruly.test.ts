// Models that do not do as the notices ask, and hosts that fail.
import { describe, expect, test } from 'vitest'
import { POLICIES, planWrite, runTurn } from '../../src/engine/index.js'

const reply = (reason, ...calls) => [
  ...calls.map(([name, args], index) => {
    const text = typeof args === 'string' ? args : JSON.stringify(args)
    return { type: 'tool-call', index, id: `c${index}`, name, text }
  }),
  { type: 'finish', reason },
]
const writes = (...all) => reply('tool-calls', ...all.map((args) => ['write', args]))
const cutWrite = (args) => reply('max-tokens', ['write', args])
const DONE = [
  { type: 'text', index: 0, text: 'Done.' },
  { type: 'finish', reason: 'stop' },
]
const CUT = cutWrite('{"file_path":"b","content":"one')
const LAST = { piece: 'last', file_path: 'b', content: ' two' }

async function play(responses, ports = {}) {
  const ran = []
  let requests = 0
  const input = { messages: [], limits: { cap: 8192, contextWindow: null }, capIsUsers: true }
  const result = await runTurn(input, POLICIES.corrected, {
    model: () => responses[requests++] ?? DONE,
    tool: (call) => (ran.push(JSON.parse(call.arguments)), { text: 'ok', failed: false }),
    now: () => 0,
    ...ports,
  })
  return { ...result, ran }
}

describe('half a file never reaches its tool', () => {
  test.each([
    ['a piece with a wrong name', [{ ...LAST, piece: 'final' }]],
    ['a numbered piece', [{ ...LAST, piece: 2 }]],
    ['a piece after one that is bad JSON', ['{"piece":"next","file_path":"b","content":"\\q"}', LAST]],
    ['a piece after one for another file', [{ piece: 'next', file_path: 'c', content: '!' }, LAST]],
  ])('%s is refused, and can be sent again', async (_, wrong) => {
    const stopped = await play([CUT, writes(...wrong)])
    expect(stopped).toMatchObject({ outcome: 'incomplete', ran: [], unfinishedFiles: [{ text: 'one' }] })
    const mended = await play([CUT, writes(...wrong), writes({ ...LAST, content: 'one two' })])
    expect(mended).toMatchObject({ outcome: 'completed', ran: [{ file_path: 'b', content: 'one two' }] })
  })

  test('a cut piece is not kept after a refused one', async () => {
    const calls = [{ ...LAST, piece: 'middle' }, '{"piece":"last","file_path":"b","content":" thr']
    const result = await play([CUT, reply('max-tokens', ...calls.map((args) => ['write', args]))])
    expect(result.unfinishedFiles).toMatchObject([{ text: 'one' }])
  })

  test('an append to another file, and a piece that is null, run as they are', async () => {
    const others = [
      { file_path: 'log', append: true, content: 'x' },
      { piece: null, file_path: 'c', content: 'y' },
    ]
    expect((await play([CUT, writes(...others), writes(LAST)])).ran.slice(0, 2)).toEqual(others)
  })

  test('a fresh start whose path never streamed does not replace a named file', async () => {
    const { unfinishedFiles } = await play([CUT, cutWrite('{"piece":"first","content":"NEW')])
    expect(unfinishedFiles).toMatchObject([{ path: 'b', text: 'one' }])
  })

  test('a fresh start takes the place of text whose path never streamed', async () => {
    const afresh = writes({ piece: 'first', file_path: 'b', content: 'ONE' }, LAST)
    const result = await play([cutWrite('{"content":"one'), afresh])
    expect(result).toMatchObject({ outcome: 'completed', ran: [{ content: 'ONE two' }], unfinishedFiles: [] })
  })

  test('an append that is not a boolean does not replace the file', async () => {
    expect(await planWrite({ content: 'b', append: 'true' }, 'a')).toMatchObject({ content: null, failed: true })
    expect((await planWrite({ content: 'b', append: null }, 'a')).content).toBe('b')
  })
})

test('a model that splits a file by itself and stops is reminded, and the user is told', async () => {
  const first = writes({ piece: 'first', file_path: 'b', content: 'one' })
  expect(await play([first, DONE, writes(LAST)])).toMatchObject({ outcome: 'completed', ran: [{ content: 'one two' }] })
  expect(await play([first])).toMatchObject({ outcome: 'incomplete', explanation: 'b was not written.' })
})

test.each(['write', 'edit'])('cuts of %s are bounded although each names a new file', async (tool) => {
  const cuts = Array.from({ length: 50 }, (_, n) => reply('max-tokens', [tool, `{"file_path":"f${n}","content":"a`]))
  expect(await play(cuts)).toMatchObject({ outcome: 'incomplete', requests: 9 })
})

test('each text that is cut after a call has its own count of cuts', async () => {
  const [call] = reply('tool-calls', ['bash', { command: 'ls' }])
  const cut = [call, { type: 'text', index: 1, text: 'So' }, { type: 'finish', reason: 'max-tokens' }]
  const episode = [cut, reply('tool-calls', ['bash', { command: 'ls' }])]
  expect((await play(Array(5).fill(episode).flat())).outcome).toBe('completed')
  expect((await play(Array(5).fill(cut))).outcome).toBe('incomplete')
})

test.each(['tool-calls', 'max-tokens'])('a tool that throws ends the turn with its history (%s)', async (finish) => {
  const error = Object.assign(new Error('Denied.'), { code: 'ECONNRESET' })
  let runs = 0
  const tool = () => (++runs === 2 ? Promise.reject(error) : { text: 'ok', failed: false })
  const result = await play([reply(finish, ...Array(3).fill(['bash', { command: 'ls' }]))], { tool })
  expect(result).toMatchObject({ outcome: 'error', fault: { kind: 'fatal', error }, requests: 1 })
  expect([runs, ...result.messages.slice(1).map(({ failed }) => failed)]).toEqual([2, false, true, true])
})

test('the piece that a notice asks for fits the cap once it is escaped', async () => {
  const escaped = '\\u4e2d'
  const usage = { type: 'usage', usage: { promptTokens: 100, outputTokens: 8192, reasoningTokens: null } }
  const { messages } = await play([[usage, ...cutWrite(`{"file_path":"b","content":"${escaped.repeat(4000)}`)]])
  expect(messages[1].notice.pieceChars).toBeLessThan(4000)
  expect(messages[1].notice.pieceChars).toBeGreaterThan(3000)
})
