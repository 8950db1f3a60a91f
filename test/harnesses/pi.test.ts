// All logs here are synthetic.
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { census, salvage, steps, tune } from '../../src/index.js'
import { fileWith, scratch } from '../support/helpers.js'
import { DONE, Pi, cutAt, folderOf, sessionOf } from '../support/writers.js'

const started = () => new Pi().prompt()
const call = (id, name, args) => ({ type: 'toolCall', id, name, arguments: args })
const NO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
const A = { path: 'a.ts', content: 'whole' }
const CUT_B = { path: 'b.ts', content: 'half', cut: true }

test('the whole calls of a cut response are refused with the cut one', async () => {
  const { findings, outcome } = await sessionOf(started().say(cutAt(A, CUT_B)).say(DONE))
  expect(outcome).toBe('completed')
  expect(findings[0]).toMatchObject({ promptTokens: 1000, cap: null, inferredFrom: ['cap-not-logged'] })
  expect(findings[0].calls).toMatchObject([
    { complete: true, executed: false, delivery: 'lost' },
    { complete: false, executed: false, delivery: 'lost', argumentChars: '{"path":"b.ts","content":"half'.length },
  ])
})

test('a call that closed just at the cap is whole; in an early release it was repaired, and ran', async () => {
  const cutWith = (more) =>
    started().assistant([call('1', 'write', A), call('2', 'write', { content: 'half', path: 'b.ts' })], 'length', more)
  expect((await sessionOf(cutWith({}))).findings[0].calls.map(({ complete }) => complete)).toEqual([true, true])
  const early = await sessionOf(cutWith({ durationMs: undefined }).result('1').result('2'))
  expect(early.findings[0].calls).toMatchObject([
    { delivery: null },
    { path: 'b.ts', argumentChars: null, delivery: 'partial' },
  ])
})

test("a cut edit's new text is salvaged, and a longer list as it streamed", async () => {
  const first = '{"path":"a.ts","edits":[{"oldText":"x","newText":"one\\ntw'
  const second = `${first}o"},{"oldText":"y`
  const log = started()
    .say(cutAt({ name: 'edit', raw: first, cut: true }))
    .say(cutAt({ name: 'edit', raw: second, cut: true }))
  expect((await salvage([folderOf(log)])).files).toMatchObject([
    { form: 'edit', path: 'a.ts', text: 'one\ntw' },
    { form: 'arguments', path: 'a.ts', text: second },
  ])
  expect((await sessionOf(log)).findings[0].calls[0].argumentChars).toBe(first.length)
})

test('edits grow a rewritten file', async () => {
  const edits = [
    { oldText: 'x', newText: 'x'.repeat(101) },
    { oldText: 'yy', newText: 'y'.repeat(52) },
  ]
  const log = started()
    .say(cutAt({ ...CUT_B, content: 'z'.repeat(200) }))
    .say({ calls: [{ path: 'b.ts', content: 'xyy' }] })
  expect((await sessionOf(log)).findings[0].calls[0].delivery).toBe('partial')
  log.assistant([call('e', 'edit', { path: 'b.ts', edits })], 'toolUse').result('e')
  expect((await sessionOf(log)).findings[0].calls[0]).toMatchObject({ delivery: 'recovered', recoveredChars: 153 })
})

test.each([
  ['terminated: Body Timeout Error (UND_ERR_BODY_TIMEOUT)', 'stall'],
  ['terminated: other side closed (UND_ERR_SOCKET)', 'connection-dropped'],
  ['Stream ended without finish_reason', 'stream-closed'],
  ['429: {"message":"slow down"}', 'rate-limited'],
  ['503 upstream', 'server-error'],
  ['400: {"message":"The maximum context length is 9000 tokens"}', 'context-window-exceeded'],
])('%s is a failed attempt, whose call only looks whole', async (errorMessage, kind) => {
  const log = started()
    .assistant([call('1', 'write', A)], 'error', { errorMessage, usage: NO_USAGE })
    .say(DONE)
  const session = await sessionOf(log)
  expect(session).toMatchObject({ responses: 1, outcome: 'completed', findings: [{ kind, outputTokens: null }] })
  expect(session.findings[0].calls).toMatchObject([{ path: 'a.ts', complete: false, executed: false }])
})

test('a message that was typed during a turn joins it, and an abort ends it', async () => {
  const log = started().say({ calls: [A] })
  log.prompt('Also this.', log.now - 500).assistant([], 'aborted', { usage: NO_USAGE })
  const [session] = (await steps([folderOf(log)])).sessions
  expect(session).toMatchObject({ outcome: 'aborted', steps: [{ turn: 1 }, { turn: 1, step: 2, finish: 'cancelled' }] })
})

test("a script's write recovers a file if the log kept it, and else may have", async () => {
  const after = async (nested) => {
    const script = call('s', 'codemode', { code: 'await tools.write({ path: "b.ts", content })' })
    const nestedCalls = { calls: [{ id: 'n', name: 'write', status: 'ok', ...nested }] }
    const log = started().say(cutAt(CUT_B)).assistant([script], 'toolUse').result('s', 'ok', false, { nestedCalls })
    return (await sessionOf(log)).findings[0].calls[0].delivery
  }
  expect(await after({ arguments: { path: 'b.ts', content: 'all of it' } })).toBe('recovered')
  expect(await after({ argumentsBytes: 9000 })).toBe('unknown')
})

test("a compaction's usage is no response's", async () => {
  const log = started()
    .say(DONE)
    .add({ type: 'compaction', usage: { output: 999 } })
    .add({ type: 'session_info', name: 'Named' })
  expect(await sessionOf(log)).toMatchObject({ responses: 1, outputTokens: 50, label: 'Named' })
})

test('a newer format, two logs in one file and an empty log are each named', async () => {
  const folder = folderOf(started(), new Pi('newer', { version: 4 }))
  const textOf = (log) => readFileSync(log.save(scratch()), 'utf8')
  fileWith(textOf(started()) + textOf(started()), 'two.jsonl', folder)
  fileWith('', '2026-09-22T10-00-00-000Z_01a00000-0000-7000-8000-000000000000.jsonl', folder)
  const { problems } = await census([folder])
  expect(problems.map(({ message }) => message).join()).toMatch(/empty.*v4 is not known.*second session/)
})

test('tune gives each model its own cap, under its provider', async () => {
  const log = started()
    .say(cutAt(CUT_B))
    .assistant([{ type: 'text', text: 'So' }], 'length', { model: 'big', output: 8192 })
  const { settings } = await tune([folderOf(log)])
  expect(settings.map(({ text }) => JSON.parse(text).providers.local.modelOverrides)).toEqual([
    { 'synthetic-model': { maxTokens: 8192 } },
    { big: { maxTokens: 16_384 } },
  ])
})
