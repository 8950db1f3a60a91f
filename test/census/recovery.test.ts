// What looks like a recovery, and is none.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { summarise } from '../../src/census/member.js'
import { findSources } from '../../src/census/sources.js'
import { compareExtract } from '../../src/commands/extract/compare.js'
import { census, extract } from '../../src/index.js'
import { DONE, bash, childOf, code, cut, cutWrite, edit, fileWith, homeWith } from '../support/helpers.js'
import { scratch, started, unclosed, write } from '../support/helpers.js'
import { claude, qwen } from '../support/transcripts.js'

const deliveriesIn = async (path) =>
  (await census([path])).sessions.flatMap(({ findings }) =>
    findings.flatMap(({ calls }) => calls.map(({ delivery }) => delivery)),
  )

const then = (response, ...later) =>
  later
    .reduce((log, call) => log.respond({ calls: [call] }), started().respond(response).endTurn().startTurn('Go on.'))
    .respond(DONE)
    .endTurn()

/** Its extract has to give the same. */
async function deliveries(...logs) {
  const home = await homeWith(...logs)
  const { files, original } = await extract(home, { plain: true })
  const out = scratch()
  expect(
    await compareExtract(
      original,
      files.map(({ file, content }) => fileWith(content, file, out)),
    ),
  ).toEqual([])
  return deliveriesIn(home)
}

describe('a command that is run again', () => {
  test.each([
    ['no such table\n[exit code: 1]', 'unknown'],
    ['[exit code: -1]\n', 'unknown'],
    ['...\n[timed out after 500ms]\n[killed by signal: SIGTERM]', 'unknown'],
    ['...\n[timed out after 500ms]', 'unknown'],
    ['...\n[stopped: by the user]', 'unknown'],
    ['...\n[Command finished with exit code 2]', 'unknown'],
    ['...\n[shell exited: code 3]\nThe shell was reset.', 'unknown'],
    ['Your command timed out after 9 seconds', 'unknown'],
    ['started background job 7', 'unknown'],
    ['...\n[still running after 500ms; moved to background job 7]\nIt keeps running.', 'unknown'],
    ['done\n[Command finished with exit code 0]', 'recovered'],
    ['[exit code: 1]\nwas last time', 'recovered'],
    ['last time: [exit code: 1]', 'recovered'],
    ['Exit code 1 is how others say it', 'recovered'],
  ])('in DSH, with the result %j, is %s', async (result, delivery) => {
    expect(await deliveries(then(cut(bash('make')), bash('make', { result })))).toEqual([delivery])
  })

  test.each([
    [{ run_in_background: true }, 'unknown'],
    [{ workdir: 'web' }, 'unknown'],
    [{ run_in_background: false, workdir: '/srv/app/' }, 'recovered'],
  ])('with %j is %s', async (more, delivery) => {
    const rerun = { name: 'bash', args: { command: 'make', ...more } }
    expect(await deliveries(then(cut(bash('make')), rerun))).toEqual([delivery])
  })

  test.each([
    ['Output: x\nError: (none)\nExit Code: 1\nSignal: (none)', {}, 'unknown'],
    ['Output: x\nExit Code: (none)\nSignal: 9', {}, 'unknown'],
    ['Background shell started.\nid: 1', {}, 'unknown'],
    ['ok', { is_background: true }, 'unknown'],
    ['Output: x\nExit Code: 1\nError: (none)\nExit Code: 0\nSignal: (none)', { is_background: false }, 'recovered'],
  ])('in qwen-code, with the result %j and %j, is %s', async (output, more, delivery) => {
    const make = (id, args) => [id, 'run_shell_command', { command: 'make', ...args }]
    const log = qwen().prompt().say(100, 8192, make('a'), ['r', 'read_file', {}]).prompt()
    log.say(200, 9, make('b', more)).result('b', { output }).say(300, 9, 'Done.')
    expect((await deliveriesIn(fileWith(log.text, 'q.jsonl')))[0]).toBe(delivery)
  })

  test.each([
    ['Exit code 2\nno such table', 'unknown'],
    ['Command running in background with ID: b1.', 'unknown'],
    ['Command did not complete within its 3s timeout and was moved to the background with ID: b2.', 'unknown'],
    ['done\n[exit code: 1]', 'recovered'],
  ])('in Claude Code, with the result %j, is %s', async (result, delivery) => {
    const make = (id) => [id, 'Bash', { command: 'make' }]
    const log = claude().prompt().say('max_tokens', 32_000, make('a'), 'And').prompt()
    log.say('tool_use', 9, make('b')).result('b', result).say('end_turn', 9, 'Done.')
    expect(await deliveriesIn(fileWith(log.text, 'c.jsonl'))).toEqual([delivery])
  })
})

