import fc from 'fast-check'
import { expect, test } from 'vitest'
import { cutShares } from '../../../src/commands/tune/sizes.js'
import { adviseCap } from '../../../src/commands/tune/advice.js'
import { tune } from '../../../src/commands/tune/index.js'
import { settingsOf } from '../../../src/index.js'
import { INCIDENT, T0, cli, code, homeWith, started, unclosed, write } from '../../support/helpers.js'

const whole = (tokens) => ({ tokens, cut: false })
const cutAt = (tokens) => ({ tokens, cut: true })
const answer = (outputTokens, more = {}) => ({ text: 'One two.', usage: { outputTokens }, ...more })
const capped = (outputTokens) => answer(outputTokens, { finish: 'max-tokens' })
const BAD_JSON = { code: 'MALFORMED_RESPONSE', message: 'tool input is invalid JSON' }
const times = (count, script) => Array.from({ length: count }, () => script)
const stall = (ms) => ({ finish: { code: 'TIMEOUT', message: `stream idle timeout after ${ms}ms` }, silenceMs: ms })

const sessionWith = (options, ...scripts) =>
  scripts.reduce((builder, script) => builder.respond(script), started({ contextWindow: 1e6, ...options })).endTurn()
const modelsOf = async (...builders) => (await tune([await homeWith(...builders)])).models
const modelWith = async (options, ...scripts) => (await modelsOf(sessionWith(options, ...scripts)))[0]

test('a cut is a lower bound: it counts against caps up to its own, and past them is shared out or unknown', () => {
  const sizes = [whole(10), whole(20), cutAt(20), whole(30), whole(50), cutAt(60)]
  const [low, at, between, top, past] = cutShares(sizes, [10, 20, 40, 60, 61])
  expect(low).toEqual({ least: 5, most: 5, share: expect.closeTo(5 / 6) })
  expect(at).toEqual({ least: 4, most: 4, share: expect.closeTo(4 / 6) })
  expect(between).toEqual({ least: 2, most: 3, share: expect.closeTo((4 / 6) * (2 / 3)) })
  expect(top).toEqual({ least: 1, most: 2, share: expect.closeTo((4 / 6) * (1 / 3)) })
  expect(past).toEqual({ least: 0, most: 2, share: null })
  expect(cutShares([cutAt(20), whole(30)], [40])).toEqual([{ least: 0, most: 1, share: 0 }])
})

test('the true count and the estimate always lie within the bounds', () => {
  const size = fc.integer({ min: 1, max: 30 })
  fc.assert(
    fc.property(fc.array(fc.tuple(size, size), { minLength: 1 }), size, (runs, cap) => {
      const seen = runs.map(([wanted, limit]) => (wanted > limit ? cutAt(limit) : whole(wanted)))
      const [{ least, most, share }] = cutShares(seen, [cap])
      const counts = [runs.filter(([wanted]) => wanted > cap).length, share === null ? least : share * runs.length]
      expect(Math.min(...counts)).toBeGreaterThan(least - 1e-9)
      expect(Math.max(...counts)).toBeLessThan(most + 1e-9)
    }),
  )
})

test('advice never lowers a cap to near what was seen, and never raises one past its ceiling', () => {
  const tokens = fc.integer({ min: 1, max: 400_000 })
  const ceiling = fc.option(fc.record({ tokens, source: fc.constant('window') }))
  const facts = { current: tokens, largest: fc.option(tokens), cutAt: fc.option(tokens), ceiling }
  fc.assert(
    fc.property(fc.record({ ...facts, measured: fc.nat(300), crowded: fc.nat(2) }), (known) => {
      const { action, value } = adviseCap(known)
      expect(Math.sign(value - known.current)).toBe({ raise: 1, keep: 0, lower: -1 }[action])
      expect(value).toBeGreaterThanOrEqual(
        action === 'lower' ? 2 * Math.max(known.largest, known.cutAt) : known.current,
      )
      expect(value).toBeLessThanOrEqual(Math.max(known.current, known.ceiling?.tokens ?? Infinity))
    }),
    { numRuns: 1000 },
  )
})

