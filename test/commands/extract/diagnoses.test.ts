// An extract keeps every diagnosis and delivery, and its filler causes none. All logs are synthetic.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { RULES } from '../../../src/diagnoses/index.js'
import { explain } from '../../../src/index.js'
import { CANARY, LEAKS } from '../../support/canary.js'
import { callsOf, copy, findingsIn } from '../../support/copy.js'
import { CAP, DONE, bash, childOf, code, cut, cutWrite, homeWith, started } from '../../support/helpers.js'
import { unclosed, write } from '../../support/helpers.js'

const numRuns = Number(process.env.RUNS ?? 40)
const namesOf = (findings) => findings.flatMap(({ kind, diagnoses }) => [kind, ...diagnoses])
const times = (count, script, log = started()) => Array.from({ length: count }).reduce((at) => at.respond(script), log)
const once = (script, options) => started(options).respond(script)
const failure = (code, message, status) => ({ finish: { code, message: `${CANARY} ${message} 77441199`, status } })
const refusal = (message, status = 400) => failure('INVALID_REQUEST', message, status)
const length = (promptTokens, outputTokens) => ({ ...cut(), text: code(400), usage: { promptTokens, outputTokens } })
const masked = { calls: [unclosed(write('a.ts', code(5000)))], usage: { outputTokens: CAP } }
const flowing = { ...failure('TRANSPORT', 'terminated'), text: code(2000), msPerToken: 50, ttftMs: 100 }
const idle = { ...failure('TIMEOUT', 'stream idle timeout after 2000ms'), silenceMs: 2000 }
const compactions = (error, count) =>
  Array.from({ length: count }).reduce((log) => log.event('compaction/end', { turn: 1, error }), started())
const tag = (name, rest, body) => `<${name}${rest}>${body}</${name}>`
const LOOP = `${CANARY} looks at the "file" again.\n`.repeat(200)

/** Reads the copy back, and gives the findings that it shares with the log. */
async function sameFindings(...logs) {
  const { out, text, differences } = await copy(await homeWith(...logs))
  expect(differences).toEqual([])
  expect(text).not.toMatch(LEAKS)
  return findingsIn(out)
}

const EXAMPLES = {
  'output-cap': once(failure('PI_AI_ERROR', 'finish_reason: max_output_tokens')),
  'window-filled': once(failure('MALFORMED_RESPONSE', 'unsupported stop reason model_context_window_exceeded')),
  'server-cap': once(length(5000, 1024)),
  'masked-truncation': once({ ...failure('MALFORMED_RESPONSE', 'without settled blocks'), text: code(3000) }),
  'call-as-text': once({ text: tag('invoke', ' name="bash"', tag('parameter', ' name="command"', CANARY)) }),
  'nameless-call': once({ calls: [{ ...bash(CANARY), name: '', id: '', failed: true }] }),
  'malformed-arguments': once({
    ...failure('MALFORMED_RESPONSE', 'tool input is invalid'),
    calls: [unclosed(bash('a'))],
  }),
  stall: once(idle),
  'empty-response': once({ reasoning: CANARY, text: ' \n' }),
  pause: once({ text: code(400), pauseMs: 90_000 }),
  'context-window-exceeded': once(refusal('tokens in request more than max tokens allowed', 500)),
  'connection-dropped': once(failure('TRANSPORT', 'terminated')),
  'stream-closed': once(failure('STREAM_CLOSED', 'ended')),
  'rate-limited': once(failure('HTTP_429', 'Too many tokens')),
  'server-error': once(failure(`${CANARY}_DOWN`, 'context deadline exceeded', 504)),
  error: once(refusal('Input tokens exceed your monthly limit', 403)),
  cancelled: once({ text: CANARY, finish: 'cancelled' }),
  unfinished: once({ text: CANARY, finish: 'unfinished' }, { version: 0 }),
  'summary-cut': compactions(`${CANARY}: summarization truncated at the token cap`, 1),
  'compaction-loop': compactions(CANARY, 3),
  'reasoning-heavy': once({ ...cut(), reasoning: code(5000) }),
  'unclosed-arguments': times(2, { ...masked, usage: { outputTokens: 700 } }),
  'hidden-window': once(length(693, 75)),
  'cap-refused': once(refusal('Range of max_tokens should be [1, 8192]'), { cap: 256_000 }),
  'broken-history': once(masked).respond(refusal('Failed to parse the call', 500)),
  'empty-history': once({ ...cut(), reasoning: code(5000), text: '\n\n' }).respond(refusal('content must be set')),
  // As text it is too small. It is its bytes that count.
  'huge-result': once({ calls: [bash('cat', { result: '汉字\n'.repeat(12_000) })] }).respond(
    refusal('maximum context length is 100000 tokens'),
  ),
  'cap-fills-window': once({ calls: [bash('ls')], usage: { promptTokens: 60_000 } }, { cap: 90_000 }).respond(
    refusal('maximum context length is 100000 tokens (22400 in the messages)'),
  ),
  'held-arguments': once({ ...idle, calls: [{ name: 'write', args: `{"file_path":"${CANARY}.ts"` }] }),
  'broke-while-flowing': once(flowing),
  'time-limit': times(3, flowing),
  repetition: once({ ...cut(), reasoning: code(900) + LOOP }),
}

