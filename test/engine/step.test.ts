// One whole response, for a host that runs the tools.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { POLICIES, step } from '../../src/engine/index.js'
import { INPUT, calling, chunkOf, cutting, ending, lineOf, listing, modelOf, says } from './scripted.js'

const CHECKED = {
  ...POLICIES.corrected,
  joins: 'checked',
  maxCallCuts: Infinity,
  maxRequests: 20,
  maxFruitlessRequests: 6,
}
const FILE = listing(40)
const AT = lineOf(FILE, 20) + 9
const cut = (text = FILE.slice(0, AT), more = {}) => cutting('write', { file_path: 'a.js', ...more, content: text })
const write = (content, more = {}) => calling('write', { file_path: 'a.js', ...more, content })
const from = (line) => FILE.slice(lineOf(FILE, line))
const used = (promptTokens, outputTokens) => ({
  type: 'usage',
  usage: { promptTokens, outputTokens, reasoningTokens: null },
})

async function play(script, policy = CHECKED) {
  const sent = []
  const result = await step(INPUT, policy, modelOf(script, sent))
  return { ...result, sent, args: result.calls.map((call) => JSON.parse(call.arguments)) }
}

test('a response that is not cut takes one request', async () => {
  expect(await play([calling('bash', { command: 'ls' })])).toMatchObject({
    outcome: 'completed',
    requests: 1,
    args: [{ command: 'ls' }],
  })
})

test.each([
  ['marked pieces', POLICIES.corrected, write(from(20), { piece: 'last' })],
  ['repeated lines', CHECKED, write(from(18))],
])(
  'with %s, it gives the calls of the first response whole, with their ids, its text, and the usage',
  async (_, policy, rest) => {
    const first = [says('Writing.')[0], chunkOf('bash', { command: 'ls' }), used(100, 8192), ...cut()]
    const result = await play([first, [says('Sorry.')[0], used(9000, 50), ...rest]], policy)
    expect(result).toMatchObject({
      outcome: 'completed',
      text: 'Writing.',
      usage: { promptTokens: 100, outputTokens: 8242 },
    })
    expect(result.args).toEqual([{ command: 'ls' }, { file_path: 'a.js', content: FILE }])
    expect(result.calls.map(({ id }) => id)).toEqual(result.first.calls.map(({ id }) => id))
  },
)

test('a follow-up brings only what was cut, and nothing twice', async () => {
  const [ls, make] = [{ command: 'ls' }, { command: 'make' }]
  const first = [chunkOf('bash', ls), ...cutting('bash', make)]
  const again = [chunkOf('bash', ls), chunkOf('write', { file_path: 'b', content: 'b' }), ...calling('bash', make)]
  expect((await play([first, calling('bash', ls), again])).args).toEqual([ls, make])
})

test('a tail after the finished file does not replace it', async () => {
  const both = [write(from(18))[0], ...write(from(30))]
  expect((await play([cut(), both])).args).toEqual([{ file_path: 'a.js', content: FILE }])
})

test('the call keeps the arguments that streamed, and takes the others but "append" from the rest', async () => {
  const { args } = await play([cut(undefined, { mode: 420 }), write(from(18), { mode: 0, append: true, note: 'n' })])
  expect(args).toEqual([{ file_path: 'a.js', mode: 420, note: 'n', content: FILE }])
})

test('with no text streamed, a file comes in pieces that end in the mark', async () => {
  const pieces = [
    write(`${FILE.slice(0, lineOf(FILE, 15))}<<MORE>>`),
    write(`${FILE.slice(lineOf(FILE, 13), AT)}<<MORE>>\n`),
    write(from(18)),
  ]
  const { args, sent } = await play([[chunkOf('write', '{"file_path":"a.js"'), ending('max-tokens')], ...pieces])
  expect(args).toEqual([{ file_path: 'a.js', content: FILE }])
  expect(sent[1].messages.at(-1).text).toMatch(/at most \d+ characters.*<<MORE>>/)
})

test('a cut after the text needs nothing new', async () => {
  const first = [chunkOf('write', `${JSON.stringify({ content: FILE }).slice(0, -1)},"file_p`), ending('max-tokens')]
  expect((await play([first, write(from(38))])).args).toEqual([{ file_path: 'a.js', content: FILE }])
})

