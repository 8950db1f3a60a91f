import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { compare, compareBy, isSavedResult } from '../../../src/commands/compare/index.js'
import { chances, proportion } from '../../../src/commands/compare/statistics.js'
import {
  DONE,
  INCIDENT,
  ROOT,
  T0,
  childOf,
  cli,
  code,
  cutWrite,
  edit,
  fileWith,
  homeWith,
  scratch,
  session,
  started,
  write,
} from '../../support/helpers.js'
import { CLUSTERED, isRegression, shareOf, trials } from '../../support/samples.js'

const spent = { usage: { outputTokens: 100 } }

/** `count` tasks, of which the first `lost` lose their file. */
const runs = (count, lost, options = {}, name = 'task') =>
  Array.from({ length: count }, (_, index) => {
    const run = session(options).startTurn(`Do ${name} ${index}.`)
    run.event('session/title', { title: `${name} ${index}` })
    if (index < lost) return run.respond(cutWrite('a.ts', 200)).endTurn()
    const calls = [write('a.ts'), edit('/srv/app/a.ts', 'a', 'b'), write('b.ts', 'x', { failed: true })]
    return run
      .respond({ calls, ...spent })
      .respond({ ...DONE, ...spent })
      .endTurn()
  })

const [good, bad] = [await homeWith(...runs(20, 0)), await homeWith(...runs(20, 8, { cap: 1999 }))]

describe('the statistics', () => {
  test.each([
    ['independent sessions', { families: 30 }],
    ['clustered sessions', { ...CLUSTERED, families: 20 }],
    ['the same tasks', { families: 20, tasks: 20 }],
  ])('two samples of %s are a regression in under 5% of seeds', (_, settings) => {
    expect(shareOf(trials(150, settings), isRegression)).toBeLessThan(0.05)
  })

  test('a planted regression is caught, and is an improvement the other way round', () => {
    expect(shareOf(trials(20, {}, { cutRate: 0.04 }), isRegression)).toBeGreaterThan(0.9)
    const mended = trials(20, { cutRate: 0, failureRate: 0.04 }, { cutRate: 0 })
    expect(shareOf(mended, ({ verdict }) => verdict === 'improvement')).toBeGreaterThan(0.9)
  })

  test('large equal samples rule out a change', () => {
    expect(trials(1, { families: 1500 })[0].verdict).toBe('no-change')
  })

  const sessions = (count, of) => Array.from({ length: of }, (_, index) => [Number(index < count), 1])

  test("single observations give Wilson's interval and Fisher's exact test", () => {
    expect(proportion(sessions(0, 10)).interval).toEqual([0, expect.closeTo(0.2775, 3)])
    expect(proportion(sessions(100, 1000)).interval).toEqual([expect.closeTo(0.0829, 3), expect.closeTo(0.1202, 3)])
    const [a, b] = [sessions(0, 17), sessions(4, 17)].map((side) => side.map((share) => [share]))
    expect(chances([{ a, b }], 1, 20_000)[0].rise).toBeCloseTo(2380 / 46376, 2)
  })
})

