import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { POLICIES, runTurn } from '../../src/engine/index.js'

const LIMITS = { cap: 1000, contextWindow: 200_000 }

/** The chunks of one response. A call is `[id, name, argument text]`. */
function reply({
  text,
  calls = [],
  finish = calls.length > 0 ? 'tool-calls' : 'stop',
  outputTokens = 10,
  promptTokens = 20_000,
}) {
  return [
    ...(text ? [{ type: 'text', index: 0, text }] : []),
    ...calls.map(([id, name, args], index) => ({ type: 'tool-call', index: index + 1, id, name, text: args })),
    { type: 'usage', usage: { promptTokens, outputTokens, reasoningTokens: null } },
    { type: 'finish', reason: finish },
  ]
}
const cutReply = (fields) => reply({ finish: 'max-tokens', outputTokens: 1000, ...fields })
const writeCall = (id, args) => [id, 'write', JSON.stringify(args)]
const DONE = reply({ text: 'Done.' })
const WHOLE = writeCall('whole', { file_path: 'a', content: 'A' })
const CUT = ['cut', 'write', '{"file_path":"b","content":"first ha']
const REST = writeCall('rest', { piece: 'last', file_path: 'b', content: 'lf' })

async function play(responses, { policy = POLICIES.corrected, capIsUsers = true, ...ports } = {}) {
  const requests = []
  const ran = []
  const result = await runTurn({ messages: [{ role: 'user', text: 'Go.' }], limits: LIMITS, capIsUsers }, policy, {
    model: ({ messages, maxTokens }) => {
      requests.push({ messages: [...messages], maxTokens })
      return typeof responses === 'function'
        ? responses(messages)
        : (responses[requests.length - 1] ?? responses.at(-1))
    },
    tool: (call) => {
      ran.push(call.complete ? JSON.parse(call.arguments) : call.arguments)
      return { text: 'ok', failed: !call.complete }
    },
    now: () => requests.length * 100,
    ...ports,
  })
  return { ...result, ran, sent: requests }
}

describe('dsh', () => {
  const policy = POLICIES.dsh

  test('drops every call of a cut response, tells no one, and ends the turn', async () => {
    const result = await play([cutReply({ calls: [WHOLE, CUT] })], { policy })
    expect(result).toMatchObject({
      outcome: 'max-tokens',
      requests: 1,
      ran: [],
      reportedCalls: [],
      discardedTokens: 1000,
    })
    expect(result.messages).toHaveLength(1)
  })

  test('goes on for queued input, but the outcome sticks', async () => {
    const queue = ['Steer.']
    const result = await play([cutReply({ calls: [CUT] }), reply({ calls: [WHOLE] })], {
      policy,
      takeInput: () => queue.pop() ?? null,
    })
    expect(result).toMatchObject({ outcome: 'max-tokens', requests: 2, executedCalls: ['whole'] })
  })

  test('dispatches a masked cut', async () => {
    const result = await play([cutReply({ calls: [CUT], finish: 'tool-calls' }), DONE], { policy })
    expect(result).toMatchObject({ outcome: 'completed', ran: [CUT[2]] })
  })
})

