import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { census, replay } from '../../../src/index.js'
import { CAP, DONE, INCIDENT, bash, childOf, cli, code, cut, cutWrite, edit } from '../../support/helpers.js'
import { fileWith, homeWith, scratch, started, unclosed, write } from '../../support/helpers.js'
import { qwen } from '../../support/transcripts.js'

const byPolicy = async (log, options = {}) => {
  const { recorded, replays } = await replay([await homeWith(log)], options)
  const first = replays.filter(({ line, escalate }) => line === recorded[0]?.line && !escalate)
  return { recorded: recorded[0], ...Object.fromEntries(first.map((one) => [one.policy, one])) }
}

describe('stalls and overflows', () => {
  const stalled = (silenceMs, more = {}) => ({
    finish: { code: 'TIMEOUT', message: `stream idle timeout after ${silenceMs}ms` },
    silenceMs,
    ...more,
  })
  const logOf = (responses, ending) => responses.reduce((log, one) => log.respond(one), started()).endTurn(ending)

  test('a guard cuts a recorded silence short, on a virtual clock', async () => {
    const result = await byPolicy(logOf([stalled(300_000), DONE]))
    const { outcome, requests, durationMs } = result.recorded
    expect([outcome, requests]).toEqual(['answered', 2])
    expect(result.dsh).toMatchObject({ outcome, requests, durationMs, basis: 'recorded' })
    // A minute less of silence, and a wait of 1 s for DSH's 0.5 s.
    expect(result.corrected).toMatchObject({ outcome, requests, durationMs: durationMs - 59_500, basis: 'recorded' })
  })

  test('a silence that the harness ended sooner is assumed to have lasted', async () => {
    const { corrected } = await byPolicy(logOf([stalled(2000), DONE]), { idleMs: 5000 })
    expect(corrected).toMatchObject({ outcome: 'answered', basis: 'assumed', estimated: true })
  })

  test('each policy keeps to its budget, and none invents an answer', async () => {
    const many = await byPolicy(logOf([...Array(7).fill(stalled(300_000)), DONE]))
    expect([many.dsh, many.corrected]).toMatchObject([
      { outcome: 'answered', requests: 8 },
      { outcome: 'error', requests: 3, delivered: 0 },
    ])
    const one = await byPolicy(logOf([stalled(300_000)], 'error'))
    expect([one.dsh.outcome, one.corrected.outcome, one.corrected.delivered]).toEqual(['error', 'unknown', 0])
  })

  test('text before a stall is continued, not thrown away', async () => {
    const { corrected, dsh } = await byPolicy(logOf([stalled(300_000, { text: code(900) }), DONE]), { trace: true })
    expect(corrected).toMatchObject({ continuations: 1, discardedTokens: 0 })
    expect(corrected.trace.find(({ type }) => type === 'notice').text).toMatch(/connection dropped/)
    expect(dsh).toMatchObject({ continuations: 0, discardedTokens: null })
  })

  test('a pause is replayed only if a guard would have ended it', async () => {
    const log = () => logOf([{ text: code(900), pauseMs: 100_000 }])
    expect((await byPolicy(log())).recorded).toBeUndefined()
    const { recorded, corrected } = await byPolicy(log(), { idleMs: 90_000 })
    expect([recorded.outcome, corrected.outcome]).toEqual(['answered', 'unknown'])
  })

  test('an overflow is compacted and resent', async () => {
    const overflow = { finish: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'Too long.' } }
    const { corrected } = await byPolicy(logOf([overflow, DONE]))
    expect(corrected).toMatchObject({ subject: 'failure', outcome: 'answered', compactions: 1 })
  })

  test("a step's cut comes before its stall", async () => {
    const { replays } = await replay([await homeWith(logOf([stalled(300_000), cutWrite()]))], { policy: 'corrected' })
    expect(replays.map(({ subject, outcome }) => `${subject} ${outcome}`)).toEqual([
      'cut completed',
      'failure answered',
    ])
  })
})

