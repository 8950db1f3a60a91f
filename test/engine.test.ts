import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { POLICIES, runTurn } from '../src/engine/index.js'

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

  test('wherever the cuts fall, the file arrives exactly once and whole, or not at all', async () => {
    const content = fc
      .array(fc.constantFrom('a', 'b', '"', '\\', '\n', '中', '😀'), { minLength: 1, maxLength: 30 })
      .map((chars) => chars.join(''))
    await fc.assert(
      fc.asyncProperty(content, fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), async (file, cuts) => {
        let requests = 0
        let staged = null
        const result = await play((messages) => {
          if (requests > cuts.length) return DONE
          staged = messages.at(-1).notice?.stagedChars ?? staged
          const args = JSON.stringify({
            piece: staged === null ? undefined : 'last',
            file_path: 'f',
            content: file.slice(staged ?? 0),
          })
          const at = cuts[requests++]
          return at === undefined
            ? reply({ calls: [['c', 'write', args]] })
            : cutReply({ calls: [['c', 'write', args.slice(0, at % args.length)]] })
        })
        expect(result.ran).toEqual(
          result.outcome === 'completed' || cuts.length < 3 || result.ran.length > 0
            ? [{ file_path: 'f', content: file }]
            : [],
        )
        expect(result.outcome).toBe(result.ran.length > 0 ? 'completed' : 'incomplete')
      }),
      { numRuns: 2000 },
    )
  })
})