const NOT_IN_DSH_LOGS = ['cut-unlogged']
const NAMES = RULES.map(({ kind, name }) => name ?? kind).filter((rule) => !NOT_IN_DSH_LOGS.includes(rule))

test.each(NAMES)('%s has an example here, which its copy shows', async (rule) => {
  expect(EXAMPLES).toHaveProperty(rule)
  expect(namesOf(await sameFindings(EXAMPLES[rule]))).toContain(rule)
})

test('the limit that an error names is kept, and no other number', async () => {
  const log = once(refusal('max_tokens is too large: 256000, at most 16384, for project 999999'), { cap: 256_000 })
  const [finding] = await sameFindings(log)
  expect(explain(finding).remedy).toContain('16,384')
  expect(finding.failure.message).not.toContain('999999')
})

test('an error keeps its diagnosis, whatever stands around its words', () => {
  const words = fc.constantFrom(
    ...`max_tokens|too large|8192|> 64000|maximum|prompt tokens|exceed|quota|per day|context size|(900 tokens|输入|过长|余额|
      |json|empty|finish reason: |length|${CANARY}|${CANARY}|青岚|.|-|_`.split('|'),
  )
  const message = fc
    .tuple(fc.array(words, { maxLength: 8 }), fc.constantFrom(' ', ' ', ''))
    .map(([all, gap]) => all.join(gap))
  const property = fc.asyncProperty(fc.array(message, { minLength: 6 }), async (messages) => {
    const log = messages.reduce(
      (at, text, index) =>
        at.respond({ finish: { code: 'UNKNOWN', message: text, status: [400, 500, undefined][index % 3] } }),
      once({ ...cut(), reasoning: 'Hm.' }, { cap: 256_000 }),
    )
    for (const { failure } of await sameFindings(log)) expect(failure?.message ?? '').not.toMatch(/青|岚/)
  })
  return fc.assert(property, { numRuns })
})

const escapeAll = (json) => json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
const piece = fc
  .array(fc.constantFrom('"', '\\', '\n', ' ', '汉', '😀', '.', CANARY, 'ab', '}', '```'), {
    minLength: 1,
    maxLength: 8,
  })
  .map((parts) => parts.join(''))

