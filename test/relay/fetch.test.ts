// The relay's promises, with the vendors' own clients as its harness.
import { setTimeout as sleep } from 'node:timers/promises'
import { createAnthropic } from '@ai-sdk/anthropic'
import { createOpenAI } from '@ai-sdk/openai'
import { generateText, jsonSchema, streamText } from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { recoveringFetch } from '../../src/relay/index.js'
import { CODECS } from '../../src/wire/index.js'
import { lineOf } from '../engine/scripted.js'
import { CAP, KEY, TOOLS, askSdk, requestOf, toolOf } from '../wire/clients.js'
import {
  CUT,
  FILE,
  MODES,
  REST,
  RESUMING,
  STREAMED,
  WHOLE,
  argsOf,
  cut,
  never,
  post,
  provider,
  relayed,
} from './provider.js'

const [CHAT] = MODES
const DELIVERED = { text: 'Writing.', calls: [['c1', 'write', argsOf(FILE)]], finish: 'tool-calls' }
const CUT_TEXT = cut({ thought: 'Plan.', text: FILE.slice(0, 700) })
const COMMAND = ['c1', 'bash', '{"command":"make clean && make ']
const rawOf = async ({ codec, streamed }, send, ...script) => {
  const { url } = await provider(...script)
  return (await post(send, url, codec, requestOf(codec, streamed))).text()
}

describe('1. a reply that was not cut is not changed', () => {
  test.each(MODES)('$name: the same bytes go up and come down', async ({ codec, streamed }) => {
    const reply = {
      thought: 'Plan.',
      text: 'Both.',
      calls: [['a', 'bash', '{ "command" : 1.0 }'], ...WHOLE.calls],
      headers: { 'x-id': '7' },
    }
    const body = JSON.stringify(requestOf(codec, streamed), null, 3)
    const [direct, through] = [await provider(reply), await provider(reply)]
    const response = await post(recoveringFetch(), through.url, codec, body, { headers: { 'x-session': 's' } })
    expect([await response.text(), response.headers.get('x-id')]).toEqual([
      await (await post(fetch, direct.url, codec, body)).text(),
      '7',
    ])
    expect(through.requests).toMatchObject([{ raw: body, headers: { 'x-session': 's' } }])
  })

  test.each([
    ['a refusal', { status: 429 }],
    ['a filter stop', { ...CUT, finish: { type: 'finish', reason: 'error', native: 'content_filter' } }],
    ['an open call well below the cap', { ...CUT, finish: 'tool-calls', tokens: 20 }],
    ['an empty reply', {}],
  ])('%s passes through', async (_, reply) => {
    expect(await rawOf(CHAT, recoveringFetch(), reply, WHOLE)).toBe(await rawOf(CHAT, fetch, reply))
  })

  test.each([
    ['a small cap', CODECS.chat, { max_tokens: 255 }, 0],
    ['several choices', CODECS.chat, { n: 2 }, 1],
    ['a conversation that the server keeps', CODECS.responses, { previous_response_id: 'r0' }, 1],
  ])('a request with %s gets no follow-up', async (_, codec, more, warnings) => {
    const { url, requests } = await provider(CUT)
    const onUnprotected = vi.fn()
    await (await post(recoveringFetch({ onUnprotected }), url, codec, { ...requestOf(codec, true), ...more })).text()
    expect(requests).toHaveLength(1)
    expect(onUnprotected).toHaveBeenCalledTimes(warnings)
  })

  test('a connection that is refused is the error that fetch gives', async () => {
    const error = new TypeError('fetch failed')
    const send = vi.fn(() => Promise.reject(error))
    await expect(
      post(recoveringFetch({ fetch: send }), 'http://127.0.0.1', CHAT.codec, requestOf(CHAT.codec, true)),
    ).rejects.toBe(error)
    expect(send).toHaveBeenCalledOnce()
  })
})

