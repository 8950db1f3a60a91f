import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { census } from '../../../src/index.js'
import { check } from '../../../src/commands/check/index.js'
import { resultSentence } from '../../../src/commands/check/render.js'
import { CAP, DONE, INCIDENT, ROOT, bash, childOf, code, cut, cutWrite, edit } from '../../support/helpers.js'
import { fileWith, homeWith, started, textOf, unclosed, write } from '../../support/helpers.js'

const PLUGIN = { kind: 'plugin', plugin: 'auto-continue' }
const CUT_TEXT = { text: 'It begins and', finish: 'max-tokens', usage: { outputTokens: CAP } }
const STALL = { finish: { code: 'TIMEOUT', message: 'stream idle timeout after 300000ms' } }
const LIMITED = { finish: { code: 'RATE_LIMIT', message: 'slow down' } }
const OVERFLOW = { finish: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'too long' } }
const WHOLE = { calls: [write('src/a.ts', code(6000))] }

/** The reasons that `rule` gives for the last session. */
async function reasons(rule, ...builders) {
  const { results } = await check([await homeWith(...builders)], { rules: [rule] })
  for (const result of results) expect(resultSentence(result)).not.toMatch(/undefined|null|NaN| {2}| \./)
  return results.filter(({ session }) => session === builders.at(-1).options.id).map(({ reason }) => reason)
}

/** A fixed harness's rows for one call of the response before. */
function answer(builder, callId, { ran, text = ran ? 'ok' : 'Your response was cut.' }) {
  const at = { turn: 1, step: 1 }
  if (ran) builder.event('tool/call', { ...at, callId, name: 'write', arguments: JSON.stringify(write('b.ts').args) })
  const content = [{ type: 'tool-result', toolCallId: callId, content: [{ type: 'text', text }], isError: !ran }]
  return builder.event('tool/result', { ...at, message: { role: 'user', source: { kind: 'tool', callId }, content } })
}

const twoCalls = () =>
  started().respond(
    cut(write('b.ts', 'text', { id: 'whole' }), unclosed(write('src/a.ts', code(5000), { id: 'torn' }))),
  )

describe('AC1', () => {
  test('needs both halves', async () => {
    expect(await reasons('AC1', twoCalls().endTurn())).toEqual(['complete-call-dropped', 'cut-call-unrecorded'])
    expect(await reasons('AC1', answer(twoCalls(), 'whole', { ran: true }).endTurn())).toEqual(['cut-call-unrecorded'])
    const refused = answer(answer(twoCalls(), 'whole', { ran: false }), 'torn', { ran: false })
    expect(await reasons('AC1', refused.endTurn())).toEqual(['complete-call-dropped'])
    const fixed = answer(answer(twoCalls(), 'whole', { ran: true }), 'torn', { ran: false })
    expect(await reasons('AC1', fixed.endTurn())).toEqual(['calls-kept'])
  })

  test.each([
    ['Call torn was too long.', PLUGIN, 'calls-kept'],
    ['Your write call was truncated.', PLUGIN, 'calls-kept'],
    ['Please continue.', PLUGIN, 'cut-call-unrecorded'],
    ['Always write tests.\nLong output is truncated.', PLUGIN, 'cut-call-unrecorded'],
    ['Your write call was truncated.', { kind: 'user' }, 'cut-call-unrecorded'],
  ])('a message as the record: %j from %j', async (text, source, reason) => {
    const session = answer(twoCalls(), 'whole', { ran: true }).input(text, source).respond(DONE).endTurn()
    expect(await reasons('AC1', session)).toEqual([reason])
  })

  test('a cut call that ran on repaired arguments fails, and a turn that is still open is not judged', async () => {
    const repaired = {
      ...unclosed(write('a.ts', code(5000))),
      repaired: JSON.stringify(write('a.ts', code(5000)).args),
    }
    const masked = started().respond({ calls: [repaired], usage: { outputTokens: CAP } })
    expect(await reasons('AC1', masked.respond(DONE).endTurn())).toEqual(['cut-call-ran'])
    expect(await reasons('AC1', twoCalls())).toEqual(['still-open'])
    expect(await reasons('AC1', started().respond(CUT_TEXT).endTurn())).toEqual(['no-cut-call'])
  })
})

