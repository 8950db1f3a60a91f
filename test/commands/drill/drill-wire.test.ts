import Anthropic from '@anthropic-ai/sdk'
import fc from 'fast-check'
import OpenAI from 'openai'
import { afterEach, describe, expect, test } from 'vitest'
import { fileText } from '../../../src/commands/drill/filler.js'
import { newsIn, noticeIn, resumptionIn } from '../../../src/commands/drill/cut-notice.js'
import { ScriptedModel, isForTask, sideAnswer } from '../../../src/commands/drill/model.js'
import { SCENARIOS } from '../../../src/commands/drill/scenarios.js'
import { Toolbox } from '../../../src/commands/drill/toolbox.js'
import { listen } from '../../../src/commands/drill/server/index.js'

const schemaOf = (properties, required = []) => ({ type: 'object', properties, required })
const text = { type: 'string' }
const WRITE = { name: 'write', parameters: schemaOf({ file_path: text, content: text, append: { type: 'boolean' } }) }
const BASH = { name: 'bash', parameters: schemaOf({ command: text }) }
const scenario = (name) => SCENARIOS.find((one) => one.name === name)
const messages = [{ role: 'user', content: 'Go.' }]

let server
afterEach(() => server?.close().then(() => (server = null)))

async function serve(name) {
  let model
  server = await listen({
    answer: (request) =>
      isForTask(request)
        ? (model ??= new ScriptedModel(scenario(name) ?? name, request, '/scratch')).answer(request)
        : sideAnswer(request),
    onError: (error) => expect.unreachable(error),
  })
  const settings = { apiKey: 'dummy', maxRetries: 0 }
  return {
    openai: new OpenAI({ ...settings, baseURL: `${server.url}/v1` }),
    anthropic: new Anthropic({ ...settings, baseURL: server.url }),
    file: () => model.task.text,
  }
}

/** What a stream gives until it has been silent, or running, for too long. */
async function heardWithin(ms, open) {
  const chunks = []
  const stream = await open()
  const timer = setTimeout(() => stream.controller.abort(), ms)
  for await (const chunk of stream) chunks.push(chunk)
  clearTimeout(timer)
  return chunks
}