describe('two sides', () => {
  test('rates, cost, changed tasks and confounders', async () => {
    const {
      verdict,
      pairs: [pair],
    } = await compare(good, bad, { labels: ['old', 'new'] })
    expect(verdict).toBe('regression')
    expect(pair).toMatchObject({
      a: { label: 'old', costPerFile: { value: 200, of: 20 } },
      b: { label: 'new', costPerFile: { value: (12 * 200 + 8 * 2000) / 12 } },
      paired: true,
      matchedTasks: 20,
      confounders: [{ setting: 'cap', a: ['2000'], b: ['1999'] }],
    })
    expect(pair.measures[0]).toMatchObject({
      name: 'lost-work',
      a: { count: 0, of: 20 },
      b: { count: 8 },
      verdict: 'worse',
    })
    expect(pair.measures[3]).toMatchObject({ name: 'cut-responses', b: { count: 8, of: 32 } })
    expect(pair.changedTasks.map(({ task }) => task).sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7].map((n) => `task ${n}`))
  })

  test('a harness that hangs before it can lose anything is a regression, not an improvement', async () => {
    const hung = Array.from({ length: 20 }, (_, index) => session().startTurn(`Do task ${index}.`).respond(DONE))
    const { verdict, pairs } = await compare(bad, await homeWith(...hung))
    const worse = pairs[0].measures.filter((one) => one.verdict === 'worse').map(({ name }) => name)
    expect([verdict, worse]).toEqual(['regression', ['unfinished', 'undelivered']])
  })

  test('a few sessions are too few to tell, and so is one family unless its sessions are independent', async () => {
    expect((await compare(await homeWith(...runs(3, 0)), await homeWith(...runs(3, 3)))).verdict).toBe('too-few')
    const family = (response) => {
      const parent = started().respond(DONE).endTurn()
      return homeWith(parent, ...Array.from({ length: 10 }, () => childOf(parent).respond(response).endTurn()))
    }
    const sides = [await family(DONE), await family(cutWrite('a.ts', 200))]
    expect((await compare(...sides)).verdict).toBe('too-few')
    expect((await compare(...sides, { unit: 'session' })).verdict).toBe('regression')
  })

  test('a saved side gives what its logs give, however it was saved', async () => {
    const saved = join(scratch(), 'bad.json')
    expect(cli(['compare', bad, '--save', saved]).status).toBe(0)
    const labels = ['a', 'b']
    const direct = await compare(good, bad, { labels })
    expect(await compare(good, saved, { labels })).toEqual(direct)
    const { schema, ...rest } = JSON.parse(cli(['census', bad, '--json']).stdout)
    const plain = fileWith(Buffer.from(`\ufeff${JSON.stringify({ ...rest, schema })}\r\n`, 'utf16le'), 'renamed')
    const [pair] = direct.pairs
    expect((await compare(good, plain, { labels })).pairs).toEqual([{ ...pair, b: { ...pair.b, costPerFile: null } }])
    await expect(compare(good, saved, { model: 'absent' })).rejects.toThrow('no session was selected')
  })

  test('the conclusion says when a log was not read', async () => {
    const home = await homeWith(...runs(2, 0))
    fileWith('', 'session.jsonl', home)
    expect(cli(['compare', good, home], { env: { COLUMNS: '200' } })).toMatchObject({
      status: 3,
      stdout: expect.stringContaining('1 input could not be read in full'),
    })
  })

  test('only --fail-on-regression makes it a gate', () => {
    const run = (...args) => cli(['compare', ...args])
    const shown = run(good, bad, '--label', 'old', '--label', 'new')
    expect(shown).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/new is worse than old.*verdict=regression\n$/s),
    })
    expect(shown.stdout).toContain('Confounder: the cap differs (2000 against 1999)')
    const junit = join(scratch(), 'a.xml')
    expect(run(good, bad, '--fail-on-regression', '--junit', junit).status).toBe(1)
    expect(readFileSync(junit, 'utf8')).toContain('<failure type="fail" message="Work lost or in doubt: 40.0% (8/20)')
    expect(run(bad, good, '--fail-on-regression', '--quiet')).toMatchObject({
      status: 0,
      stdout: 'COMPARISON: verdict=improvement\n',
    })
    expect(run(INCIDENT, INCIDENT, '--fail-on-regression')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('too few sessions to tell'),
      stdout: expect.stringContaining('Too few to tell'),
    })
  })

  test.each([
    [[good], 'give two sides'],
    [[good, bad, '--label', 'one'], 'give two labels'],
    [[good, '--by', 'version'], 'name them with --label'],
    [[good, '--by', 'model'], 'the only model is synthetic-model'],
    [[good, fileWith('{"schema":"cutoff.steps/1"}', 'a.json')], 'a.json: not a saved census or drill'],
    [[good, fileWith('{"schema":"cutoff.census/1","sessions":[{"id":1}]}', 'a.json')], 'sessions[0].id'],
    [[good, '--save', fileWith('{"type":"session"}', 'session.jsonl')], 'left alone'],
  ])('wrong usage %#', (args, message) => {
    expect(cli(['compare', ...args])).toMatchObject({ status: 2, stderr: expect.stringContaining(message) })
  })
})

