// Synthetic scenarios: each way in which `corrected` differs from qwen-code, and the incident's five criteria.
import { describe, expect, test } from 'vitest'
import { POLICIES } from '../../src/engine/index.js'
import { call, calling, cutAt, ending, playScenario, say, stall, stop } from '../support/oracle.js'

const CAPPED = { model: 'deepseek-v4-pro', generationConfig: { samplingParams: { max_tokens: 32_000 } } }
const AT_CEILING = { model: 'deepseek-v4-pro' }
const UNKNOWN = { model: 'house-model' }

const cut = cutAt(32_000)
const cutHigh = cutAt(64_000)
const whole = call('whole', 'write_file', { file_path: 'a.txt', content: 'A' })
const HALF = '{"file_path":"b.txt","content":"first ha'
const half = (id = 'half') => call(id, 'write_file', HALF)
const rest = calling(call('rest', 'write_file', { piece: 'last', file_path: 'b.txt', content: 'lf' }))
const delegate = calling(call('child', 'agent', { prompt: 'Do it.' }))
const done = stop(say('Done.'))
const LONG = 'the crane at the end of the north quay fell over'
const thinking = { reasoning: 'Let me think about' }

describe('corrected, against qwen-code', () => {
  const capsOf = (run) => run.requests.map(({ maxTokens, kind }) => `${maxTokens} ${kind}`)
  test.each([
    {
      name: '1. never runs a command whose arguments did not close',
      config: CAPPED,
      responses: [cut(call('sh', 'run_shell_command', '{"command":"echo half > out && ec')), done],
      look: (run) => run.files,
      qwen: { out: 'half\n' },
      corrected: {},
    },
    {
      name: '2. judges each call alone',
      config: CAPPED,
      responses: [cut(whole, half()), done, done, done],
      look: (run) => run.files,
      qwen: {},
      corrected: { 'a.txt': 'A' },
    },
    {
      name: "3. respects a user's cap, and still continues",
      config: CAPPED,
      responses: [cut(say('Up to he')), stop(say('re.'))],
      look: (run) => [run.text, ...capsOf(run)],
      qwen: ['Up to he', '32000 initial'],
      corrected: ['Up to here.', '32000 initial', '32000 continuation-after-cap'],
    },
    {
      name: '4. reports an exhausted continuation as incomplete',
      config: AT_CEILING,
      responses: ['a', 'b', 'c', 'd'].map((text) => cutHigh(say(text))),
      look: (run) => [run.outcome, run.text],
      qwen: ['completed', 'abcd'],
      corrected: ['incomplete', 'abcd'],
    },
    {
      name: '4. reports a failed continuation as incomplete, and leaves no synthetic message behind',
      config: AT_CEILING,
      responses: [cutHigh(say('a')), { httpStatus: 400 }],
      look: (run) => [run.outcome, ...run.messages.map(({ text }) => text)],
      qwen: ['completed', 'Go.', 'a'],
      corrected: ['incomplete', 'Go.', 'a'],
    },
    {
      name: '5. does not escalate a small model to the limit that it already has',
      config: { model: 'gpt-4o' },
      responses: [cutAt(16_384)(say('Up to he')), stop(say('re.'))],
      look: capsOf,
      qwen: ['16384 initial', '16384 resend'],
      corrected: ['16384 initial', '16384 continuation-after-cap'],
    },
    {
      name: "6. gives a parent the whole of its child's answer",
      config: AT_CEILING,
      responses: [delegate, cutHigh(say('One, ')), stop(say('two.')), done],
      look: (run) => run.settled.get('child').text,
      qwen: 'two.',
      corrected: 'One, two.',
    },
    {
      name: '7. prints the text that the history holds',
      config: AT_CEILING,
      responses: [cutHigh(say(`So ${LONG}`)), stop(say(`${LONG} twice.`))],
      look: (run) => [run.text, run.messages.at(-1).text],
      qwen: [`So ${LONG}${LONG} twice.`, `So ${LONG} twice.`],
      corrected: [`So ${LONG} twice.`, `So ${LONG} twice.`],
    },
    {
      name: '8. does not weld two table rows',
      config: AT_CEILING,
      responses: [cutHigh(say('| key | value |\n| a | 1')), stop(say('| key | value |\n| b | 2 |')), stop(say(' |'))],
      look: (run) => run.messages.at(-1).text,
      qwen: '| key | value |\n| a | 1b | 2 |',
      corrected: '| key | value |\n| a | 1 |',
    },
    {
      name: '9. bounds repeated cut writes',
      config: CAPPED,
      responses: [...Array.from({ length: 9 }, (_, index) => cut(half(`c${index}`))), done],
      look: (run) => [run.outcome, run.requests.length],
      qwen: ['completed', 10],
      corrected: ['incomplete', 3],
    },
    {
      name: '10. takes a reasoning-only cut after a tool result for a cut',
      config: CAPPED,
      responses: [calling(whole), cut(thinking), done],
      look: (run) => run.requests.at(-1).kind,
      qwen: 'resend',
      corrected: 'continuation-after-cap',
    },
    {
      name: '11. retries an escalated request like any other',
      config: UNKNOWN,
      responses: [cut(say('Draft')), stall(), done],
      look: (run) => [run.outcome, run.requests.at(-1).maxTokens],
      qwen: ['error', 64_000],
      corrected: ['completed', 64_000],
    },
  ])('$name', async ({ look, qwen, corrected, ...scenario }) => {
    expect(look(await playScenario(scenario, 'qwen-code'))).toEqual(qwen)
    expect(look(await playScenario(scenario, 'corrected'))).toEqual(corrected)
  })
})