describe('AC2', () => {
  const ended = () => started().respond(CUT_TEXT).endTurn()
  test.each([
    ['nothing', ended, 'not-continued'],
    ['a further step', () => started().respond(cutWrite()).respond(DONE).endTurn(), 'continued'],
    ['a person', () => ended().startTurn('continue').respond(DONE), 'continued-by-person'],
    ['a person who steers', () => started().respond(CUT_TEXT).input('go on').respond(DONE), 'continued-by-person'],
    ['a plugin', () => ended().input('continue', PLUGIN).startTurn().respond(DONE), 'continued'],
    ['a person, with context', () => ended().input('x', PLUGIN).startTurn('go').respond(DONE), 'continued-by-person'],
    ["a child's news", () => ended().settled('x', 'finished').startTurn().respond(DONE), 'woken-by-message'],
    ['a kill', () => started().respond(CUT_TEXT).endTurn('interrupted'), 'killed'],
    ['a cancel', () => started().respond(CUT_TEXT).endTurn('aborted'), 'stopped'],
  ])('a cut followed by %s', async (_, build, reason) => expect(await reasons('AC2', build())).toEqual([reason]))

  test('giving up within the bound passes; a normal response starts the count again, a failure does not', async () => {
    const run = (...responses) => responses.reduce((session, one) => session.respond(one), started()).endTurn()
    const cuts = (count) => Array(count).fill(CUT_TEXT)
    expect(await reasons('AC2', run(...cuts(5)))).toEqual(['continued'])
    expect(await reasons('AC2', run(...cuts(6)))).toEqual(['too-many-continuations'])
    expect(await reasons('AC2', run(...cuts(3), WHOLE, ...cuts(3), DONE))).toEqual(['continued', 'continued'])
    expect(await reasons('AC2', run(...cuts(3), LIMITED, ...cuts(3), DONE))).toEqual(['too-many-continuations'])
    const bounded = await check([await homeWith(run(...cuts(3)))], { rules: ['AC2'], maxContinuations: 1 })
    expect(bounded.results).toMatchObject([{ status: 'fail', value: 2, limit: 1 }])
  })
})

describe('AC3 and AC4', () => {
  const recovers = (ending) => (child) => child.respond(cutWrite()).respond(WHOLE).respond(DONE).endTurn(ending)
  const dies = (response) => (child) => child.respond(response).endTurn()

  function background(play, summary) {
    const parent = started().respond(DONE).endTurn()
    const child = play(childOf(parent))
    const source = { kind: 'subagent-settled', summary, senderSessionId: child.options.id }
    if (summary) parent.wait(child.now - parent.now + 5).input(summary, source)
    return [parent, child]
  }

  test.each([
    [recovers('completed'), 'It finished.', 'settled-completed', 'nothing-to-tell'],
    [recovers('completed'), 'It finished. The output cap cut a write.', 'settled-completed', 'told-in-full'],
    [recovers('completed'), 'It ran out of room before it finished.', 'reported-as-cut', 'neither-named'],
    [recovers('max-tokens'), 'It ran out of room before it finished.', 'settled-otherwise', 'neither-named'],
    [dies(cutWrite()), 'It hit its token limit in write.', 'not-recovered', 'limit-not-named'],
    [dies(cutWrite()), 'It hit max_tokens while rewriting.', 'not-recovered', 'tool-not-named'],
    [dies(cutWrite()), 'Its write passed the 2,000-token limit.', 'not-recovered', 'told-in-full'],
    [dies(cutWrite()), '调用 write 时达到输出上限', 'not-recovered', 'told-in-full'],
    [dies(CUT_TEXT), 'It hit the output limit.', 'not-recovered', 'told-in-full'],
    [dies(cutWrite()), null, 'not-recovered', 'no-report'],
  ])('case %#: told %2$j', async (play, summary, ac3, ac4) => {
    const family = background(play, summary)
    expect([await reasons('AC3', ...family), await reasons('AC4', ...family)]).toEqual([[ac3], [ac4]])
  })

  test("without the parent's log AC4 cannot be judged", async () => {
    expect(await reasons('AC4', background(dies(cutWrite()), 'x')[1])).toEqual(['parent-not-read'])
  })

  test('children in the foreground are matched to their own results, even under one label', async () => {
    const parent = started()
    const call = (result) => ({ name: 'subagent', args: { description: 'child' }, result, failed: true, runMs: 6e5 })
    const results = ['Error: subagent run hit its token limit before finishing', 'The output cap cut its write.']
    parent.respond({ calls: [call(results[0])] })
    const first = dies(cutWrite())(childOf(parent, { createdAt: parent.now - 5e5 }))
    parent.respond({ calls: [call(results[1])] })
    const second = dies(cutWrite())(childOf(parent, { createdAt: parent.now - 5e5 }))
    parent.respond(DONE).endTurn()
    expect(await reasons('AC4', parent, second, first)).toEqual(['neither-named'])
    expect(await reasons('AC4', parent, first, second)).toEqual(['told-in-full'])
  })
})