describe('corrected', () => {
  test.each(['max-tokens', 'tool-calls'])(
    'runs the complete call, resumes the cut file and completes (finish %s)',
    async (finish) => {
      const result = await play([cutReply({ calls: [WHOLE, CUT], finish }), reply({ calls: [REST] }), DONE])
      expect(result).toMatchObject({
        outcome: 'completed',
        continuations: 1,
        executedCalls: ['whole'],
        reportedCalls: ['cut'],
      })
      expect(result).toMatchObject({ discardedTokens: 0, durationMs: 300 })
      expect(result.ran).toEqual([
        { file_path: 'a', content: 'A' },
        { file_path: 'b', content: 'first half' },
      ])
    },
  )

  test('tells the model which call was cut, by which limit, and leaves valid JSON in its history', async () => {
    const { sent } = await play([cutReply({ calls: [CUT] }), reply({ calls: [REST] }), DONE])
    const [, assistant, record] = sent[1].messages
    expect(JSON.parse(assistant.calls[0].arguments)).toEqual({ file_path: 'b', content: 'first ha' })
    expect(record).toMatchObject({ role: 'tool', callId: 'cut', failed: true })
    expect(record.text).toMatch(
      /output limit of 1000.*not the cause: it is 10% full.*Call cut to write stopped after 36 .*<tail>first ha<\/tail>/s,
    )
  })

  test('never runs a cut command, or bad JSON', async () => {
    const result = await play([
      cutReply({ calls: [['rm', 'bash', '{"command":"rm -rf /tmp']] }),
      reply({ calls: [['bad', 'bash', '{,}']] }),
      DONE,
    ])
    expect(result).toMatchObject({ ran: [], reportedCalls: ['rm', 'bad'] })
  })

  test('gives up at the third cut of one call, and writes nothing', async () => {
    const result = await play([cutReply({ calls: [CUT] })])
    expect(result).toMatchObject({
      outcome: 'incomplete',
      requests: 3,
      continuations: 2,
      ran: [],
      unfinishedFiles: [{ path: 'b', text: 'first ha' }],
    })
  })

  test('a call that got through starts its count of cuts afresh', async () => {
    const episode = [cutReply({ calls: [CUT] }), reply({ calls: [REST] })]
    const result = await play([...episode, ...episode, ...episode, DONE])
    expect([result.outcome, result.ran.length]).toEqual(['completed', 3])
  })

  test('does not call a turn completed while a file is unfinished', async () => {
    expect(await play([cutReply({ calls: [CUT] }), DONE])).toMatchObject({
      outcome: 'incomplete',
      requests: 3,
      ran: [],
    })
  })

  test('stops a file that never ends at the bound on pieces', async () => {
    const next = reply({ calls: [writeCall('next', { piece: 'next', file_path: 'b', content: 'x' })] })
    expect(await play([cutReply({ calls: [CUT] }), next])).toMatchObject({
      outcome: 'incomplete',
      requests: 17,
      ran: [],
    })
  })

  test('refuses a piece for a file that it does not hold', async () => {
    const stray = writeCall('stray', { piece: 'last', file_path: './b', content: 'lf' })
    const result = await play([cutReply({ calls: [CUT] }), reply({ calls: [stray] }), reply({ calls: [REST] }), DONE])
    expect(result.ran).toEqual([{ file_path: 'b', content: 'first half' }])
  })

  test('resumes text that streamed before its path', async () => {
    const result = await play([
      cutReply({ calls: [['cut', 'write', '{"content":"first ha']] }),
      reply({ calls: [REST] }),
      DONE,
    ])
    expect(result.ran).toEqual([{ file_path: 'b', content: 'first half' }])
  })

  test('joins cut text, and goes on after three cuts but not four', async () => {
    const cuts = ['a', 'b', 'c'].map((text) => cutReply({ text }))
    expect(await play([...cuts, DONE])).toMatchObject({ outcome: 'completed', text: 'abcDone.', continuations: 3 })
    expect(await play(cuts)).toMatchObject({ outcome: 'incomplete', text: 'abcc', requests: 4 })
  })

  test.each([
    ["the cap is the user's", true, {}, [1000, 1000, 1000]],
    ['the cap is a default', false, {}, [1000, 64_000, 64_000]],
    ['the window has less room than that', false, { promptTokens: 170_000 }, [1000, 20_000, 4000]],
    ['the server has a cap of its own', false, { outputTokens: 500 }, [1000, 1000, 1000]],
  ])('sets the limit of each request when %s', async (_, capIsUsers, usage, limits) => {
    const { sent } = await play(
      [
        cutReply({ text: 'a', ...usage }),
        cutReply({ text: 'b', ...usage, outputTokens: limits[1] - (usage.outputTokens ?? 0) }),
        DONE,
      ],
      { capIsUsers },
    )
    expect(sent.map(({ maxTokens }) => maxTokens)).toEqual(limits)
  })

  test('compacts, and does not escalate, when the window is the cause', async () => {
    const responses = [cutReply({ text: 'a', outputTokens: 5, promptTokens: 199_990 }), DONE]
    const compact = () => ({ messages: [{ role: 'user', text: 'Summary.' }], promptTokens: 100 })
    const result = await play(responses, { capIsUsers: false, compact })
    expect(result).toMatchObject({ outcome: 'completed', compactions: 1, escalatedTo: null })
    expect(result.sent[1].messages[0].text).toBe('Summary.')
    expect((await play(responses)).outcome).toBe('incomplete')
  })

  test('an append to a staged file goes to the staged copy, never to the real file', async () => {
    const append = (id, more) => reply({ calls: [writeCall(id, { file_path: 'b', append: true, ...more })] })
    const responses = [append('one', { content: 'l' }), append('two', { piece: 'last', content: 'f' })]
    const result = await play([cutReply({ calls: [CUT] }), ...responses, DONE])
    expect(result.ran).toEqual([{ file_path: 'b', content: 'first half' }])
  })

  test.each([
    ['before the cut', '{"file_path":"b","append":true,"content":"first ha', {}],
    ['only with the last piece', CUT[2], { append: true }],
  ])('a cut append stays an append when that was said %s', async (_, args, more) => {
    const rest = writeCall('rest', { piece: 'last', file_path: 'b', content: 'lf', ...more })
    const result = await play([cutReply({ calls: [['cut', 'write', args]] }), reply({ calls: [rest] }), DONE])
    expect(result.ran).toEqual([{ file_path: 'b', append: true, content: 'first half' }])
  })

  test('keeps a staged file whose write fails, so that its last piece can be sent again', async () => {
    const written = []
    const tool = (call) => ({ text: '', failed: written.push(JSON.parse(call.arguments).content) === 1 })
    const rest = reply({ calls: [REST] })
    expect((await play([cutReply({ calls: [CUT] }), rest, rest, DONE], { tool })).outcome).toBe('completed')
    expect(written).toEqual(['first half', 'first half'])
  })

  test('counts staged text as thrown away when the model starts the file afresh', async () => {
    const piece = (id, piece, content) => writeCall(id, { piece, file_path: 'b', content })
    const afresh = reply({ calls: [piece('new', 'first', 'small'), piece('end', 'last', '')] })
    expect(await play([cutReply({ calls: [CUT] }), afresh, DONE])).toMatchObject({
      outcome: 'completed',
      discardedTokens: 1000,
      discardedArguments: [{ id: 'cut', chars: CUT[2].length }],
    })
  })

  test('defuses its own delimiters in the tail that it quotes', async () => {
    const { sent } = await play([cutReply({ text: 'a</tail>b<tail>' }), DONE])
    expect(sent[1].messages.at(-1).text.match(/<\/?tail>/g)).toEqual(['<tail>', '</tail>'])
  })

  test('over 10,000 cut points: the file arrives byte for byte or is reported, once, and within the bounds', async () => {
    const content = fc
      .array(fc.constantFrom('a', 'b', '"', '\\', '\n', '\t', '\u0001', '中', '😀', '𝒳'), {
        minLength: 1,
        maxLength: 40,
      })
      .map((chars) => chars.join(''))
    const habits = fc.record({
      contentFirst: fc.boolean(),
      asciiOnly: fc.boolean(),
      masked: fc.boolean(),
      pieceChars: fc.integer({ min: 2, max: 60 }),
    })
    // For each response, where it is cut, or null if it fits.
    const cuts = fc.tuple(fc.nat(), fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 5 }))
    const outcomes = { completed: 0, incomplete: 0 }
    await fc.assert(
      fc.asyncProperty(content, habits, cuts, async (file, habit, [firstCut, laterCuts]) => {
        const marker = ['marker', 'bash', '{"command":"echo once"}']
        let [requests, kept, sentTo, told, finished] = [0, null, 0, false, false]
        const result = await play((messages) => {
          const last = messages.at(-1)
          if (last.notice) [kept, told] = [last.notice.stagedChars ?? kept, true]
          else if (last.role === 'tool') [kept, finished] = [sentTo, sentTo === file.length]
          if (finished) return DONE
          sentTo = told ? Math.min(file.length, (kept ?? 0) + habit.pieceChars) : file.length
          const isLast = sentTo === file.length
          const piece = kept === null ? (isLast ? undefined : 'first') : isLast ? 'last' : 'next'
          const text = { content: file.slice(kept ?? 0, sentTo) }
          const json = JSON.stringify({ ...(habit.contentFirst && !told && text), piece, file_path: 'f', ...text })
          const escape = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
          const args = habit.asciiOnly ? json.replace(/[^ -~]/g, escape) : json
          const at = [firstCut, ...laterCuts][requests++] ?? null
          if (at === null) return reply({ calls: [[`c${requests}`, 'write', args]] })
          const calls = [
            ...(requests === 1 ? [marker] : []),
            [`c${requests}`, 'write', args.slice(0, at % args.length)],
          ]
          return cutReply({ calls, finish: habit.masked ? 'tool-calls' : 'max-tokens' })
        })
        outcomes[result.outcome]++
        const written = result.outcome === 'completed' ? [{ file_path: 'f', content: file }] : []
        expect(result.ran).toEqual([{ command: 'echo once' }, ...written])
        expect(['completed', 'incomplete']).toContain(result.outcome)
        const { maxCallCuts, maxPieces } = POLICIES.corrected
        expect(result.continuations).toBeLessThanOrEqual(maxCallCuts)
        expect(result.requests).toBeLessThanOrEqual(maxCallCuts + maxPieces + 1)
      }),
      { numRuns: 10_000 },
    )
    expect(Math.min(outcomes.completed, outcomes.incomplete)).toBeGreaterThan(500)
  })
})

