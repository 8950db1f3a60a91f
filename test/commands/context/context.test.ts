import { existsSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { census } from '../../../src/index.js'
import { context } from '../../../src/commands/context/index.js'
import { DONE, ROOT, cli, code, cutWrite, fileWith, started, textOf } from '../../support/helpers.js'

const fileOf = (builder) => fileWith(textOf(builder), 'session.jsonl')
const contextOf = (builder, options = {}) => context(fileOf(builder), options)
const sum = (record) => Object.values(record).reduce((total, tokens) => total + tokens, 0)
const reading = (chars, name = 'read', more = {}) => ({ calls: [{ name, args: {}, result: code(chars) }], ...more })
const prompt = (promptTokens) => ({ usage: { promptTokens } })
const within = (tokens, expected) => expect(Math.abs(tokens - expected)).toBeLessThan(expected * 0.03)

const seqsOf = (builder, type) =>
  textOf(builder)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .flatMap((event) => (event.type === type ? event.seq : []))

function replacing(builder, start, end) {
  const ends = builder.options.version < 3 ? { start, end } : { startSeq: start, endSeq: end }
  return { surfaceOp: { op: 'replace', ...ends } }
}

function summarise(builder, start, end) {
  const message = { content: [{ type: 'text', text: code(700) }], source: { kind: 'plugin', compactionId: 'c' } }
  builder.event('compaction/start', { turn: 1 }).event('user/message', message, replacing(builder, start, end))
  return builder.event('compaction/end', { turn: 1 })
}

test.each([0, 3, 4])('the growth of the logged prompt goes to the messages that caused it (v%i)', async (version) => {
  const builder = started({ version, system: code(3000), tools: [{ description: 'd'.repeat(6000) }] })
    .respond(reading(10_000, 'read', prompt(3000)))
    .respond(reading(10_000, '__proto__', prompt(8000)))
    .respond({ ...DONE, ...prompt(10_000) })
  const { parts, resultsByTool, estimated } = (await contextOf(builder)).requests.at(-1)
  expect([estimated, sum(parts), parts.unexplained]).toEqual([false, 10_000, 0])
  within(parts.system, 1000)
  within(parts.tools, 2000)
  within(resultsByTool.read, 5000)
  within(resultsByTool['__proto__'], 2000)
})

test('a dropped call takes no room, and a prompt that the text cannot explain is not spread over it', async () => {
  const builder = started().respond(cutWrite()).endTurn().startTurn('Again.')
  const { parts } = (await contextOf(builder.respond({ ...DONE, ...prompt(50_000) }))).requests[1]
  expect(parts.calls).toBe(0)
  expect(parts.unexplained).toBeGreaterThan(49_900)
})

test('with no usage, every size is marked as an estimate', async () => {
  const builder = started()
    .respond(reading(7000, 'read', { usage: null }))
    .respond({ ...DONE, usage: null })
  const { requests } = await contextOf(builder)
  expect(requests.map(({ estimated }) => estimated)).toEqual([true, true])
  within(requests[1].promptTokens, 2000)
  expect(cli(['context', fileOf(builder)]).stdout).toMatch(/Whole prompt +~\d+ +~2,0\d\d/)
})

test.each([0, 3])('a summary hides its range from the model, and from a fork (v%i)', async (version) => {
  const builder = started({ version }).respond(reading(35_000)).respond(reading(3500, 'grep'))
  summarise(builder, seqsOf(builder, 'user/message')[0], seqsOf(builder, 'tool/result')[0])
  builder.respond({ ...DONE, ...prompt(1220) }).endTurn()
  const { requests, compactions } = await contextOf(builder)
  expect(Object.keys(requests[2].resultsByTool)).toEqual(['grep'])
  expect(compactions).toMatchObject([{ kind: 'summary', outcome: 'completed', hiddenMessages: 3, inherited: false }])
  within(compactions[0].estimatedFreedTokens, 9800)

  const fork = await contextOf(
    builder
      .fork({ id: 'f' })
      .startTurn('Go on.')
      .respond({ ...DONE, ...prompt(1230) }),
  )
  expect(fork.compactions).toMatchObject([{ inherited: true }])
  expect(fork.requests).toMatchObject([{ resultsByTool: { grep: expect.closeTo(1000, -2) } }])
  within(fork.replay.layered.peakTokens, 1230)
})

test('results pruned between two requests are one compaction, and stay with their tool', async () => {
  const builder = started().respond(reading(35_000)).respond(reading(35_000))
  const [, callId] = /"callId":"(\w+)"/.exec(textOf(builder))
  const message = { source: { kind: 'tool', callId }, content: [{ type: 'text', text: code(3500) }] }
  for (const seq of seqsOf(builder, 'tool/result'))
    builder.event('tool/result', { message }, replacing(builder, seq, seq))
  const { requests, compactions } = await contextOf(builder.respond({ ...DONE, ...prompt(2030) }))
  expect(compactions).toMatchObject([{ kind: 'prune', hiddenMessages: 2 }])
  within(requests[2].resultsByTool.read, 2000)
})

const repeated = (count, script) =>
  Array.from({ length: count }).reduce((builder) => builder.respond(script), started({ contextWindow: 1e6 }))

test('where results fill the window, the layers need none of the summaries that the baseline does', async () => {
  const builder = repeated(30, reading(7000))
  expect((await contextOf(builder)).replay.layered.compactions).toEqual([])
  const { oneShot, layered, summariesAvoided } = (await contextOf(builder, { window: 20_000 })).replay
  expect([oneShot.summaries, layered.summaries, summariesAvoided]).toEqual([5, 0, 5])
  expect(layered.freedByLayer).toEqual({ micro: layered.freedTokens, memory: 0, full: 0 })
  expect(Math.max(oneShot.peakTokens, layered.peakTokens)).toBeLessThanOrEqual(14_000)
})

test("earlier turns' reasoning goes in the second layer; answers need a summary", async () => {
  const layersOf = async (script) => {
    const builder = started()
    for (let turn = 0; turn < 8; turn++) builder.respond(script).endTurn().startTurn('More.')
    return (await contextOf(builder, { window: 10_000 })).replay.layered.compactions.map(({ layer }) => layer)
  }
  expect(await layersOf({ reasoning: code(4200), reasoningTokens: 3, text: 'Yes.' })).toEqual(['memory'])
  expect(await layersOf({ text: code(4200), textTokens: 3 })).toEqual(['full'])
})

test('whatever sizes are logged, the parts are whole, never negative, and add up to the prompt', async () => {
  const step = fc.tuple(fc.nat(3000), fc.option(fc.integer({ min: 1, max: 5000 })))
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1 }), async (steps) => {
      const builder = started()
      for (const [chars, tokens] of steps)
        builder.respond(
          reading(chars, `t${chars % 3}`, { reasoning: 'Hm.', ...(tokens ? prompt(tokens) : { usage: null }) }),
        )
      const { requests, replay } = await contextOf(builder, { window: 2000 })
      for (const { parts, resultsByTool, promptTokens } of requests) {
        expect([sum(parts), sum(resultsByTool)]).toEqual([promptTokens, parts.results])
        expect(Object.values(parts).every((tokens) => Number.isInteger(tokens) && tokens >= 0)).toBe(true)
      }
      expect(replay.layered.compactions.filter((one) => !(one.tokensAfter <= one.tokensBefore))).toEqual([])
    }),
    { numRuns: 60 },
  )
})