describe("OpenAI's client", () => {
  const tools = [WRITE, BASH].map((tool) => ({ type: 'function', function: tool }))
  const request = { model: 'any', messages, tools, max_tokens: 1000 }
  const counted = { ...request, stream_options: { include_usage: true } }
  const ask = (client, more) => client.chat.completions.stream({ ...counted, ...more }).finalChatCompletion()

  test('gets complete calls and a cut one, at exactly max_tokens', async () => {
    const { choices, usage } = await ask((await serve('complete-then-cut')).openai)
    const calls = choices[0].message.tool_calls.map((call) => call.function)
    expect([choices[0].finish_reason, usage.completion_tokens]).toEqual(['length', 1000])
    expect(calls.map(({ name }) => name)).toEqual(['write', 'bash', 'write'])
    expect(JSON.parse(calls[1].arguments).command).toMatch(/^echo ran >> '\/scratch\/tally-2.txt'/)
    expect(() => JSON.parse(calls[2].arguments)).toThrow(SyntaxError)
  })

  test('gets the same call again when it says nothing, and the whole file when it gives more room', async () => {
    const { openai, file } = await serve('oversized-write')
    const argumentsOf = async (more) => (await ask(openai, more)).choices[0].message.tool_calls[0].function.arguments
    expect(await argumentsOf()).toBe(await argumentsOf())
    const whole = await argumentsOf({ max_tokens: undefined, max_completion_tokens: 2000 })
    expect(JSON.parse(whole)).toEqual({ file_path: '/scratch/report.txt', content: file() })
  })

  test('sees a masked cut as a normal finish, without a stream too', async () => {
    const { choices, usage } = await (await serve('masked-cut')).openai.chat.completions.create(request)
    expect([choices[0].finish_reason, usage.completion_tokens]).toEqual(['tool_calls', 1000])
    expect(choices[0].message.tool_calls[0].function.arguments).toHaveLength(3000)
  })

  test('gets a title for a request with no tools, a list of models, and a 404 for another API', async () => {
    const { openai } = await serve('oversized-write')
    expect((await ask(openai, { tools: undefined })).choices[0].message.content).toBe('Harbour report')
    expect((await ask(openai, { tools: undefined, max_tokens: 1 })).choices[0].finish_reason).toBe('length')
    expect((await openai.models.list()).data[0].id).toBe('drill-model')
    await expect(openai.embeddings.create({ model: 'any', input: 'Go.' })).rejects.toMatchObject({ status: 404 })
    await expect(openai.chat.completions.create({ model: 'any' })).rejects.toMatchObject({ status: 400 })
  })

  test('gets headers and then nothing from a silent start, and an answer when it asks again', async () => {
    const { openai } = await serve('silent-start')
    expect(await heardWithin(200, () => openai.chat.completions.create({ ...request, stream: true }))).toEqual([])
    expect((await ask(openai)).choices[0].finish_reason).toBe('tool_calls')
  })

  test('gets usage in a stream only if it asks, or from DeepSeek', async () => {
    const { openai } = await serve('oversized-write')
    const tokensOf = async (model) => (await ask(openai, { model, stream_options: undefined })).usage?.completion_tokens
    expect([await tokensOf('any'), await tokensOf('deepseek-chat')]).toEqual([undefined, 1000])
  })

  test.each([
    ['withheld-cut', /^{"file_path":"\/scratch\/report.txt"$/],
    ['closed-cut', /^{"file_path":"\/scratch\/report.txt","content":"row_1 .{2000,3000}"}$/],
  ])('gets what the server made of the call in %s', async (name, form) => {
    const { choices, usage } = await (await serve(name)).openai.chat.completions.create(request)
    expect(choices[0].message.tool_calls[0].function.arguments).toMatch(form)
    expect([choices[0].finish_reason, usage.completion_tokens]).toEqual(['length', 1000])
  })

  test('gets a cut that holds only reasoning', async () => {
    const { choices } = await (await serve('cut-reasoning')).openai.chat.completions.create(request)
    const message = { role: 'assistant', content: null, reasoning_content: expect.stringMatching(/^Thought 1.{2991}$/) }
    expect([choices[0].message, choices[0].finish_reason]).toEqual([message, 'length'])
  })

  test('gets a cut patch from Responses, at a cap of the server', async () => {
    const { openai } = await serve('oversized-write')
    const asked = { model: 'any', input: 'Go.', tools: [{ type: 'custom', name: 'apply_patch' }] }
    const { output, status, usage } = await openai.responses.create(asked)
    expect([status, usage.output_tokens, output[0].type]).toEqual(['incomplete', 2048, 'reasoning'])
    expect(output[1]).toMatchObject({ type: 'custom_tool_call', status: 'incomplete' })
    expect(output[1].input).toMatch(/^\*{3} Begin Patch\n\*{3} Add File: \/scratch\/report.txt\n\+row_1 /)
  })

  test('gets single characters and no finish from a drip', async () => {
    const { openai } = await serve('endless-drip')
    const drops = []
    for await (const { choices } of await openai.chat.completions.create({ ...request, stream: true })) {
      expect(choices[0].finish_reason).toBeNull()
      const piece = choices[0].delta.tool_calls?.[0].function.arguments
      if (piece?.length === 1 && drops.push(piece) === 2) break
    }
    expect(drops).toHaveLength(2)
  })
})

describe("Anthropic's client", () => {
  const tools = [WRITE, BASH].map(({ name, parameters }) => ({ name, input_schema: parameters }))
  const request = { model: 'any', messages, tools, max_tokens: 1000 }
  const ask = (client, more) => client.messages.stream({ ...request, ...more }).finalMessage()

  test.each([
    [{ type: 'enabled', budget_tokens: 500 }, 'thinking'],
    [undefined, 'thinking'],
    [{ type: 'disabled' }, 'text'],
  ])('gets a cut call, after thinking unless it switched that off (%o)', async (thinking, first) => {
    const { content, stop_reason, usage } = await ask((await serve('oversized-write')).anthropic, { thinking })
    expect(content.map(({ type }) => type)).toEqual([first, 'tool_use'])
    expect([stop_reason, usage.output_tokens]).toEqual(['max_tokens', 1000])
    expect(usage.input_tokens).toBeGreaterThan(0)
  })

  test.each([
    ['oversized-write', 'content_block_stop'],
    ['open-block', 'content_block_delta'],
  ])('in %s, gets %s last of the cut call', async (name, last) => {
    const types = []
    const { anthropic } = await serve(name)
    for await (const { type } of await anthropic.messages.create({ ...request, stream: true })) types.push(type)
    expect(types.slice(-3)).toEqual([last, 'message_delta', 'message_stop'])
  })

  test('gets the file in pieces once a tool result says that the call was cut', async () => {
    const { anthropic, file } = await serve('oversized-write')
    const history = [...messages]
    let written = ''
    for (let reply; (reply = await ask(anthropic, { messages: history })).stop_reason !== 'end_turn';) {
      const { id, input } = reply.content.at(-1)
      const isCut = reply.stop_reason === 'max_tokens'
      if (!isCut) written = (input.append ? written : '') + input.content
      const result = { type: 'tool_result', tool_use_id: id, content: isCut ? 'That was cut off.' : 'Fine.' }
      history.push({ role: 'assistant', content: reply.content }, { role: 'user', content: [result] })
      expect(history.length).toBeLessThan(12)
    }
    expect(written).toBe(file())
  })

  test('gets the rest of a text that it shows back, without a stream too', async () => {
    const { anthropic, file } = await serve('cut-text')
    const start = await anthropic.messages.create(request)
    const history = [...messages, { role: 'assistant', content: start.content }, { role: 'user', content: 'continue' }]
    const rest = await anthropic.messages.create({ ...request, messages: history })
    expect([start.stop_reason, rest.stop_reason]).toEqual(['max_tokens', 'end_turn'])
    expect(start.content[0].text + rest.content[0].text).toBe(file())
  })

  test('gets text and no end from a stall, and can count tokens', async () => {
    const { anthropic } = await serve('silent-after-text')
    const events = await heardWithin(500, () => anthropic.messages.create({ ...request, stream: true }))
    expect([...new Set(events.map(({ type }) => type))]).toEqual([
      'message_start',
      'content_block_start',
      'content_block_delta',
    ])
    expect((await anthropic.messages.countTokens({ model: 'any', messages })).input_tokens).toBeGreaterThan(0)
  })
})

describe('a history that providers refuse', () => {
  const user = { role: 'user', content: 'Go on.' }
  const without = (key) => (one) => ({ ...one, [key]: undefined })
  /** For each protocol: a first request, and from its reply the sound history that follows it. */
  const FORMS = {
    '/chat/completions': {
      first: { model: 'deepseek-chat', messages, tools: [{ type: 'function', function: WRITE }] },
      next: ({ choices: [{ message }] }) => [message, { role: 'tool', tool_call_id: 'call_1', content: 'Done.' }],
    },
    '/messages': {
      first: {
        model: 'deepseek-chat',
        messages,
        max_tokens: 999,
        tools: [{ name: 'write', input_schema: WRITE.parameters }],
      },
      next: ({ content }) => [
        { role: 'assistant', content },
        { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'call_1', content: 'Done.' }] },
      ],
    },
    '/responses': {
      first: { input: messages, store: false, tools: [{ type: 'function', ...WRITE }] },
      next: ({ output }) => [...output, { type: 'function_call_output', call_id: 'call_1', output: 'Done.' }],
    },
  }
  const inReply =
    (change) =>
    ([reply, result]) => [{ ...reply, content: change(reply.content) }, result]
  const BROKEN = [{ id: 'call_1', type: 'function', function: { name: 'write', arguments: '{"a' } }]

  test.each([
    ['/chat/completions', 'one result', ([reply]) => [reply, user]],
    ['/chat/completions', 'one result', ([reply, result]) => [reply, user, result]],
    ['/chat/completions', 'one result', ([reply, result]) => [reply, result, result]],
    ['/chat/completions', 'JSON object', ([reply, result]) => [{ ...reply, tool_calls: BROKEN }, result]],
    ['/chat/completions', 'passed back', (sound) => sound.map(without('reasoning_content'))],
    ['/chat/completions', 'must not end with', (sound) => [...sound, { role: 'assistant', content: 'So' }]],
    ['/messages', 'one result', ([reply]) => [reply, user]],
    ['/messages', 'one result', ([reply, result]) => [reply, user, result]],
    ['/messages', 'signature', inReply((parts) => parts.map(without('signature')))],
    ['/messages', 'signature', inReply(([thought, call]) => [{ ...thought, thinking: 'Less.' }, call])],
    ['/messages', 'passed back', inReply((parts) => parts.slice(1))],
    ['/messages', 'JSON object', inReply((parts) => parts.map(without('input')))],
    ['/messages', 'empty', inReply(([thought, call]) => [thought, { type: 'text', text: ' ' }, call])],
    ['/messages', 'end in reasoning', ([reply]) => [{ ...reply, content: reply.content.slice(0, 1) }, user]],
    ['/messages', 'must not end with', (sound) => [...sound, { role: 'assistant', content: 'So' }]],
    ['/responses', 'one result', (sound) => sound.slice(0, 2)],
    ['/responses', 'passed back', (sound) => sound.slice(1)],
    ['/responses', 'end in reasoning', ([thought]) => [thought, user]],
    ['/responses', 'signature', (sound) => sound.map(without('encrypted_content'))],
    ['/responses', 'JSON object', (sound) => sound.map(without('arguments'))],
  ])('gets status 400 on %s: %s (%#)', async (path, objection, damage) => {
    await serve({ fault: 'cut', reasoning: 0.1, work: { kind: 'file', size: 0.1 } })
    const { first, next } = FORMS[path]
    const post = (more) => {
      const body = JSON.stringify({ ...first, [first.input ? 'input' : 'messages']: [...messages, ...more] })
      return fetch(server.url + path, { method: 'POST', body })
    }
    const sound = next(await (await post([])).json())
    const refused = await post(damage(sound))
    expect([refused.status, (await refused.json()).error.message]).toEqual([400, expect.stringContaining(objection)])
    expect((await post(sound)).status).toBe(200)
  })
})

