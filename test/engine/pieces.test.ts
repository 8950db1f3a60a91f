// The tool gets the intended file or nothing, whatever the model does with its pieces.
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { calling, chunkOf, cutting, ending, lineOf, listing, says, turn } from './scripted.js'

const FILE = listing(40)
const LINE = lineOf(FILE, 20)
const AT = LINE + 9
const cut = (at = AT, more = {}) => cutting('write', { file_path: 'a.js', ...more, content: FILE.slice(0, at) })
const write = (content, more = {}) => calling('write', { file_path: 'a.js', ...more, content })
const rest =
  (more = {}) =>
  (last) =>
    write(FILE.slice(last.notice.stagedChars), { piece: 'last', ...more })
const pathless = cutting('write', { content: FILE.slice(0, AT) })

test('whole lines are kept, and the notice says how the next piece begins', async () => {
  const { sent, written } = await turn([cut(), rest()])
  const { notice, text } = sent[1].messages.at(-1)
  expect([notice.stagedChars, written]).toEqual([LINE, [FILE]])
  expect(text).toContain(`must begin with ${JSON.stringify(FILE.slice(LINE, AT))}`)
  expect(text.endsWith(`${FILE.slice(LINE - 80, LINE)}</tail>`)).toBe(true)
})

describe.each([
  ['an unmarked tail', [cut(), write(FILE.slice(LINE))]],
  ['an unmarked tail under an absolute path', [cut(), write(FILE.slice(LINE), { file_path: '/srv/x/../a.js' })]],
  ['an unmarked tail for text with no path', [pathless, write(FILE.slice(LINE))]],
  ['an append for text with no path', [pathless, write(FILE.slice(LINE), { append: true })]],
  ['an unmarked copy of what streamed', [cut(), write(FILE.slice(0, AT))]],
  ['an unmarked file that starts otherwise', [cut(), write('// Later.\n')]],
  ['a piece from the very point of the cut', [cut(), write(FILE.slice(AT), { piece: 'last' })]],
  ['a piece from one line back', [cut(LINE), write(FILE.slice(lineOf(FILE, 19)), { piece: 'last' })]],
  ['a piece from the start', [cut(LINE), write(FILE, { piece: 'last' })]],
  [
    'a piece that lies inside the kept text',
    [cut(LINE), write(FILE.slice(lineOf(FILE, 3), lineOf(FILE, 9)), { piece: 'last' })],
  ],
  ['a last piece with less than had streamed', [cut(), write('', { piece: 'last' })]],
])('%s', (_, script) => {
  test('is refused, and the turn is not completed', async () => {
    expect(await turn(script)).toMatchObject({ outcome: 'incomplete', written: [] })
  })

  test('can be put right by doing as the refusal says', async () => {
    expect(await turn([...script, rest()])).toMatchObject({ outcome: 'completed', written: [FILE] })
  })
})

test('a piece that follows a refused one has to show that it leaves no gap', async () => {
  const middle = lineOf(FILE, 30)
  const script = [
    cut(LINE),
    write(FILE.slice(LINE, middle), { piece: 2 }),
    write(FILE.slice(middle), { piece: 'last' }),
  ]
  expect((await turn(script, { policy: { maxCallCuts: 9 } })).written).toEqual([])
})

test.each([
  ['a cut in the text', cut()],
  ['a cut before the path', pathless],
  ['a cut after the text', [chunkOf('write', JSON.stringify({ content: FILE }).slice(0, -1)), ending('max-tokens')]],
])('the whole file is taken with no mark after %s', async (_, first) => {
  expect(await turn([first, write(FILE)])).toMatchObject({ outcome: 'completed', written: [FILE] })
})

test('a file of the same name in another folder is written as it is', async () => {
  const { disk } = await turn([cut(), write('other', { file_path: 'lib/a.js' })])
  expect(disk).toEqual({ 'lib/a.js': 'other' })
})

test('a tail in the next turn is refused, and the file can be finished there', async () => {
  const earlier = JSON.parse(JSON.stringify((await turn([cut()])).messages))
  const input = { messages: [...earlier, { role: 'user', text: 'Go on.' }] }
  expect(await turn([says('Hello.')], { input })).toMatchObject({ outcome: 'completed' })
  expect(await turn([write(FILE.slice(LINE))], { input })).toMatchObject({ outcome: 'incomplete', written: [] })
  expect(await turn([write(FILE.slice(LINE)), rest()], { input })).toMatchObject({
    outcome: 'completed',
    written: [FILE],
  })
})

