// What DSH 0.1.5 and later log, and earlier releases did not.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { census, check, evidence, explain, replay, salvage, verdictLines, verifyEvidence } from '../../src/index.js'
import {
  CAP,
  DONE,
  ROOT,
  bash,
  censusOf,
  childOf,
  cli,
  code,
  cut,
  cutWrite,
  edit,
  fileWith,
} from '../support/helpers.js'
import { findingsOf, homeWith, scratch, started, textOf, unclosed, write } from '../support/helpers.js'

const malformed = (words) => ({ code: 'MALFORMED_RESPONSE', message: `Messages stream: ${words}` })
const BAD_JSON = malformed('tool input is invalid JSON')
const LEFT_OPEN = malformed('message_stop without settled blocks and stop reason')
const WINDOW = malformed('unsupported stop reason model_context_window_exceeded')
const half = (more = {}) => unclosed(write('src/a.ts', code(5000), more))
const failing = (finish, script = { calls: [half()] }, log = started()) =>
  log.respond({ ...script, finish }).endTurn('error')
const deliveriesOf = async (...logs) =>
  (await findingsOf(...logs)).flatMap(({ calls }) => calls.map(({ delivery }) => delivery))
const again = (log, ...calls) =>
  calls
    .reduce((at, call) => at.respond({ calls: [call] }), log.endTurn().startTurn('Go on.'))
    .respond(DONE)
    .endTurn()

async function expectExtractAlike(...logs) {
  const { stdout, status } = cli(['extract', await homeWith(...logs), '--out', scratch(), '--json'])
  expect([JSON.parse(stdout).differences, status]).toEqual([[], 0])
}

describe('a cut that arrives as an error', () => {
  const CUTS = [
    ['masked-truncation', BAD_JSON],
    ['masked-truncation', LEFT_OPEN],
    ['window-filled', WINDOW],
    ['output-cap', { code: 'MAX_TOKENS', message: 'The model stopped.' }],
    ['output-cap', { code: 'PI_AI_ERROR', message: 'Provider finish_reason: max_output_tokens' }],
  ]

  test.each(CUTS)('is %s in every command: %j', async (kind, failure) => {
    const log = failing(failure)
    const paths = [await homeWith(log)]
    const { totals, sessions } = await census(paths)
    expect(sessions[0].findings).toMatchObject([{ kind, calls: [{ delivery: 'lost' }] }])
    expect(totals).toMatchObject({ clean: 0, lost: 1, responses: 0, failedAttempts: 0, wastedOutputTokens: null })
    const { passed, results } = await check(paths, { maxCutRate: 0.5 })
    expect([passed, results.at(-1).value]).toEqual([false, 1])
    expect((await salvage(paths)).files).toMatchObject([{ text: code(5000), delivery: 'lost' }])
    const { recorded, replays } = await replay(paths)
    expect([recorded[0].outcome, replays[0].outcome, replays[0].requests]).toEqual(['error', 'error', 1])
    expect(replays[2]).toMatchObject({ outcome: 'completed', delivered: 1, compactions: Number(failure === WINDOW) })
    await expectExtractAlike(log)
  })

  test('its corrected replay passes the check', async () => {
    const out = scratch()
    cli(['replay', await homeWith(failing(BAD_JSON)), '--emit', out])
    const { passed, totals } = await check([out], { allowSimulated: true })
    expect([passed, totals.outcomes.completed]).toEqual([true, 1])
  })

  test('dsh retries it where the log shows that it did', async () => {
    const log = started()
      .respond({ calls: [half()], finish: BAD_JSON })
      .respond(DONE)
      .endTurn()
    expect((await replay([await homeWith(log)], { policy: 'dsh' })).replays).toMatchObject([
      { outcome: 'completed', requests: 2 },
    ])
  })

  test('is a cut from as many characters as the cap has tokens, however they are split into deltas', () =>
    fc.assert(
      fc.asyncProperty(fc.integer({ min: -3, max: 2 }), fc.integer({ min: 1, max: 900 }), async (more, tokens) => {
        const call = { name: 'write', args: `{"content":"`.padEnd(CAP + more, 'x'), tokens }
        const [{ kind }] = await findingsOf(failing(BAD_JSON, { calls: [call] }))
        expect(kind).toBe(more < 0 ? 'malformed-arguments' : 'masked-truncation')
      }),
      { numRuns: 25 },
    ))

  test('a block of text that was left open is one too', async () => {
    const findings = await findingsOf(failing(LEFT_OPEN, { text: 'and so on '.repeat(600) }))
    expect(findings).toMatchObject([{ kind: 'masked-truncation', endedIn: 'text' }])
  })

  test('bad JSON is no cut, yet a session that died of it fails the check', async () => {
    const log = failing(BAD_JSON, {
      calls: [{ name: 'write', args: `{"file_path":"a" "content":"${'x'.repeat(5000)}"}` }],
    })
    const { totals, sessions } = await censusOf(log)
    expect([sessions[0].findings[0].kind, totals.maxTokens, totals.failedAttempts]).toEqual([
      'malformed-arguments',
      0,
      1,
    ])
    expect((await check([await homeWith(log)])).passed).toBe(false)
    await expectExtractAlike(log)
  })

  test.each([
    { code: 'INVALID_REQUEST', message: 'Bad stop reason: max_tokens', status: 400 },
    { code: 'CONTENT_FILTER', message: 'model stopped: content_filter' },
    malformed('an event is not an object'),
  ])('%j is no cut', async (failure) => {
    const log = failing(failure, { calls: [unclosed(write('a.ts', code(300)))] })
    expect(await findingsOf(log)).toMatchObject([{ kind: 'error' }])
  })
})