test('on the incident it says that the logs cannot tell, and gives the DSH setting', () => {
  const { status, stdout } = cli(['tune', INCIDENT])
  expect(status).toBe(0)
  expect(stdout).toMatch(/64,000 +cannot tell +0 to 4 +6\.4% +0 +advised/)
  expect(stdout).toContain('\n- id: llm-deepseek\n  config:\n    maxTokens: 64000\n')
  expect(JSON.parse(cli(['tune', INCIDENT, '--json']).stdout).settings).toMatchObject([{ maxTokens: 64_000 }])
})

test.each([
  ['small responses keep the cap', [answer(500)], 'keep', 32_000, 'fits'],
  ['80% of the cap keeps it', [answer(25_600)], 'keep', 32_000, 'fits'],
  ['a response nearer the cap raises it', [answer(25_700)], 'raise', 64_000, 'near'],
  ['a cut with no usage raises it', [{ ...capped(0), usage: null }], 'raise', 64_000, 'cut'],
  [
    'so does one that arrives as an error',
    [{ calls: [unclosed(write('a.ts', code(112_000)))], finish: BAD_JSON, usage: null }],
    'raise',
    64_000,
    'cut',
  ],
  ["the server's own limit does not", [answer(500), capped(2048)], 'keep', 32_000, 'ceiling'],
  [
    'nor does the window',
    [answer(5), { ...capped(1), usage: { outputTokens: 9, promptTokens: 999_990 } }],
    'keep',
    32_000,
    'fits',
  ],
])('%s', async (_, scripts, action, value, reason) => {
  expect((await modelWith({ cap: 32_000 }, ...scripts)).cap.advice).toEqual({ action, value, reason })
})

test('a cap is raised no further than half the window', async () => {
  const { cap } = await modelWith({ cap: 16_000, contextWindow: 40_000 }, capped(16_000))
  expect(cap.advice).toMatchObject({ action: 'raise', value: 20_000 })
})

test("a cap is not raised past the model's known limit, unless the logs disprove that limit", async () => {
  const adviceAt = async (cap) => (await modelWith({ model: 'deepseek-chat', cap }, capped(cap))).cap.advice
  expect(await adviceAt(6000)).toMatchObject({ action: 'raise', value: 8192 })
  expect(await adviceAt(8192)).toMatchObject({ action: 'keep', reason: 'ceiling' })
  expect(await adviceAt(16_000)).toMatchObject({ action: 'raise', value: 32_000 })
})

test("the server's stated window counts, and a disproved one does not", async () => {
  const overflow = { finish: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'maximum context length is 40000 tokens' } }
  expect((await modelWith({ cap: 16_000 }, overflow, capped(16_000))).cap.advice.value).toBe(20_000)
  const beyond = { text: 'Done.', usage: { outputTokens: 5, promptTokens: 90_000 } }
  const { cap, contextWindow } = await modelWith({ cap: 16_000, contextWindow: 40_000 }, beyond, capped(16_000))
  expect([contextWindow, cap.crowded, cap.advice.value]).toEqual([null, 0, 32_000])
})

test('a cap that crowds the window is lowered, but only on enough responses', async () => {
  const late = { text: 'Done.', usage: { outputTokens: 900, promptTokens: 800_000 } }
  const advice = async (count) => (await modelWith({ cap: 256_000 }, ...times(count, late))).cap.advice
  expect(await advice(99)).toMatchObject({ action: 'keep' })
  expect(await advice(100)).toEqual({ action: 'lower', value: 32_000, reason: 'crowded' })
})

test('a cap that is not logged is not guessed from a cut that later responses outgrew', async () => {
  expect((await modelWith({ cap: null }, capped(8192))).cap.advice).toMatchObject({ action: 'raise', value: 16_384 })
  expect((await modelWith({ cap: null }, capped(8192), answer(9000))).cap.advice).toMatchObject({ value: null })
})