describe('a cut append never loses what the file held', () => {
  const play = (...script) => turn(script, { disk: { 'a.js': 'old\n' } })

  test.each([
    ['the whole text', write(FILE)],
    ['a fresh start', write(FILE, { piece: 'first' })],
  ])('%s without "append" is asked which it means', async (_, next) => {
    const { written, sent } = await play(cut(AT, { append: true }), next)
    expect([written, sent[2].messages.at(-1).text]).toEqual([[], expect.stringContaining('Set "append"')])
  })

  test('its rest needs no "append"', async () => {
    expect((await play(cut(AT, { append: true }), rest())).written).toEqual([`old\n${FILE}`])
  })

  test('after an append to the same file, a cut write that never said is asked', async () => {
    const before = calling('write', { file_path: 'a.js', content: 'one\n', append: true })
    expect((await play(before, cut(), rest(), rest({ append: true }))).disk['a.js']).toBe(`old\none\n${FILE}`)
  })
})

test('a write tool that is in no table is told by its name and arguments', async () => {
  const first = cutting('create_file', { path: 'a.js', text: FILE.slice(0, AT) })
  const next = (text) => calling('create_file', { path: 'a.js', text })
  expect((await turn([first, next(FILE.slice(AT)), next(FILE)])).written).toEqual([FILE])
})

test("the input's table names a write tool that nothing else would", async () => {
  const tools = new Map([['put', { kind: 'write', pathKey: 'path', payloadKey: 'text' }]])
  const script = [
    cutting('put', { path: 'a.js', text: FILE.slice(0, AT) }),
    calling('put', { path: 'a.js', text: FILE.slice(AT) }),
  ]
  expect((await turn(script, { input: { tools } })).written).toEqual([])
})

describe('what was cut stays owed', () => {
  const edit = (more) => ({ file_path: 'a.js', old_string: 'x', ...more, new_string: FILE })
  test.each([
    ['an edit', [cutting('edit', edit())], 'incomplete'],
    [
      'an edit, after one of another file',
      [cutting('edit', edit()), calling('edit', edit({ file_path: 'b' }))],
      'incomplete',
    ],
    [
      'an edit whose second try fails',
      [cutting('edit', edit()), calling('edit', edit({ old_string: 'absent' }))],
      'incomplete',
    ],
    ['a command', [cutting('bash', { command: 'make' })], 'incomplete'],
    [
      'a write that the server closed with no text',
      [[chunkOf('write', { file_path: 'a' }), ending('max-tokens')]],
      'incomplete',
    ],
    ['but not an edit that is sent again', [cutting('edit', edit()), calling('edit', edit())], 'completed'],
    ['nor a command that is', [cutting('bash', { command: 'make' }), calling('bash', { command: 'ls' })], 'completed'],
    ['nor a read', [cutting('read', { file_path: 'a' })], 'completed'],
  ])('%s', async (_, script, outcome) => {
    expect((await turn(script)).outcome).toBe(outcome)
  })

  test('a last call that parses is cut only if the finish says that it may be', async () => {
    const closed = (more) => turn([[chunkOf('write', { file_path: 'a', content: 'ha' }), ending('max-tokens', more)]])
    expect([(await closed({})).written, (await closed({ cutsLastCall: true })).written]).toEqual([['ha'], []])
  })
})

test('whatever mix of wrong moves the model makes, the tool gets the file or nothing', async () => {
  // Each goes back, stays or loses its mark. None skips text that never streamed, which no exchange could show.
  const move = fc.record({
    from: fc.constantFrom('kept', 'kept', 'start', 'line', 'back'),
    piece: fc.constantFrom('right', 'right', undefined, 'part'),
    lines: fc.integer({ min: 1, max: 40 }),
    cutAt: fc.option(fc.nat(30), { freq: 2 }),
    path: fc.constantFrom('a.js', 'a.js', './a.js'),
  })
  const outcomes = { completed: 0, incomplete: 0 }
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: FILE.length - 1 }),
      fc.array(move, { maxLength: 8 }),
      async (at, moves) => {
        let [kept, reached, isOver] = [0, 0, false]
        const play = (move) => (last) => {
          isOver ||= last.text === 'ok'
          if (isOver) return says('Done.')
          kept = last.notice?.stagedChars ?? reached
          const line = FILE.slice(0, kept).split('\n').length - 1
          const from = { kept, start: 0, line: lineOf(FILE, Math.max(0, line - 1)), back: Math.max(0, kept - 300) }[
            move.from
          ]
          // An unmarked write that starts as the file does and goes further is the file, by the rule.
          const to = move.piece === undefined ? FILE.length : Math.min(FILE.length, lineOf(FILE, line + move.lines))
          const piece = move.piece === 'right' ? (to === FILE.length ? 'last' : 'next') : move.piece
          reached = to
          const args = (end) => ({ piece, file_path: move.path, content: FILE.slice(from, end) })
          return move.cutAt === null ? calling('write', args(to)) : cutting('write', args(to - move.cutAt))
        }
        const { outcome, written } = await turn([cut(at), ...moves.map(play)], { policy: { maxCallCuts: 9 } })
        outcomes[outcome]++
        expect(written).toEqual(outcome === 'completed' ? [FILE] : [])
      },
    ),
    { numRuns: 1500 },
  )
  expect(Math.min(outcomes.completed, outcomes.incomplete)).toBeGreaterThan(200)
})
