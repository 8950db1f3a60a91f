import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { census, steps } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { DONE, ROOT, cli, fileWith, portable, scratch, started, textOf } from '../support/helpers.js'
import { sourceOf } from '../support/reading.js'
import { claude, qwen } from '../support/transcripts.js'

const read = (...logs) => census(logs.map((log) => fileWith(log.text, 'log.jsonl')))
const only = async (log) => (await read(log)).sessions[0]
const verdicts = ({ findings }) => findings.map(({ kind, inferredFrom }) => [kind, ...inferredFrom].join(' '))

/** What a sink is given, in order. */
async function eventsOf(log) {
  const events = []
  await (
    await sourceOf(fileWith(log.text))
  ).read(() => ({
    attempt: (attempt) => events.push([attempt.finish, ...attempt.outputs().map((output) => output.text())].join(': ')),
    input: (_, { source, inferred }) => events.push(`${source}${inferred ? ', inferred' : ''}`),
    settlement: ({ childId }) => events.push(`settled ${childId}`),
    turnEnd: ({ ending }) => events.push(`end ${ending}`),
  }))
  return events
}

const FILE = { file_path: 'a.ts', content: 'const a' }
const REFUSAL = [{ error: 'No.' }, { errorType: 'output_truncated', executionStatus: 'not_started' }]
const refusedWrite = () =>
  qwen()
    .prompt()
    .say(100, 5000, ['a', 'write_file', FILE])
    .result('a', ...REFUSAL)
    .say(5200, 50, ['b', 'write_file', FILE])
    .result('b')
    .say(5300, 5, 'Done.')

describe('qwen-code', () => {
  test('a refused write is a cut whose size is unknown, and usage counts once', async () => {
    const session = await only(refusedWrite())
    expect(session).toMatchObject({ harness: 'qwen-code', harnessVersion: '0.24.4', outcome: 'completed' })
    expect(session).toMatchObject({ responses: 3, outputTokens: 5055, findings: [{ kind: 'output-cap', cap: null }] })
    expect(session.findings[0].calls).toMatchObject([
      {
        path: 'a.ts',
        complete: false,
        executed: false,
        argumentChars: null,
        streamedChars: null,
        delivery: 'recovered',
      },
    ])
    expect((await eventsOf(refusedWrite()))[1]).toBe('max-tokens: No.')
  })

  test('a path that a repair closed is not taken for the whole path', async () => {
    const log = qwen()
      .prompt()
      .say(100, 5000, ['a', 'write_file', { file_path: 'src/a' }])
    expect((await only(log.result('a', ...REFUSAL))).findings[0].calls[0].path).toBeNull()
  })

  const cut = (...signs) => [['output-cap', ...signs, 'cap-not-logged'].join(' ')]
  test.each([
    ['a resend', (log) => log.say(100, 9000, 'So').say(100, 20, 'Done.'), cut('request-resent')],
    ['a continuation', (log) => log.say(100, 9000, 'So').say(9200, 20, 'on.'), cut('request-continued')],
    ['one token over a usual cap', (log) => log.say(100, 32_001, 'So'), cut('output-at-usual-cap')],
    ['a small cap, mid-sentence', (log) => log.say(100, 2048, 'So'), cut('output-at-usual-cap', 'text-mid-sentence')],
    ['a finished answer of that size', (log) => log.say(100, 2048, 'Done.'), []],
    ['an answer just under a usual cap', (log) => log.say(100, 31_999, 'Done.'), []],
    ['two short answers in a row', (log) => log.say(100, 30, 'Next.').say(150, 20, 'Done.'), []],
    ['long answers to two prompts', (log) => log.say(100, 9000, 'One.').prompt().say(9200, 20, 'Two.'), []],
    ['a write of a usual size that ran', (log) => log.say(100, 8192, ['a', 'write_file', FILE]).result('a'), []],
    [
      'a failed command that prints the refusal',
      (log) =>
        log
          .say(100, 9, ['a', 'run_shell_command', { command: 'cat log' }])
          .result('a', { error: 'Your previous response was truncated due to max_tokens' }),
      [],
    ],
    [
      'a request on the side after a long answer',
      (log) => log.say(100, 9000, 'Done.').event('api_error', { prompt_id: 'side-query:title' }),
      [],
    ],
  ])('%s', async (_, play, expected) => expect(verdicts(await only(play(qwen().prompt())))).toEqual(expected))

  test('a resend is another attempt; a continuation is a step after an inferred input', async () => {
    const log = qwen().prompt().say(100, 9000, 'So').say(100, 9000, 'So').say(9200, 20, 'on.')
    const [{ steps: rows }] = (await steps([fileWith(log.text)])).sessions
    expect(rows.map(({ step, attempt }) => `${step}#${attempt}`)).toEqual(['1#1', '1#2', '2#1'])
    expect((await eventsOf(log)).slice(2)).toEqual(['max-tokens', 'continuation, inferred', 'stop', 'end completed'])
  })

  test('a stall has the silence that its error names', async () => {
    const error_message = 'No stream activity for 1500ms after 3 chunks'
    const log = qwen().prompt().event('api_error', { error_type: 'StreamInactivityTimeoutError', error_message })
    expect(await only(log)).toMatchObject({
      outcome: 'error',
      findings: [{ kind: 'stall', silence: { ms: 1500, where: 'mid-stream' }, outputTokens: null }],
    })
  })

  test('a response that the harness rejected still counts', async () => {
    const log = qwen().prompt().event('api_response', { input_token_count: 100, output_token_count: 7 })
    expect(await only(log.say(100, 5, 'Done.'))).toMatchObject({ responses: 2, outputTokens: 12 })
  })

  test("a subagent's usage counts once, and what only its parent logged is not lost", async () => {
    const inChild = (prompt, output) => {
      return { subagent_id: 'kid', prompt_id: 'q#kid#0', input_token_count: prompt, output_token_count: output }
    }
    const parent = qwen().prompt().say(100, 60, ['p', 'agent', {}])
    parent.event('api_response', inChild(90, 64_000)).event('api_response', inChild(64_100, 5))
    parent.result('p').say(200, 6, 'Done.')
    const child = qwen({ isSidechain: true, agentId: 'kid' })
      .prompt()
      .say(64_100, 5)
      .say(0, null, ['a', 'read_file', {}])
    const folder = scratch()
    fileWith(parent.text, 'chats/q-1.jsonl', folder)
    fileWith(child.result('a').text, 'subagents/q-1/agent-kid.jsonl', folder)
    fileWith('{"description":"Summarise"}', 'subagents/q-1/agent-kid.meta.json', folder)
    const { totals, sessions } = await census([folder])
    expect(totals).toMatchObject({ responses: 4, outputTokens: 64_071 })
    expect(sessions).toMatchObject([
      { id: 'kid', label: 'Summarise', parent: 'q-1', origin: 'subagent', findings: [] },
      { id: 'q-1', outcome: 'completed', findings: [{ kind: 'output-cap', step: null }] },
    ])
  })

  test('a fork counts only its own history', async () => {
    const fork = qwen({ sessionId: 'q-2' })
    fork.lines = refusedWrite().lines.map((line) => ({ ...line, sessionId: 'q-2', forkedFrom: { sessionId: 'q-1' } }))
    const session = await only(fork.prompt().say(6000, 9, 'Again.'))
    expect(session).toMatchObject({ id: 'q-2', parent: 'q-1', origin: 'fork', outputTokens: 9, findings: [] })
  })
})

