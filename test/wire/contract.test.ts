// What every codec does, checked against its vendor's own client.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Received } from '../../src/session/received.js'
import { CODECS, codecFor, readChunks, withholdCutArgument } from '../../src/wire/index.js'
import { TOOLS, askSdk, chunksOf, requestOf } from './clients.js'

const ARGS = JSON.stringify({ file_path: 'a.js', content: 'const 门 = "🧭"\n' })
const REPLY = {
  thought: 'One file.',
  text: 'Writing it.',
  calls: [
    ['c1', 'bash', '{"command":"ls"}'],
    ['c2', 'write', ARGS],
  ],
}
const CUT = { ...REPLY, calls: [['c1', 'write', ARGS.slice(0, -6)]], finish: 'max-tokens' }

function responseOf(codec, streamed, chunks, between = () => '') {
  const encoder = codec.encoder({ id: 'r1', model: 'synthetic', promptTokens: 300 })
  const events = encoder.open() + chunks.map((chunk) => encoder.encode(chunk) + between(encoder)).join('')
  if (!streamed) return Response.json(encoder.body())
  return new Response(events + (chunks.at(-1).error ? '' : encoder.close()), {
    headers: { 'content-type': 'text/event-stream' },
  })
}

async function decode(codec, response) {
  const received = new Received()
  for await (const chunk of await readChunks(codec, response)) received.add(chunk)
  return received
}

const viaSdk = (codec, streamed, chunks, between) =>
  askSdk(codec, requestOf(codec, streamed), { fetch: async () => responseOf(codec, streamed, chunks, between) })

