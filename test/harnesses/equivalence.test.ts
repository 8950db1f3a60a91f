// The tuned reader against a full parse of every line, on logs whose text imitates the log's own syntax.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Random } from '../../fixtures/random.js'
import { census, replay, steps } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { CAP, fileWith, scratch, session } from '../support/helpers.js'
import { countingRows, parsingEverything } from '../support/reading.js'

const USAGE = { type: 'chunk', time: 1, chunk: { type: 'usage', usage: { inputTokens: 1, outputTokens: 7777 } } }
const FINISH = (kind) => ({ type: 'chunk', time: 1, chunk: { type: 'finish', reason: { kind } } })

const LOOKALIKES = [
  `${JSON.stringify([USAGE, FINISH('max-tokens')])}},"surfaceOp":"append"}`,
  `${JSON.stringify([USAGE, FINISH('stop')])}},"surfaceOp":"append"}`,
  '\n{"type":"turn/end","seq":3,"time":4,"data":{"turn":1,"reason":{"kind":"max-tokens"}}}\n',
  '{"type":"text-chunks","time0":1,"index":0,"dt":[59000,59000,59000],"texts":["a"]}',
  '{"type":"text","text":"x"}],"source":{',
  '],"isError":false}',
  '"isError":true',
  '"kind":"subagent-settled"',
  '"',
  '\\',
  '\\"',
  '","',
  '"]',
  '}',
  ' ',
  '\n',
  '\u3000',
  'Error',
  '-settled',
  '中文😀',
  '\ud83d',
  'Done.',
  '```',
]

const text = fc.array(fc.constantFrom(...LOOKALIKES), { maxLength: 4 }).map((parts) => parts.join(''))
const sometimes = (arbitrary, freq = 4) =>
  fc.oneof({ arbitrary, weight: 1 }, { arbitrary: fc.constant(undefined), weight: freq })

const call = fc
  .record({
    name: fc.constantFrom('write', 'write', 'edit', 'bash', 'read', 'odd "tool"'),
    id: sometimes(text),
    path: fc.constantFrom('a.ts', './a.ts', 'b.ts'),
    content: text,
    keep: sometimes(fc.nat(60), 2),
    result: text,
    failed: sometimes(fc.constant(true)),
  })
  .map(({ path, content, keep, ...rest }) => {
    const args = JSON.stringify({ file_path: path, content, command: content })
    return { ...rest, args: args.slice(0, keep) }
  })

const response = fc.record({
  reasoning: text,
  text,
  calls: fc.array(call, { maxLength: 2 }),
  finish: sometimes(
    fc.oneof(
      fc.constantFrom('max-tokens', 'max-tokens', 'stop', 'cancelled'),
      fc.record({ code: fc.constantFrom('TIMEOUT', 'TRANSPORT', 'SERVER'), message: text }),
    ),
    1,
  ),
  usage: fc.option(fc.record({ outputTokens: fc.constantFrom(5, CAP - 10, CAP) }), { freq: 8 }),
  msPerToken: fc.constantFrom(10, 10, 2000),
  pauseMs: sometimes(fc.constantFrom(50_000, 70_000)),
  silenceMs: sometimes(fc.constant(70_000), 8),
})

/** Ways in which real writers depart from the plainest form, with lookalikes as real JSON at other depths. */
const QUIRKS = [
  (event) => event,
  (event) =>
    event.type === 'tool/result' ? { ...event, data: { ...event.data, meta: { a: [], isError: true } } } : event,
  (event) =>
    event.type === 'tool/result' ? { ...event, data: { ...event.data, meta: { a: [], isError: false } } } : event,
  (event) => {
    const finish = event.data?.stream?.at(-1)?.chunk
    if (finish?.type === 'finish')
      finish.replayState = { stream: [USAGE, FINISH('stop')], block: { type: 'text', text: 'x' } }
    return event
  },
  (event) => (event.data ? { ...event, data: Object.fromEntries(Object.entries(event.data).reverse()) } : event),
  ({ surfaceOp, ...event }) => ({ ...event, surfaceOp, ignorable: true }),
]

