// Ways in which lost work must not pass.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { noticeIn } from '../../../src/commands/drill/cut-notice.js'
import { compareExtract } from '../../../src/commands/extract/compare.js'
import { check, compare, extract } from '../../../src/index.js'
import { CAP, DONE, INCIDENT, bash, cli, code, cutWrite, edit, fileWith, homeWith } from '../../support/helpers.js'
import { scratch, session, started, unclosed, write } from '../../support/helpers.js'
import { claude } from '../../support/transcripts.js'

const WHOLE = { calls: [write('src/a.ts', code(6000))] }

const failures = async (path, options) =>
  (await check([path], options)).results
    .filter(({ status, excused }) => (status === 'fail' || status === 'unknown') && !excused)
    .map(({ reason }) => reason)

describe('queued input carries a cut turn on', () => {
  const CUT_TEXT = { text: 'It begins and', finish: 'max-tokens', usage: { outputTokens: CAP } }
  const TESTS = { calls: [bash('npm test')] }
  const carried = (first, step) => started().respond(first).input('Also this.').respond(step).endTurn()

  test.each([
    ['to results that nobody sees', () => carried(CUT_TEXT, TESTS), ['results-unseen']],
    [
      'to results that the next turn sees',
      () => carried(CUT_TEXT, TESTS).startTurn('Go on.').respond(DONE).endTurn(),
      [],
    ],
    ['to the write that it dropped', () => carried(cutWrite(), WHOLE), []],
    ['to an answer', () => carried(CUT_TEXT, DONE), []],
  ])('%s', async (_, log, reasons) => expect(await failures(await homeWith(log()))).toEqual(reasons))
})

describe('a failed attempt', () => {
  const STALL = { code: 'TIMEOUT', message: 'stream idle timeout after 300000ms' }
  const DROP = { code: 'TRANSPORT', message: 'socket hang up' }
  const [WRITE, EDIT] = [write('src/a.ts', code(5000)), edit('src/a.ts', 'a', 'bbb')].map(unclosed)
  const retried = (finish, call, retry) =>
    started()
      .respond({ calls: [call], finish })
      .respond(retry)
      .respond(DONE)
      .endTurn()

  test.each([
    [STALL, WRITE, DONE, ['lost']],
    [DROP, WRITE, { calls: [write('b.ts')] }, ['lost']],
    [DROP, EDIT, DONE, ['lost']],
    [DROP, WRITE, { calls: [write('src/a.ts')] }, ['partial']],
    [STALL, WRITE, { calls: [bash('cp draft src/a.ts')] }, ['delivery-unknown']],
    [STALL, WRITE, WHOLE, []],
    [STALL, EDIT, { calls: [edit('src/a.ts', 'a', 'other words')] }, []],
    [STALL, { name: 'write', args: '{"file_pa' }, WHOLE, []],
  ])('and its retry (%#)', async (finish, call, retry, reasons) => {
    expect(await failures(await homeWith(retried(finish, call, retry)))).toEqual(reasons)
  })

  test('is not judged while its retry may still come', async () => {
    expect(
      await failures(await homeWith(started().respond({ calls: [WRITE], finish: STALL })), { allowOpen: true }),
    ).toEqual([])
  })

  test('loses a write in Claude Code too', async () => {
    const log = claude()
      .prompt()
      .say(null, 9, ['a', 'Write', { file_path: 'a.ts', content: 'text' }])
    log.error('API Error: Connection error.').prompt('Go on.').say('end_turn', 9, 'Done.')
    expect(await failures(fileWith(log.text, 'c.jsonl'))).toEqual(['lost'])
  })

  test('that lost a write is lost work in a comparison', async () => {
    const side = (retry) => homeWith(...Array.from({ length: 8 }, () => retried(STALL, WRITE, retry)))
    expect(await compare(await side(WHOLE), await side(DONE))).toMatchObject({ verdict: 'regression' })
  })
})

test.each([
  ['Your write call hit the output limit.', true],
  ['Your last response was cut off.', true],
  ['Not executed: the response hit the output token limit, so its arguments may be truncated.', true],
  ['Your output was truncated, so there is no tool result.', true],
  ['你的回复被截断了。', true],
  ['Your write call was discarded.', false],
  ['Invalid arguments: unexpected end of input.', false],
  ['...64 bytes truncated...\n\nThe tool call succeeded but the output was truncated.', false],
  ['Command output passed the token limit, so you see a part of it.', false],
  ['Your call is not JSON. Common causes: backslashes, or a truncated response.', false],
  ['Your call failed. Possible reasons:\n- a typo\n- the output limit', false],
  ['Your arguments are malformed or truncated.', false],
  ['Bad JSON in your call: {"file_path":"a.ts","content":"// truncate at max_tokens', false],
  ['If your response is cut off, go on.', false],
  ['Nothing was truncated, and no response hit the output limit.', false],
])('check, drill and an extract agree on whether %j tells of a cut', async (text, tells) => {
  const [call] = cutWrite().calls
  const inResult = started().respond({ ...cutWrite(), keepsCalls: true, calls: [{ ...call, result: text }] })
  const inMessage = started().respond(cutWrite()).input(text, { kind: 'plugin' })
  for (const log of [inResult, inMessage]) {
    const home = await homeWith(log.respond(DONE).endTurn())
    expect(await failures(home, { rules: ['AC1'] })).toEqual(tells ? [] : ['cut-call-unrecorded'])
    const { files, original } = await extract(home, { plain: true })
    expect(await compareExtract(original, [fileWith(files[0].content, 'copy.jsonl')])).toEqual([])
  }
  expect(noticeIn(text) !== null).toBe(tells)
})

test('an update of the baseline keeps notes, and what it did not look at', async () => {
  const task = (name, model, response) => session({ model }).startTurn(name).respond(response).endTurn()
  const file = join(scratch(), 'known.json')
  const update = async (logs, ...more) => {
    cli(['check', await homeWith(...logs), '--rules', 'AC5', '--baseline', file, '--update-baseline', ...more])
    return JSON.parse(readFileSync(file, 'utf8'))
  }
  const logs = [
    task('one', 'large', cutWrite('a.ts')),
    task('one', 'small', cutWrite('b.ts')),
    task('two', 'small', cutWrite()),
  ]
  const first = await update(logs)
  const noted = { ...first, owner: 'us', entries: first.entries.map((entry) => ({ ...entry, note: entry.about })) }
  writeFileSync(file, JSON.stringify(noted))
  expect(await update(logs, '--model', 'large')).toEqual(noted)
  expect(await update(logs.slice(0, 2))).toEqual(noted)
  const { entries } = await update([logs[0], task('one', 'small', cutWrite('a.ts')), task('two', 'small', DONE)])
  expect(entries).toMatchObject([{ note: 'write a.ts', count: 2 }])
})

test.each([
  ['check', '--model', 'a', '--model', 'b'],
  ['check', '--max-cut-rate', '1%', '--max-cut-rate=100%'],
  ['check', '--config', 'a.json', '--no-config'],
  ['steps', '--format', 'csv', '--format', 'ndjson'],
  ['drill', '--no-cap', '--cap', '9'],
])('%s refuses a second value for %s', (command, ...flags) => {
  expect(cli([command, INCIDENT, ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/given twice|cannot be used with/),
  })
})
