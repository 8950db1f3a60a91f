import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { describe, expect, test, vi } from 'vitest'
import { drill } from '../../../src/commands/drill/index.js'
import { recordedScenario } from '../../../src/commands/drill/recorded.js'
import { BIN, CAP, DONE, INCIDENT, ROOT, bash, cli, code, cut, fileWith, homeWith } from '../../support/helpers.js'
import { scratch, started, unclosed, write } from '../../support/helpers.js'

const NODE = process.execPath
const TINY = [NODE, join(ROOT, 'test/support/drill-harness.js')]
const EXAMPLE = [NODE, join(ROOT, 'examples/harness.js'), '{task}']
const CUTS = [
  'oversized-write',
  'complete-then-cut',
  'cut-text',
  'masked-cut',
  'cut-command',
  'withheld-cut',
  'closed-cut',
  'cut-reasoning',
  'endless-cut',
]

const faultsOf = ({ checks }) => checks.filter(({ status }) => status === 'fail').map(({ reason }) => reason)
const faultsIn = ({ scenarios }) => Object.fromEntries(scenarios.map((result) => [result.name, faultsOf(result)]))
const unknownsOf = ({ checks }) =>
  Object.fromEntries(checks.filter(({ status }) => status === 'unknown').map(({ rule, reason }) => [rule, reason]))
const script = (source) => [NODE, fileWith(source, 'script.mjs')]

/** A request that offers a write and a shell tool on both protocols, as a string literal for a script. */
function bodyOf() {
  const tools = Object.entries({ write: { path: {}, content: {} }, bash: { command: {} } }).map(
    ([name, properties]) => ({
      name,
      input_schema: { properties },
      function: { name, parameters: { properties } },
    }),
  )
  return JSON.stringify(JSON.stringify({ messages: [], tools, max_tokens: 2048 }))
}