describe('delivery ranks above cost', () => {
  const failure = { finish: { code: 'SERVER', message: 'Overloaded' } }
  const MALFORMED = { code: 'MALFORMED_RESPONSE', message: 'Messages stream: tool input is invalid JSON' }
  const repeated = (run, times, response) => Array.from({ length: times }).reduce((log) => log.respond(response), run)
  const WAYS = {
    'delivers at once': (run) =>
      run
        .respond({ calls: [write('a.ts')] })
        .respond(DONE)
        .endTurn(),
    'delivers after five cuts': (run) =>
      repeated(run, 5, cutWrite('a.ts', 200))
        .respond({ calls: [write('a.ts', code(400))] })
        .respond(DONE)
        .endTurn(),
    'writes a stub': (run) =>
      run
        .respond(cutWrite('a.ts', 200))
        .respond({ calls: [write('a.ts', 'x')] })
        .respond(DONE)
        .endTurn(),
    'loses it in a loop': (run) => repeated(run, 10, cutWrite('a.ts', 200)).respond(DONE).endTurn(),
    'loses it and stops': (run) => run.respond(cutWrite('a.ts', 200)).endTurn(),
    'loses it to an error': (run) =>
      run.respond({ calls: cutWrite('a.ts', 5000).calls, finish: MALFORMED }).endTurn('error'),
    'fails before writing': (run) => run.respond(failure).endTurn('error'),
  }
  const sideOf = (...ways) =>
    homeWith(
      ...Array.from({ length: 20 }, (_, n) => WAYS[ways[n] ?? ways.at(-1)](session().startTurn(`Do task ${n}.`))),
    )

  test.each([
    ['loses it and stops', 'delivers after five cuts', 'improvement', 'delivery', 20],
    ['delivers after five cuts', 'loses it and stops', 'regression', 'delivery', 20],
    ['delivers after five cuts', 'writes a stub', 'regression', 'delivery', 20],
    ['delivers at once', 'delivers after five cuts', 'regression', 'cost', 0],
    ['loses it in a loop', 'loses it and stops', 'improvement', 'cost', 0],
    ['loses it and stops', 'loses it in a loop', 'regression', 'cost', 0],
    ['loses it and stops', 'loses it to an error', 'too-few', null, 0],
    ['loses it and stops', 'fails before writing', 'too-few', null, 0],
    ['fails before writing', 'loses it and stops', 'too-few', null, 0],
  ])('A %s, B %s: %s', async (a, b, verdict, decidedBy, changed) => {
    const sides = [await sideOf(a), await sideOf(b)]
    expect((await compare(...sides)).pairs).toMatchObject([{ verdict, decidedBy, changedTasks: { length: changed } }])
    expect(cli(['compare', ...sides, '--fail-on-regression']).status).toBe(
      { regression: 1, 'too-few': 2 }[verdict] ?? 0,
    )
  })

  test('a cut that arrives as an error counts as a response whose cost is unknown, saved or not', async () => {
    const [logs, saved] = [await sideOf('loses it to an error', 'delivers after five cuts'), join(scratch(), 'a.json')]
    cli(['compare', logs, '--save', saved])
    const [pair] = (await compare(logs, saved)).pairs
    for (const side of ['a', 'b']) {
      expect(pair.measures[3][side]).toMatchObject({ count: 19 * 5 + 1, of: 19 * 7 + 1 })
      expect(pair[side].costPerFile.atLeast).toBe(true)
    }
    const only = await sideOf('loses it to an error')
    expect((await compare(only, only)).pairs[0].measures[3].a).toMatchObject({ count: 20, of: 20 })
  })

  test('a lower cost is no improvement while less may have been delivered', async () => {
    const cheaper = await sideOf('loses it and stops', 'loses it and stops', 'delivers at once')
    expect((await compare(await sideOf('delivers after five cuts'), cheaper)).verdict).toBe('too-few')
  })

  test('a child that ended on a cut delivered, if its parent made the file good', async () => {
    const parent = started().respond(DONE)
    const child = childOf(parent).respond(cutWrite('a.ts', 200)).endTurn()
    parent
      .wait(3_600_000)
      .respond({ calls: [write('a.ts', code(400))] })
      .respond(DONE)
      .endTurn()
    const home = await homeWith(parent, child)
    const counts = (await compare(home, home)).pairs[0].measures.map(({ name, a }) => [name, a.count])
    expect(Object.fromEntries(counts)).toMatchObject({ 'ended-badly': 1, undelivered: 0, 'wasted-requests': 1 })
  })
})