describe('2. a cut reply becomes one whole reply', () => {
  test.each(RESUMING)('$name: a write is resumed, and nothing of the follow-up shows', async (mode) => {
    const got = await relayed(mode, [CUT, REST])
    expect(got).toMatchObject({ ...DELIVERED, usage: [300, CAP + 20] })
    expect(JSON.stringify([got.final, got.events])).not.toMatch(/Secret|Sorry/)
    expect(got.recoveries).toMatchObject([
      { cut: 'call', tool: 'write', outcome: 'recovered', requests: 2, outputTokens: CAP + 20 },
    ])
  })

  test.each(RESUMING)('$name: so is one that is reported as a normal finish', async (mode) => {
    expect(await relayed(mode, [{ ...CUT, finish: 'tool-calls' }, REST])).toMatchObject({
      ...DELIVERED,
      recoveries: [{ cause: 'masked-truncation' }],
    })
  })

  test.each(MODES)('$name: a call that the server closed without its text is asked for again', async (mode) => {
    const closed = { ...CUT, calls: [['c1', 'write', '{"file_path":"a.js"}']], finish: 'tool-calls' }
    expect(await relayed(mode, [closed, WHOLE])).toMatchObject(DELIVERED)
  })

  test.each(MODES)('$name: text is one answer, with the call that ends it', async (mode) => {
    const more = [cut({ text: FILE.slice(600, 1200) }), { text: FILE.slice(1100), ...WHOLE }]
    expect(await relayed(mode, [CUT_TEXT, ...more])).toMatchObject({ text: FILE, ...WHOLE, finish: 'tool-calls' })
  })

  test.each(MODES)(
    '$name: a complete call comes out once, before the command that is asked for again',
    async (mode) => {
      const [ls, make] = ['{"command":"ls"}', '{"command":"make"}']
      const script = [
        cut({ calls: [['c0', 'bash', ls], COMMAND] }),
        {
          calls: [
            ['c0', 'bash', ls],
            ['c1', 'bash', make],
            ['c0', 'bash', '{"command":"pwd"}'],
          ],
        },
      ]
      const { calls } = await relayed(mode, script)
      expect(calls.map(([, , json]) => json)).toEqual([ls, make, '{"command":"pwd"}'])
      expect(new Set(calls.map(([id]) => id)).size).toBe(3)
    },
  )

  test.each([
    ['DSH', 'write', 'file_path'],
    ['qwen-code', 'write_file', 'file_path'],
    ['Claude Code', 'Write', 'file_path'],
    ['pi', 'write', 'path'],
    ['opencode', 'write', 'filePath'],
  ])("%s's write tool is found by its schema", async (_, name, key) => {
    const args = (content) => JSON.stringify({ [key]: 'a.js', content })
    const script = [
      cut({ calls: [['c1', name, args(FILE.slice(0, 900)).slice(0, -2)]] }),
      { calls: [['c2', name, args(FILE.slice(lineOf(FILE, 18)))]] },
    ]
    const request = { tools: [toolOf(name, 'content', key), toolOf('todo_write', 'todos')] }
    expect((await relayed(CHAT, script, { request })).calls).toEqual([['c1', name, args(FILE)]])
  })

  describe('Codex, which sends no cap', () => {
    const mode = MODES.find(({ name }) => name === 'responses streamed')
    const request = {
      cap: null,
      tools: ['apply_patch', 'exec'].map((name) => ({ name, description: name, plain: true })),
    }
    const lines = FILE.replace(/^(?=.)/gm, '+')
    const patch = (text) => `*** Begin Patch\n*** Add File: a.js\n${text}*** End Patch`

    test.each(['max-tokens', 'tool-calls'])('a patch is resumed after the finish %s', async (finish) => {
      const first = { calls: [['c1', 'apply_patch', patch(lines).slice(0, 900), true]], finish }
      const rest = { calls: [['c2', 'apply_patch', patch(lines.slice(lineOf(lines, 17))), true]] }
      expect((await relayed(mode, [first, rest], { request })).calls).toEqual([['c1', 'apply_patch', patch(lines)]])
    })

    test('a script is asked for again, and withheld if it does not come', async () => {
      const [half, whole] = [
        cut({ calls: [['c1', 'exec', 'await tools.exec', true]] }),
        { calls: [['c2', 'exec', 'text(1)', true]] },
      ]
      expect((await relayed(mode, [half, whole], { request })).calls).toEqual([['c1', 'exec', 'text(1)']])
      expect(await relayed(mode, [half], { request })).toMatchObject({ calls: [], finish: 'max-tokens' })
    })
  })

  test.each(MODES)('$name: llama.cpp is given a prefill once it has shown that it takes one', async (mode) => {
    const headers = { server: 'llama.cpp' }
    const goOn = ({ streamed, maxTokens }) => ({
      text: FILE.slice(streamed ? 700 : 0, maxTokens === 1 ? 702 : undefined),
    })
    const { text, requests } = await relayed(mode, [{ ...CUT_TEXT, headers }, goOn])
    expect([text, ...requests.map((request) => request.messages().at(-1).role)]).toEqual([
      FILE,
      'user',
      'assistant',
      'assistant',
    ])
    const ignored = await relayed(mode, [{ ...CUT_TEXT, headers }, { text: 'Hello.' }])
    expect([ignored.text, ignored.requests.length, ignored.requests[2].messages().at(-1).role]).toEqual([
      CUT_TEXT.text,
      6,
      'user',
    ])
  })

  describe.each([
    ['chat', (options) => createOpenAI(options).chat('synthetic')],
    ['responses', (options) => createOpenAI(options).responses('synthetic')],
    ['messages', (options) => createAnthropic(options)('synthetic')],
  ])("Vercel's AI SDK on %s", (name, modelOf) => {
    test.each([streamText, generateText])('$name gets the whole file and the whole answer', async (run) => {
      const ask = async (...script) => {
        const model = modelOf({
          baseURL: `${(await provider(...script)).url}/v1`,
          apiKey: KEY,
          fetch: recoveringFetch(),
        })
        const tools = { write: { inputSchema: jsonSchema(TOOLS[0].parameters) } }
        const result = await run({ model, prompt: 'Go.', tools, maxOutputTokens: CAP, maxRetries: 0 })
        return Promise.all([result.text, result.toolCalls, result.finishReason])
      }
      const next = name === 'messages' && run === generateText ? WHOLE : REST
      expect(await ask(CUT, next)).toMatchObject([
        'Writing.',
        [{ toolCallId: 'c1', input: { content: FILE } }],
        'tool-calls',
      ])
      expect(await ask(CUT_TEXT, { text: FILE.slice(600) })).toEqual([FILE, [], 'stop'])
    })
  })
})