describe.each(Object.values(CODECS))('$name', (codec) => {
  test('knows its path', () => {
    expect([`/gate/v1${codec.path}/?a=b`, `/v1${codec.path}/count_tokens`].map(codecFor)).toEqual([codec, undefined])
  })

  test('reads the request that it wrote', () => {
    const calls = [{ id: 'c1', name: 'bash', arguments: '{"command":"ls"}', complete: true }]
    const messages = [
      { role: 'user', text: 'Go.' },
      { role: 'assistant', text: 'Looking.', calls },
      { role: 'tool', callId: 'c1', text: 'a.js', failed: false },
    ]
    const request = codec.readRequest(requestOf(codec, true, { messages }))
    expect(request).toMatchObject({
      model: 'synthetic',
      maxTokens: 1000,
      streamed: true,
      tools: TOOLS,
      extendable: true,
    })
    expect(request.messages().filter(({ text }) => text)).toEqual([
      messages[0],
      { role: 'assistant', text: 'Looking.' },
      { role: 'tool', callId: 'c1', text: 'a.js' },
    ])
  })

  test('extends a request without touching what it held', () => {
    const body = { ...requestOf(codec, true), x_vendor: { a: 1 } }
    const before = structuredClone(body)
    const longer = codec.extend(body, [{ role: 'user', text: 'More.' }], null)
    const key = codec.name === 'responses' ? 'input' : 'messages'
    expect([body, { ...longer, [key]: longer[key].slice(0, -1) }]).toEqual([before, before])
  })

  describe.each([true, false])('streamed: %s', (streamed) => {
    test("the vendor's client and the decoder both read any reply as it was encoded", async () => {
      const text = fc.string({ unit: 'grapheme', maxLength: 30 })
      const calls = fc
        .array(text, { maxLength: 3 })
        .map((all) => all.map((content, n) => [`c${n}`, 'write', JSON.stringify({ content })]))
      await fc.assert(
        fc.asyncProperty(
          fc.record({ thought: text, text, calls, size: fc.integer({ min: 1, max: 40 }) }),
          async (reply) => {
            const finish = reply.calls.length > 0 ? 'tool-calls' : 'stop'
            const chunks = chunksOf(reply)
            expect(await viaSdk(codec, streamed, chunks)).toMatchObject({
              text: reply.text,
              calls: reply.calls,
              finish,
              usage: [300, 20],
            })
            const received = await decode(codec, responseOf(codec, streamed, chunks))
            const calls = reply.calls.map(([id, name, json]) => ({ id, name, arguments: json, complete: true }))
            expect(received.reply(false)).toMatchObject({ reasoning: reply.thought, text: reply.text, calls })
            expect([received.finish.reason, received.usage]).toMatchObject([
              finish,
              { promptTokens: 300, outputTokens: 20 },
            ])
          },
        ),
        { numRuns: 30 },
      )
    })

    test.each([true, false])('a cut call is cut, with its block left open: %s', async (open) => {
      const chunks = chunksOf({ ...CUT, open })
      const shown = codec.name === 'messages' && !streamed ? '{"file_path":"a.js"}' : CUT.calls[0][2]
      expect(await viaSdk(codec, streamed, chunks)).toMatchObject({
        calls: [['c1', 'write', shown]],
        finish: 'max-tokens',
      })
      const received = await decode(codec, responseOf(codec, streamed, chunks))
      expect(received.reply(true).calls).toMatchObject([{ arguments: shown, complete: false }])
      expect(Boolean(received.blocks.at(-1).ended)).toBe(codec.name !== 'chat' && !(open && streamed))
    })

    test('reasoning goes back first and unchanged, and each call with valid arguments and a result', async () => {
      const received = await decode(codec, responseOf(codec, streamed, chunksOf(CUT)))
      const { text, calls } = received.reply(true)
      const more = [
        { role: 'assistant', text, calls, native: received.blocks },
        { role: 'tool', callId: 'c1', text: 'No.', failed: true },
      ]
      const added = codec.readRequest(codec.extend(requestOf(codec, streamed), more, null)).history.slice(1)
      const json = '{"file_path":"a.js"}'
      expect(added).toMatchObject(
        {
          chat: [
            {
              reasoning_content: 'One file.',
              content: text,
              tool_calls: [{ id: 'c1', function: { arguments: json } }],
            },
            { role: 'tool', tool_call_id: 'c1' },
          ],
          responses: [
            { type: 'reasoning', signature: 'signed One file.' },
            { type: 'message', content: [{ text }] },
            { call_id: 'c1', arguments: json, status: 'completed' },
            { type: 'function_call_output', call_id: 'c1' },
          ],
          messages: [
            {
              content: [
                { thinking: 'One file.', signature: 'signed One file.' },
                { text },
                { id: 'c1', input: JSON.parse(json) },
              ],
            },
            { content: [{ tool_use_id: 'c1', is_error: true }] },
          ],
        }[codec.name],
      )
    })

    test('an ending that is not known is no success', async () => {
      const chunks = chunksOf({ text: 'So', finish: { type: 'finish', reason: 'error', native: 'novel_reason' } })
      expect((await decode(codec, responseOf(codec, streamed, chunks))).finish).toMatchObject({
        reason: 'error',
        native: 'novel_reason',
      })
    })
  })

  test('keep-alives and empty events add nothing', async () => {
    const between = (encoder) => encoder.encode({ type: 'keep-alive' }) + encoder.emptyEvent()
    const [plain, padded] = [
      await viaSdk(codec, true, chunksOf(REPLY)),
      await viaSdk(codec, true, chunksOf(REPLY), between),
    ]
    expect([padded.text, padded.calls, padded.usage]).toEqual([plain.text, plain.calls, plain.usage])
    expect(padded.events.length).toBeGreaterThan(plain.events.length)
  })

  test('an error in a stream keeps its type', async () => {
    const error = { type: 'server_error', message: 'Down.' }
    const chunks = [...chunksOf(REPLY).slice(0, 3), { type: 'finish', reason: 'error', error }]
    const { finish } = await decode(codec, responseOf(codec, true, chunks))
    expect([finish.error.type ?? finish.error.code, finish.error.message]).toEqual(['server_error', 'Down.'])
    expect(
      await viaSdk(codec, true, chunks).then(
        ({ finish }) => finish,
        () => 'failed',
      ),
    ).toBe('failed')
  })

  test('a refusal is thrown with its status, headers and error', async () => {
    const response = Response.json(
      { error: { type: 'insufficient_quota', message: 'None left.' } },
      { status: 429, headers: { 'retry-after': '3' } },
    )
    const thrown = await decode(codec, response).catch((error) => error)
    expect([thrown.status, thrown.headers.get('retry-after'), thrown.error.type]).toEqual([
      429,
      '3',
      'insufficient_quota',
    ])
  })

  test('a stream reads the same with CRLF, split anywhere, and without its last blank line', async () => {
    const text = (await responseOf(codec, true, chunksOf(REPLY)).text()).trimEnd().replaceAll('\n', '\r\n')
    const body = ReadableStream.from(Array.from(new TextEncoder().encode(text), (byte) => Uint8Array.of(byte)))
    const received = await decode(codec, new Response(body))
    expect([received.reply(false).calls[1].arguments, received.finish.reason]).toEqual([ARGS, 'tool-calls'])
  })

  test('events of any shape are read without an error', () => {
    const keys =
      'type choices delta tool_calls function index usage item response output content content_block message error'.split(
        ' ',
      )
    const types =
      'message_start content_block_start content_block_delta message_delta response.output_item.done response.completed'.split(
        ' ',
      )
    const event = fc.object({
      key: fc.constantFrom(...keys),
      values: [fc.constantFrom(...types), fc.nat(3), fc.constant(null)],
      maxDepth: 4,
    })
    fc.assert(
      fc.property(fc.array(event, { maxLength: 4 }), (events) => {
        const decoder = codec.decoder()
        for (const one of events)
          expect([...decoder.event({ data: JSON.stringify(one) }), ...decoder.body(one)]).toBeInstanceOf(Array)
      }),
      { numRuns: 300 },
    )
  })
})