describe('one set, split', () => {
  const DAY = 86_400_000
  const labelsOf = ({ pairs }) => pairs.map(({ a, b, verdict }) => `${a.label} > ${b.label}: ${verdict}`)

  test('by day in a zone, by model and by format', async () => {
    const later = (days) => ({ createdAt: T0 + days * DAY, model: 'later', version: 4 })
    const home = await homeWith(...runs(12, 0, { model: 'old' }), ...runs(12, 0, later(1)), ...runs(12, 12, later(2)))
    expect(labelsOf(await compareBy('day', [home], { zone: 'UTC+14' }))).toEqual([
      '2026-09-23 > 2026-09-24: too-few',
      '2026-09-24 > 2026-09-25: regression',
    ])
    const byModel = await compareBy('model', [home])
    expect([labelsOf(byModel), byModel.pairs[0].confounders]).toEqual([['old > later: regression'], []])
    const byFormat = await compareBy('format', [home])
    expect(byFormat.pairs).toMatchObject([{ a: { label: 'dsh v3' }, confounders: [{ setting: 'model' }] }])
  })

  test('by version, in the order of releases', async () => {
    const census = JSON.parse(cli(['census', good, '--json']).stdout)
    const versions = ['0.10.0', '0.9.1', '0.10.0-rc.2', null]
    census.sessions.forEach((one, index) => (one.harnessVersion = versions[index % 4]))
    const split = await compareBy('version', [fileWith(JSON.stringify(census), 'a.json')])
    expect(labelsOf(split)).toEqual(['0.9.1 > 0.10.0-rc.2: too-few', '0.10.0-rc.2 > 0.10.0: too-few'])
    expect(split.ungrouped).toBe(5)
  })
})

