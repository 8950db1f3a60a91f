import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { planLayered, planOneShot } from '../../src/engine/compaction.js'
import { compactor } from '../../src/engine/compactor.js'

const sized = (kind, tokens, spareTokens = 0) => ({ kind, tokens, spareTokens })
const step = (resultTokens, spare = 0) => [sized('response', 100 + spare, spare), sized('result', resultTokens)]
const HISTORY = [sized('request', 50), ...step(1020, 300), ...step(100), ...step(2020), ...step(5000, 300)]

test('micro blanks the oldest long results, and no more than it must', () => {
  expect(planLayered(HISTORY, 1000)).toMatchObject({ layer: 'micro', blanked: new Set([2]), freed: { micro: 1000 } })
  expect(planLayered(HISTORY, 3000)).toMatchObject({ layer: 'micro', blanked: new Set([2, 6]), stripped: new Set() })
})

test('each further layer acts only when those before it fall short', () => {
  expect(planLayered(HISTORY, 0).layer).toBeNull()
  expect(planLayered(HISTORY, 3300)).toMatchObject({ layer: 'memory', stripped: new Set([1]), summarised: new Set() })
  expect(planLayered(HISTORY, 3301)).toMatchObject({
    layer: 'full',
    summarised: new Set([1, 2, 3, 4, 5, 6]),
    freed: { micro: 3000, memory: 300, full: 440 },
  })
})

test('the baseline summarises the oldest 70% and keeps the request', () => {
  const history = [sized('request', 0), ...Array.from({ length: 10 }, () => step(900)).flat()]
  const plan = planOneShot(history)
  expect(plan.freed).toEqual({ micro: 0, memory: 0, full: 7000 })
  expect([...plan.summarised]).toEqual(Array.from({ length: 14 }, (_, index) => index + 1))
})

const user = (text) => ({ role: 'user', text })
const exchange = (id, textChars, ...results) => [
  {
    role: 'assistant',
    text: 't'.repeat(textChars),
    calls: results.map((_, index) => ({ id: `${id}.${index}`, name: 'read', arguments: '{}', complete: true })),
  },
  ...results.map((chars, index) => ({
    role: 'tool',
    callId: `${id}.${index}`,
    text: 'r'.repeat(chars),
    failed: false,
  })),
]

test('no summary is asked for when old results free enough, and what length does not explain remains', async () => {
  const summarise = vi.fn<() => string>()
  const messages = [user('Task'), ...exchange(1, 0, 32_000), ...exchange(2, 0, 400)]
  const result = await compactor({ summarise })(messages, { promptTokens: 11_000, contextWindow: 12_000 })
  expect(summarise).not.toHaveBeenCalled()
  expect(result).toMatchObject({ layer: 'micro', promptTokens: 3019 })
  expect(result.messages.map(({ text }) => text.length)).toEqual([4, 0, 75, 0, 400])
})

test('after an overflow far below the declared window, it still makes room', async () => {
  const messages = [user('Task'), ...exchange(1, 0, 32_000), ...exchange(2, 0, 400)]
  const size = { promptTokens: 11_000, contextWindow: 1_000_000 }
  expect((await compactor({ summarise: () => '' })(messages, size)).promptTokens).toBe(3019)
})

test('attachments go before a summary is made', async () => {
  const messages = [user('Task'), user('FILE'.repeat(3000)), ...exchange(1, 10, 10), ...exchange(2, 10, 10)]
  const compact = compactor({ summarise: vi.fn<() => string>(), isAttachment: ({ text }) => text.startsWith('FILE') })
  const { layer, messages: after } = await compact(messages)
  expect([layer, after[0].text, after[1].text]).toEqual(['memory', 'Task', '[Removed to save room.]'])
})

test.each(['', 's'.repeat(9000)])('an empty or oversized summary loses no message (%#)', async (summary) => {
  const messages = [user('Task'), ...exchange(1, 8000, 10), ...exchange(2, 10, 10)]
  expect(await compactor({ summarise: () => summary })(messages)).toMatchObject({ layer: null, messages })
})

test('whatever the history, calls keep their results, and the request and the last exchange stay', async () => {
  const chars = fc.integer({ min: 0, max: 6000 })
  const part = fc.oneof(fc.constant(null), fc.tuple(chars, fc.array(chars, { maxLength: 3 })))
  const layers = new Set()
  await fc.assert(
    fc.asyncProperty(fc.array(part), fc.constantFrom('layered', 'one-shot'), async (parts, strategy) => {
      const messages = [null, ...parts].flatMap((one, id) =>
        one ? exchange(id, one[0], ...one[1]) : user(`Task ${id}`),
      )
      const compact = compactor({ summarise: () => 'Summary.', strategy })
      const once = await compact(messages)
      layers.add(once.layer)
      for (const { messages: after } of [once, await compact(once.messages)]) {
        const called = after.flatMap(({ calls = [] }) => calls.map(({ id }) => id))
        expect(after.flatMap(({ callId }) => callId ?? [])).toEqual(called)
        expect(after[0].role).toBe('user')
        expect(after).toContain(messages.findLast(({ role }) => role === 'user'))
        const live = messages.slice(
          Math.max(
            0,
            messages.findLastIndex(({ role }) => role === 'assistant'),
          ),
        )
        expect(after.slice(-live.length)).toEqual(live)
      }
    }),
    { numRuns: 300 },
  )
  expect([...layers]).toEqual(expect.arrayContaining(['micro', 'full']))
})
