// Faults that users meet, each beside the nearest input that must not be taken for it. All logs are synthetic.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { repeatedChars } from '../../src/diagnoses/repetition.js'
import { census, check, explain, replay, salvage, steps, tune } from '../../src/index.js'
import { markupIn } from '../../src/session/markup.js'
import { CAP, DONE, bash, censusOf, code, cut, cutWrite, fileWith, findingsOf, homeWith } from '../support/helpers.js'
import { started, unclosed, write } from '../support/helpers.js'
import { claude } from '../support/transcripts.js'

const kindsOf = async (log) => (await findingsOf(log)).map(({ kind }) => kind)
const wordsOf = async (log, index = 0) => Object.values(explain((await findingsOf(log)).at(index))).join(' ')
const passes = async (log) => (await check([await homeWith(log)])).passed
const refusal = (message, status = 400, code = 'INVALID_REQUEST') => ({ finish: { code, message, status } })
const length = (promptTokens, outputTokens, more = {}) => ({
  text: code(400),
  finish: 'max-tokens',
  usage: { promptTokens, outputTokens },
  ...more,
})
const after = (promptTokens, options, call = bash('ls')) =>
  started(options).respond({ calls: [call], usage: { promptTokens } })
const tag = (name, rest, body) => `<${name}${rest}>${body === undefined ? '' : `${body}</${name}>`}`

describe('a last call with no main text', () => {
  const bare = { name: 'write', args: { file_path: 'a.md' }, failed: true, id: 'bare' }

  test('is cut at the cap, and a replay reports it', async () => {
    const log = started()
      .respond({ calls: [bare], usage: { outputTokens: CAP } })
      .respond(DONE)
      .endTurn()
    expect(await findingsOf(log)).toMatchObject([{ kind: 'masked-truncation', calls: [{ delivery: 'lost' }] }])
    const { replays } = await replay([await homeWith(log)], { policy: 'corrected' })
    expect(replays).toMatchObject([{ executedCalls: [], reportedCalls: ['bare'] }])
  })

  test('is no cut far below it, and an empty file is whole', async () => {
    const log = started()
      .respond({ calls: [bare] })
      .respond({ calls: [write('a.md', '')], usage: { outputTokens: CAP } })
    expect(await kindsOf(log.respond(DONE))).toEqual([])
  })
})

describe('a call in markup', () => {
  const FORMS = {
    json: (text) =>
      tag('tool_call', '', `\n${JSON.stringify({ name: 'write', arguments: { file_path: 'a.ts', content: text } })}\n`),
    short: (text) =>
      tag(
        'tool_call',
        '',
        `\n${tag('function', '=write', `\n${tag('parameter', '=file_path', '\na.ts\n')}\n${tag('parameter', '=content', `\n${text}\n`)}\n`)}\n`,
      ),
    ...Object.fromEntries(
      ['', '｜DSML｜'].map((prefix) => [
        `${prefix}invoke`,
        (text) =>
          tag(
            `${prefix}invoke`,
            ' name="write"',
            tag(`${prefix}parameter`, ' name="file_path"', 'a.ts') +
              tag(`${prefix}parameter`, ' name="content" string="true"', text),
          ),
      ]),
    ),
  }

  test.each(Object.entries(FORMS))('%s: whole it is call-as-text, and cut it is a lost call', async (_, form) => {
    const text = `I will write it.\n\n${form(code(3000))}`
    const whole = () => started().respond({ text }).endTurn()
    expect([await kindsOf(whole()), await passes(whole())]).toEqual([['call-as-text'], false])
    expect(
      await passes(
        whole()
          .startTurn('Try again.')
          .respond({ calls: [write('a.ts', code(3000))] })
          .respond(DONE)
          .endTurn(),
      ),
    ).toBe(true)
    const log = started()
      .respond({ ...cut(), text: text.slice(0, 2000) })
      .endTurn()
    const [file] = (await salvage([await homeWith(log)])).files
    expect(file).toMatchObject({ tool: 'write', path: 'a.ts', delivery: 'lost', text: code(3000).slice(0, file.chars) })
    expect(file.chars).toBeGreaterThan(1500)
  })

  test('is found wherever the cut falls after its name', () => {
    for (const form of Object.values(FORMS)) {
      const text = form('const a = 1')
      for (let end = text.indexOf('file_path'); end <= text.length; end++)
        expect(markupIn(text.slice(0, end))?.calls.map(({ name }) => name)).toEqual(['write'])
    }
  })

  test.each([
    (call) => `Like this:\n\n\`\`\`\n${call}\n\`\`\``,
    (call) => `Like this:\n\n\`\`\`\n${call}`,
    (call) => `The model writes ${call}`,
    (call) => `${call}\n\nThat is the form.`,
  ])('is no call when an answer quotes it (%#)', async (quote) => {
    expect(await kindsOf(started().respond({ text: quote(FORMS.short('x')) }))).toEqual([])
  })

  test('is found in a Claude Code log too', async () => {
    const log = claude().prompt().say('end_turn', 100, FORMS.invoke('x'))
    expect((await census([fileWith(log.text)])).sessions[0].findings).toMatchObject([{ kind: 'call-as-text' }])
  })
})