test('cuts under an earlier, lower cap do not raise the present one', async () => {
  const earlier = sessionWith({ cap: 8192 }, capped(8192))
  const [{ cap }] = await modelsOf(sessionWith({ cap: 64_000, createdAt: T0 + 1e6 }, answer(12_000)), earlier)
  expect(cap).toMatchObject({ current: 64_000, cutAt: 8192, advice: { action: 'keep' } })
})

test.each([0, 3])(
  'healthy silences count against the timeouts that they reach, tool time does not (v%i)',
  async (version) => {
    const slowTool = { calls: [{ name: 'bash', args: { command: 'make' }, runMs: 900_000 }] }
    const scripts = [answer(9, { pauseMs: 45_000 }), slowTool, answer(9, { ttftMs: 200_000 }), answer(9)]
    const { idle } = await modelWith({ version }, ...scripts)
    expect(idle.candidates.map(({ killed }) => killed)).toEqual([2, 1, 1, 0, 0, 0])
    expect(idle.advice).toEqual({ action: 'raise', value: 600_000, reason: 'silence' })
  },
)

test('stalls lower the timeout only when enough healthy responses show that it is safe', async () => {
  const idleWith = async (count) => (await modelWith({}, stall(300_000), ...times(count, answer(9)))).idle
  expect((await idleWith(5)).advice).toMatchObject({ action: 'keep', reason: 'too-few' })
  const { advice, candidates } = await idleWith(100)
  expect(advice).toEqual({ action: 'lower', value: 60_000, reason: 'stalls' })
  expect(candidates[1]).toEqual({ timeoutMs: 60_000, killed: 0, savedMs: 240_000 })
})

test('a very short timeout is raised, since it hides the healthy silences', async () => {
  expect((await modelWith({}, stall(2000))).idle.advice).toEqual({ action: 'raise', value: 60_000, reason: 'short' })
})

test('models are weighed apart, and share the highest value of one setting; simulated ones give none', async () => {
  const models = await modelsOf(
    sessionWith({ model: 'a', cap: 8192 }, capped(8192)),
    sessionWith({ model: 'b', cap: 32_000 }, answer(5), answer(5)),
    sessionWith({ model: 'a', cap: 128_000, simulated: true }, capped(128_000)),
  )
  expect(models).toHaveLength(3)
  expect(settingsOf(models)).toMatchObject([{ models: ['b', 'a'], maxTokens: 32_000, idleTimeoutMs: null }])
})

test('a shared cap that is too high for one model says so', async () => {
  const small = sessionWith({ model: 'deepseek-chat', cap: 8192 }, answer(5))
  const [{ instructions }] = settingsOf(await modelsOf(small, sessionWith({ cap: 8192 }, capped(8192))))
  expect(instructions).toContain('Give "deepseek-chat" a cap of its own, 8,192 at most.')
})

test('each harness gets its own setting', async () => {
  const [small, large] = [
    await modelWith({ cap: 8192 }, capped(8192)),
    await modelWith({ cap: 64_000 }, capped(64_000)),
  ]
  const textFor = (model, route) => settingsOf([{ ...model, ...route }])[0].text
  expect(textFor(small, { harness: 'qwen-code' })).toBe('unset QWEN_CODE_MAX_OUTPUT_TOKENS')
  expect(textFor(large, { harness: 'qwen-code' })).toBe('export QWEN_CODE_MAX_OUTPUT_TOKENS=128000')
  expect(textFor(small, { harness: 'claude-code' })).toBe('export CLAUDE_CODE_MAX_OUTPUT_TOKENS=16384')
  expect(textFor(small, { piAiRoute: 'a: b', model: 'x\n- id: y' })).toBe(
    '- id: llm-pi-ai\n  config:\n    providers:\n      "a: b":\n        models:\n          - id: "x\\n- id: y"\n            maxTokens: 16384',
  )
})
