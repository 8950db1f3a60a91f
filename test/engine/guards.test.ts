import { once } from 'node:events'
import { createServer } from 'node:http'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { POLICIES, guardStream, resolveGuards, runTurn } from '../../src/engine/index.js'
import { call, calling, playScenario, say, stall, stop } from '../support/oracle.js'

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))

describe('settings', () => {
  test.each([
    [{}, 240_000, 0],
    [{ setting: 5, variable: '7' }, 5, 0],
    [{ setting: 0, variable: '7' }, 0, 0],
    [{ setting: -1 }, 0, 0],
    [{ setting: 2 ** 31 - 1 }, 2 ** 31 - 1, 0],
    [{ setting: 2 ** 31, variable: ' 7 ' }, 7, 1],
    [{ setting: 1.5, variable: '' }, 240_000, 1],
    [{ setting: NaN, variable: '0' }, 0, 1],
    ...['1e3', '0x10', '1.5', '-1', '2147483648'].map((variable) => [{ variable }, 240_000, 1]),
  ])('%j gives %i ms, with %i warnings', (idleMs, expected, warnings) => {
    const warn = vi.fn()
    expect(resolveGuards({ idleMs }, warn)).toEqual({ idleMs: expected, lifetimeMs: 900_000 })
    expect(warn).toHaveBeenCalledTimes(warnings)
  })
})

describe('with fake timers', () => {
  beforeEach(() => void vi.useFakeTimers())
  afterEach(() => void vi.useRealTimers())

  async function* after(...gaps) {
    for (const gap of gaps) yield await pause(gap).then(() => 1)
  }

  /** The number of chunks, or the error. */
  async function drain(source, guards, { consumerMs = 0, ...options } = {}) {
    const reading = (async () => {
      let chunks = 0
      for await (const chunk of guardStream(source, { idleMs: 0, lifetimeMs: 0, ...guards }, options)) {
        chunks += chunk
        if (consumerMs) await pause(consumerMs)
      }
      return chunks
    })().catch((error) => error)
    await vi.runAllTimersAsync()
    return reading
  }

  test('a silence just under the idle limit passes, and one that reaches it does not', async () => {
    expect(await drain(after(999, 999, 999), { idleMs: 1000 })).toBe(3)
    const cancel = vi.fn()
    const error = await drain(after(999, 1000), { idleMs: 1000 }, { cancel })
    expect(error).toMatchObject({ code: 'ETIMEDOUT', guard: 'idle', limitMs: 1000, chunks: 1, elapsedMs: 1999 })
    expect([error.name, cancel.mock.calls.length]).toEqual(['StreamTimeoutError', 1])
  })

  test('chunks do not reset the lifetime', async () => {
    expect(await drain(after(400, 400, 199), { idleMs: 500, lifetimeMs: 1000 })).toBe(3)
    const error = await drain(after(400, 400, 200), { idleMs: 500, lifetimeMs: 1000 })
    expect(error).toMatchObject({ guard: 'lifetime', chunks: 2, elapsedMs: 1000 })
  })

  test('a tie is reported as the lifetime', async () => {
    expect(await drain(after(400, 9999), { idleMs: 600, lifetimeMs: 1000 })).toMatchObject({ guard: 'lifetime' })
  })

  test('a slow consumer costs nothing', async () => {
    expect(await drain(after(10, 10, 10), { idleMs: 50, lifetimeMs: 50 }, { consumerMs: 5000 })).toBe(3)
  })

  test('a step of the wall clock costs nothing', async () => {
    setTimeout(() => vi.setSystemTime(Date.now() + 1e9), 5)
    expect(await drain(after(10, 10), { lifetimeMs: 50 })).toBe(2)
  })

  test('with both guards off there is no timer', async () => {
    const alarm = vi.fn()
    expect(await drain(after(1e9), {}, { timers: { alarm } })).toBe(1)
    expect(alarm).not.toHaveBeenCalled()
  })

  test('an abort wins over a guard that fires at the same moment', async () => {
    const caller = new AbortController()
    const timers = { alarm: (ms, fire) => (setTimeout(() => (fire(), caller.abort()), ms), () => {}) }
    expect((await drain(after(9999), { idleMs: 100 }, { signal: caller.signal, timers })).name).toBe('AbortError')
  })

  test('the source is released, and its abandoned read fails unheard', async () => {
    const release = vi.fn(() => Promise.reject(new Error('Closed twice.')))
    const next = () => pause(500).then(() => Promise.reject(new Error('Too late.')))
    const source = { [Symbol.asyncIterator]: () => ({ next, return: release }) }
    expect(await drain(source, { idleMs: 100 })).toMatchObject({ guard: 'idle' })
    expect(release).toHaveBeenCalledOnce()
  })
})

