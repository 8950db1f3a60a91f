// Errors as the vendors' own clients throw them.
import Anthropic from '@anthropic-ai/sdk'
import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { POLICIES } from '../../src/engine/index.js'
import { chunkOf, ending, says, turn } from './scripted.js'

const refusal = (status, error = {}, headers = {}) =>
  OpenAI.APIError.generate(status, { error }, 'No.', new Headers(headers))
const inStream = (error) => [ending('error', { error })]
const spendLimit = { error: { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } } }

test.each([
  ['overload in a stream', inStream({ type: 'overloaded_error' }), 2],
  ["a gateway's status in a stream", inStream({ code: 503 }), 2],
  ['a rate limit in a stream', new OpenAI.APIError(undefined, { code: 'rate_limit_exceeded' }, '', new Headers()), 2],
  ["a client's timeout", new Anthropic.APIConnectionTimeoutError(), 2],
  ['status 409', refusal(409), 2],
  ['calls that never came', says('Now I write it.', 'tool-calls'), 2],
  ['a spent quota', refusal(429, { type: 'insufficient_quota' }), 1],
  ['a spend limit', Anthropic.APIError.generate(429, spendLimit, undefined, new Headers()), 1],
  ['a 500 that says not to retry', refusal(500, {}, { 'x-should-retry': 'false' }), 1],
  ['a bad request of a type that is retried elsewhere', refusal(400, { type: 'api_error' }), 1],
  ['a wait of ten minutes', refusal(429, {}, { 'retry-after': '600' }), 2],
  ['a longer wait', refusal(429, {}, { 'retry-after': '601' }), 1],
  ['an ending that is not known', [chunkOf('write', { file_path: 'a', content: 'b' }), ending('filtered')], 1],
])('%s', async (_, first, requests) => {
  expect(await turn([first])).toMatchObject({ requests, outcome: requests === 2 ? 'completed' : 'error', written: [] })
})

test.each([
  [{ 'retry-after': '7' }, 7000],
  [{ 'retry-after': '7', 'retry-after-ms': '250' }, 250],
  [{ 'retry-after': 'Wed, 01 Jan 2020 00:00:00 GMT' }, 0],
  [{ 'retry-after': 'later' }, 60_000],
])('after %j it waits %i ms', async (headers, ms) => {
  expect((await turn([refusal(429, {}, headers)])).sent[1].time).toBe(ms)
})

test('qwen-code goes by the status alone', async () => {
  const spent = refusal(429, { type: 'insufficient_quota' }, { 'retry-after': '1' })
  expect((await turn([spent], { policy: POLICIES['qwen-code'] })).sent[1].time).toBe(60_000)
})

test('a call that was cut before its name stays out of the history', async () => {
  const { sent } = await turn([[chunkOf('', ''), ending('max-tokens')]])
  expect(sent[1].messages.flatMap(({ calls = [] }) => calls)).toEqual([])
})
