import { describe, expect, test } from 'vitest'
import { census, explain, inspect } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import {
  CAP,
  DONE,
  censusOf,
  code,
  cut,
  cutWrite,
  fileWith,
  findingsOf,
  started,
  textOf,
  unclosed,
  write,
} from '../support/helpers.js'

const open = unclosed(write('a.ts', code(3000)))
const length = (outputTokens, promptTokens = 1000) => ({ ...cut(open), usage: { outputTokens, promptTokens } })
const failure = (name, message = 'failed', more = {}) => ({ finish: { code: name, message }, ...more })
const atCap = { outputTokens: CAP }
const tokens = (outputTokens) => ({ usage: { outputTokens } })

// Title, response, kind, the signs it is inferred from, session options.
const CASES = [
  ['a length finish at the cap', length(CAP), 'output-cap'],
  ['one token over the cap', length(CAP + 1), 'output-cap'],
  ['exactly 99% of the cap', length(1980), 'output-cap'],
  ['just under 99%, with room', length(1979), 'server-cap'],
  ['under the cap with 9,999 tokens of room', length(500, 89_501), 'window-filled'],
  ['under the cap with 10,000 tokens of room', length(500, 89_500), 'server-cap'],
  ['9,999 tokens of a small window left', length(500, 21_501), 'window-filled', [], { contextWindow: 32_000 }],
  ['10,000 tokens of a small window left', length(500, 21_500), 'server-cap', [], { contextWindow: 32_000 }],
  ['under a tenth of a large window left', length(5, 910_000), 'window-filled', [], { contextWindow: 1e6 }],
  ['a length finish with no cap logged', length(500), 'output-cap', ['cap-not-logged'], { cap: null }],
  ['no cap logged and a full window', length(500, 99_000), 'window-filled', ['cap-not-logged'], { cap: null }],
  ['no window logged', length(500), 'server-cap', ['window-not-logged'], { contextWindow: null }],
  ['a length finish with no usage', { ...cut(open), usage: null }, 'output-cap', ['usage-not-logged']],
  ['a length finish with all-zero usage', length(0, 0), 'output-cap', ['usage-not-logged']],
  [
    'unclosed arguments near the cap',
    { calls: [open], ...tokens(CAP - 5) },
    'masked-truncation',
    ['output-at-cap', 'arguments-unclosed'],
  ],
  [
    'arguments that an adapter repaired',
    { calls: [{ ...open, repaired: '{"file_path":"a.ts","content":"x"}' }], usage: atCap },
    'masked-truncation',
    ['output-at-cap', 'arguments-unclosed'],
  ],
  [
    'unclosed arguments, no usage, as many deltas as the cap',
    { calls: [{ ...open, tokens: CAP }], usage: null },
    'masked-truncation',
    ['deltas-at-cap', 'arguments-unclosed'],
  ],
  [
    'text at the cap, mid-sentence',
    { text: 'And then the', usage: atCap },
    'masked-truncation',
    ['output-at-cap', 'text-mid-sentence'],
  ],
  [
    'text at the cap, in a fence',
    { text: '```js\nf().', usage: atCap },
    'masked-truncation',
    ['output-at-cap', 'text-in-open-fence'],
  ],
  [
    'only reasoning, at the cap',
    { reasoning: 'Hmm.', usage: atCap },
    'masked-truncation',
    ['output-at-cap', 'reasoning-only'],
  ],
  ['a finished answer at the cap', { text: '完成了。', usage: atCap }, undefined],
  ['an unpunctuated answer just under the cap', { text: 'All good', ...tokens(CAP - 1) }, undefined],
  ['a whole call at the cap', { calls: [write('a.ts')], usage: atCap }, undefined],
  ['a call with no arguments', { calls: [{ name: 'get_goal', args: '' }] }, undefined],
  ['a tool that fails on good arguments', { calls: [write('a.ts', 'x', { failed: true })] }, undefined],
  ['text that quotes a cut', { text: '{"type":"finish","reason":{"kind":"max-tokens"}} ran out of room.' }, undefined],
  ['bad JSON below the cap', { calls: [open], ...tokens(900) }, 'malformed-arguments'],
  [
    'closed but bad JSON at the cap',
    { calls: [{ name: 'write', args: '{"a":1,,"b":2}' }], usage: atCap },
    'malformed-arguments',
  ],
  ['only reasoning, far below the cap', { reasoning: 'Hmm.' }, 'empty-response'],
  [
    'arguments repaired and run, with no cap logged',
    { calls: [{ ...open, repaired: '{"file_path":"a.ts"}' }] },
    'masked-truncation',
    ['cap-not-logged', 'arguments-unclosed'],
    { cap: null },
  ],
  [
    'a length finish with a prompt far past the declared window',
    length(500, 400_000),
    'server-cap',
    ['window-disproved'],
  ],
  [
    'a cancel after a long silence',
    { text: 'So', finish: 'cancelled', silenceMs: 200_000 },
    'stall',
    ['silence-before-cancel'],
  ],
  ['only blank text', { text: ' \n' }, 'empty-response'],
  ['a long silence mid-answer', { text: code(200), pauseMs: 61_000 }, 'pause'],
  ['a long wait for the first token', { ...DONE, ttftMs: 61_000 }, 'pause'],
  ['a long answer with no silence', { text: code(2000), msPerToken: 1000 }, undefined],
  ['an idle timeout', failure('TIMEOUT', 'stream idle timeout after 2000ms'), 'stall'],
  [
    'silence reported as a transport error',
    failure('TRANSPORT', 'x', { silenceMs: 300_000 }),
    'stall',
    ['silence-before-failure'],
  ],
  ['a quick transport error', failure('TRANSPORT'), 'connection-dropped'],
  ['another quick timeout', failure('TIMEOUT', 'connect timeout'), 'error'],
  ['a closed stream', failure('STREAM_CLOSED'), 'stream-closed'],
  ['a rate limit', failure('RATE_LIMIT'), 'rate-limited'],
  ['a server error', failure('HTTP_503'), 'server-error'],
  ['an empty response', failure('EMPTY_RESPONSE'), 'empty-response'],
  ['an overflow', failure('CONTEXT_WINDOW_EXCEEDED'), 'context-window-exceeded'],
  [
    'an overflow under another code',
    failure('INVALID_REQUEST', 'Range of input length should be [1, 30720]'),
    'context-window-exceeded',
    ['overflow-wording'],
  ],
  ['another bad request', failure('INVALID_REQUEST', 'max_tokens is too large'), 'error'],
]