const RECORDED = join(ROOT, '../shared/corpus/qwen-logs')

test.skipIf(!existsSync(RECORDED))("qwen-code's own logs give what the scripted model did", async () => {
  const names = readdirSync(RECORDED).filter((name) => name !== 'README.md')
  expect(names.length).toBeGreaterThan(6)
  for (const name of names) {
    const { responses, observed } = JSON.parse(readFileSync(join(RECORDED, `../qwen-oracle/${name}.json`), 'utf8'))
    const served = responses.slice(0, observed.requests.length)
    const { totals, sessions } = await census([join(RECORDED, name)])
    const cuts = sessions.flatMap(({ findings }) => findings).filter(({ kind }) => kind === 'output-cap')
    const refused = cuts.flatMap(({ calls }) => calls).filter(({ executed }) => !executed)
    expect([name, cuts.length, totals.stalls, totals.outputTokens, refused.map(({ id }) => id)]).toEqual([
      name,
      served.filter(({ end }) => end === 'length').length,
      observed.streamErrors.length,
      served.reduce((sum, { usage }) => sum + (usage?.completion_tokens ?? 0), 0),
      observed.tools.filter(({ outcome }) => outcome === 'rejected-truncated').map(({ id }) => id),
    ])
  }
})

const CAP_ERROR = 'API Error: the response exceeded the 8000 output token maximum.'
const RESUME = ['Output token limit hit. Go on.', { isMeta: true }]
const unparsed = (raw, len = raw.length) => ['a', 'Write', { __unparsedToolInput: { raw, len } }]
const RAW = '{"file_path":"a.ts","content":"const'
const cutWrite = (envelope = {}, len = RAW.length) =>
  claude(envelope)
    .prompt()
    .request(8000)
    .say('max_tokens', 8000, 'Writing.', unparsed(RAW, len))
    .result('a', 'InputValidationError', true)
    .say('tool_use', 60, ['b', 'Write', FILE])
    .result('b')
    .say('end_turn', 5, 'Done.')