describe('the retry loop', () => {
  const write = call('w', 'write_file', { file_path: 'a', content: 'A' })
  const done = stop(say('Done.'))
  const play = (responses, policy = 'corrected', changes = {}) =>
    playScenario({ config: { model: 'house-model' }, responses }, policy, changes)
  const waitsOf = ({ events }) => events.filter(({ type }) => type === 'retry').map(({ delayMs }) => delayMs / 1000)

  test.each([
    ['no chunk', stall(), 'resend', 'Done.'],
    ['only reasoning', stall({ reasoning: 'Hm.' }), 'resend', 'Done.'],
    ['only blank text', stall(say(' \n')), 'resend', 'Done.'],
    ['only a call', stall(write), 'resend', 'Done.'],
    ['only a call, with its finish', stall(write, { finish: 'tool_calls' }), 'resend', 'Done.'],
    ['text', stall(say('So. ')), 'continuation-after-stall', 'So. Done.'],
    ['text and an unreleased call', stall(say('So. '), write), 'continuation-after-stall', 'So. Done.'],
    ['text and a released call', stall(say('So. '), write, { finish: 'tool_calls' }), undefined, ''],
    ['text and a normal stop', stall(say('So.'), { finish: 'stop' }), undefined, 'So.'],
  ])('a stall after %s', async (_, first, next, text) => {
    const run = await play([first, done])
    expect([run.requests[1]?.kind, run.text, run.files]).toEqual([next, text, {}])
    expect([run.outcome, run.requests[0].signal.aborted]).toEqual([text ? 'completed' : 'error', true])
  })

  test.each([
    ['stalls with no text', stall(), [1, 2]],
    ['stalls after text', stall(say('a')), [1, 2, 3]],
    ['empty responses', stop(), [2, 4, 6, 8]],
    ['nameless calls', calling(call('x', '', {})), [2, 4, 6, 8]],
    ['rate limits', { httpStatus: 429 }, [60, 120, 240, ...Array(7).fill(300)]],
    ['refusals', { httpStatus: 401 }, []],
  ])('%s are retried within their budget, and then surface', async (_, response, waits) => {
    const run = await play(Array(20).fill(response))
    expect([waitsOf(run), run.outcome, run.messages.length]).toEqual([waits, 'error', 1])
  })

  test('replays and continuations have separate budgets', async () => {
    const run = await play([stall(), stall(), stall(say('a')), stall(), stall(say('b')), done])
    expect([waitsOf(run), run.text]).toEqual([[1, 2, 1, 2, 3], 'abDone.'])
  })

  test('a restart discards the text kept so far, and renews the budget of continuations', async () => {
    const three = Array(3).fill(stall(say('a')))
    const run = await play([...three, { httpStatus: 503 }, stall(say('b')), done])
    expect(run.text).toBe('bDone.')
  })

  test('dsh resends five times, whatever the fault, and never continues', async () => {
    const run = await play([stall(say('a')), { httpStatus: 429 }, ...Array(9).fill(stall())], 'dsh')
    expect(waitsOf(run)).toEqual([0.5, 1, 2, 4, 8])
  })

  const failing = (error, ports = {}, signal = undefined) => {
    const input = { messages: [], limits: { cap: 100, contextWindow: null }, capIsUsers: true, signal }
    const timers = { alarm: () => () => {}, sleep: async () => {} }
    return runTurn(input, POLICIES.corrected, { model: () => Promise.reject(error), now: () => 0, timers, ...ports })
  }

  test.each([
    [new TypeError('fetch failed', { cause: { code: 'UND_ERR_SOCKET' } }), 'transport', 3],
    [{ code: 'PROTOCOL_TAG_LEAK' }, 'leaked-tags', 3],
    [new DOMException('Stopped.', 'AbortError'), 'aborted', 1],
    [new Error('A bug.'), 'fatal', 1],
  ])('sorts %o', async (error, kind, requests) => {
    expect(await failing(error)).toMatchObject({ fault: { kind }, requests })
  })

  test('an overflow gets one compaction and one resend', async () => {
    const overflow = { status: 400, message: "This model's maximum context length is 100 tokens." }
    const compact = (messages) => ({ messages, promptTokens: 1 })
    expect(await failing(overflow, { compact })).toMatchObject({ outcome: 'error', requests: 2, compactions: 1 })
    expect(await failing(overflow)).toMatchObject({ fault: { kind: 'overflow' }, requests: 1 })
  })

  test('a cancel during the wait for a retry ends the turn', async () => {
    const caller = new AbortController()
    const onEvent = ({ type }) => type === 'retry' && caller.abort()
    const result = await failing({ status: 429 }, { onEvent, timers: undefined }, caller.signal)
    expect(result).toMatchObject({ outcome: 'aborted', requests: 1 })
  })
})