test('each later call recovers one call of each response', async () => {
  const step = bash('./migrate --next')
  const times = fc.integer({ min: 1, max: 3 })
  const property = fc.asyncProperty(times, times, times, async (dropped, own, byChild) => {
    const response = cut(...Array(dropped).fill(step))
    const log = started().respond(response).endTurn().startTurn('Again.').respond(response).endTurn().startTurn('Go.')
    log.respond({ calls: Array(own - 1).fill(step), text: 'Now.' })
    const child = childOf(log).respond({ calls: Array(byChild - 1).fill(step), text: 'Now.' })
    const { totals } = await census([await homeWith(log, child)])
    expect(totals.recovered).toBe(2 * Math.min(dropped, own + byChild - 2))
  })
  await fc.assert(property, { numRuns: 15 })
})

test('one patch recovers the writes of two files', async () => {
  const patch = { name: 'apply_patch', args: { input: '*** Add File: a.ts\n+text\n*** Add File: b.ts\n+text\n' } }
  expect(await deliveries(then(cut(write('a.ts'), write('b.ts')), patch))).toEqual(['recovered', 'recovered'])
})

test('one patch does not stand both for itself and for a write of its file', async () => {
  const patch = { name: 'apply_patch', args: { input: '*** Add File: a.ts\n+text\n*** Add File: b.ts\n+text\n' } }
  expect(await deliveries(then(cut(patch, write('b.ts')), patch))).toEqual(['recovered', 'unknown'])
})

describe('a later write', () => {
  const inOldText = {
    name: 'edit',
    args: `{"file_path":"a.ts","old_string":${JSON.stringify(code(5000)).slice(0, -1)}`,
  }
  const start = write('a.ts', code(4900))

  test.each([
    ['that is tiny, after a cut edit', unclosed(edit('a.ts', 'x', code(5000))), [write('a.ts')], 'partial'],
    ['that is tiny, after an edit cut in its old text', inOldText, [write('a.ts')], 'partial'],
    [
      'that is large, after a cut edit',
      unclosed(edit('a.ts', 'x', code(5000))),
      [write('a.ts', code(6000))],
      'recovered',
    ],
    [
      'that is empty, after a cut before any text',
      { name: 'write', args: '{"file_path":"a.ts","con' },
      [write('a.ts', '')],
      'partial',
    ],
    ['that is empty, as was meant', write('a.ts', ''), [write('a.ts', '')], 'recovered'],
  ])('%s', async (_, call, later, delivery) => {
    expect(await deliveries(then(cut(call), ...later))).toEqual([delivery])
  })

  test.each([
    ['of the start of what had streamed', [start], 'partial'],
    ['of that start and a line break', [write('a.ts', `${code(4900)}\n`)], 'partial'],
    ['of that start with another ending', [write('a.ts', `${code(4900)}}`)], 'recovered'],
    ['of that start, which an edit then grows', [start, edit('a.ts', 'const', code(900))], 'recovered'],
    ['of that start, which a command may have grown', [start, bash('cat rest >> a.ts')], 'unknown'],
    ['of that start, and then of the whole', [start, write('a.ts', code(6000))], 'recovered'],
  ])('%s', async (_, later, delivery) => {
    expect(await deliveries(then(cutWrite('a.ts'), ...later))).toEqual([delivery])
  })

  test('of that start by a relative is partial too, and no summary holds the text', async () => {
    const parent = started().respond(cutWrite('a.ts')).endTurn()
    const child = childOf(parent).respond({ calls: [start] })
    expect(await deliveriesIn(await homeWith(parent, child))).toEqual(['partial'])
    const [source] = (await findSources([await homeWith(then(cutWrite('a.ts'), start))])).sources
    expect(JSON.stringify((await summarise(source)).session.summary)).not.toContain('forty')
  })

  test.each([
    [3000, 'partial'],
    [30_000, 'recovered'],
  ])('of %i characters, after a call of 40,000 that Claude Code shortened, is %s', async (chars, delivery) => {
    const raw = JSON.stringify({ file_path: 'a.ts', content: code(5000) }).slice(0, 2048)
    const log = claude()
      .prompt()
      .say('max_tokens', 32_000, ['a', 'Write', { __unparsedToolInput: { raw, len: 40_000 } }])
    log.result('a', 'InputValidationError', true)
    log.say('tool_use', 9, ['b', 'Write', { file_path: 'a.ts', content: code(chars) }]).result('b')
    expect(await deliveriesIn(fileWith(log.text, 'c.jsonl'))).toEqual([delivery])
  })
})
