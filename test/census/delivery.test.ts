import { describe, expect, test } from 'vitest'
import { census } from '../../src/index.js'
import {
  CAP,
  DONE,
  bash,
  censusOf,
  childOf,
  code,
  cut,
  cutWrite,
  edit,
  fileWith,
  findingsOf,
  homeWith,
  started,
  textOf,
  unclosed,
  write,
} from '../support/helpers.js'

async function after(response, later, options = {}) {
  const log = started(options).respond(response).endTurn().startTurn('Go on.')
  for (const call of later) log.respond({ calls: [call] })
  const [finding] = await findingsOf(log.respond(DONE).endTurn())
  return finding.calls.at(-1)
}

const program = (...dispatches) => ({ name: 'run_code', args: { code: 'await tools.x("src/a.ts")' }, dispatches })

const adding = (text) => ({
  name: 'apply_patch',
  args: { input: `*** Add File: src/a.ts\n${text.replace(/^/gm, '+')}\n` },
})

describe.each([0, 3, 4])('a cut write of src/a.ts in v%i', (version) => {
  test.each([
    ['nothing', [], 'lost'],
    ['a write of the same file, spelled otherwise', [write('/srv/app/lib/../src/a.ts', code(5000))], 'recovered'],
    [
      'a create by the editor tool',
      [{ name: 'str_replace_editor', args: { command: 'create', path: 'src/a.ts', file_text: code(5000) } }],
      'recovered',
    ],
    ['a patch that adds it', [adding(code(5000))], 'recovered'],
    ['a patch that adds a stub', [adding('x')], 'partial'],
    ['a write from code mode', [program(write('src/a.ts', code(5000)))], 'recovered'],
    ['a failed write from code mode', [program({ ...write('src/a.ts', code(5000)), failed: true })], 'lost'],
    ['a failed write', [write('src/a.ts', 'x', { failed: true })], 'lost'],
    ['a write of that name elsewhere', [write('test/a.ts', code(5000))], 'lost'],
    ['only an edit', [edit('src/a.ts', 'a', 'b')], 'unknown'],
    ['a subagent that is asked to write it', [{ name: 'subagent', args: { prompt: 'Write src/a.ts' } }], 'lost'],
    ['an unknown tool given its path', [{ name: 'mcp_put', args: { path: 'src/a.ts' } }], 'unknown'],
    [
      'a generator that names it, then run',
      [write('gen.py', 'open("src/a.ts","w")'), bash('python3 gen.py')],
      'unknown',
    ],
    ['that generator, never run', [write('gen.py', 'open("src/a.ts","w")'), bash('cat gen.py')], 'lost'],
  ])('followed by %s', async (_, later, delivery) => {
    expect((await after(cutWrite(), later, { version })).delivery).toBe(delivery)
  })
})

test.each([
  ['ls -l src/a.ts', 'lost'],
  ['cat src/a.ts | wc -l 2>/dev/null', 'lost'],
  ['cd src && sed -n 1,5p a.ts; git diff a.ts', 'lost'],
  ['cat src/a.ts > /tmp/copy.txt', 'lost'],
  ['node src/a.ts', 'lost'],
  ['npm test', 'lost'],
  ["cat > src/a.ts <<'EOF'\nx\nEOF", 'unknown'],
  ['ls\necho x >> "src/a.ts"', 'unknown'],
  ['echo x | tee src/a.ts', 'unknown'],
  ['cd src && cp /tmp/draft a.ts', 'unknown'],
  ['sed -i s/a/b/ src/a.ts', 'unknown'],
  ["python3 -c \"open('src/a.ts','w').write(x)\"", 'unknown'],
  ['F=src/a.ts; cat parts/* > $F', 'unknown'],
  ['sed -i s/a/b/ src/*.ts', 'unknown'],
  ['echo x > src/$name.ts', 'unknown'],
  ['npm test > $LOG.txt', 'lost'],
  ['git apply fix.patch', 'unknown'],
  ['echo ${ > src/a.ts', 'unknown'],
])('a cut write followed by the command %j is %s', async (command, delivery) => {
  expect((await after(cutWrite(), [bash(command)])).delivery).toBe(delivery)
})

const pathless = { name: 'write', args: '{"content":"abc' }
const patch = { name: 'apply_patch', args: { input: '*** Add File: a.ts\n+a\n*** Add File: b.ts\n+b\n' } }
const change = edit('a.ts', 'old', 'new')