describe('the default gate', () => {
  const readCut = cut(unclosed({ name: 'read', args: { file_path: 'a.ts' } }))
  test.each([
    ['a cut text', (s) => s.respond(CUT_TEXT).endTurn(), 'died'],
    ['a cut read', (s) => s.respond(readCut).endTurn(), 'died'],
    ['an empty response', (s) => s.respond({}).endTurn(), 'died'],
    ['a stall, then a later turn', (s) => s.respond(STALL).endTurn('error').startTurn('x').respond(DONE), 'went-on'],
    ['a cancelled retry', (s) => s.respond(LIMITED).respond({ finish: 'cancelled' }).endTurn('aborted'), 'cancelled'],
    ['giving up on a stall', (s) => s.respond(STALL).respond({ finish: 'cancelled' }).endTurn('aborted'), 'died'],
    ['a retry under way', (s) => s.respond(LIMITED), 'still-open'],
  ])('survived: %s', async (_, play, reason) => expect(await reasons('survived', play(started()))).toEqual([reason]))

  test.each([
    ['a cut', cutWrite()],
    ['a failed attempt', { calls: cutWrite().calls, finish: { code: 'STREAM_CLOSED', message: 'closed' } }],
  ])('a child that stopped at %s passes when its family delivered', async (_, response) => {
    const fate = (later) => {
      const parent = started()
      const child = childOf(parent).respond(response).endTurn('error')
      parent.wait(child.now - parent.now + 10).respond({ calls: [later] })
      return reasons('survived', parent.respond(DONE).endTurn(), child)
    }
    expect(await fate(write('src/a.ts', code(5000)))).toEqual(['family-delivered'])
    expect(await fate(edit('src/a.ts', 'a', 'b'))).toEqual(['delivery-unknown'])
    expect(await fate(write('src/other.ts'))).toEqual(['died'])
  })

  test('stalls and overflows each look at their own kind', async () => {
    const session = started().respond(STALL).respond(WHOLE).respond(OVERFLOW).endTurn('error')
    expect([await reasons('stalls', session), await reasons('overflows', session)]).toEqual([['went-on'], ['died']])
  })

  test('an unknown delivery and an open session fail until they are allowed', async () => {
    const maybe = started()
      .respond(cutWrite())
      .respond({ calls: [bash('cp draft src/a.ts')] })
    const home = await homeWith(maybe.respond(DONE).endTurn(), started().respond(LIMITED))
    const passes = async (options) => (await check([home], options)).passed
    expect([await passes({}), await passes({ allowOpen: true }), await passes({ allowUnknown: true })]).toEqual([
      false,
      false,
      false,
    ])
    expect(await passes({ allowOpen: true, allowUnknown: true })).toBe(true)
  })

  test("a subagent's response in its parent's log does not revive the parent", async () => {
    const line = (id, stop_reason, isSidechain) => {
      const message = { id, role: 'assistant', model: 'm', content: [{ type: 'text', text: 'Text.' }], stop_reason }
      return `${JSON.stringify({ type: 'assistant', uuid: id, sessionId: 's', isSidechain, message })}\n`
    }
    const fate = async (isSidechain) => {
      const log = fileWith(line('a', 'max_tokens', false) + line('b', 'end_turn', isSidechain), 's.jsonl')
      return (await check([log], { rules: ['survived'] })).results[0].status
    }
    expect(await fate(false)).toBe('pass')
    expect(await fate(true)).not.toBe('pass')
  })

  test('no rule passes on a damaged log', async () => {
    const lines = textOf(started().respond(WHOLE).respond(DONE).endTurn()).split('\n')
    const { passed, results } = await check([fileWith(lines.with(5, '{broken').join('\n'), 'session.v3.jsonl')])
    expect([passed, ...new Set(results.map(({ reason }) => reason))]).toEqual([false, 'damaged'])
  })
})

test('ceilings pass at their value and fail above it; usage that is missing is no pass', async () => {
  const home = await homeWith(started().respond(cutWrite()).respond(WHOLE).respond(WHOLE).respond(DONE).endTurn())
  const statuses = async (path, options) => (await check([path], options)).results.slice(-2).map(({ status }) => status)
  expect(await statuses(home, { maxCutRate: 0.25, maxWastedTokens: CAP })).toEqual(['pass', 'pass'])
  expect(await statuses(home, { maxCutRate: 0.24, maxWastedTokens: CAP - 1 })).toEqual(['fail', 'fail'])
  const blind = await homeWith(started().respond({ ...cutWrite(), usage: null }))
  expect(await statuses(blind, { maxCutRate: 1, maxWastedTokens: 1e9 })).toEqual(['pass', 'unknown'])
})

test('the incident fails all criteria but AC3, and the check counts as the census does', async () => {
  const { rules, totals } = await check([INCIDENT], { rules: ['AC'] })
  expect(rules.map(({ rule, fail }) => `${rule} ${fail}`)).toEqual(['AC1 4', 'AC2 4', 'AC3 0', 'AC4 4', 'AC5 4'])
  expect(totals).toEqual((await census([INCIDENT])).totals)
})

const CORPUS = join(ROOT, '../shared/corpus')

test.skipIf(!existsSync(CORPUS)).each(['recorded', 'recorded-v3', 'recorded-v4'])('%s scenarios', async (set) => {
  const names = readdirSync(join(CORPUS, set)).filter((name) => /^\d/.test(name))
  const passing = []
  for (const name of names) if ((await check([join(CORPUS, set, name)])).passed) passing.push(name.split('-')[0])
  expect([names.length, passing.join(' ')]).toEqual([
    set === 'recorded-v4' ? 32 : 30,
    '00 04 06a 08a 08c 09b 09c 10a 10b 11b 12b 14b 16',
  ])
})