describe('qwen-code', () => {
  test('runs half a command, and so does not deliver it', async () => {
    const result = await byPolicy(started().respond(cut(unclosed(bash(code(5000), { id: 'c' })))))
    expect(result['qwen-code']).toMatchObject({ outcome: 'completed', repairedCalls: ['c'], delivered: 0 })
  })

  test('resends a cut in reasoning and then fails, but only after a tool result', async () => {
    const thought = { ...cut(), reasoning: code(6000) }
    const first = await byPolicy(started().respond(thought))
    expect(first['qwen-code']).toMatchObject({ outcome: 'completed', requests: 1, delivered: 0 })
    const later = await byPolicy(
      started()
        .respond({ calls: [bash('ls')] })
        .respond(thought),
    )
    expect(later['qwen-code']).toMatchObject({ outcome: 'error', requests: 5, delivered: 0 })
    expect(later.corrected).toMatchObject({ outcome: 'completed', delivered: 1 })
  })

  test('continues a text that its own log shows it continued, and dsh does not', async () => {
    const log = qwen().prompt().event('api_response', { input_token_count: 1000, output_token_count: 64_000 })
    const file = fileWith(log.say(65_200, 50, 'The whole answer.').text, 'q-1.jsonl')
    const { recorded, replays } = await replay([file])
    expect([...recorded, ...replays].map(({ delivered }) => delivered)).toEqual([1, 0, 1, 1, 1])
  })

  test('on the incident throws away all the argument text, where corrected throws away under 5%', async () => {
    for (const [policy, holds] of [
      ['qwen-code', (share) => share === 1],
      ['corrected', (share) => share < 0.05],
    ]) {
      const { replays } = await replay([INCIDENT], { policy })
      expect(replays.map((one) => one.argumentChars)).toEqual(expect.arrayContaining([54_534, 90_252, 69_047, 83_842]))
      expect(replays.every((one) => one.delivered === 1 && holds(one.discardedArgumentChars / one.argumentChars))).toBe(
        true,
      )
    }
  })
})

describe('another cap', () => {
  const whole = (response) => started().respond(response).endTurn()
  const matches = (result) => ['dsh', 'qwen-code', 'corrected'].map((policy) => result[policy].match)

  test('backtests a file, a text, and a call that cannot be split', async () => {
    const file = { text: 'Writing.', calls: [write('a', code(4000)), bash('make')] }
    expect(matches(await byPolicy(whole(file), { cap: 300 }))).toEqual(['reported', 'identical', 'identical'])
    const text = Array.from({ length: 200 }, (_, line) => `Point ${line}.`).join(' ')
    expect(matches(await byPolicy(whole({ text }), { cap: 300 }))).toEqual(['reported', 'silent', 'identical'])
    const big = { calls: [edit('a', 'x', code(4000))] }
    expect(matches(await byPolicy(whole(big), { cap: 300 }))).toEqual(['reported', 'silent', 'reported'])
  })

  test('keeps text that really repeats itself across a cut', async () => {
    const { corrected } = await byPolicy(whole({ text: 'again and '.repeat(300) }), { cap: 300 })
    expect(corrected.match).toBe('identical')
  })

  test('a file that doubles when it is escaped still fits its pieces', async () => {
    const result = await byPolicy(whole({ calls: [write('a', '"\\\n'.repeat(2000))] }), { cap: 500 })
    expect(matches(result)).toEqual(['reported', 'identical', 'identical'])
  })

  test('the short list shows a miss of corrected before responses that came out identical', async () => {
    const log = started().respond({ calls: [edit('a', 'x', code(4000))] })
    for (let count = 0; count < 9; count++) log.respond({ calls: [write('a', code(4000))] })
    expect(cli(['replay', await homeWith(log), '--cap', '300']).stdout).toMatch(/corrected: incomplete[^]*8 of 10;/)
  })

  test('leaves alone a response that fits', async () => {
    expect((await byPolicy(whole(DONE), { cap: 300 })).recorded).toBeUndefined()
  })

  test('at any cap, a file comes out identical or is reported', async () => {
    const content = fc.string({
      unit: fc.constantFrom('a', ' ', '"', '\\', '\n', '中', '😀'),
      minLength: 600,
      maxLength: 900,
    })
    await fc.assert(
      fc.asyncProperty(content, fc.integer({ min: 20, max: 250 }), async (text, cap) => {
        const { corrected } = await byPolicy(whole({ calls: [write('a', text)] }), { policy: 'corrected', cap })
        expect(corrected.match).toBe(corrected.outcome === 'completed' ? 'identical' : 'reported')
      }),
      { numRuns: 60 },
    )
  })

  test('replays a recorded cut at a higher cap', async () => {
    const log = () => started().respond(cutWrite()).endTurn()
    expect((await byPolicy(log(), { cap: CAP * 3 })).dsh).toMatchObject({ outcome: 'completed', basis: 'assumed' })
    expect((await byPolicy(log(), { cap: CAP + 100 })).dsh).toMatchObject({ outcome: 'max-tokens', delivered: 0 })
  })
})