describe('repetition', () => {
  test('is kept exactly when the log has it, wherever the cut falls', () => {
    const forms = fc.constantFrom(
      (text, less) => ({ reasoning: text.slice(0, -less) }),
      (text, less) => ({ text: text.slice(0, -less) }),
      (text, less) => ({
        calls: [{ name: 'write', args: JSON.stringify(write('a.ts', text).args).slice(0, -less - 2) }],
      }),
      (text, less) => ({
        calls: [{ name: 'bash', args: escapeAll(JSON.stringify({ command: text })).slice(0, -less - 2) }],
      }),
      (text, less) => ({ calls: [{ name: 'write', args: `{"content":"\n${text}`.slice(0, -less) }] }),
      (text, less) => ({ text: `<function=write>\n<parameter=content>\n${text.slice(0, -less)}` }),
    )
    const script = fc
      .tuple(forms, piece, fc.constantFrom(0, 300, 1500, 2500), fc.integer({ min: 1, max: 30 }))
      .map(([form, part, before, less]) => ({
        ...cut(),
        ...form(code(before).replaceAll('"', ' ') + ''.padEnd(2000, part), less),
      }))
    const found = new Set()
    const property = fc.asyncProperty(fc.array(script, { minLength: 4, maxLength: 4 }), async (scripts) => {
      const findings = await sameFindings(scripts.reduce((log, one) => log.respond(one), started()))
      for (const { diagnoses } of findings) found.add(diagnoses.includes('repetition'))
    })
    return fc.assert(property, { numRuns }).then(() => expect(found.size).toBe(2))
  })

  test('of whole values is kept', async () => {
    const args = JSON.stringify({ edits: Array(200).fill({ old: CANARY, count: 123 }) })
    for (const less of [5, 12, 16, 25])
      expect(namesOf(await sameFindings(once(cut({ name: 'deploy', args: args.slice(0, -less) }))))).toContain(
        'repetition',
      )
  })

  test('is never caused by filler, however long', async () => {
    const text = code(30_000)
    const log = once({ ...cut(), text })
      .respond({ ...cut(), reasoning: text })
      .respond(cutWrite('a.ts', 30_000))
    expect(namesOf(await sameFindings(log))).not.toContain('repetition')
  })
})

describe('a call in markup', () => {
  const elements = (prefix) => (name, args) =>
    tag(
      `${prefix}invoke`,
      ` name="${name}"`,
      Object.entries(args)
        .map(([key, value]) => `\n${tag(`${prefix}parameter`, ` name="${key}" of="${CANARY}"`, value)}`)
        .join(''),
    )
  const FORMS = [
    elements('｜DSML｜'),
    elements(`${CANARY}:`),
    (name, args) =>
      tag(
        'function',
        `=${name}`,
        Object.entries(args)
          .map(([key, value]) => tag('parameter', `=${key}`, `\n${value}\n`))
          .join('\n'),
      ),
    (name, args) => tag('tool_call', '', JSON.stringify({ name, arguments: args })),
    (name, args) => tag('tool_call', '', JSON.stringify({ arguments: JSON.stringify(args), name, [CANARY]: CANARY })),
  ]

  test('keeps its name, sizes and delivery, wherever the cut falls', () => {
    const calls = fc.constantFrom(
      write(`src/${CANARY}.ts`, code(60)),
      bash(`make ${CANARY}`),
      { name: `mcp__${CANARY}`, args: { [CANARY]: CANARY, path: `${CANARY}.md` } },
      { name: 'go', args: {} },
    )
    const some = fc.array(calls, { minLength: 1, maxLength: 2 })
    const before = fc.constantFrom('', `I will ${CANARY}.\n\n`, '好。', `${CANARY}\n  `)
    const response = fc.tuple(fc.constantFrom(...FORMS), some, before, fc.nat(200)).map(([form, all, start, less]) => {
      const text = start + all.map(({ name, args }) => form(name, args)).join('\n')
      return { ...cut(), reasoning: code(100), text: text.slice(0, Math.max(1, text.length - less)) }
    })
    const property = fc.asyncProperty(fc.array(response, { minLength: 3 }), some, async (responses, later) => {
      const log = responses.reduce((at, one) => at.respond(one), started()).respond({ calls: later })
      expect(await sameFindings(log)).toHaveLength(responses.length)
    })
    return fc.assert(property, { numRuns })
  })

  test('keeps its dialect, and is made good by the same call', async () => {
    const log = once({ ...cut(), text: FORMS[0]('bash', { command: 'make' }) }).respond({ calls: [bash('make')] })
    const { text, out } = await copy(await homeWith(log))
    expect(text).toContain('<｜DSML｜invoke name=\\"bash\\">')
    expect(await callsOf(out)).toMatchObject([{ name: 'bash', delivery: 'recovered' }])
  })
})