const script = fc.record({
  version: fc.constantFrom(0, 2, 3, 4),
  turns: fc.array(
    fc.record({ prompt: text, responses: fc.array(response, { minLength: 1, maxLength: 4 }), fork: fc.nat(6) }),
    {
      minLength: 1,
      maxLength: 3,
    },
  ),
  quirks: fc.array(fc.nat(QUIRKS.length - 1), { minLength: 1, maxLength: 3 }),
})

/** The log, and its totals as the script gives them. */
function build({ version, turns, quirks }) {
  let log = session({ id: 'log', version, random: new Random(1).next })
  let expected = { responses: 0, outputTokens: 0, lengthFinishes: 0 }
  for (const { prompt, responses, fork } of turns) {
    if (fork === 0) [log, expected] = [log.fork({ id: 'fork' }), { responses: 0, outputTokens: 0, lengthFinishes: 0 }]
    log.startTurn(prompt)
    const cancelled = responses.findIndex(({ finish }) => finish === 'cancelled')
    for (const one of cancelled < 0 ? responses : responses.slice(0, cancelled + 1)) {
      log.respond(one)
      if (typeof one.finish === 'object' || one.finish === 'cancelled') continue
      expected.responses++
      expected.outputTokens += one.usage?.outputTokens ?? 0
      expected.lengthFinishes += Number(one.finish === 'max-tokens')
    }
    log.endTurn(cancelled < 0 ? undefined : 'aborted')
  }
  let line = 0
  const quirky = (json) => JSON.stringify(QUIRKS[quirks[line++ % quirks.length]](JSON.parse(json)))
  return { batches: log.batches.map((batch) => batch.replace(/[^\n]+/g, quirky)), expected }
}

test('skimming gives what parsing everything gives, and what the script wrote', async () => {
  const folder = scratch()
  const kinds = new Set()
  let [rows, skimmed] = [0, 0]
  await fc.assert(
    fc.asyncProperty(script, async (generated) => {
      const { batches, expected } = build(generated)
      const paths = [fileWith(await compressBatches(batches), 'log', folder)]
      for (const command of [census, steps, replay])
        expect(await command(paths)).toEqual(await parsingEverything(() => command(paths)))
      const { result, ...counted } = await countingRows(() => census(paths))
      const { totals, sessions, problems } = result
      rows += counted.rows
      skimmed += counted.skimmed
      const lengthFinishes = sessions[0].findings.filter(
        ({ kind }) => kind === 'output-cap' || kind === 'server-cap',
      ).length
      expect({ responses: totals.responses, outputTokens: totals.outputTokens ?? 0, lengthFinishes }).toEqual(expected)
      expect(problems).toEqual([])
      for (const { kind } of sessions[0].findings) kinds.add(kind)
    }),
    { numRuns: 400 },
  )
  expect(skimmed).toBeGreaterThan(rows / 4)
  expect([...kinds]).toEqual(
    expect.arrayContaining(['pause', 'stall', 'masked-truncation', 'malformed-arguments', 'empty-response']),
  )
})

test.each([0, 3, 4])('a healthy v%i log is skimmed, and under a twentieth of its rows is parsed', async (version) => {
  const log = session({ version }).startTurn('Do the task.')
  for (let step = 0; step < 60; step++)
    log.respond({ reasoning: 'Let me see.', calls: [{ name: 'bash', args: { command: 'ls' } }] })
  const file = fileWith(await log.respond({ text: 'Done.' }).endTurn().compressed())
  const { rows, skimmed, unparsed } = await countingRows(() => census([file]))
  expect(rows).toBeGreaterThan(300)
  expect(skimmed).toBe(rows)
  expect(unparsed).toBeGreaterThan(rows * 0.95)
})