test('a nameless call fails the check until a later call succeeds, and a wrong name is not one', async () => {
  const called = (name) => started().respond({ calls: [{ ...bash('make'), name, failed: true }] })
  expect(await kindsOf(called('nosuch'))).toEqual([])
  expect(await wordsOf(called(''))).toMatch(/no name: the provider or a proxy/)
  expect(await passes(called('').respond(DONE).endTurn())).toBe(false)
  expect(
    await passes(
      called('')
        .respond({ calls: [bash('make')] })
        .respond(DONE)
        .endTurn(),
    ),
  ).toBe(true)
})

describe('unclosed arguments below the cap', () => {
  const stopsAt = (counts, options) =>
    counts
      .reduce(
        (log, outputTokens) => log.respond({ calls: [unclosed(write('a.ts', code(900)))], usage: { outputTokens } }),
        started(options),
      )
      .respond(DONE)
      .endTurn()

  test('are cuts in every command when two stop at one count', async () => {
    const paths = [await homeWith(stopsAt([700, 700]))]
    expect((await census(paths)).totals).toMatchObject({ maxTokens: 1, lost: 2 })
    expect((await steps(paths)).sessions[0].steps.map(({ finding }) => finding)).toEqual([
      'server-cap',
      'server-cap',
      null,
    ])
    expect([(await salvage(paths)).files.length, (await replay(paths)).recorded.length]).toEqual([2, 2])
  })

  test.each([[[700, 701]], [[99, 99]]])('stay malformed at %j', async (counts) => {
    expect(await kindsOf(stopsAt(counts))).toEqual(['malformed-arguments', 'malformed-arguments'])
  })

  test('with no cap logged, are a cut at a round count', async () => {
    expect(await kindsOf(stopsAt([4096, 4097], { cap: null }))).toEqual(['masked-truncation', 'malformed-arguments'])
  })
})

test.each([
  [{ reasoning: code(5000), reasoningTokens: CAP }, CAP],
  [{ text: code(5000) }, 0],
  [{ reasoning: code(5000), usage: null }, null],
])('a cut with no call wastes its output only if it left no text (%#)', async (script, wasted) => {
  expect((await censusOf(started().respond({ ...cut(), ...script }))).totals.wastedOutputTokens).toBe(wasted)
})

describe('repetition', () => {
  const loop = 'Let me look at the file again. '.repeat(200)

  test.each([{ reasoning: loop }, { text: code(900) + loop }, { calls: [unclosed(write('a.ts', loop))] }])(
    'is named, and gets no higher cap (%#)',
    async (script) => {
      const log = started().respond({ calls: [], ...cut(), ...script })
      expect(await wordsOf(log)).toMatch(/repeats one piece\. More room would not help/)
      expect((await tune([await homeWith(log)])).settings).toEqual([])
    },
  )

  test.each([code(6000), code(7000) + loop])(
    'is not similar lines, nor under half of the response (%#)',
    async (text) => {
      expect((await findingsOf(started().respond({ ...cut(), text })))[0].diagnoses).toEqual([])
    },
  )

  test('is found for any piece, wherever the cut falls in it', () =>
    fc.assert(
      fc.property(fc.string({ minLength: 1, maxLength: 900, size: 'max' }), fc.nat(), (piece, cutAt) => {
        const repeated = piece.repeat(Math.ceil(200 / piece.length) + 5).slice(0, -1 - (cutAt % piece.length))
        expect(repeatedChars(code(100) + repeated)).toBeGreaterThanOrEqual(repeated.length)
      }),
    ))
})

describe('a window that the server hides', () => {
  const cuts = (counts, cap = 30_000) => counts.reduce((log, one) => log.respond(length(...one)), started({ cap }))

  test.each([
    [
      [
        [2310, 1690],
        [3605, 395],
      ],
      30_000,
      '4,000',
    ],
    [
      [
        [2310, 1690],
        [3605, 395],
      ],
      null,
      '4,000',
    ],
    [[[693, 75]], 30_000, '768'],
  ])('shows in %j under a cap of %s', async (counts, cap, total) => {
    expect(await kindsOf(cuts(counts, cap))).toEqual(counts.map(() => 'window-filled'))
    expect(await wordsOf(cuts(counts, cap))).toMatch(new RegExp(`holds ${total} tokens.*server a larger context size`))
  })

  test.each([
    [[[3072, 1024]]],
    [[[668, 100]]],
    [[[694, 75]]],
    [
      [
        [693, 75],
        [900, 75],
      ],
    ],
  ])('does not in %j', async (counts) => {
    expect(await kindsOf(cuts(counts))).toEqual(counts.map(() => 'server-cap'))
  })
})