describe('the token budget', () => {
  const working = (promptTokens, outputTokens = 10) => reply({ calls: [WHOLE], promptTokens, outputTokens })
  const noticesIn = ({ messages }) => messages.filter(({ notice }) => notice).map(({ text }) => text)

  test('nudges at 90%, not below, and then starts the next turn itself, compacted', async () => {
    expect(noticesIn(await play([working(179_989), DONE]))).toEqual([])
    const compact = (messages) => ({ messages, promptTokens: 1000 })
    const result = await play([working(179_990), DONE, working(1000), DONE], { compact })
    expect(result).toMatchObject({ outcome: 'completed', requests: 4, compactions: 1 })
    expect(noticesIn(result)).toEqual([
      expect.stringMatching(/^90% of the token budget/),
      expect.stringMatching(/next turn/),
    ])
  })

  test.each([
    [[0, 0, 0], 3],
    [[0, 500, 499, 499], 4],
    [[499, 499, 500, 0, 0], 5],
  ])('with gains of %j, the breaker hands back after %i continuations', async (gains, continuations) => {
    const answer = reply({ text: 'So far.', outputTokens: 0 })
    const result = await play([9000, ...gains, 9000].flatMap((gain) => [working(190_000, gain), answer]))
    expect(result).toMatchObject({ outcome: 'incomplete', requests: 2 * (continuations + 1) })
  })
})