describe('Claude Code', () => {
  test('the lines of one response are one attempt, with the cap of its request', async () => {
    const session = await only(cutWrite())
    expect(session).toMatchObject({ harness: 'claude-code', outcome: 'completed', responses: 3, outputTokens: 8065 })
    expect(session.findings).toMatchObject([{ kind: 'output-cap', inferredFrom: [], cap: 8000, promptTokens: 1000 }])
    expect(session.findings[0].calls).toMatchObject([{ path: 'a.ts', streamedChars: 5, delivery: 'recovered' }])
  })

  test('the size of a call that the log shortened is unknown', async () => {
    expect((await only(cutWrite({}, 30_000))).findings[0].calls).toMatchObject([{ path: 'a.ts', streamedChars: null }])
  })

  const thinking = { type: 'thinking', thinking: 'Hmm.' }
  test.each([
    ['a stop reason, then the error', (log) => log.say('max_tokens', 8000, 'So').error(CAP_ERROR), ['output-cap']],
    [
      'no stop reason, then the error',
      (log) => log.say(null, [1, 8000], thinking, 'So').error(CAP_ERROR),
      ['output-cap'],
    ],
    ['a placeholder count', (log) => log.say(null, 1, 'So').error(CAP_ERROR), ['output-cap usage-not-logged']],
    ['two errors alone', (log) => log.error(CAP_ERROR).error(CAP_ERROR), Array(2).fill('output-cap usage-not-logged')],
    ['a message to resume, alone', (log) => log.request(8000).prompt(...RESUME), ['output-cap usage-not-logged']],
    [
      'the error and that message',
      (log) =>
        log
          .say(null, 8000, 'So')
          .error(CAP_ERROR)
          .prompt(...RESUME),
      ['output-cap'],
    ],
    ['a full window', (log) => log.say('model_context_window_exceeded', 300, 'So'), ['window-filled']],
    ['quoted errors', (log) => log.prompt(CAP_ERROR).prompt(RESUME[0]).say(null, 9, CAP_ERROR), []],
    ['an overflow', (log) => log.error('Prompt is too long'), ['context-window-exceeded overflow-wording']],
    ['a rate limit', (log) => log.error('Limit reached', { error: 'rate_limit' }), ['rate-limited']],
    ['a retry', (log) => log.add({ type: 'system', subtype: 'api_error', error: { status: 529 } }), ['server-error']],
    ['a broken stream', (log) => log.say(null, 1, 'So').error('Connection lost'), ['connection-dropped error-wording']],
    ['an interrupt', (log) => log.say(null, 1, thinking).prompt('[Request interrupted by user]'), ['cancelled']],
    ['a live response', (log) => log.say(null, 1, thinking), ['unfinished']],
    ['bad JSON below the cap', (log) => log.request(8000).say('tool_use', 9, unparsed(RAW)), ['malformed-arguments']],
  ])('%s', async (_, play, expected) => expect(verdicts(await only(play(claude().prompt())))).toEqual(expected))

  test('a call that an older release emptied is not complete; one that ran is', async () => {
    const log = claude().prompt().say('max_tokens', 8000, ['a', 'Write', FILE]).result('a')
    log
      .say(null, 8000, ['b', 'Write', { file_path: 'b.ts' }])
      .result('b', 'InputValidationError', true)
      .error(CAP_ERROR)
    expect((await only(log)).findings.flatMap(({ calls }) => calls)).toMatchObject([
      { complete: true, delivery: null },
      { complete: false, path: 'b.ts', delivery: 'lost' },
    ])
  })

  test('turns, continuations and news of a child reach the sink; a local command opens no turn', async () => {
    const log = claude()
      .prompt()
      .say('max_tokens', 8000, 'So')
      .prompt(...RESUME)
      .say('end_turn', 5, 'on.')
    log.prompt('<task-notification><task-id>kid</task-id></task-notification>').say('end_turn', 5, 'Good.')
    expect(
      (await eventsOf(log.prompt('<command-name>/exit</command-name>'))).join('; ').split(/(?<=completed); /),
    ).toEqual([
      'user; max-tokens; continuation; stop; end completed',
      'settled kid; subagent-settled; stop; end completed',
      'command',
    ])
    expect((await only(log)).outcome).toBe('completed')
  })

  test.each([
    ['unmarked', {}],
    ['marked on each response', { requestSessionId: 'c-1' }],
    ['under the old id', { sessionId: 'c-1' }],
  ])('history that a fork copied, %s, counts once', async (_, mark) => {
    const first = cutWrite()
    const fork = Object.assign(claude({ sessionId: 'c-2' }), { now: first.now })
    fork.lines = first.lines.map((line) => ({ ...line, sessionId: 'c-2', ...(line.message ? mark : {}) }))
    const { totals, sessions } = await read(fork.prompt().say('end_turn', 7, 'Again.'), first)
    expect(totals).toMatchObject({ sessions: 2, maxTokens: 1, outputTokens: 8072 })
    expect(sessions[1]).toMatchObject({ id: 'c-2', parent: 'c-1', origin: 'fork', responses: 1 })
  })

  test("a subagent's replay of its parent's response counts once", async () => {
    const parent = claude().prompt().say('tool_use', 60, ['p', 'Agent', {}])
    const child = claude({ isSidechain: true, agentId: 'kid' }).add({
      type: 'assistant',
      message: parent.lines[1].message,
    })
    expect((await read(child.prompt().say('end_turn', 7, 'Done.'), parent)).totals.outputTokens).toBe(67)
  })

  test("a subagent's lines in its parent's file count, and start no turn", async () => {
    const log = claude().prompt().say('tool_use', 60, ['p', 'Task', {}])
    log.lines.push(...claude({ isSidechain: true }).prompt().say('max_tokens', 8000, 'So').lines)
    const session = await only(log.result('p').say('end_turn', 5, 'Done.'))
    expect(session).toMatchObject({ outputTokens: 8065, outcome: 'completed', findings: [{ turn: 1, step: null }] })
  })
})

