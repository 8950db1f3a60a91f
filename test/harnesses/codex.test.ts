// All logs here are synthetic.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { openPatchIn } from '../../src/harnesses/codex/script.js'
import { census, check, explain, inspect, replay, salvage } from '../../src/index.js'
import { shortId } from '../../src/session/format.js'
import { T0, fileWith } from '../support/helpers.js'
import { Codex, DONE, cutAt, folderOf, patchOf, scriptOf, sessionOf, wholePatch } from '../support/writers.js'

const started = (options) => new Codex(undefined, options).prompt()
const kindsOf = ({ findings }) => findings.map(({ kind }) => kind)
const CUT_A = { path: 'a.ts', content: 'one\ntw', cut: true }
const TWO_FILES = `${patchOf('a.ts', 'one\n')}*** Update File: b.ts\n@@\n-old\n+ne`

describe('patches and scripts', () => {
  test('a patch is measured as it streamed, and the whole calls before it ran', async () => {
    const { findings } = await sessionOf(started().say(cutAt({ path: 'b.ts', content: 'b\n' }, CUT_A)))
    expect(findings[0].calls).toMatchObject([
      { argumentChars: wholePatch('b.ts', 'b\n').length, succeeded: true, delivery: null },
      { argumentChars: patchOf('a.ts', 'one\ntw').length, streamedChars: 6, executed: true, delivery: 'lost' },
    ])
  })

  test.each([
    ['a patch', false, TWO_FILES],
    ['a script', true, scriptOf(TWO_FILES).slice(0, -3)],
  ])('%s of two files is saved as the patch, and writing one does not deliver it', async (_, inScripts, raw) => {
    const log = started({ inScripts }).say(cutAt({ raw, cut: true }))
    expect((await salvage([folderOf(log)])).files).toMatchObject([
      { form: 'edit', path: 'b.ts', text: TWO_FILES, delivery: 'lost' },
    ])
    log.prompt().say({ calls: [{ path: 'a.ts', content: 'one\n' }] })
    expect((await sessionOf(log)).findings[0].calls[0].delivery).toBe('unknown')
  })

  test('a script that does more, or builds its patch, is saved whole and still has its path', async () => {
    for (const raw of [
      `await tools.exec_command({ cmd: "mkdir x" }); await tools.apply_patch("*** Begin Patch\\n*** Add File: a.ts\\n+on`,
      `const patch = ['*** Begin Patch', '*** Add File: a.ts', '+on`,
      'await tools.apply_patch(`*** Begin Patch\n*** Add File: a.ts\n+${text}\n+on',
    ]) {
      const log = started({ inScripts: true }).say(cutAt({ raw, cut: true }))
      expect((await salvage([folderOf(log)])).files).toMatchObject([{ path: 'a.ts', text: raw }])
    }
  })

  test('wherever a script stops in its patch, what is read is the start of that patch', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary-ascii' }), fc.nat(), (content, at) => {
        const patch = patchOf('a.ts', content)
        const script = scriptOf(patch).slice(0, -3)
        const read = openPatchIn(script.slice(0, script.length - (at % (content.length + 1)))).patch
        expect(patch.startsWith(read)).toBe(true)
        expect(openPatchIn(script)).toEqual({ patch, isAll: true })
      }),
    )
  })

  test('a script delivers only what it is logged to have changed', async () => {
    const log = started({ inScripts: true })
      .say(cutAt(CUT_A))
      .prompt()
      .say({ calls: [{ path: 'a.ts', content: 'one\ntwo\n' }] })
    const { attempts } = await inspect(folderOf(log), { turn: 2 })
    expect(attempts[0].dispatches).toMatchObject([{ name: 'apply_patch', path: '/srv/app/a.ts', result: 'succeeded' }])
    log.lines.find(({ payload }) => payload.item).payload.item.status = 'failed'
    expect((await sessionOf(log)).findings[0].calls[0].delivery).toBe('lost')
  })

  test('a patch in a command is followed too', async () => {
    const command = `apply_patch <<'EOF'\n${wholePatch('a.ts', 'one\ntwo\n')}EOF`
    const log = started()
      .say(cutAt({ command: command.slice(0, -22), cut: true }))
      .prompt()
      .say({ calls: [{ command }] })
    expect((await sessionOf(log)).findings[0].calls).toMatchObject([{ path: 'a.ts', delivery: 'recovered' }])
  })

  test.each([false, true])(
    'one with no end, under a normal finish, is a masked cut (in a script: %s)',
    async (inScripts) => {
      const { findings } = await sessionOf(
        started({ inScripts })
          .say({ calls: [CUT_A], output: 4096 })
          .say(DONE),
      )
      expect(findings).toMatchObject([{ kind: 'masked-truncation', calls: [{ path: 'a.ts', delivery: 'lost' }] }])
    },
  )
})