describe('dialects', () => {
  const { chat, responses, messages } = CODECS
  const stream = (...events) => new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''))
  const delta = (delta) => ({ choices: [{ delta }] })
  const back = (codec, received, body = {}) =>
    codec.readRequest(
      codec.extend(body, [{ role: 'assistant', ...received.reply(false), native: received.blocks }], null),
    ).history

  test("OpenRouter's reasoning goes back under its own names", async () => {
    const received = await decode(
      chat,
      stream(
        delta({ reasoning: 'Hm', reasoning_details: [{ a: 1 }] }),
        delta({ reasoning_details: [{ b: 2 }] }),
        delta({ content: 'Yes' }),
      ),
    )
    expect(back(chat, received)).toEqual([
      { role: 'assistant', content: 'Yes', reasoning: 'Hm', reasoning_details: [{ a: 1 }, { b: 2 }] },
    ])
  })

  test('a history with reasoning_content has it on a reply that had none', async () => {
    const body = { messages: [{ role: 'assistant', content: 'A', reasoning_content: 'B' }] }
    expect(back(chat, await decode(chat, stream(delta({ content: 'C' }))), body)[1].reasoning_content).toBe('')
  })

  test('calls that all have the index 0 are told apart by their ids', async () => {
    const call = (id) => delta({ tool_calls: [{ index: 0, id, function: { name: 'ls', arguments: '{}' } }] })
    expect((await decode(chat, stream(call('a'), call('b')))).reply(false).calls.map(({ id }) => id)).toEqual([
      'a',
      'b',
    ])
  })

  test('the cap keeps the name that it had', () => {
    expect(chat.extend({ max_completion_tokens: 5 }, [], 9)).toEqual({ max_completion_tokens: 9, messages: [] })
    expect(chat.extend(chat.begin('o3', []), [], 9)).not.toHaveProperty('max_tokens')
  })

  test.each([responses, messages])('$name leaves out a reply that was cut while reasoning', async (codec) => {
    const received = await decode(codec, responseOf(codec, true, chunksOf({ thought: 'Hm', finish: 'max-tokens' })))
    expect(back(codec, received)).toEqual([])
  })

  test("llama.cpp's Responses events need no index", async () => {
    const item = { type: 'function_call', call_id: 'c', name: 'ls', arguments: '' }
    const events = [
      { type: 'response.output_item.added', item },
      { type: 'response.function_call_arguments.delta', item_id: 'c', delta: '{}' },
      { type: 'response.output_item.done', item: { ...item, arguments: '{}' } },
    ]
    expect((await decode(responses, stream(...events))).reply(false).calls).toMatchObject([
      { id: 'c', arguments: '{}' },
    ])
  })

  test.each([true, false])('a plain-text call on Responses, streamed: %s', async (streamed) => {
    const chunks = chunksOf({ calls: [['c', 'apply_patch', '*** Begin "Patch"\n', true]] })
    expect((await viaSdk(responses, streamed, chunks)).final.output).toMatchObject([
      { type: 'custom_tool_call', input: '*** Begin "Patch"\n' },
    ])
    const received = await decode(responses, responseOf(responses, streamed, chunks))
    const more = [
      { role: 'assistant', ...received.reply(false) },
      { role: 'tool', callId: 'c', text: 'ok' },
    ]
    expect(responses.extend({}, more, null).input).toMatchObject([
      { input: '*** Begin "Patch"\n' },
      { type: 'custom_tool_call_output' },
    ])
  })

  test("Codex's tools are found in namespaces of the input", () => {
    const input = [
      { type: 'additional_tools', tools: [{ type: 'namespace', tools: [{ type: 'custom', name: 'exec' }] }] },
    ]
    expect(responses.readRequest({ input }).tools).toMatchObject([{ name: 'exec', plain: true }])
  })

  test('Messages can withhold the text of a cut, and tells a full window from the cap', async () => {
    const finish = { type: 'finish', reason: 'max-tokens', windowFilled: true }
    const chunks = chunksOf({ calls: [['c', 'write', withholdCutArgument(CUT.calls[0][2])]], finish })
    const received = await decode(messages, responseOf(messages, true, chunks))
    expect([received.blocks[0].text, received.finish.windowFilled]).toEqual(['{"file_path":"a.js"', true])
  })
})