describe.each([0, 2, 3, 4])('format v%i', (version) => {
  test.each(
    CASES.map(([title, response, kind, signs = [], options = {}]) => ({ title, response, kind, signs, options })),
  )('$title is $kind', async ({ response, kind, signs, options }) => {
    const findings = await findingsOf(
      started({ version, ...options })
        .respond(response)
        .endTurn(),
    )
    expect(findings.map((finding) => [finding.kind, finding.inferredFrom])).toEqual(kind ? [[kind, signs]] : [])
  })

  test('each attempt of a step is judged and numbered, and only the response is counted', async () => {
    const stall = failure('TIMEOUT', 'stream idle timeout', { text: 'So far', silenceMs: 1_020_000 })
    const { sessions, totals } = await censusOf(
      started({ version }).respond(stall).respond(stall).respond(DONE).endTurn(),
    )
    expect(sessions[0].findings).toMatchObject(
      [1, 2].map((attempt) => ({ step: 1, attempt, silence: { where: 'text' } })),
    )
    expect(sessions[0].findings[0].silence.ms / 1000).toBeCloseTo(1020, 1)
    expect(totals).toMatchObject({ responses: 1, stalls: 2, failedAttempts: 2, clean: 1 })
  })

  test('time spent waiting for a tool is no silence', async () => {
    const log = started({ version })
      .respond({ calls: [write('a')] })
      .wait(600_000)
      .respond(DONE)
      .endTurn()
    expect(await findingsOf(log)).toEqual([])
  })

  test('a cut is found although the turn ends another way', async () => {
    const log = started({ version })
      .respond(cutWrite())
      .input('Go on.')
      .respond({ finish: 'cancelled' })
      .endTurn('aborted')
    const { sessions, totals } = await censusOf(log)
    expect(sessions[0].findings.map(({ kind }) => kind)).toEqual(['output-cap', 'cancelled'])
    expect(totals).toMatchObject({ maxTokens: 1, wastedOutputTokens: CAP, wastedMs: 0, outcomes: { aborted: 1 } })
  })

  test('a log that stops mid-attempt is unfinished and open', async () => {
    const { sessions } = await censusOf(started({ version }).respond({ calls: [open], finish: 'unfinished' }))
    expect(sessions[0]).toMatchObject({
      outcome: 'open',
      responses: 0,
      findings: [{ kind: 'unfinished', outputTokens: null }],
    })
    expect(sessions[0].findings[0].calls).toHaveLength(version === 0 ? 1 : 0)
  })

  test('a fork of a fork counts only its own events, under the settings it inherited', async () => {
    const parent = started({ version }).respond(cutWrite()).endTurn()
    const fork = parent.fork({ id: 'fork' }).startTurn('Again.').respond(cutWrite('b.ts')).endTurn()
    const second = fork.fork({ id: 'second' }).event('session/end-seed', {}).startTurn('Talk.').respond(DONE).endTurn()
    const { sessions } = await censusOf(parent, fork, second)
    expect(sessions.map((one) => [one.responses, one.findings.map(({ turn }) => turn)])).toEqual([
      [1, [1]],
      [1, [2]],
      [1, []],
    ])
  })

  test('a resume marker does not hide what came before it', async () => {
    const log = started({ version }).respond(cutWrite()).endTurn().event('session/end-seed', {})
    expect((await censusOf(log.startTurn('Hi.').respond(DONE).endTurn())).totals).toMatchObject({
      responses: 2,
      maxTokens: 1,
    })
  })

  test('a complete call and a cut one are told apart, and an empty last call counts as cut', async () => {
    const [finding] = await findingsOf(
      started({ version }).respond(cut(write('a.ts'), { name: 'write', args: '', repaired: '{}' })),
    )
    expect(finding.calls).toMatchObject([
      { complete: true, executed: false, path: 'a.ts', delivery: 'lost' },
      { complete: false, argumentChars: 0, path: null, delivery: 'lost' },
    ])
  })
})