describe('3 and 4. never a bad join, and never worse than no relay', () => {
  test.each(RESUMING)('$name: a tail is refused, and the harness gets the first reply', async (mode) => {
    const got = await relayed(mode, [CUT, { calls: [['c2', 'write', argsOf(FILE.slice(900))]] }])
    expect(got).toMatchObject({ text: 'Writing.', calls: CUT.calls, finish: 'max-tokens', usage: [300, CAP + 100] })
    expect(got.recoveries).toMatchObject([{ outcome: 'gave-up', reason: 'no-progress', requests: 6, keptTokens: CAP }])
  })

  test.each(MODES)('$name: a call that ends a capped reply is cut even if it parses', async (mode) => {
    expect((await relayed(mode, [cut({ calls: [['c1', 'write', argsOf('half')]] })])).finish).toBe('max-tokens')
  })

  test.each(STREAMED)('$name: a follow-up that starts in other words is hung up on', async (mode) => {
    const before = ({ type }) => type === 'usage' && never()
    const got = await relayed(mode, [CUT_TEXT, { text: 'Here is the whole answer once more.', before }])
    expect(got).toMatchObject({
      text: CUT_TEXT.text,
      finish: 'max-tokens',
      recoveries: [{ requests: 6, estimated: true }],
    })
  })

  test('a file that never ends takes 20 requests', async () => {
    const lines = Array.from({ length: 999 }, (_, n) => `The line ${n} of a file that is longer than any.\n`)
    const next = (_, n) =>
      cut({ calls: [[`c${n}`, 'write', argsOf(lines.slice(Math.max(0, n * 9 - 12), n * 9).join('')).slice(0, -2)]] })
    expect(await relayed(CHAT, [next])).toMatchObject({ finish: 'max-tokens', recoveries: [{ requests: 20 }] })
  })

  test.each(MODES)('$name: after a rate limit it gives up at once, and withholds a cut command', async (mode) => {
    const got = await relayed(mode, [
      cut({ calls: [...WHOLE.calls, COMMAND] }),
      { status: 429, headers: { 'retry-after': '1' } },
    ])
    expect(got).toMatchObject({ ...WHOLE, finish: 'max-tokens', recoveries: [{ reason: 'refused', requests: 2 }] })
    expect(JSON.stringify([got.final, got.events])).not.toContain('make clean')
  })

  test.each([
    [{}, 3],
    [{ open: true }, 2],
    [{ finish: 'tool-calls' }, 2],
  ])('on Messages, after a cut with %j, %i blocks are stopped', async (how, stopped) => {
    const { events } = await relayed(STREAMED[2], [{ ...CUT, ...how }, { status: 400 }])
    expect(events.filter(({ type }) => type === 'content_block_stop')).toHaveLength(stopped)
  })

  test('a full window is passed on as one', async () => {
    const finish = { type: 'finish', reason: 'max-tokens', windowFilled: true }
    expect(await relayed(STREAMED[2], [{ ...CUT, finish }])).toMatchObject({
      finish: 'model_context_window_exceeded',
      recoveries: [{ requests: 1, reason: 'window-full' }],
    })
  })

  test('what was given up is not tried again in that conversation, for ten minutes', async () => {
    const { url, requests } = await provider(CUT)
    const send = recoveringFetch()
    const requestsFor = async (...texts) => {
      const messages = texts.map((text, at) => ({
        role: 'user',
        content: at < texts.length - 1 ? text : [{ type: 'text', text, cache_control: {} }],
      }))
      await (await post(send, url, CHAT.codec, { ...requestOf(CHAT.codec, true), messages })).text()
      return requests.splice(0).length
    }
    expect([
      await requestsFor('a'),
      await requestsFor('a', 'b'),
      await requestsFor('z', 'b'),
      await requestsFor('a'),
    ]).toEqual([6, 1, 6, 6])
    const now = performance.now.bind(performance)
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 600_000)
    expect(await requestsFor('a', 'b').finally(() => clock.mockRestore())).toBe(6)
  })
})