test('a trace shows the notice, and gives text beyond the log only as a count', async () => {
  const home = await homeWith(started().respond({ ...cut(), text: code(6000) }))
  const { stdout } = cli(['replay', home, '--policy', 'corrected', '--size', '20000', '--trace'])
  expect(stdout.replace(/\s+/g, ' ')).toMatch(
    /continue \(cut\).*notice: Your last response was cut.*\[1200 assumed characters\]/,
  )
})

describe('--emit', () => {
  const emit = (path) => {
    const out = join(scratch(), 'out')
    return { out, ...cli(['replay', path, '--emit', out, '--json']) }
  }

  test('the incident fails the check, and its corrected replay passes with the same four cuts', async () => {
    const { out, stdout } = emit(INCIDENT)
    const { emitted } = JSON.parse(stdout)
    expect(emitted.filter(({ session, from }) => session !== from)).toHaveLength(18)
    const { totals, sessions } = await census([out])
    expect(totals).toMatchObject({ truncatedToolcall: 4, recovered: 4, lost: 0, outcomes: { maxTokens: 0, open: 4 } })
    expect(sessions.every(({ simulated, formatVersion }) => simulated && formatVersion === 3)).toBe(true)
    const status = (...args) => cli(['check', '--allow-open', ...args]).status
    expect([status(INCIDENT), status(out), status(out, '--allow-simulated')]).toEqual([1, 2, 0])
    expect((await census([INCIDENT, out])).totals).toMatchObject({ lost: 4, recovered: 4 })
    expect(cli(['replay', INCIDENT, '--emit', out]).stderr).toMatch(/already there/)
  })

  test('keeps what was not cut, tells the parent the real cause, and leaves out other families', async () => {
    const parent = started({ version: 0 }).respond({ finish: { code: 'RATE_LIMIT', message: 'Slow down.' } })
    parent.respond({ calls: [bash('ls', { failed: true })] }).respond({ text: code(400), pauseMs: 70_000 })
    const child = childOf(parent, { version: 0 }).respond(cutWrite()).endTurn()
    parent.wait(60_000).settled(child.options.id, 'ran out of room before it finished').endTurn()
    const home = await homeWith(parent, child, started().respond(DONE).endTurn())
    const { out } = emit(home)
    const shapeOf = ({ sessions }) =>
      sessions.map(({ findings }) => findings.map(({ kind, step, outputTokens }) => [kind, step, outputTokens]))
    const emitted = await census([out])
    expect(shapeOf(emitted)).toEqual(shapeOf(await census([home])).filter((findings) => findings.length > 0))
    expect([emitted.notices, emitted.sessions[1].outcome]).toEqual([[], 'completed'])
    expect(readdirSync(join(out, 'sessions/--srv-app--'))).toHaveLength(2)
  })
})