describe("the incident's criteria hold under corrected and fail under dsh", () => {
  const play = (policy, ...responses) => playScenario({ config: CAPPED, responses }, policy)
  const CRITERIA = {
    'AC1: the closed call is kept, and the cut one has a record with its id and tool': async (policy) => {
      const run = await play(policy, cut(whole, half()), rest, done)
      const record = run.messages.find(({ callId }) => callId === 'half')
      return run.files['a.txt'] === 'A' && /Call half to write_file .* did not run/.test(record?.text)
    },
    'AC2: an automatic continuation follows, within the configured maximum': async (policy) => {
      const { requests } = await play(policy, ...Array(9).fill(cut(whole, half())))
      return requests.length > 1 && requests.length <= 1 + POLICIES.corrected.maxCallCuts
    },
    'AC3: a child that is cut once and then finishes settles as completed': async (policy) =>
      (await play(policy, delegate, cut(half()), rest, done, done)).settled.get('child').status === 'completed',
    'AC4: interface and settlement tell a lost call from cut text, with tool, size and usage': async (policy) => {
      const lost = await play(policy, ...Array(9).fill(cut(half())))
      const text = await play(policy, ...Array(9).fill(cut(say('a'))))
      const named = new RegExp(
        `output limit of 32000.*not the cause.*32000 output tokens.*write_file \\(${HALF.length} `,
      )
      return [(run) => run.explanation, (run) => run.settlement.summary].every(
        (wordsOf) => named.test(wordsOf(lost)) && /32000 output tokens. No call was lost/.test(wordsOf(text)),
      )
    },
    'AC5: the file lands after the continuation': async (policy) =>
      (await play(policy, cut(half()), rest, done)).files['b.txt'] === 'first half',
  }
  test.each(Object.entries(CRITERIA))('%s', async (_, holds) => {
    expect({ corrected: await holds('corrected'), dsh: await holds('dsh') }).toEqual({ corrected: true, dsh: false })
  })
})

describe('qwen-code, beyond its headless runs', () => {
  test('a subagent keeps the escalated cap, and the main agent does not', async () => {
    const responses = [cut(say('a')), calling(whole), delegate, cut(say('b')), calling(whole), done, done]
    const { requests } = await playScenario({ config: UNKNOWN, responses }, 'qwen-code')
    expect(requests.map(({ maxTokens }) => maxTokens / 1000)).toEqual([32, 64, 32, 32, 64, 64, 32])
  })

  test('a loop warning comes with the third refusal in a row', async () => {
    const responses = [...['a', 'b', 'c'].map((id) => cut(half(id))), done]
    const { messages } = await playScenario({ config: CAPPED, responses }, 'qwen-code', { loopWarningAt: 3 })
    const results = messages.filter(({ role }) => role === 'tool')
    expect(results.map(({ text }) => text.includes('This is a loop'))).toEqual([false, false, true])
  })

  test('on the Anthropic protocol a broken call takes all calls with it, or makes the stream invalid', async () => {
    const play = (first) =>
      playScenario({ config: AT_CEILING, responses: [first, done] }, 'qwen-code', { input: { protocol: 'anthropic' } })
    const afterCut = await play(cutHigh(whole, half()))
    expect([afterCut.files, afterCut.requests[1].kind]).toEqual([{}, 'continuation-after-cap'])
    expect((await play(ending('tool_calls', 50)(half()))).requests[1].kind).toBe('resend')
  })
})