describe('over a loopback socket', () => {
  const line = (chunk) => `${JSON.stringify(chunk)}\n`
  const text = (text) => line({ type: 'text', index: 0, text })

  /** The first request is served by `misbehave`, and the next one finishes. */
  async function turnAgainst(misbehave, changes) {
    const closed = []
    const server = createServer((_, response) => {
      closed.push(once(response, 'close'))
      if (closed.length === 1) misbehave(response)
      else response.end(text('end.') + line({ type: 'finish', reason: 'stop' }))
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    async function* chunksOf(body) {
      for await (const lines of body.pipeThrough(new TextDecoderStream()))
        yield* lines.trim().split('\n').map(JSON.parse)
    }
    const faults = []
    const retryDelaysMs = { ...POLICIES.corrected.retryDelaysMs, transport: [1] }
    const policy = { ...POLICIES.corrected, retryDelaysMs, stallContinuationDelaysMs: [1], ...changes }
    const result = await runTurn(
      { messages: [], limits: { cap: 100, contextWindow: null }, capIsUsers: true },
      policy,
      {
        model: async ({ signal }) =>
          chunksOf((await fetch(`http://127.0.0.1:${server.address().port}`, { signal })).body),
        now: () => performance.now(),
        onEvent: ({ fault }) => fault && faults.push(fault.error.guard ?? fault.kind),
      },
    )
    // The server never ends the first response, so this shows that the client hung up.
    await Promise.all(closed)
    server.close().closeAllConnections()
    return { ...result, faults }
  }

  test.each([
    ['sends no headers', () => {}, { requestTimeoutMs: 700 }, 'request', /^end\.$/],
    ['goes silent after its headers', (to) => to.flushHeaders(), { guards: { idleMs: 700 } }, 'idle', /^end\.$/],
    ['goes silent after some text', (to) => to.write(text('The ')), { guards: { idleMs: 700 } }, 'idle', /^The end\.$/],
    [
      'drips for ever',
      (to) => {
        const drip = setInterval(() => to.write(text('.')), 20)
        to.on('close', () => clearInterval(drip))
      },
      { guards: { idleMs: 5000, lifetimeMs: 700 } },
      'lifetime',
      /^\.+end\.$/,
    ],
    ['is reset', (to) => to.write(text('The '), () => to.destroy()), {}, 'transport', /end\.$/],
  ])('a server that %s is hung up on and retried', async (_, misbehave, changes, fault, answer) => {
    const result = await turnAgainst(misbehave, changes)
    expect(result).toMatchObject({ outcome: 'completed', faults: [fault], text: expect.stringMatching(answer) })
  })
})