describe('a cap that is too high', () => {
  const HIGH = { cap: 256_000, contextWindow: 262_144 }

  test.each([
    ['max_tokens: 256000 > 64000, which is the maximum allowed number of output tokens for model-20250514', 64_000],
    ['max_tokens is too large: 256000. This model supports at most 16384 completion tokens', 16_384],
    ['Range of max_tokens should be [1, 8192]', 8192],
  ])('%j is told to lower it, by the census and by tune', async (message, limit) => {
    const log = started(HIGH).respond(refusal(message))
    expect(await wordsOf(log)).toContain(`Lower maxTokens to ${limit.toLocaleString('en-US')} or less`)
    expect((await tune([await homeWith(log)])).settings).toMatchObject([{ maxTokens: limit }])
  })

  test.each(["Unsupported parameter: 'max_tokens'", 'max_tokens must be greater than thinking.budget_tokens'])(
    '%j is not',
    async (message) => {
      expect(await wordsOf(started(HIGH).respond(refusal(message)))).not.toMatch(/Lower/)
    },
  )

  test.each([
    [22_400, true],
    [270_000, false],
  ])('an overflow with a prompt of %i blames the cap: %s', async (prompt, blamed) => {
    const message = `This model's maximum context length is 262144 tokens. However, you requested more (${prompt} in the messages)`
    expect(/Lower maxTokens/.test(await wordsOf(after(5000, HIGH).respond(refusal(message))))).toBe(blamed)
  })
})