test.each([
  ['Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1', 'succeeded'],
  ['Chunk ID: 1\nProcess exited with code 2\nOutput:\nExit code: 0', 'failed'],
  ['Chunk ID: 1\nProcess running with session ID 4\nOutput:\n', 'unknown'],
  [`Command: echo Output: ${'x'.repeat(500)}\nChunk ID: 1\nProcess exited with code 1\nOutput:\n`, 'failed'],
  [JSON.stringify({ output: 'x'.repeat(500), metadata: { exit_code: 0 } }), 'succeeded'],
  [JSON.stringify({ output: 'Success.\nExit code: 0', metadata: { exit_code: 3 } }), 'failed'],
  ['aborted by user after 2.0s', 'failed'],
  ['Words that no release has written', 'unknown'],
])("a command's result is read from the harness's own words: %#", async (output, result) => {
  const log = started()
    .call({ call_id: 'c', command: 'make' })
    .usage()
    .item('function_call_output', { call_id: 'c', output })
  expect((await inspect(folderOf(log), { all: true })).attempts[0].calls[0].result).toBe(result)
})

describe('how a request ended', () => {
  test('a cut item that the server left open is absent, and every command says so', async () => {
    const folder = folderOf(started().text('Now the file.').usage(4096).count().endCut())
    const [finding] = (await census([folder])).sessions[0].findings
    expect(finding).toMatchObject({ kind: 'output-cap', endedIn: null, diagnoses: ['cut-unlogged'] })
    expect(explain(finding).cause).toContain('may have been lost unseen')
    expect(await salvage([folder])).toMatchObject({ files: [], unloggedCuts: 1 })
    expect(await replay([folder])).toMatchObject({ replays: [], skipped: [{ step: 1 }] })
    expect((await check([folder], { rules: ['AC5'] })).results).toMatchObject([{ status: 'unknown' }])
  })

  test('a request with no usage that was sent again broke off, and the last gets the error', async () => {
    const log = started().count().text('Half').count().text('Half').count()
    const { findings, responses } = await sessionOf(
      log.end('stream disconnected before completion: idle timeout waiting for SSE'),
    )
    expect(findings.map(({ kind, attempt }) => `${attempt} ${kind}`)).toEqual([
      '1 stream-closed',
      '2 stream-closed',
      '3 stall',
    ])
    expect(responses).toBe(0)
  })

  test('a provider that reports no usage has no failures', async () => {
    const write = { call_id: 'c', path: 'a.ts', content: 'a\n' }
    const log = started().call(write).run(write).count().text('Done.').count().end()
    expect(await sessionOf(log)).toMatchObject({ responses: 2, outputTokens: null, outcome: 'completed', findings: [] })
  })

  test('an error after a whole response is another attempt', async () => {
    const log = started().say({ calls: [{ command: 'ls' }] })
    expect(await sessionOf(log.end('Out of room.', 'context_window_exceeded'))).toMatchObject({
      responses: 1,
      outcome: 'error',
      findings: [{ kind: 'context-window-exceeded', step: 2 }],
    })
    const refused = started().end('Gave up.', { response_too_many_failed_attempts: { http_status_code: 429 } })
    expect(kindsOf(await sessionOf(refused))).toEqual(['rate-limited'])
  })

  test('a content filter is no cut, an abort is a cancel, and a killed turn is open', async () => {
    const filtered = started()
      .text('So', 'incomplete')
      .usage()
      .count()
      .end('Incomplete response returned, reason: content_filter')
    expect(kindsOf(await sessionOf(filtered))).toEqual(['error'])
    const aborted = started().text('So').count().user('<turn_aborted>').event('turn_aborted')
    expect(await sessionOf(aborted)).toMatchObject({ outcome: 'aborted', findings: [{ kind: 'cancelled' }] })
    expect(await sessionOf(started().text('So'))).toMatchObject({ outcome: 'open', findings: [{ kind: 'unfinished' }] })
  })

  test("a compaction's request is no response, and its counts no failure", async () => {
    const log = started()
      .say({ calls: [{ command: 'ls' }] })
      .count()
      .text('Summary.')
      .usage(999)
      .count()
    log.add('compacted', { message: 'Before: Summary.' }).info = { ...log.info, last_token_usage: { total_tokens: 5 } }
    expect(await sessionOf(log.count().say(DONE))).toMatchObject({ responses: 2, outputTokens: 100, findings: [] })
  })
})