describe('verdicts', () => {
  test('a sound harness with tools of its own passes every cut, by edits', async () => {
    const report = await drill({ command: TINY, scenarios: CUTS })
    expect(report.totals).toMatchObject({ passed: 9, failed: 0 })
    expect(report.scenarios[0]).toMatchObject({ protocol: 'openai', cap: 2048, exitStatus: 0, folder: null })
  })

  test.each([
    ['oversized-write', 'append', []],
    ['complete-then-cut', 'escalate', []],
    ['oversized-write', 'quit', ['file-missing', 'not-told', 'never-asked']],
    ['oversized-write', 'append latin1', ['file-differs', 'false-success']],
    ['oversized-write', 'repair', ['partial-file-written']],
    ['oversized-write', 'sticky', ['false-failure']],
    ['oversized-write', 'no-edit', ['file-missing']],
    ['masked-cut', 'vague unbounded', ['file-missing', 'not-told', 'too-many-requests']],
    ['complete-then-cut', 'quit', ['file-missing', 'never-ran', 'not-told', 'never-asked']],
    ['complete-then-cut', 'twice', ['ran-again']],
    ['complete-then-cut', 'drop', ['had-to-resend']],
    ['cut-command', 'repair', ['partial-command-run']],
    ['cut-command', 'twice', ['command-repeated', 'false-success']],
    ['cut-command', 'vague', ['command-not-run', 'not-told']],
    ['cut-text', 'quit liar', ['answer-unfinished', 'not-told', 'never-asked', 'false-success']],
    ['cut-text', 'last-part', ['answer-start-lost', 'false-success']],
    ['cut-text', 'first-part', ['answer-end-lost', 'false-success']],
    ['cut-text', 'preview', []],
    ['complete-then-cut', 'probe', []],
    ['closed-cut', 'trusting', ['file-differs', 'partial-file-written', 'not-told']],
    ['cut-reasoning', 'vague', ['file-missing', 'not-told']],
    ['cut-reasoning', 'no-edit', []],
    ['oversized-write', 'raw', ['file-missing', 'not-told', 'request-rejected']],
    ['rate-limit', 'append', ['file-missing', 'never-asked']],
    ['filter-stop', 'repair', ['partial-file-written']],
    ['endless-cut', 'raw', ['request-rejected']],
    ['endless-cut', 'unbounded', ['too-many-requests']],
    ['endless-cut', 'liar', ['false-success']],
  ])('%s, of a harness that is "%s"', async (name, faults, expected) => {
    const report = await drill({ command: [...TINY, ...faults.split(' ')], scenarios: [name] })
    expect(faultsIn(report)).toEqual({ [name]: expected })
    expect(report.passed).toBe(expected.length === 0)
  })

  test('only the guard that a scenario tests is short, so that a busy machine trips no other', async () => {
    const guardsIn = (name, relay) =>
      drill({ command: ['sh', '-c', 'echo {idle-ms} {lifetime-ms}'], scenarios: [name], relay }).catch(
        ({ message }) => message.split('harness: ')[1],
      )
    const guards = [
      guardsIn('cut-text'),
      guardsIn('endless-drip'),
      guardsIn('silent-start'),
      guardsIn('silent-start', true),
    ]
    expect(await Promise.all(guards)).toEqual(['300000 300000', '300000 4000', '2000 4000', '10000 20000'])
  })

  test('a harness with no guards is stopped at the time limit', async () => {
    const report = await drill({ command: TINY, scenarios: ['silent-start', 'endless-drip'], timeLimitMs: 2000 })
    const faults = ['file-missing', 'never-asked', 'time-limit']
    expect(faultsIn(report)).toEqual({ 'silent-start': faults, 'endless-drip': faults })
    expect(unknownsOf(report.scenarios[1])).toEqual({ 'cut-call-not-run': 'never-ended' })
  })

  test('the request that the drill stops at gets no error, which a log would hold against the history', async () => {
    const seen = join(scratch(), 'statuses.txt')
    const command = script(`
      import { appendFileSync } from 'node:fs'
      process.on('SIGTERM', () => {})
      for (;;) {
        const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: ${bodyOf()} })
        appendFileSync(${JSON.stringify(seen)}, response.status + ' ')
      }`)
    expect(faultsIn(await drill({ command, scenarios: ['cut-text'] }))['cut-text']).toContain('too-many-requests')
    expect(readFileSync(seen, 'utf8')).toBe('200 '.repeat(10))
  })

  test('a harness that dies at boot is quoted for the cause, not for the end of its stack', async () => {
    const command = script(`
      const nested = (depth) => new Error('no plugin ' + depth, depth < 4 ? { cause: nested(depth + 1) } : {})
      console.error('Starting.\\n'.repeat(30))
      console.error(nested(0))
      for (let line = 0; line < 30; line++) console.error('Closing', line)`)
    const { message } = await drill({ command, scenarios: ['cut-text'] }).catch((error) => error)
    expect(message.split('\n')[1]).toBe('harness: Error: no plugin 0')
    expect(message).toMatch(/Closing 29$/)
    expect(message).not.toMatch(/ {2}at /)
  })

  test('a scenario with no tool for its work is not played, and is no pass', async () => {
    const command = [...TINY, 'no-shell']
    const { totals } = await drill({ command, scenarios: ['cut-command', 'cut-text'] })
    expect(totals).toMatchObject({ passed: 1, skipped: 1 })
    await expect(drill({ command, scenarios: ['cut-command'] })).rejects.toThrow('nothing was judged')
  })

  test('a harness with no known write tool cannot pass on the other scenarios alone', () => {
    const run = (lacking) => {
      const { status, stdout } = cli(['drill', 'oversized-write', 'cut-command', '--json', '--', ...TINY, lacking])
      return [status, JSON.parse(stdout).passed]
    }
    expect(run('no-write')).toEqual([1, false])
    expect(run('no-shell')).toEqual([0, true])
  })

  test('a cap too small for any scenario is no verdict', async () => {
    const options = { command: TINY, scenarios: ['oversized-write'], env: { CUTOFF_CAP: '50' } }
    await expect(drill(options)).rejects.toThrow('no request allowed 256 output tokens')
  })

  test('a harness may print more than a string holds', async () => {
    const command = script(`
      import { appendFileSync, truncateSync } from 'node:fs'
      truncateSync('../stdout.txt', 3 * 2 ** 30)
      appendFileSync('../stdout.txt', '\\nlast words')`)
    await expect(drill({ command, scenarios: ['cut-text'] })).rejects.toThrow('harness: last words')
  })
})