describe('an overflow', () => {
  const named = (window) => refusal(`This model's maximum context length is ${window} tokens.`)

  test.each([
    [100_000, 300_000, /huge tool result.*Keep tool output small/],
    [100_000, 300, /window of 100,000 \(inferred.*Compact sooner/],
    [64_000, 300_000, /declared window of 100,000 is wrong.*Set contextWindow/],
  ])('that names %i, after a result of %i characters', async (window, chars, words) => {
    expect(await wordsOf(after(20_000, {}, bash('cat log', { result: code(chars) })).respond(named(window)))).toMatch(
      words,
    )
  })

  test.each([
    ['maximum prompt length is 131072', 400, true],
    ['Please reduce the length of the messages', 400, true],
    ['the request exceeds the available context size', 500, true],
    ['Prompt tokens limit exceeded: 9 > 8', 402, false],
    ['Input tokens exceed your monthly limit', 403, false],
    ['Too many tokens', 429, false],
    ['request entity too large', 413, false],
  ])('is known by %j with status %i: %s', async (message, status, isOverflow) => {
    const [kind] = await kindsOf(started().respond(refusal(message, status, `HTTP_${status}`)))
    expect(kind === 'context-window-exceeded').toBe(isOverflow)
  })
})

test.each([
  ['no output after a cap of deltas', length(5000, 0, { text: code(6000), textTokens: CAP }), ['output-cap'], null],
  [
    'reasoning counted apart',
    { ...length(0, 0), usage: { outputTokens: 260, reasoningTokens: CAP - 260 } },
    ['output-cap'],
    CAP,
  ],
  ['many caps for a short answer', { text: 'It is done', usage: { outputTokens: 9 * CAP } }, [], undefined],
])('usage that the stream disproves: %s', async (_, script, kinds, tokens) => {
  const log = started().respond(script)
  expect(await kindsOf(log)).toEqual(kinds)
  const said = (await findingsOf(log)).map(
    (finding) => /after ([\d,]+) tokens/.exec(explain(finding).cause)?.[1] ?? null,
  )
  expect(said[0]).toBe(tokens && '2,000')
})

describe('compactions', () => {
  const compacting = (prompts, error, between = 0) =>
    prompts.reduce((log, promptTokens) => {
      log.event('compaction/end', { turn: 1, error })
      for (let step = 0; step <= between; step++) log.respond({ calls: [bash('ls')], usage: { promptTokens } })
      return log
    }, after(90_000))

  test.each([
    ['that fail three times', compacting([90_000, 90_000, 90_000], 'no'), 1],
    ['that free nothing five times', compacting(Array(5).fill(88_000)), 1],
    ['that fail twice', compacting([90_000, 90_000], 'no'), 0],
    ['that each leave 86%', compacting([77_400, 66_600, 57_300]), 1],
    ['that each leave 84%', compacting([75_600, 63_500, 53_300]), 0],
    ['that make room', compacting([60_000, 40_000, 20_000]), 0],
    ['that are steps apart', compacting([90_000, 90_000, 90_000], 'no', 2), 0],
  ])('%s', async (_, log, loops) => {
    expect(await kindsOf(log)).toEqual(Array(loops).fill('compaction-loop'))
  })

  test('loop in a Claude Code log too', async () => {
    const log = claude().prompt()
    for (let round = 0; round < 4; round++)
      log.say('end_turn', 50, 'Working.').add({ type: 'system', subtype: 'compact_boundary' })
    expect((await census([fileWith(log.text)])).sessions[0].findings).toMatchObject([{ kind: 'compaction-loop' }])
  })
})

describe('a refusal after a cut', () => {
  const empty = { ...cut(), reasoning: code(5000) }
  const masked = { calls: cutWrite().calls, usage: { outputTokens: CAP } }
  const NO_CONTENT = refusal('messages.1: content must not be empty', 422)

  test.each([
    [[empty], NO_CONTENT, true],
    [[masked], refusal('Failed to parse tool call arguments as JSON', 500, 'SERVER'), true],
    [[masked], refusal('Internal error', 500, 'SERVER'), false],
    [[empty], refusal('Unknown model'), false],
    [[{ ...cut(), text: code(5000) }], NO_CONTENT, false],
    [[empty, DONE], NO_CONTENT, false],
  ])('is tied to it only for what it left (%#)', async (before, refused, isTied) => {
    const findings = await findingsOf([...before, refused, refused].reduce((log, one) => log.respond(one), started()))
    expect(findings.slice(-2).map(({ causedBy }) => causedBy?.step ?? null)).toEqual(Array(2).fill(isTied ? 1 : null))
  })
})

describe('a silence', () => {
  const stalled = (call) =>
    started().respond({
      calls: [call],
      silenceMs: 300_000,
      finish: { code: 'TIMEOUT', message: 'stream idle timeout' },
    })

  test.each([
    [stalled(write('a.ts')), 'after-content', false],
    [started().respond({ text: 'Done.', silenceMs: 90_000 }), 'after-content', false],
    [stalled({ name: 'write', args: '' }), 'tool-call', true],
    [stalled({ name: 'write', args: '{"file_path":"a.ts"' }), 'tool-call', true],
    [stalled(unclosed(write('a.ts'))), 'tool-call', false],
  ])('is placed, and blamed on held arguments only before their text (%#)', async (log, where, isHeld) => {
    expect([(await findingsOf(log))[0].silence.where, /holding the arguments/.test(await wordsOf(log))]).toEqual([
      where,
      isHeld,
    ])
  })

  test.each([
    [59_000, 'Request timed out.', 'stall', undefined],
    [59_000, 'Stream idle timeout - no chunks received', 'stall', 'before-first-token'],
    [58_000, 'Request timed out.', 'error', undefined],
  ])('in Claude Code, a second and %i ms before %j', async (ms, message, kind, where = 'unknown') => {
    const log = claude().prompt()
    log.now += ms
    log.add({ type: 'system', subtype: 'api_error', error: { message } })
    const [finding] = (await census([fileWith(log.text)])).sessions[0].findings
    expect([finding.kind, finding.silence]).toEqual([kind, kind === 'stall' ? { ms: 60_000, where } : null])
  })
})

test.each([
  [[180, 181, 179], true],
  [[180, 180], false],
  [[20, 180, 75], false],
])('streams that break after %j seconds show a time limit: %s', async (seconds, isLimit) => {
  const finish = { code: 'TRANSPORT', message: 'terminated' }
  const log = seconds.reduce(
    (at, one) => at.respond({ text: code(3000), textTokens: 1000, msPerToken: one, finish }),
    started(),
  )
  expect(/about 3\.0 min.*Retries meet the same limit/.test(await wordsOf(log))).toBe(isLimit)
})

test('two calls that share an id are two calls, each with its own result', async () => {
  const log = claude().prompt()
  log.say('max_tokens', 32_000, ['c', 'Read', { file_path: 'a.ts' }], ['c', 'Write', { file_path: 'b.ts' }])
  log.result('c').result('c', 'InputValidationError: content is missing', true)
  const [{ calls }] = (await census([fileWith(log.text)])).sessions[0].findings
  expect(calls.map(({ succeeded, delivery }) => [succeeded, delivery])).toEqual([
    [true, null],
    [false, 'lost'],
  ])
})