describe("5. the user's cap stands", () => {
  test.each(MODES)('$name: a follow-up only appends', async ({ codec, streamed }) => {
    const { url, requests } = await provider(CUT, WHOLE)
    const body = { ...requestOf(codec, streamed), x_vendor: 1 }
    await (
      await post(
        recoveringFetch(),
        url,
        codec,
        { ...body, dsh_session_log: {} },
        { headers: { 'idempotency-key': 'k' } },
      )
    ).text()
    const [key, sent] = [codec.name === 'responses' ? 'input' : 'messages', JSON.parse(requests[1].raw)]
    expect({ ...sent, [key]: sent[key].slice(0, 1) }).toEqual(body)
    expect([requests[1].raw.includes('Plan.'), requests[1].headers['idempotency-key']]).toEqual([true, undefined])
  })

  test('unless it may be raised, once, and a raise that is refused is taken back', async () => {
    const capsOf = async (...script) =>
      (await relayed(CHAT, script, { options: { escalate: true } })).requests.map(({ maxTokens }) => maxTokens)
    expect(await capsOf(CUT, { text: 'No.' }, REST)).toEqual([CAP, 64_000, 64_000])
    expect(await capsOf(CUT, { status: 400 }, CUT, REST)).toEqual([CAP, 64_000, CAP, CAP])
  })
})