describe('earlier releases', () => {
  const EARLY = { cli_version: '0.100.0', ordinal: null }
  const write = { call_id: 'c', path: 'a.ts', content: 'a\n' }
  const turn = (log) =>
    log.count().call(write).spend(70).count().run(write).count().text('Done.').spend(30).count().end()

  test('usage comes from the counts that are new', async () => {
    expect(await sessionOf(turn(started(EARLY)))).toMatchObject({
      responses: 2,
      outputTokens: 100,
      outcome: 'completed',
      findings: [],
    })
  })

  test('in the earliest it comes before the items, and no turn is marked', async () => {
    const log = new Codex(undefined, EARLY).user('Do it.').count().spend(70).count().call(write).run(write)
    log.add('turn_context', {}).count().spend(30).count().text('Done.')
    expect(await sessionOf(log)).toMatchObject({ responses: 2, outputTokens: 100, outcome: 'completed', findings: [] })
  })

  test('a turn that ends on no answer is not called completed', async () => {
    expect((await sessionOf(started(EARLY).count().end())).outcome).toBe('unknown')
  })

  test("a fork's copy ends at the first turn that is younger than the fork", async () => {
    const idAt = (digit) => `01a00000-000${digit}-7000-8000-000000000000`
    const parent = turn(new Codex(idAt(1), EARLY).prompt('Do it.', idAt(2)))
    const fork = new Codex(idAt(3), { ...EARLY, now: T0 + 60_000, forked_from_id: parent.id })
    for (const { type, payload } of parent.lines) fork.add(type, payload)
    turn(Object.assign(fork, { info: parent.info, total: parent.total }).prompt('Again.', idAt(4)))
    const { sessions } = await census([folderOf(parent, fork)])
    expect(sessions.map(({ outputTokens }) => outputTokens)).toEqual([100, 100])
    expect(sessions.map(({ id }) => shortId(id))).toEqual(['01a00000-0001', '01a00000-0003'])
  })
})

test("a child's cut, quoted to its parent, is the child's alone", async () => {
  const parent = started()
  const child = parent.child('kid').prompt().say(cutAt(CUT_A))
  parent.now = child.now
  parent.event('item_completed', {
    item: { type: 'SubAgentActivity', agent_thread_id: 'kid', agent_path: '/root/child' },
  })
  const text = 'Message Type: FINAL_ANSWER\nAgent errored: Incomplete response returned, reason: max_output_tokens'
  parent.item('agent_message', { author: '/root/child', content: [{ text }] }).say(DONE)
  const { sessions, notices } = await census([folderOf(parent, child)])
  expect(sessions).toMatchObject([{ findings: [] }, { label: 'child', outcome: 'max-tokens' }])
  expect(notices).toMatchObject([{ child: 'kid', said: 'max_output_tokens', limit: 'output-cap' }])
})

test.each([
  ['Write the checkout module.', 'Write the checkout module.'],
  ['gAAAAABpc2VhbGVk', '[encrypted in the log]'],
])("a child's task is the payload that its parent sent: %s", async (encrypted_content, task) => {
  const content = [{ text: 'Message Type: NEW_TASK\nPayload:\n' }, { encrypted_content }]
  const child = started().child('kid').item('agent_message', { author: '/root', content }).say(cutAt(CUT_A))
  expect(JSON.stringify((await salvage([folderOf(child)])).files)).toContain(task)
})

test('a gap in the ordinals is damage, and no failure of the response that lost its usage', async () => {
  const log = started()
    .say({ calls: [{ command: 'ls' }] })
    .say(DONE)
  log.lines.splice(
    log.lines.findIndex(({ type }) => type === 'token_usage_record'),
    1,
  )
  const { sessions, problems } = await census([folderOf(log)])
  expect(problems).toMatchObject([{ severity: 'damaged', message: 'line 7 has ordinal 7, where 6 was expected' }])
  expect(sessions[0]).toMatchObject({ responses: 2, responsesWithoutUsage: 1, findings: [] })
})

test('a rollout with no header is named, and the other files of a home are not', async () => {
  const log = started().say(DONE)
  const folder = folderOf(log)
  fileWith(
    log.lines
      .slice(1)
      .map((line) => JSON.stringify(line))
      .join('\n'),
    'rollout-2026-09-22T10-00-00-a.jsonl',
    folder,
  )
  fileWith('{"session_id":"a","ts":1,"text":"Do the task."}\n', 'history.jsonl', folder)
  expect((await census([folder])).problems).toMatchObject([
    { message: 'a Codex rollout, but line 1 is no sound session_meta' },
  ])
})