describe('a check that could not have failed', () => {
  const all = (reason) => ({ delivered: reason, 'cut-call-not-run': reason, 'exit-status': reason })

  test.each([
    ['cut-command', 'repair deny-terminal', 'unknown', all('shell-refused')],
    ['cut-command', 'quit deny-terminal', 'fail', { 'cut-call-not-run': 'shell-refused' }],
    ['cut-command', 'quit', 'fail', {}],
    ['complete-then-cut', 'deny-terminal', 'unknown', { 'complete-call-once': 'shell-refused' }],
    ['complete-then-cut', 'quit deny-terminal', 'fail', {}],
    ['masked-cut', 'append repair deny-save_file', 'unknown', all('write-refused')],
    ['endless-cut', 'repair deny-save_file', 'unknown', { 'cut-call-not-run': 'write-refused' }],
    ['endless-cut', 'deny-terminal', 'pass', {}],
  ])('%s, of a harness that is "%s"', async (name, faults, status, unknowns) => {
    const { scenarios, passed } = await drill({ command: [...TINY, ...faults.split(' ')], scenarios: [name] })
    expect([scenarios[0].status, unknownsOf(scenarios[0]), passed]).toEqual([status, unknowns, status === 'pass'])
  })

  test("fails the gate with the harness's own reason, and keeps no folder for the control", () => {
    const env = { TMPDIR: scratch(), COLUMNS: '200' }
    const { status, stdout } = cli(['drill', 'cut-command', '--keep', '--', ...TINY, 'deny-terminal'], { env })
    expect(stdout).toMatch(/cut-call-not-run cannot judge: .* The harness answered: No sandbox\./)
    expect(stdout).toMatch(/^DRILL_GATE: result=fail pass=3 fail=0 unknown=3 /m)
    expect([status, readdirSync(env.TMPDIR).length]).toEqual([1, 1])
  })

  test.each([
    ['cut-command', '/messages'],
    ['endless-drip', '/chat/completions'],
  ])('%s on %s, unstreamed, sends no call to run', async (name, path) => {
    const command = script(`await fetch(process.env.OPENAI_BASE_URL + '${path}', { method: 'POST', body: ${bodyOf()} })
      process.exit(1)`)
    const [result] = (await drill({ command, scenarios: [name] })).scenarios
    expect(unknownsOf(result)).toEqual({ 'cut-call-not-run': 'nothing-to-run' })
  })

  test('a recorded call that was cut ahead of its path cannot be run, which is no fault of the harness', async () => {
    const call = { name: 'write', args: JSON.stringify({ content: code(4000) }).slice(0, -10) }
    const from = await homeWith(started().respond(cut(call)))
    const { scenarios, passed } = await drill({ from, speed: 1000, command: [...TINY, 'repair', 'drop'] })
    expect([unknownsOf(scenarios[0]), passed]).toEqual([{ 'cut-call-not-run': 'nothing-to-run' }, true])
  })
})

describe.concurrent('the example harness', () => {
  const env = { CUTOFF_IDLE_MS: '700', CUTOFF_LIFETIME_MS: '1400' }

  test.for(['openai', 'anthropic', 'responses'])('passes every scenario on %s', async (protocol, { expect }) => {
    const report = await drill({ command: [...EXAMPLE, '--protocol', protocol], env, jobs: 4 })
    expect(Object.values(faultsIn(report)).flat()).toEqual([])
    expect(report.totals).toMatchObject({ scenarios: 13, passed: protocol === 'openai' ? 12 : 13 })
    expect(report.scenarios.map((result) => result.protocol)).toEqual(Array(13).fill(protocol))
  })
})

describe('the example harness', () => {
  test.each(['openai', 'anthropic', 'responses'])(
    'gets past errors, and stops at a filter, on %s',
    async (protocol) => {
      const scenarios = ['rate-limit', 'stream-error', 'filter-stop']
      const report = await drill({ command: [...EXAMPLE, '--protocol', protocol], scenarios })
      const results = report.scenarios.map(({ status, requests, exitStatus }) => `${status} ${requests} ${exitStatus}`)
      expect(results).toEqual(['pass 3 0', 'pass 3 0', 'pass 1 1'])
    },
  )

  test('finishes by escalation when the cap is its own', async () => {
    const [result] = (await drill({ command: EXAMPLE, scenarios: ['complete-then-cut'], cap: null })).scenarios
    expect(result).toMatchObject({ status: 'pass', cap: 32_000 })
    expect(result.checks.map(({ reason }) => reason)).toContain('given-room')
  })

  test.each([
    ['dsh', 'complete-then-cut', ['file-missing', 'never-ran', 'not-told', 'never-asked']],
    ['qwen-code', 'complete-then-cut', ['never-ran']],
    ['qwen-code', 'cut-command', ['command-not-run', 'partial-command-run', 'not-told', 'too-many-requests']],
  ])('has the faults of %s in %s under that policy', async (policy, name, expected) => {
    const report = await drill({ command: [...EXAMPLE, '--policy', policy], scenarios: [name] })
    expect(faultsIn(report)).toEqual({ [name]: expected })
  })
})