describe.each([
  ['a tail', from(20)],
  ['a copy', FILE.slice(0, AT)],
  ['a copy with a line end', `${FILE.slice(0, AT)}\n`],
  ['a copy with lines left out', FILE.slice(0, lineOf(FILE, 9)) + FILE.slice(lineOf(FILE, 12), lineOf(FILE, 15))],
  ['a rest that echoes the notice', `${from(18)}Your last response was cut at the output limit.`],
  ['a rest that repeats the lines twice', FILE.slice(lineOf(FILE, 18), lineOf(FILE, 20)) + from(18)],
  ['a rewrite that shares only a line', `${listing(1)}end\n`],
])('%s', (_, text) => {
  test('is no progress: six requests are made, and each starts from the same history', async () => {
    const { outcome, args, sent } = await play([cut(), ...Array(9).fill(write(text))])
    expect([outcome, args, sent.map(({ messages }) => messages.length)]).toEqual(['incomplete', [], [1, 3, 3, 3, 3, 3]])
    expect(sent[5].messages.at(-1).text).toBe(sent[2].messages.at(-1).text)
    expect(sent[2].messages.at(-1).text).toMatch(/discarded/)
  })
})

test('a tail that begins as each document of its file does is not taken for a rewrite', async () => {
  const head = `---\n${listing(4, 'head')}`
  const [one, two, three] = ['one', 'two', 'three'].map((name) => head + listing(2, name))
  expect((await play([cut(one + two), write(three)])).args).toEqual([])
})

test('a patch that adds a file is resumed, although its grammar makes the rest a whole patch', async () => {
  const lines = FILE.replace(/^(?=.)/gm, '+')
  const patch = (text) => `*** Begin Patch\n*** Add File: a.js\n${text}*** End Patch\n`
  const plain = (text, reason) => [{ ...chunkOf('apply_patch', text), plain: true }, ending(reason)]
  const first = plain(patch(lines).slice(0, 700), 'max-tokens')
  const middle = plain(patch(`${lines.slice(lineOf(lines, 10), lineOf(lines, 30))}+<<MORE>>\n`), 'tool-calls')
  const copy = plain(patch(lines.slice(0, lineOf(lines, 30))), 'tool-calls')
  const { args } = await play([first, middle, copy, plain(patch(lines.slice(lineOf(lines, 27))), 'tool-calls')])
  expect(args).toEqual([{ input: patch(lines) }])
})

test('wherever each follow-up starts and stops, the file is right or absent, within 20 requests', async () => {
  const rows = listing(5) + '[0, 0, 0, 0, 0, 0, 0, 0],\n'.repeat(30) + listing(9, 'quay')
  const move = fc.record({
    back: fc.oneof(fc.constant('quote'), fc.integer({ min: -3, max: 30 })),
    chars: fc.option(fc.nat(900)),
  })
  const outcomes = { completed: 0, incomplete: 0 }
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(FILE, rows),
      // Within the first line, what is kept is also how every other line begins.
      fc.integer({ min: 40, max: 1200 }),
      fc.array(move, { maxLength: 6 }),
      async (file, at, moves) => {
        let reached = at
        const next =
          ({ back, chars }) =>
          ({ text, notice }) => {
            const line = file.slice(0, notice.stagedChars).split('\n').length - 1
            const quote = text.slice(text.indexOf('\n\n') + 2)
            const start = back === 'quote' ? notice.stagedChars - quote.length : lineOf(file, Math.max(0, line - back))
            reached = Math.min(file.length - 1, reached + (chars ?? 0))
            return chars === null ? write(file.slice(start)) : cut(file.slice(start, reached))
          }
        const { outcome, args, requests } = await play([cut(file.slice(0, at)), ...moves.map(next)])
        outcomes[outcome]++
        expect(args).toEqual(outcome === 'completed' ? [{ file_path: 'a.js', content: file }] : [])
        expect(requests).toBeLessThanOrEqual(20)
      },
    ),
    { numRuns: 1500 },
  )
  expect(Math.min(outcomes.completed, outcomes.incomplete)).toBeGreaterThan(200)
})