test('a cut summary is a finding, but not a cut of the session', async () => {
  const log = started().event('compaction/end', { turn: 1, error: 'summarization truncated at the token cap (x)' })
  const { sessions, totals } = await censusOf(log.respond(DONE).endTurn())
  expect([sessions[0].findings[0].kind, totals.maxTokens]).toEqual(['summary-cut', 0])
})

test('reasoning that uses the whole cap gets a remedy about reasoning', async () => {
  const [finding] = await findingsOf(
    started()
      .respond({ ...cut(), reasoning: code(500) })
      .endTurn(),
  )
  expect(explain(finding).remedy).toMatch(/reasoningEffort/)
})

test('an overflow that names another window says that the declared one is wrong', async () => {
  const message = "This model's maximum context length is 32768 tokens."
  const [finding] = await findingsOf(started().respond(failure('CONTEXT_WINDOW_EXCEEDED', message)).endTurn('error'))
  expect(explain(finding).cause).toMatch(/32,768.*100,000 is wrong/)
})

test('arguments that pi-ai repaired below the cap are found although the call succeeded', async () => {
  const text = textOf(
    started()
      .respond({ calls: [{ ...open, repaired: '{"file_path":"a.ts"}' }] })
      .endTurn(),
  )
  const viaPiAi = text.replace('"kind":"tool-calls"}', '$&,"replayState":{"response":{"kind":"pi-ai"}}')
  const { sessions } = await census([fileWith(await compressBatches([viaPiAi]))])
  expect(sessions[0].findings).toMatchObject([
    { kind: 'malformed-arguments', calls: [{ complete: false, succeeded: true }] },
  ])
})

test.each([
  [200_000, 'stall'],
  [10, 'stream-closed'],
])('a stream with no end, %i ms before its turn completes, is %s and not a killed harness', async (ms, kind) => {
  const log = started({ version: 0 }).respond({ text: 'So', finish: 'unfinished' }).wait(ms).endTurn('completed')
  expect(await findingsOf(log)).toMatchObject([{ kind }])
})

test('a refused request is tied to the masked cut before it, until one is accepted', async () => {
  const refused = failure('INVALID_REQUEST')
  const log = started()
    .respond({ calls: [open], usage: atCap })
    .respond(refused)
    .respond(DONE)
    .respond(refused)
  expect((await findingsOf(log)).map(({ causedBy }) => causedBy?.step)).toEqual([undefined, 1, undefined])
})

test('a success far past the declared window, or an overflow far below it, says that it is wrong', async () => {
  const at = (promptTokens) => started().respond({ ...DONE, usage: { promptTokens } })
  expect((await censusOf(at(400_000))).sessions[0].beyondWindow).toEqual({
    contextWindow: 100_000,
    promptTokens: 400_000,
  })
  expect((await censusOf(at(109_000))).sessions[0].beyondWindow).toBeNull()
  expect((await censusOf(at(111_000))).sessions[0].beyondWindow).not.toBeNull()
  const causeAfter = async (prompt) =>
    explain((await findingsOf(at(prompt).respond(failure('CONTEXT_WINDOW_EXCEEDED'))))[0]).cause
  expect(await causeAfter(6000)).toMatch(/6\.0% of the declared 100,000, so that is probably wrong/)
  expect(await causeAfter(90_000)).toBe('The request overflowed the context window.')
})

test('inspect gives the same findings as the census', async () => {
  const log = started()
    .respond({ calls: [open], usage: atCap })
    .respond(failure('INVALID_REQUEST'))
    .endTurn('error')
  const file = fileWith(textOf(log))
  const findings = (await census([file])).sessions[0].findings.map(({ calls: _, ...finding }) => finding)
  expect(findings[1]).toMatchObject({ endedTurn: true, causedBy: { step: 1 } })
  expect((await inspect(file)).attempts.map(({ finding }) => finding)).toEqual(findings)
})

test('what the log does not say stays null', async () => {
  const { sessions, totals } = await censusOf(
    started({ cap: null })
      .respond({ ...cutWrite(), usage: null })
      .endTurn(),
  )
  expect(sessions[0]).toMatchObject({
    outputTokens: null,
    findings: [{ cap: null, promptTokens: null, outputTokens: null }],
  })
  expect(totals).toMatchObject({ wastedOutputTokens: null, cutsWithoutUsage: 1 })
})