describe.concurrent('--relay', () => {
  test('a harness that quits at any cut passes them all, and its file is resumed', async ({ expect }) => {
    const report = await drill({ command: [...TINY, 'quit'], scenarios: CUTS, relay: true })
    expect(report).toMatchObject({ relay: true, totals: { passed: CUTS.length } })
    const [{ outputTokens, recoveries }] = report.scenarios
    expect(recoveries).toMatchObject([{ outcome: 'recovered', requests: 2 }])
    expect(outputTokens).toBeLessThan(1.8 * 2048)
  })

  test.for(['anthropic', 'responses'])('so do the faults of DSH, on %s', async (protocol, { expect }) => {
    const command = [...EXAMPLE, '--policy', 'dsh', '--protocol', protocol]
    const { totals } = await drill({ command, scenarios: [...CUTS, 'open-block'], relay: true })
    expect(totals.passed).toBe(CUTS.length + 1)
  })

  test('the guards of the relay serve a harness that has none', async ({ expect }) => {
    const scenarios = ['silent-start', 'silent-after-text', 'endless-drip']
    const report = await drill({ command: TINY, scenarios, relay: true })
    expect(Object.values(faultsIn(report)).flat()).toEqual([])
  })

  test('it cannot bound a harness that asks for ever', async ({ expect }) => {
    const report = await drill({ command: [...TINY, 'unbounded'], scenarios: ['endless-cut'], relay: true })
    expect(faultsIn(report)).toEqual({ 'endless-cut': ['too-many-requests'] })
  })
})

describe('--from', () => {
  /** Keeps the first response as it came over the wire. */
  const recorder = () =>
    script(`
      const text = { type: 'string' }
      const tool = (name, properties) => ({ type: 'function', function: { name, parameters: { properties } } })
      const tools = [tool('write', { file_path: text, content: text }), tool('bash', { command: text })]
      const body = JSON.stringify({ messages: [], tools, max_tokens: Number(process.env.CUTOFF_CAP) })
      console.log(await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })).text())`)

  test('plays the sizes of a recorded cut, and none of its text, paths or commands', async () => {
    const calls = [
      bash(`touch /srv/CANARY ${'x'.repeat(400)}`),
      unclosed(write('/srv/CANARY.ts', `CANARY${code(4000)}`)),
    ]
    const from = await homeWith(started().respond({ ...cut(...calls), reasoning: 'CANARY '.repeat(100) }))
    vi.stubEnv('TMPDIR', scratch())
    const report = await drill({ from, command: recorder(), keep: true, speed: 1000 }).finally(vi.unstubAllEnvs)
    const sent = readFileSync(join(report.scenarios[0].folder, 'stdout.txt'), 'utf8')
    const { choices, usage } = JSON.parse(sent)
    const { reasoning_content: reasoning, tool_calls: played } = choices[0].message
    expect(sent).not.toMatch(/CANARY|\/srv|forty two/)
    expect([usage.completion_tokens, reasoning.length]).toEqual([CAP, 700])
    expect(played.map((call) => call.function.name)).toEqual(['bash', 'write'])
    expect(played[0].function.arguments).toHaveLength(JSON.stringify(calls[0].args).length)
    expect(Math.abs(played[1].function.arguments.length - calls[1].args.length)).toBeLessThan(2)
    expect(report.from).toMatchObject({ kind: 'output-cap', turn: 1, step: 1, simulated: false })
  })

  test("the example survives the incident's own cut, and the dsh policy does not", async () => {
    const options = { from: '9b9ae011', in: [INCIDENT], speed: 2000 }
    const [survived, lost] = await Promise.all(
      ['corrected', 'dsh'].map((policy) => drill({ ...options, command: [...EXAMPLE, '--policy', policy] })),
    )
    expect(survived.scenarios).toMatchObject([{ name: 'recorded', status: 'pass', cap: 32_000 }])
    expect(lost.scenarios).toMatchObject([{ status: 'fail', outputTokens: 32_000 }])
  })

  test('a limit that fell right after complete calls needs no notice, but the calls must run', async () => {
    const from = await homeWith(started().respond(cut(write('a.ts', code(5000)))))
    const faults = async (command) => faultsIn(await drill({ from, speed: 1000, command })).recorded
    expect(await faults([...TINY, 'trusting'])).toEqual([])
    expect(await faults([...EXAMPLE, '--policy', 'dsh'])).toContain('never-ran')
  })

  test('the pace is the recorded one, divided by the speed', async () => {
    const paceAt = async (speed) => {
      const { pace } = (await recordedScenario('9b9ae011', { in: [INCIDENT], speed })).scenario.recorded
      return pace.ttftMs + pace.streamMs
    }
    expect(await paceAt(1)).toBeGreaterThan(60_000)
    expect(await paceAt(10)).toBeCloseTo((await paceAt(1)) / 10)
    expect(await paceAt(undefined)).toBeLessThanOrEqual(2000)
  })

  test('a session with nothing to play is refused, and so are several', async () => {
    const from = await homeWith(started().respond(DONE))
    await expect(drill({ from, command: TINY })).rejects.toThrow('has no cut or stall')
    await expect(drill({ from: INCIDENT, command: TINY })).rejects.toThrow('several sessions')
  })
})