describe('6. the harness stays awake', () => {
  const fragments = (events) =>
    events.filter((event) => /"(?:arguments|partial_json|delta)":""/.test(JSON.stringify(event))).length
  /** Goes slowly until the client has had an opened call and two empty fragments. */
  const slowly = (reply, events) => ({
    ...reply,
    size: 4,
    before: ({ type }) => type === 'tool-call' && fragments(events) < 3 && sleep(60),
  })

  test.for(STREAMED)('$name: a held call is opened, fed, and comes out as it would have', async (mode) => {
    const events = []
    expect(await relayed(mode, [slowly({ text: 'Writing.', ...WHOLE }, events)], { events })).toMatchObject({
      ...WHOLE,
      text: 'Writing.',
    })
    expect(fragments(events.slice(0, 14))).toBeGreaterThanOrEqual(3)
    const numbers = events.flatMap(({ sequence_number: number }) => number ?? [])
    expect(numbers).toEqual(numbers.toSorted((one, other) => one - other))
  })

  test.each(STREAMED)(
    '$name: so it is during a follow-up, and a command that fails gets no arguments',
    async (mode) => {
      const [fed, failed] = [[], []]
      const runs = [
        relayed(mode, [CUT, slowly(REST, fed)], { events: fed }),
        relayed(mode, [cut({ calls: [COMMAND], open: true }), slowly(WHOLE, failed), { status: 500 }], {
          events: failed,
        }),
      ]
      expect(await Promise.all(runs)).toMatchObject([DELIVERED, { calls: [['c1', 'bash', '']], finish: 'max-tokens' }])
      expect(fragments(fed)).toBeGreaterThanOrEqual(3)
    },
  )

  test.each(STREAMED)('$name: text and its continuation arrive before their replies end', async (mode) => {
    const events = []
    const until =
      (word) =>
      ({ type }) =>
        type === 'usage' && vi.waitUntil(() => JSON.stringify(events).includes(word), 20_000)
    const script = [
      { ...CUT_TEXT, size: 99, before: until('pier 9') },
      { text: FILE.slice(600), size: 400, before: until('pier 30') },
    ]
    expect((await relayed(mode, script, { events })).text).toBe(FILE)
  })

  const options = { idleMs: 1000 }
  const silent = (reply, type = 'usage') => ({ ...reply, before: (chunk) => chunk.type === type && never() })

  test.each(STREAMED)('$name: a silent start is asked again, and silence after text is continued', async (mode) => {
    const runs = [
      relayed(mode, [silent({ text: 'A' }, 'text'), { text: 'B' }], { options }),
      relayed(mode, [silent({ text: FILE.slice(0, 700), open: true }), { text: FILE.slice(600) }], { options }),
      relayed(mode, [CUT, silent(REST)], { options }),
    ]
    expect(await Promise.all(runs)).toMatchObject([
      { text: 'B', recoveries: [{ cut: 'stall', outcome: 'recovered' }] },
      { text: FILE, finish: 'stop' },
      { calls: CUT.calls, finish: 'max-tokens', recoveries: [{ reason: 'silent', requests: 2 }] },
    ])
  })

  test.each([
    ['silence that lasts', silent(WHOLE)],
    ['silence in reasoning that has streamed', silent({ thought: 'Hm', open: true })],
    [
      'a stream that just ends inside a call',
      { ...CUT, before: ({ type }, response) => type === 'usage' && response.end() },
    ],
  ])('%s breaks the connection', async (_, reply) => {
    await expect(rawOf(CHAT, recoveringFetch(options), reply)).rejects.toMatchObject({
      name: 'TypeError',
      message: 'terminated',
    })
  })
})

describe('7. one destination, and no secret', () => {
  test('no redirect is followed', async () => {
    const other = await provider(WHOLE)
    const redirect = { status: 307, headers: { location: `${other.url}/v1/chat/completions` } }
    const { url } = await provider(redirect)
    expect((await post(recoveringFetch(), url, CHAT.codec, requestOf(CHAT.codec, true))).status).toBe(307)
    expect([(await relayed(CHAT, [CUT, redirect])).finish, other.requests]).toEqual(['max-tokens', []])
  })

  test.each(MODES)('$name: when the harness hangs up, the follow-up is cancelled', async ({ codec, streamed }) => {
    const hangUp = new AbortController()
    const { url, requests } = await provider(CUT, { ...REST, before: () => (hangUp.abort(), never()) })
    await expect(
      askSdk(codec, requestOf(codec, streamed), { url, fetch: recoveringFetch(), signal: hangUp.signal }),
    ).rejects.toThrow(/abort/i)
    await vi.waitFor(() => expect(requests.map(({ closed }) => closed)).toEqual([true, true]), 20_000)
  })

  test('a record holds no key, path or content', async () => {
    const { recoveries } = await relayed(CHAT, [
      CUT,
      { status: 400, body: JSON.stringify({ error: { message: KEY } }) },
    ])
    expect([recoveries.length, /sk-|a\.js|moor|Writing/.test(JSON.stringify(recoveries))]).toEqual([1, false])
  })
})

describe('sizes', () => {
  test('a request over the limit is refused, also as a Request', async () => {
    const { url, requests } = await provider(WHOLE)
    const request = () =>
      new Request(`${url}/v1/chat/completions`, { method: 'POST', body: JSON.stringify(requestOf(CHAT.codec, false)) })
    expect([(await recoveringFetch({ maxRequestBytes: 99 })(request())).status, requests.length]).toEqual([413, 0])
    expect((await (await recoveringFetch()(request())).json()).choices).toHaveLength(1)
  })

  test.each(MODES)('$name: a reply over the limit is passed on whole, and a follow-up is given up', async (mode) => {
    const long = cut({ calls: [['c1', 'write', argsOf(FILE.repeat(200))]], size: 2000 })
    const options = { maxReplyBytes: mode.codec.name === 'responses' && mode.streamed ? 400_000 : 100_000 }
    expect(await rawOf(mode, recoveringFetch(options), long)).toBe(await rawOf(mode, fetch, long))
    expect(await relayed(mode, [CUT, long], { options })).toMatchObject({
      finish: 'max-tokens',
      recoveries: [{ requests: 2 }],
    })
  })
})