test('the command asks for a window that the log lacks, marks a simulation, and fits the screen', () => {
  const input = textOf(
    started({ contextWindow: null, simulated: true }).respond(reading(9000, '\x1b[2J')).respond(DONE),
  )
  const { status, stdout } = cli(['context', '-'], { input, env: { COLUMNS: '60' } })
  expect(status).toBe(0)
  expect(stdout).toMatch(/\(simulated\)[^]*--window N/)
  expect(stdout).not.toContain('\x1b')
  expect(stdout.split('\n').filter((line) => line.length > 60)).toEqual([])
  expect(cli(['context', '-', '--window', '0'], { input }).status).toBe(2)
})

const CORPUS = join(ROOT, '../shared/corpus')

describe.skipIf(!existsSync(CORPUS)).each(['recorded', 'recorded-v3', 'recorded-v4'])('real logs: %s', (folder) => {
  const real = (scenario) => context(join(CORPUS, folder, scenario, 'sessions'))

  test('the estimate of a refused request is the size that the server named', async () => {
    const { requests, window, compactions } = await real('11b-context-400-compacted')
    expect(requests[3]).toMatchObject({ estimated: true, finding: 'context-window-exceeded' })
    const { sessions } = await census([join(CORPUS, folder, '11b-context-400-compacted')])
    const named = Number(
      /(\d+) in the messages|(\d+) tokens >/.exec(sessions[0].findings[0].failure.message).findLast(Boolean),
    )
    expect(Math.abs(requests[3].promptTokens - named)).toBeLessThan(100)
    expect(window).toMatchObject({ logged: 1_000_000, stated: 40_000 })
    expect(Math.abs(named - compactions[0].estimatedFreedTokens - requests[4].promptTokens)).toBeLessThan(200)
  })

  test('a summary that was cut hides nothing, and the next one does', async () => {
    expect((await real('12b-compaction-summary-cut')).compactions).toMatchObject([
      { outcome: 'failed', hiddenMessages: 0 },
      { outcome: 'completed', hiddenMessages: 12, outputTokens: 525 },
    ])
  })
})

test.skipIf(!existsSync(CORPUS))('a qwen-code log gives prompt sizes, and says that it gives no more', async () => {
  const log = join(CORPUS, 'qwen-logs/escalate-then-exhaust')
  const { requests, hasHistory, replay } = await context(log, { window: 100_000 })
  expect([hasHistory, replay, requests.at(-1).parts.unexplained]).toEqual([false, null, 150_000])
  expect(cli(['context', log]).stdout).toContain('no breakdown')
})