describe('two drills', () => {
  function drill(userAgent, cap, statuses, from = null) {
    const scenarios = Object.entries(statuses).map(([name, status]) => ({
      name,
      cap,
      checks: [{ rule: 'delivered', status }],
    }))
    return fileWith(
      JSON.stringify({ schema: 'cutoff.drill/1', harness: { name: 'x', userAgent }, from, scenarios }),
      'a.json',
    )
  }
  const before = drill('x/1', 2000, { one: 'pass', two: 'fail', three: 'fail', gone: 'pass' })

  test('any delivery that got worse is a regression', async () => {
    const after = drill('x/2', 4000, { one: 'fail', two: 'pass', three: 'fail' })
    const result = await compare(before, after)
    expect(result).toMatchObject({ verdict: 'regression', a: { label: 'x/1' }, confounders: [{ setting: 'cap' }] })
    expect(result.checks.map(({ verdict }) => verdict)).toEqual(['worse', 'better', 'no-change', 'unmatched'])
    expect([after, before].map((side) => cli(['compare', before, side, '--fail-on-regression']).status)).toEqual([1, 0])
  })

  /** Each scenario is its failed rules, its requests and its output tokens. */
  function played(scenarios, cap = 2048) {
    const rules = ['delivered', 'cut-call-not-run', 'model-told', 'continued', 'bounded', 'exit-status']
    const results = Object.entries(scenarios).map(([name, [failed, requests, outputTokens = requests * cap]]) => {
      const checks = rules.map((rule) => ({ rule, status: failed.includes(rule) ? 'fail' : 'pass' }))
      return { name, cap, requests, outputTokens, checks }
    })
    return fileWith(JSON.stringify({ schema: 'cutoff.drill/1', harness: { name: 'x' }, scenarios: results }), 'a.json')
  }
  const LOOP = [['delivered', 'model-told', 'bounded'], 10]
  const STOP = [['delivered', 'model-told', 'continued'], 1]

  test.each([
    ['a futile loop became one error', { one: LOOP }, { one: STOP }, 'improvement', 'cost'],
    ['one error became a futile loop', { one: STOP }, { one: LOOP }, 'regression', 'cost'],
    [
      'more is delivered at a higher cost',
      { one: STOP, two: STOP },
      { one: [[], 9], two: LOOP },
      'improvement',
      'delivery',
    ],
    [
      'less is delivered at a lower cost',
      { one: [[], 9], two: LOOP },
      { one: STOP, two: STOP },
      'regression',
      'delivery',
    ],
    ['half a call now runs', { one: STOP }, { one: [['cut-call-not-run'], 3] }, 'regression', 'delivery'],
    [
      'a loop became a false success',
      { one: LOOP },
      { one: [[...STOP[0], 'exit-status'], 1] },
      'regression',
      'exit-status',
    ],
    ['the same work takes twice the tokens', { one: [[], 4, 4000] }, { one: [[], 3, 8000] }, 'regression', 'cost'],
    ['the same work takes twice the requests', { one: [[], 4, 4000] }, { one: [[], 8, 4000] }, 'regression', 'cost'],
    ['the tokens differ by a little', { one: [[], 4, 4000] }, { one: [[], 4, 4030] }, 'no-change', null],
    ['both loop until they are stopped', { one: LOOP }, { one: [LOOP[0], 5] }, 'no-change', null],
    [
      'only the notice went',
      { one: [['delivered'], 2] },
      { one: [['delivered', 'model-told'], 2] },
      'regression',
      'conduct',
    ],
  ])('%s', async (_, a, b, verdict, decidedBy) => {
    const sides = [played(a), played(b)]
    expect(await compare(...sides)).toMatchObject({ verdict, decidedBy })
    expect(cli(['compare', ...sides, '--fail-on-regression']).status).toBe(
      { regression: 1, 'too-few': 2 }[verdict] ?? 0,
    )
  })

  test('tokens that only follow a higher cap are no cost', async () => {
    expect((await compare(played({ one: STOP }), played({ one: STOP }, 32_000))).verdict).toBe('no-change')
  })

  test('a tool that is no longer offered is a regression, and one that is new is no comparison', async () => {
    const toolless = drill('x/2', 2000, {
      one: 'not-applicable',
      two: 'not-applicable',
      three: 'fail',
      gone: 'unknown',
    })
    const verdicts = async (...sides) => (await compare(...sides)).checks.map(({ verdict }) => verdict)
    expect(await verdicts(before, toolless)).toEqual(['worse', 'unmatched', 'no-change', 'worse'])
    expect(await verdicts(toolless, before)).toEqual(['unmatched', 'unmatched', 'no-change', 'unmatched'])
    expect(cli(['compare', toolless, before]).stdout).toContain('3 checks could not be compared')
  })

  test('recorded scenarios match only when they play the same attempt', async () => {
    const played = (step, status) => drill('x/1', 2000, { recorded: status }, { session: 's', turn: 1, step })
    expect((await compare(played(1, 'fail'), played(1, 'pass'))).verdict).toBe('improvement')
    await expect(compare(played(1, 'fail'), played(2, 'pass'))).rejects.toThrow('no scenario in common')
  })

  test('one that version 0.2.0 saved is a side, against one through the relay', async () => {
    const harness = [process.execPath, join(ROOT, 'examples/harness.js'), '--policy', 'dsh', '{task}']
    const { stdout } = cli(['drill', 'complete-then-cut', 'cut-text', '--relay', '--json', '--', ...harness])
    const { verdict, checks } = await compare(join(ROOT, 'test/frozen/drill-1.json'), fileWith(stdout, 'drill.json'))
    expect([verdict, checks.length, checks.filter(({ a }) => a === 'fail').length]).toEqual(['improvement', 12, 7])
    expect(checks.filter(({ a, b }) => a === null || b !== 'pass')).toEqual([])
  })

  test("a real drill's own output is a side", async () => {
    const saved = (...flags) => {
      const harness = [process.execPath, join(ROOT, 'examples/harness.js'), ...flags, '{task}']
      return fileWith(cli(['drill', 'cut-text', '--json', '--', ...harness]).stdout, 'drill.json')
    }
    const sound = saved()
    expect((await compare(saved('--policy', 'dsh'), sound)).verdict).toBe('improvement')
    for (const whole of [readFileSync(sound, 'utf8'), cli(['census', INCIDENT, '--json']).stdout].map(JSON.parse))
      for (const key of Object.keys(whole))
        expect([key, isSavedResult(fileWith(JSON.stringify({ [key]: null, ...whole }), 'a.json'))]).toEqual([key, true])
  })

  test('needs a scenario in common, and a drill on each side', async () => {
    await expect(compare(before, drill('x/2', 2000, { other: 'pass' }))).rejects.toThrow('no scenario in common')
    await expect(compare(before, good)).rejects.toThrow('only with another drill')
  })
})