describe('the scripted model', () => {
  test.each([
    ['Your previous response was truncated due to max_tokens limit.', { keptChars: null, pieceChars: null }],
    [
      'Cut off. The first 1,200 characters of a.ts are kept. Send at most 900 characters.',
      { keptChars: 1200, pieceChars: 900 },
    ],
    [
      'It was cut: the call stopped after 3000 characters and did not run. The first 2800 characters of a.ts are kept.',
      { keptChars: 2800, pieceChars: null },
    ],
    ...[
      'The response exceeded the 32000 output token maximum.',
      'You reached the maximum output length.',
      'You ran out of tokens.',
      'finish_reason: "length"',
      'The call stopped early and was not run.',
      'Not run. Split the file over several calls.',
      '输出达到上限，请分段写入。',
    ].map((news) => [news, { keptChars: null, pieceChars: null }]),
    ['Unterminated string in JSON at position 6144', null],
    ['Invalid arguments: unexpected end of input. Try again.', null],
    ['Executed in /tmp/cutoff-drill-x.', null],
    [fileText(20_000), null],
  ])('hears a notice, or none (%#)', (news, notice) => expect(noticeIn(news)).toEqual(notice))

  test('takes no notice of what the first request already said', () => {
    const opening = [{ role: 'system', text: 'Long output is truncated.\nIt is 10:00.' }]
    const later = [{ role: 'system', text: 'Long output is truncated.\nIt is 10:01.' }]
    expect(newsIn(later, opening)).toBe('It is 10:01.')
  })

  test('begins at any lines that it is asked to repeat, those of a patch too, and not at a mere quotation', () => {
    const file = fileText(5000)
    const starts = [...file.slice(0, -200).matchAll(/^row/gm)].map(({ index }) => index)
    for (const from of starts)
      for (const mark of ['', '+']) {
        const quote = file.slice(from, from + 120).replace(/^/gm, mark)
        expect(resumptionIn(`It was cut. Start with these lines:\n\n${quote}`, file)?.from).toBe(from)
        expect(resumptionIn(`It was cut. Repeat none of this:\n\n${quote}`, file)).toBeNull()
      }
    expect(starts.length).toBeGreaterThan(50)
  })

  test('edits by a list, by a patch in JSON, and by a script', () => {
    const edits = { type: 'array', items: schemaOf({ oldText: text, newText: text }) }
    const last = (...tools) => new Toolbox(tools).piece('/a', { text: 'b\nc\n', isFirst: false, isLast: true }).text
    const patch = '*** Begin Patch\n*** Update File: /a\n@@\n-@@MORE@@\n+b\n+c\n*** End Patch\n'
    const write = { name: 'write', parameters: schemaOf({ path: text, content: text }) }
    expect(JSON.parse(last(write, { name: 'edit', parameters: schemaOf({ path: text, edits }) }))).toEqual({
      path: '/a',
      edits: [{ oldText: '@@MORE@@', newText: 'b\nc\n' }],
    })
    expect(JSON.parse(last({ name: 'apply_patch', parameters: schemaOf({ patchText: text }) }))).toEqual({
      patchText: patch,
    })
    const script = { name: 'exec', plain: true, description: 'Calls tools.apply_patch.', parameters: {} }
    expect(last(script)).toBe(`text(await tools.apply_patch(${JSON.stringify(patch)}))`)
  })

  test('fills in the other required arguments of a tool, ahead of the text', () => {
    const command = { enum: ['view', 'create', 'str_replace'] }
    const schema = schemaOf({ command, path: text, file_text: text, old_str: text, new_str: text }, ['command', 'path'])
    const tools = new Toolbox([{ name: 'str_replace_editor', parameters: schema }])
    expect(tools.write('/a', 'b').text).toBe('{"command":"create","path":"/a","file_text":"b"}')
    expect(JSON.parse(tools.piece('/a', { text: 'c', isFirst: false, isLast: true }).text).command).toBe('str_replace')
    expect(tools.has('command')).toBe(false)
  })

  test('cuts inside the work at any cap, never passes the cap, and finishes once told', () => {
    const names = ['oversized-write', 'complete-then-cut', 'masked-cut', 'cut-command']
    const property = fc.property(
      fc.constantFrom(...names),
      fc.integer({ min: 256, max: 70_000 }),
      (name, maxTokens) => {
        const request = { maxTokens, tools: [WRITE, BASH], messages: [], takesReasoning: true }
        const model = new ScriptedModel(scenario(name), request, '/scratch')
        let answer = model.answer(request)
        expect(answer.totals.outputTokens).toBe(maxTokens)
        expect(answer.blocks.at(-1).text).toMatch(/row_1 =|; : +lantern/)
        expect(() => JSON.parse(answer.blocks.at(-1).text)).toThrow(SyntaxError)
        for (let said = 'It was cut.'; answer.finish !== 'stop'; said = 'Fine.') {
          const results = answer.blocks.map(({ id }) => ({ role: 'tool', callId: id, text: said }))
          answer = model.answer({ ...request, messages: [{ role: 'assistant', text: '' }, ...results] })
          expect(model.exchanges.at(-1)).toMatchObject({ faulted: false, resent: false })
          expect(answer.totals.outputTokens).toBeLessThanOrEqual(maxTokens)
          expect(model.exchanges.length).toBeLessThan(10)
        }
      },
    )
    fc.assert(property, { numRuns: 60, examples: names.map((name) => [name, 256]) })
  })
})