test.each([
  ['a write with no path, then any write', pathless, [write('z.ts')], 'unknown'],
  ['a write with no path, then a listing', pathless, [bash('ls')], 'lost'],
  ['a complete edit, then the same edit', change, [edit('/srv/app/a.ts', 'old', 'new')], 'recovered'],
  ['a complete edit, then another', change, [edit('a.ts', 'old', 'other')], 'unknown'],
  [
    'a complete command, then the same',
    bash('make'),
    [{ name: 'bash', args: { description: 'x', command: 'make' } }],
    'recovered',
  ],
  ['a complete command, then the same failing', bash('make'), [bash('make', { failed: true })], 'unknown'],
  ['a cut command, then any command', unclosed(bash('make all')), [bash('ls')], 'unknown'],
  ['a cut command, then an unrelated write', unclosed(bash('make all')), [write('z.ts')], 'lost'],
  ['a cut heredoc, then a write of its file', unclosed(bash('cat > z.ts <<EOF\nx')), [write('z.ts')], 'unknown'],
  ['a patch of two files, then a write of the first', patch, [write('a.ts', code(5000))], 'unknown'],
  ['a patch of two files, then a write of the last', patch, [write('b.ts')], 'unknown'],
  ['a cut read', unclosed({ name: 'read', args: { file_path: 'a.ts' } }), [], null],
  ['a complete edit, then the same failing', change, [{ ...change, failed: true }], 'lost'],
  [
    'a write, then one of just over half',
    unclosed(write('a.ts', code(5000))),
    [write('a.ts', 'x'.repeat(2550))],
    'recovered',
  ],
  [
    'a write, then one of just under half',
    unclosed(write('a.ts', code(5000))),
    [write('a.ts', 'x'.repeat(2450))],
    'partial',
  ],
  ['a tool that is not known', { name: 'deploy', args: { target: 'x' } }, [], 'lost'],
])('%s', async (_, call, later, delivery) => {
  expect((await after(cut(call), later)).delivery).toBe(delivery)
})

test('a write before the cut, or beside it, recovers nothing', async () => {
  const masked = { calls: [write('src/a.ts', code(5000)), ...cutWrite().calls], usage: { outputTokens: CAP } }
  const [finding] = await findingsOf(
    started()
      .respond({ calls: [write('src/a.ts', code(5000))] })
      .respond(masked)
      .respond(DONE)
      .endTurn(),
  )
  expect(finding.calls.map(({ delivery }) => delivery)).toEqual([null, 'lost'])
})

test('a file that ends up under half of what streamed is flagged, unless edits grow it', async () => {
  const skeleton = write('src/a.ts', code(1000))
  expect(await after(cutWrite(), [skeleton])).toMatchObject({ streamedChars: 5000, recoveredChars: 1000, shrunk: true })
  const grown = await after(cutWrite(), [skeleton, edit('src/a.ts', 'const', code(4005))])
  expect(grown).toMatchObject({ recoveredChars: 5000, shrunk: false })
})

test('a retry that ran on repaired arguments is no proof of recovery', async () => {
  const retry = { ...cutWrite().calls[0], repaired: JSON.stringify(write('src/a.ts', code(6000)).args) }
  const log = started()
    .respond(cutWrite())
    .input('Again.')
    .respond({ calls: [retry], usage: { outputTokens: CAP } })
  expect((await findingsOf(log))[0].calls[0]).toMatchObject({ delivery: 'partial', recoveredChars: null })
})

test('a write that follows in the log is later, even if the clock stepped back', async () => {
  const log = started().respond(cutWrite()).endTurn().wait(-3_600_000).startTurn('Again.')
  expect((await censusOf(log.respond({ calls: [write('src/a.ts', code(5000))] }))).totals.recovered).toBe(1)
})

test('Windows paths resolve by Windows rules', async () => {
  const call = await after(cutWrite('src\\页面.ts'), [write('d:/项目/SRC/页面.ts', code(5000))], { cwd: 'D:\\项目' })
  expect(call.delivery).toBe('recovered')
})

