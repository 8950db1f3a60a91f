import { gzipSync } from 'node:zlib'
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { census, check } from '../../src/index.js'
import { DONE, T0, cutWrite, fileWith, homeWith, scratch, started, textOf } from '../support/helpers.js'
import { claude, qwen } from '../support/transcripts.js'

const LOG = textOf(started({ model: 'large' }).respond(cutWrite()).endTurn())
const UUID = '7ea7ccf3-0000-4000-8000-000000000001.jsonl'
const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join('')
const spoiled = (text, spoil) =>
  text
    .split('\n')
    .map((line, index) => (index < 6 ? spoil(line) : line))
    .join('\n')

const good = () => homeWith(started({ model: 'small' }).respond(DONE).endTurn())

async function beside(name, content) {
  const home = await good()
  fileWith(content, name, home)
  return home
}

const talk = (log, reply) => Array.from({ length: 5 }).reduce((at) => reply(at.prompt()), log).text
const QWEN = talk(qwen(), (log) => log.say(9, 9, 'Done.'))
const CLAUDE = talk(claude(), (log) => log.say('end_turn', 9, 'Done.'))
const INIT = { type: 'system', subtype: 'init', session_id: 's' }

test.each([
  ['run.jsonl', LOG.slice(LOG.indexOf('\n') + 1), /not a session header/],
  ['run.txt', spoiled(QWEN, (line) => line.slice(0, -9)), /line 1 is not a valid event/],
  ['run.jsonl', spoiled(CLAUDE, (line) => line.slice(40)), /line 1 is not a valid event/],
  [UUID, '\0'.repeat(900), /too damaged/],
  ['run.jsonl', Buffer.from(`\ufeff${LOG}`, 'utf16le'), /UTF-16/],
  ['run.jsonl.gz', gzipSync(LOG), /gzip/],
  ['bug.zip', zipSync({ 'session.v3.jsonl': Buffer.from(LOG) }).subarray(0, 400), /ZIP/],
  ['other.jsonl', lines({ kind: 'start' }, { role: 'assistant', finish_reason: 'length' }), /harness/],
  ['out.jsonl', lines({ ...INIT, claude_code_version: '2' }), /stream-json.*with --harness claude-code \S+$/],
  ['out.log', `warning\n${lines({ ...INIT, qwen_code_version: '1' }, INIT)}`, /stream-json.*with --harness qwen-code/],
  ['out.json', lines(INIT, { type: 'result', num_turns: 1, session_id: 's' }), /stream-json.*claude-code.*qwen-code/],
])('%s does not vanish from a folder (%#)', async (name, content, cause) => {
  const { passed, problems, results } = await check([await beside(name, content)], { allowOpen: true })
  const isNamed = problems.some(({ file, message }) => file.endsWith(name) && cause.test(message))
  // A harness that gains a reader is no longer refused.
  expect([passed, isNamed || results.some(({ session }) => session === 'x')]).toEqual([false, true])
})

test.each(['run', 'run.json', 'session.v3.jsonl.bak', 'run.jsonl.1'])('a log renamed to %s is read', async (name) => {
  expect((await census([await beside(name, LOG)])).totals).toMatchObject({ sessions: 2, lost: 1 })
})

test.each([
  ['build.log', 'compiling\n'.repeat(20)],
  ['notes.txt', `It ended so:\n${LOG.trimEnd().split('\n').at(-1)}\n`],
  ['events.jsonl', lines({ type: 'click', data: {} }, { type: 'system', subtype: 'boot' })],
  ['chats.jsonl', lines({ messages: [{ role: 'assistant', content: 'Hello.' }] })],
  ['reply.json', JSON.stringify({ message: { role: 'assistant' }, usage: {} }, null, 2)],
  [UUID, lines({ type: 'summary', summary: 'A title', leafUuid: 'u' })],
  ['build.log.gz', gzipSync('compiling\n')],
  ['node_modules/x/sample.json', LOG],
  ['session.v4.jsonl.tmp', LOG],
])('%s is passed over (%#)', async (name, content) => {
  expect(await check([await beside(name, content)])).toMatchObject({ passed: true, problems: [] })
})

test('a path that holds only other files does not pass beside one that holds logs', async () => {
  const empty = scratch()
  fileWith('The run crashed.\n', 'run.log', empty)
  expect(await check([await good(), empty])).toMatchObject({ passed: false, problems: [{ file: empty }] })
})

test('a turn that ended max-tokens on a response that cannot be read is not clean', async () => {
  const home = await beside('run.jsonl', LOG.replace('"assistant/message"', '"assistant/response"'))
  const { passed, totals, problems } = await check([home])
  expect([passed, totals.clean, problems[0].message]).toEqual([false, 1, expect.stringContaining('max-tokens')])
})

test.each([
  ['whose damage took its model', LOG.replace(/.*"request\/.*/g, '{'), { model: 'small' }],
  ['whose damage may have taken a change of model', LOG.replace(/.*"step\/end.*/, '{'), { model: 'small' }],
  ['that names no model', claude().prompt().error('API Error: 500').text, { model: 'small' }],
  ['whose end is unreadable', textOf(started({ createdAt: 1e12 })) + 'x\nx\n', { since: new Date(T0) }],
])('a filter does not hide a log %s', async (_, content, filter) => {
  expect((await check([await beside('run.jsonl', content)], filter)).passed).toBe(false)
})

test('a filter leaves out a sound log of another model', async () => {
  expect((await check([await beside('run.jsonl', LOG)], { model: 'small' })).passed).toBe(true)
})