describe('a delivery', () => {
  const deliveries = async (...logs) =>
    (await sameFindings(...logs)).flatMap(({ calls }) => calls.map((call) => call.delivery))

  test.each([
    ['unknown', { result: `no table ${CANARY}\n[exit code: 1]\n` }],
    ['unknown', { result: `${CANARY}\n[killed by signal: ${CANARY}]` }],
    ['unknown', { result: `started background job ${CANARY}` }],
    ['unknown', { args: { command: 'make', run_in_background: true } }],
    ['unknown', { args: { command: 'make', workdir: CANARY } }],
    ['recovered', { args: { command: 'make', workdir: '/srv/app/' } }],
    ['recovered', { result: `[exit code: 1]\n${CANARY}\n[exit code: 0]` }],
  ])('of a command stays %s after a rerun with %j', async (delivery, more) => {
    expect(await deliveries(once(cut(bash('make'))).respond({ calls: [bash('make', more)] }))).toEqual([delivery])
  })

  test.each([code(5000), code(300) + LOOP, LOOP])(
    'stays partial just if a write is the start of what streamed (%#)',
    async (text) => {
      const dropped = (more) => cut(unclosed(write('a.ts', text + more)))
      const start = text.slice(0, 4000)
      for (const [later, delivery] of [
        [`${start}\n\n`, 'partial'],
        [`${start}!`, 'recovered'],
      ]) {
        // The parent's log is copied first, and its write comes last.
        const parent = started()
        const child = childOf(parent).respond(dropped('')).respond(dropped(text)).endTurn()
        parent.wait(1e7).respond({ calls: [write('./a.ts', later)] })
        expect((await deliveries(parent, child))[0]).toBe(delivery)
      }
    },
  )

  test('that rests on a relative brings the family in, and no other does', async () => {
    for (const [path, added] of [
      ['src/a.ts', 1],
      ['b.ts', 0],
    ]) {
      const parent = started()
      const child = childOf(parent).respond(cutWrite()).endTurn()
      parent.wait(1e6).respond({ calls: [write(path, code(5000))] })
      const result = await copy(child.options.id, { in: [await homeWith(parent, child)] })
      expect([result.added.length, result.copies.length]).toEqual([added, added + 1])
      expect(await callsOf(result.out)).toMatchObject([{ delivery: added ? 'recovered' : 'lost' }])
    }
  })
})

test.each([
  [`Your ${CANARY} call was cut short.`, 'calls-kept'],
  [`If your ${CANARY} call is cut, try again.`, 'cut-call-unrecorded'],
  [`Tool output was truncated at the token limit of ${CANARY}.`, 'cut-call-unrecorded'],
])('the notice %j leaves %s, as a message and as a result', async (notice, reason) => {
  const call = unclosed(write('a.ts'))
  const told = once(cut(call)).input(notice, { kind: 'plugin', plugin: CANARY })
  for (const log of [told, once({ ...masked, calls: [{ ...call, failed: true, result: notice }] })]) {
    const { original, differences, text } = await copy(await homeWith(log.respond(DONE).endTurn()))
    expect([original.results[0].reason, differences]).toEqual([reason, []])
    expect(text).not.toMatch(LEAKS)
  }
})