describe('partial', () => {
  const repaired = () => half({ repaired: JSON.stringify(write('src/a.ts', code(5000)).args) })
  const halfRun = (options = {}) => started(options).respond({ calls: [repaired()], usage: { outputTokens: CAP } })

  test.each([CAP, null])('a repaired half that ran is partial, and fails the check (cap %s)', async (cap) => {
    const paths = [await homeWith(halfRun({ cap }).respond(DONE).endTurn())]
    const { totals } = await census(paths)
    expect(verdictLines(totals)[2]).toMatch(/dropped_calls=1 recovered=0 lost=0 unknown=0 .* partial=1$/)
    const { results } = await check(paths, { allowUnknown: true })
    expect(results.filter(({ status }) => status === 'fail')).toMatchObject([{ rule: 'AC5', reason: 'partial' }])
    const { recorded, replays } = await replay(paths, { policy: 'dsh' })
    expect([recorded[0].halfRun, replays[0].repairedCalls.length, replays[0].executedCalls]).toEqual([1, 1, []])
  })

  test.each([
    ['recovered', [write('src/a.ts', code(6000))]],
    ['partial', [write('src/a.ts', code(2400))]],
    ['unknown', [edit('src/a.ts', 'a', 'b')]],
    ['partial', [bash('cat src/a.ts')]],
  ])('half a file is then %s (%#)', async (delivery, later) => {
    expect(await deliveriesOf(again(halfRun().respond(DONE), ...later))).toEqual([delivery])
  })

  test.each([
    ['partial', [write('src/a.ts', code(2499))]],
    ['recovered', [write('src/a.ts', code(2500).toUpperCase())]],
    ['recovered', [write('src/a.ts', '// body'), edit('src/a.ts', '// body', code(2500))]],
    ['unknown', [write('src/a.ts', '// body'), bash('cat parts/* >> src/a.ts')]],
    ['partial', [bash('cat parts/* >> src/a.ts'), write('src/a.ts', '// body')]],
  ])('a cut file is %s after its rewrite (%#)', async (delivery, later) => {
    expect(await deliveriesOf(again(started().respond(cutWrite()), ...later))).toEqual([delivery])
  })
})

describe('a change of directory', () => {
  const enter = (log, cwd) => log.event('working-directory/change', { cwd })
  const lostIn = (path) => enter(started().respond(cutWrite(path)), '/srv/app/web')

  test.each([
    ['index.ts', 'lost'],
    ['web/index.ts', 'recovered'],
  ])('a later index.ts leaves %s %s', async (path, delivery) => {
    const log = again(lostIn(path), write('index.ts', code(5000)))
    expect(await deliveriesOf(log)).toEqual([delivery])
    await expectExtractAlike(log)
  })

  test('holds from the next call of the same response', async () => {
    const log = started().respond(cutWrite('web/index.ts')).endTurn().startTurn('Go on.')
    log.respond({ calls: [{ name: 'working_directory', args: {} }, write('index.ts', code(5000))] })
    const rows = textOf(log)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    const at = rows.findIndex(({ type }) => type === 'tool/result')
    rows.splice(at, 0, { type: 'working-directory/change', time: rows[at].time, data: { cwd: '/srv/app/web' } })
    const text = rows.map(({ seq: _, ...row }) => `${JSON.stringify(row)}\n`).join('')
    expect((await census([fileWith(text)])).totals.recovered).toBe(1)
  })

  test('the same command elsewhere is not the same command', async () => {
    const log = enter(started().respond(cut(bash('make'))), '/srv/other')
    expect(await deliveriesOf(again(log, bash('make')))).toEqual(['unknown'])
  })

  test("a child's own directory counts for delivery, salvage and evidence", async () => {
    const parent = started()
    const child = enter(childOf(parent), '/srv/app/web').respond(cutWrite('index.ts')).endTurn()
    const paths = [await homeWith(again(parent.respond(DONE).wait(600_000), write('index.ts', code(5000))), child)]
    expect((await salvage(paths)).files).toMatchObject([{ delivery: 'lost', cwd: '/srv/app/web' }])
    expect((await evidence(paths, { keepNames: true })).findings[0].calls[0].path).toBe('web/index.ts')
  })
})