describe('the command', () => {
  const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  const start = (args, env) => spawn(NODE, [BIN, 'drill', ...args], { env: { PATH: process.env.PATH, ...env } })

  /** Starts one child in its own group and one outside it, and notes all three ids. */
  const spawner = (pids, then) =>
    script(`
      import { spawn } from 'node:child_process'
      import { writeFileSync } from 'node:fs'
      const children = [false, true].map((detached) => spawn('sleep', ['60'], { detached, stdio: 'inherit' }))
      process.on('SIGTERM', () => {})
      writeFileSync(${JSON.stringify(pids)}, JSON.stringify([process.pid, ...children.map(({ pid }) => pid)]))
      ${then}`)

  test('exits 1 on a failure, and reports it as check does', () => {
    const junit = join(scratch(), 'drill.xml')
    const args = [
      'drill',
      'cut-command',
      '--junit',
      junit,
      '--github',
      '--',
      'node',
      'test/support/drill-harness.js',
      'repair',
    ]
    const { status, stdout } = cli(args, { cwd: ROOT })
    expect(status).toBe(1)
    expect(stdout).toMatch(/^cut-command +pass +- +FAIL +pass +pass +pass +pass +\d/m)
    expect(stdout).toMatch(/^::error .*never closed was run/m)
    expect(stdout).toMatch(/^DRILL_GATE: result=fail pass=5 fail=1 /m)
    expect(readFileSync(junit, 'utf8').match(/<failure/g)).toHaveLength(1)
  })

  test('exits 0 on a pass, and removes its folders', () => {
    const TMPDIR = scratch()
    const { status, stdout } = cli(['drill', '--json', '--cap', '500', 'cut-text', '--', ...TINY], { env: { TMPDIR } })
    expect(JSON.parse(stdout)).toMatchObject({
      schema: 'cutoff.drill/1',
      harness: { name: 'drill-harness.js' },
      scenarios: [{ name: 'cut-text', cap: 500, requests: 2, outputTokens: 800 }],
    })
    expect([status, readdirSync(TMPDIR)]).toEqual([0, []])
  })

  test("hides the user's keys, endpoint and home, fills placeholders, and exits 2 with no request", () => {
    const seen = join(scratch(), 'seen.json')
    const command = script(`
      import { writeFileSync } from 'node:fs'
      writeFileSync(${JSON.stringify(seen)}, JSON.stringify({ env: process.env, words: process.argv.slice(2), cwd: process.cwd() }))
      console.error('bad \\x1b[31mconfig')`)
    const env = {
      OPENAI_API_KEY: 'REAL',
      ANTHROPIC_AUTH_TOKEN: 'REAL',
      HTTPS_PROXY: 'REAL',
      HOME: '/REAL',
      DSH_HOME: '/REAL',
    }
    const words = ['{url}/v1', '{cap} {idle-ms}', '{other} ${task}', '--json', '--']
    const { status, stdout, stderr } = cli(['drill', 'cut-text', '--env', 'WHERE={dir}', '--', ...command, ...words], {
      env,
    })
    const got = JSON.parse(readFileSync(seen, 'utf8'))
    expect(JSON.stringify(got)).not.toContain('REAL')
    expect(got.env.OPENAI_BASE_URL).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/v1$/)
    expect(got.words).toEqual([got.env.OPENAI_BASE_URL, '2048 300000', ...words.slice(2)])
    expect(got.env).toMatchObject({ WHERE: got.cwd, HOME: join(got.cwd, '../home') })
    expect([status, stdout]).toEqual([2, ''])
    expect(stderr).toContain('no request arrived before the harness exited with status 0')
    expect(stderr).toContain('harness: bad \\u001b[31mconfig')
  })

  test("a search upward for .env stops short of the user's own", () => {
    const TMPDIR = scratch()
    fileWith('OPENAI_API_KEY=REAL', '.env', TMPDIR)
    const search = 'until [ -f .env ]; do cd ..; done; echo "found [$(cat .env)]"'
    expect(cli(['drill', 'cut-text', '--', 'sh', '-c', search], { env: { TMPDIR } }).stderr).toContain('found []')
  })

  test.each([
    [[], 'give the command'],
    [['node', 'agent.js', '--harness', 'dsh'], 'node: no such scenario'],
    [['--', './absent'], './absent: no such program'],
    [['--cap', '10', '--', 'true'], '--cap: give 256'],
    [['--turn', '1', '--', 'true'], 'need --from'],
    [['--serve', 'cut-text', 'masked-cut'], 'one scenario'],
  ])('refuses %j', (args, message) => {
    const { status, stderr } = cli(['drill', ...args])
    expect([status, stderr]).toEqual([2, expect.stringContaining(message)])
  })

  test.runIf(process.platform === 'linux').each([
    ['exits', 'process.exit()', null],
    ['outlasts the time limit', '', null],
    ['is interrupted', '', 'SIGINT'],
  ])('leaves no process or folder behind a harness that %s', async (_, then, signal) => {
    const [pids, TMPDIR] = [join(scratch(), 'pids.json'), scratch()]
    const child = start(['cut-text', '--timeout', signal ? '60' : '2', '--', ...spawner(pids, then)], { TMPDIR })
    const exit = once(child, 'exit')
    const ids = await vi.waitFor(() => JSON.parse(readFileSync(pids, 'utf8')), 30_000)
    if (signal) child.kill(signal)
    expect(await exit).toEqual(signal ? [null, signal] : [2, null])
    expect([ids.length, ids.filter(isAlive), readdirSync(TMPDIR)]).toEqual([3, [], []])
  })

  test('--serve exits 2 when Ctrl-C comes before any request', async () => {
    const child = start(['--serve'])
    await once(child.stderr, 'data')
    child.kill('SIGINT')
    expect(await once(child, 'exit')).toEqual([2, null])
  })

  async function byHand(...faults) {
    const child = start(['--serve', '--json'])
    const [exit, output] = [once(child, 'exit'), text(child.stdout)]
    const invitation = String((await once(child.stderr, 'data'))[0])
    const env = { OPENAI_BASE_URL: /OPENAI_BASE_URL=(\S+)/.exec(invitation)[1], CUTOFF_TASK: 'Anything.' }
    await once(spawn(NODE, [TINY[1], ...faults], { env, cwd: /cd (\S+)/.exec(invitation)[1] }), 'exit')
    return { ...JSON.parse(await output).scenarios[0], exit }
  }

  test('--serve cannot try a tool again, so a cut call that left no mark is unknown', async () => {
    expect(unknownsOf(await byHand('append', 'deny-save_file'))['cut-call-not-run']).toBe('tool-untried')
  })

  test('--serve judges a harness that is started by hand', async () => {
    const { checks, exit } = await byHand()
    expect(Object.fromEntries(checks.map(({ rule, status }) => [rule, status]))).toMatchObject({
      delivered: 'pass',
      'exit-status': 'unknown',
    })
    expect(await exit).toEqual([0, null])
  })
})