describe.each([
  ['qwen-code', refusedWrite()],
  ['claude-code', cutWrite()],
])('a %s log', (name, log) => {
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value
  test.each([
    ['with a BOM, CRLF and blank lines', `\uFEFF${log.text.replaceAll('\n', '\r\n\r\n')}`],
    ['reordered and pretty-printed', log.lines.map((line) => JSON.stringify(line, reversed, 2)).join('\n')],
    ['after records that name no writer', `${'{"type":"summary"}\n'.repeat(50)}${log.text}`],
    ['with its numbers as text', log.text.replace(/(?<=(?:Count|_count|_tokens|_ms)":)\d+/g, '"$&"')],
    ['written twice', log.text + log.text],
    ['compressed', compressBatches([log.text])],
  ])('%s gives the same census', async (_, content) => {
    const result = await census([fileWith(await content, 'bug.txt')])
    expect(portable(result, ['file', 'line'])).toEqual(portable(await read(log), ['file', 'line']))
  })

  test('is damaged by a bad line, even the first, and only torn when it stops short', async () => {
    const severities = async (text) => (await read({ text })).problems.map(({ severity }) => severity)
    expect(await severities(log.text.slice(0, -9))).toEqual(['note'])
    expect(await severities(log.text.slice(9))).toEqual(['damaged'])
    expect(await severities(log.text.replace('\n', '\njunk\n'))).toEqual(['damaged'])
  })

  test('is refused when another session follows it in the file', async () => {
    const other = (name === 'qwen-code' ? qwen : claude)({ sessionId: 'other' }).prompt()
    await expect(read({ text: log.text + other.text })).rejects.toThrow(/starts a second session/)
  })
})

test('--harness picks the home and filters given paths; an id is found in any home', () => {
  const HOME = scratch()
  fileWith(refusedWrite().text, '.qwen/projects/p/chats/q-1.jsonl', HOME)
  fileWith(cutWrite().text, '.config/claude/projects/p/c-1.jsonl', HOME)
  fileWith(cutWrite({ sessionId: 'quoted' }).text, '.config/claude/projects/p/c-1/tool-results/a.txt', HOME)
  fileWith(textOf(started({ id: 'd-1' }).respond(DONE)), 'elsewhere/session.v3.jsonl', HOME)
  const run = (args, env = {}) => cli([...args, '--json'], { env: { HOME, ...env } })
  const ids = (...args) => JSON.parse(run(...args).stdout).sessions.map(({ id }) => id)
  expect(ids(['census', '--harness', 'qwen-code'])).toEqual(['q-1'])
  expect(ids(['census', '--harness', 'claude-code'])).toEqual(['c-1'])
  expect(ids(['census', '--harness', 'qwen-code'], { HOME: scratch(), QWEN_HOME: join(HOME, '.qwen') })).toEqual([
    'q-1',
  ])
  expect(ids(['census', HOME]).sort()).toEqual(['c-1', 'd-1', 'q-1'])
  expect(ids(['census', HOME, '--harness', 'dsh'])).toEqual(['d-1'])
  expect(ids(['steps', 'c-'])).toEqual(['c-1'])
  expect(run(['inspect', 'c-', '--harness', 'qwen-code']).status).toBe(2)
  expect(run(['census']).stderr).toMatch(/--harness qwen-code reads the logs here/)
})