describe('saved results of version 1 always open', () => {
  const sideOf = (document) => fileWith(JSON.stringify(document), 'saved.json')

  test('a census, with only the fields that its first release had', async () => {
    const session = { id: 'a', label: null, parent: null, origin: 'root', file: 'a.jsonl', formatVersion: 3 }
    const times = { createdAt: '2026-09-22T10:00:00.000Z', lastEventAt: '2026-09-22T10:01:00.000Z' }
    const counts = { models: ['m'], outcome: 'max-tokens', responses: 2, outputTokens: 9, responsesWithoutUsage: 0 }
    const findings = [{ kind: 'output-cap', calls: [{ delivery: 'lost' }] }]
    const sessions = [{ ...session, ...times, ...counts, findings }]
    const saved = sideOf({ schema: 'cutoff.census/1', sessions, problems: [] })
    const { measures } = (await compare(saved, saved)).pairs[0]
    expect(measures.find(({ name }) => name === 'lost-work').b).toMatchObject({ count: 1, of: 1 })
  })

  test.each([
    [{ delivery: 'recovered', shrunk: true, complete: false, succeeded: false }, 1],
    [{ delivery: null, shrunk: false, complete: false, succeeded: true }, 1],
    [{ delivery: 'recovered', shrunk: false, complete: false, succeeded: false }, 0],
    [{ delivery: null, shrunk: false, complete: true, succeeded: true }, 0],
  ])('a census from before `partial`, with the call %j', async (call, count) => {
    const { totals: _, ...census } = JSON.parse(cli(['census', await homeWith(...runs(1, 0)), '--json']).stdout)
    census.sessions[0].findings = [{ kind: 'masked-truncation', calls: [call] }]
    const { measures } = (await compare(sideOf(census), good)).pairs[0]
    expect(measures.find(({ name }) => name === 'undelivered').a.count).toBe(count)
  })

  test('a drill', async () => {
    const drillWith = (status) => {
      const checks = [{ rule: 'delivered', status }]
      const scenarios = [{ name: 'oversized-write', protocol: 'openai', cap: 2048, checks }]
      return sideOf({ schema: 'cutoff.drill/1', harness: { name: 'dsh', userAgent: null }, from: null, scenarios })
    }
    expect((await compare(drillWith('pass'), drillWith('fail'))).verdict).toBe('regression')
  })
})