describe('a patch that stopped partway', () => {
  const body = `+${'x'.repeat(80)}\n`
  const input = `*** Begin Patch\n*** Delete File: old.ts\n*** Add File: a.ts\n${body}*** Add File: b.ts\n${body}*** Add File: c.ts\n${body}*** End Patch\n`
  const patch = (result) => ({ name: 'apply_patch', args: { input }, result })
  const writes = () => started().respond(cut(write('a.ts'), write('b.ts'), write('c.ts')))

  test.each([
    ['Success.', 'recovered recovered recovered'],
    ['Patch stopped after 2 of 4 operations.\nFailed:\n- operation 3', 'recovered lost lost'],
    ['Patch stopped after 2 of 4 operations.\nOutcome unknown:\n- operation 3', 'recovered unknown lost'],
  ])('delivered only what it reached: %j', async (result, deliveries) => {
    const log = again(writes(), patch(result))
    expect((await deliveriesOf(log)).join(' ')).toBe(deliveries)
    await expectExtractAlike(log)
  })

  test('delivers a dropped copy of itself only in part', async () => {
    const log = again(started().respond(cut(patch())), patch('Patch stopped after 2 of 4 operations.'))
    expect(await deliveriesOf(log)).toEqual(['partial'])
  })

  test('with only the flag to go by, nothing is known to be delivered', async () => {
    const text = textOf(again(writes(), patch('Some other words.'))).replace(
      /(?<="tool\/result".*"data":\{)/,
      '"meta":{"stopped":true},',
    )
    expect((await census([fileWith(text)])).totals).toMatchObject({ unknown: 3 })
  })
})

test.each([3, 4])('a fork that names no parent is linked by the history that it copies (v%i)', async (version) => {
  const source = started({ version }).respond(cutWrite()).endTurn()
  const stranger = started({ version }).respond(cutWrite()).endTurn()
  const first = source.fork({ id: 'first', parent: undefined }).startTurn('Wait.').respond(DONE)
  const second = again(
    first.endTurn().fork({ id: 'second', parent: undefined }).startTurn('Now.').respond(DONE),
    write('src/a.ts', code(5000)),
  )
  const { sessions } = await censusOf(source, stranger, first, second)
  const of = ({ options }) => sessions.find(({ id }) => id === options.id)
  expect([first, second].map(of)).toMatchObject([
    { origin: 'fork', parent: source.options.id },
    { origin: 'fork', parent: 'first' },
  ])
  expect([source, stranger].map((log) => of(log).findings[0].calls[0].delivery)).toEqual(['recovered', 'lost'])
})

test.each([
  [6000, /^Reasoning used most of the cap, going by its length/],
  [4000, /pieces/],
])('with no count of reasoning tokens, %i characters of it beside 5,000 decide the remedy', async (chars, remedy) => {
  const usage = { outputTokens: CAP, reasoningTokens: null }
  const [finding] = await findingsOf(started().respond({ ...cutWrite(), reasoning: code(chars), usage }))
  expect(explain(finding).remedy).toMatch(remedy)
})

test.each(['agent-message', 'team-memo'])('an extract keeps that a child was woken by %s', async (kind) => {
  const parent = started().respond(DONE).endTurn()
  const child = childOf(parent)
    .respond(cutWrite())
    .endTurn()
    .input('Go on.', { kind })
    .startTurn()
    .respond(DONE)
    .endTurn()
  expect((await check([await homeWith(parent, child)], { rules: ['AC2'] })).passed).toBe(false)
  await expectExtractAlike(parent, child)
})

test('a recording and its migrations to two later formats are one session', async () => {
  const logs = [0, 3, 4].map((version) =>
    started({ id: 'one', version, random: () => 0.5 })
      .respond(cutWrite())
      .endTurn(),
  )
  const { totals, sessions } = await census(await Promise.all(logs.map((log) => homeWith(log))))
  expect([totals.sessions, totals.lost, sessions[0].formatVersion]).toEqual([1, 1, 4])
})

describe('evidence of 0.2.0, whose judgements have changed', () => {
  const folder = join(ROOT, 'test/frozen/evidence-1-rejudged')
  const file = join(folder, 'evidence.json')

  test('has its hashes and measurements checked, lists the rest as not verified, and exits 3', async () => {
    const { verified, intact, differences, judgementChanges } = await verifyEvidence(file, [folder])
    expect([verified, intact, differences]).toEqual([false, true, []])
    expect(judgementChanges).toEqual(
      expect.arrayContaining([
        { at: 'findings[0].calls[0].delivery', expected: 'recovered', actual: 'partial' },
        { at: 'findings[1].kind', expected: 'error', actual: 'masked-truncation' },
      ]),
    )
    const { status, stdout } = cli(['evidence', '--verify', file, folder])
    expect([status, stdout]).toEqual([3, expect.stringMatching(/^Partly verified[^]*Not verified/)])
  })

  test('still fails when a measurement was changed', () => {
    const stored = JSON.parse(readFileSync(file, 'utf8'))
    stored.findings[1].calls[0].argumentChars++
    const changed = join(scratch(), 'evidence.json')
    writeFileSync(changed, JSON.stringify(stored))
    expect(cli(['evidence', '--verify', changed, folder]).status).toBe(1)
  })
})