describe('in a family', () => {
  const writing = (log) =>
    log
      .respond({ calls: [write('src/a.ts', code(5000), { tokens: 1 })] })
      .respond(DONE)
      .endTurn()
  function family() {
    const parent = started().respond(DONE).endTurn()
    return { parent, first: childOf(parent).respond(cutWrite()).endTurn() }
  }

  test.each(['"isError":', '"isError" : '])("a plain log's failed write, spelled %s, recovers nothing", async (key) => {
    const { parent, first } = family()
    const failed = write('src/a.ts', code(5000), { failed: true })
    parent
      .wait(3_600_000)
      .startTurn('Again.')
      .respond({ calls: [failed] })
      .respond(DONE)
      .endTurn()
    const logs = [textOf(first), textOf(parent).replaceAll('"isError":', key)].map((text) => fileWith(text))
    expect((await census(logs)).totals).toMatchObject({ sessions: 2, lost: 1, recovered: 0 })
  })

  test('a later sibling recovers the file, and is named', async () => {
    const { parent, first } = family()
    const second = writing(childOf(parent, {}, first))
    const [finding] = await findingsOf(parent, first, second)
    expect(finding.calls[0]).toMatchObject({
      delivery: 'recovered',
      laterCall: { session: second.options.id, tool: 'write' },
    })
  })

  test('an earlier sibling, another cwd and another family do not', async () => {
    const { parent, first } = family()
    const others = [childOf(parent), childOf(parent, { cwd: '/srv/b' }, first), started({ createdAt: first.now + 1 })]
    expect((await censusOf(parent, first, ...others.map(writing))).totals.lost).toBe(1)
  })

  test('filters do not hide recovery by the parent', async () => {
    const { parent, first } = family()
    const home = await homeWith(writing(parent.wait(3_600_000).startTurn('I will do it.')), first)
    expect((await census([home], { parent: parent.options.id.slice(0, 8) })).totals).toMatchObject({
      sessions: 1,
      recovered: 1,
    })
  })

  test('siblings are one family without their parent, whose absence is reported', async () => {
    const { parent, first } = family()
    const { sessions, totals } = await censusOf(first, writing(childOf(parent, {}, first)))
    expect([totals.recovered, sessions[0].missingRelatives]).toEqual([1, [parent.options.id]])
  })

  test('cuts at one file are one incident, which names the re-dispatch', async () => {
    const { parent, first } = family()
    const second = childOf(parent, {}, first).respond(cutWrite('./src/a.ts')).endTurn()
    second.startTurn('Again.').respond(cutWrite()).endTurn().startTurn('Other.').respond(cutWrite('b.ts')).endTurn()
    const { incidents, totals } = await censusOf(parent, first, second)
    expect(incidents).toMatchObject([
      { path: 'src/a.ts', wastedOutputTokens: 3 * CAP, delivery: 'lost' },
      { path: 'b.ts' },
    ])
    expect(incidents[0].cuts.map((one) => one.redispatchOf)).toEqual([null, first.options.id, first.options.id])
    expect(incidents[0].wastedMs + incidents[1].wastedMs).toBe(totals.wastedMs)
  })

  test('"ran out of room" is set beside the real limit of each child', async () => {
    const { parent, first } = family()
    const full = childOf(parent)
      .respond({ ...cutWrite(), usage: { outputTokens: 9, promptTokens: 99_000 } })
      .endTurn()
    for (const id of [first.options.id, full.options.id, 'absent'])
      parent.wait(600_000).settled(id, 'ran out of room before it finished')
    const { notices } = await censusOf(parent.settled('fine', 'finished'), first, full)
    expect(notices.map(({ limit }) => limit)).toEqual(['output-cap', 'window-filled', null])
  })

  test('a foreground failure is matched to its child by label', async () => {
    const { parent, first } = family()
    const result = 'Error: subagent run hit its token limit before finishing'
    parent
      .wait(600_000)
      .startTurn('Go.')
      .respond({ calls: [{ name: 'subagent', args: { description: 'child' }, failed: true, result }] })
    expect((await censusOf(parent, first)).notices).toMatchObject([{ child: first.options.id, limit: 'output-cap' }])
  })

  test('a foreground failure is matched by time when no label agrees', async () => {
    const result = 'Error: subagent run hit its token limit before finishing'
    const parent = started().respond({ calls: [{ name: 'subagent', args: {}, failed: true, result, runMs: 600_000 }] })
    const child = childOf(parent, { createdAt: parent.now - 500_000 })
      .respond(cutWrite())
      .endTurn()
    expect((await censusOf(parent, child)).notices).toMatchObject([{ child: child.options.id, limit: 'output-cap' }])
  })

  test("a re-dispatch whose path never streamed is known by its label; a user's fork is no re-dispatch", async () => {
    const { parent, first } = family()
    const second = childOf(parent, {}, first).respond(cut(pathless)).endTurn()
    const fork = second.fork({ id: 'fork' }).startTurn('Mine.').respond(cutWrite()).endTurn()
    const [{ cuts }] = (await censusOf(parent, first, second, fork)).incidents
    expect(cuts.map(({ redispatchOf }) => redispatchOf)).toEqual([null, first.options.id, null])
  })

  test('headers that name each other as parent do not hang the census', async () => {
    const logs = [
      started({ id: 'a', parent: 'b' }),
      started({ id: 'b', parent: 'a' }),
      started({ id: 'c', parent: 'c' }),
    ]
    expect((await censusOf(...logs.map((log) => log.respond(cutWrite()).endTurn()))).totals.lost).toBe(3)
  })
})
