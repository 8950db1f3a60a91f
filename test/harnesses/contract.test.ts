// What every harness's reader owes the commands, on the same synthetic sessions in each format.
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { compress } from '@mongodb-js/zstd'
import { zipSync } from 'fflate'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { HARNESSES, harnessNamed } from '../../src/harnesses/index.js'
import { census, check, compare, context, evidence, explain, inspect } from '../../src/index.js'
import { replay, salvage, steps, tune, verifyEvidence } from '../../src/index.js'
import { cli, code, fileWith, portable, scratch } from '../support/helpers.js'
import { DONE, WRITERS, cutAt, folderOf, sessionOf } from '../support/writers.js'

const STREAMED = `// "größe" \\ 幅\n${code(4000)}`
const CUT_WRITE = { path: 'src/a.ts', content: STREAMED, cut: true }
const WHOLE = `${STREAMED}${code(2000)}\n`
const rewrite = (log, path = 'src/a.ts') =>
  log
    .prompt('Again.')
    .say({ calls: [{ path, content: WHOLE }] })
    .say(DONE)
const cutCallOf = ({ findings }) => findings[0].calls.at(-1)

test('every harness has a writer', () =>
  expect(Object.keys(WRITERS)).toEqual(expect.arrayContaining(HARNESSES.map(({ name }) => name))))

describe.each(Object.entries(WRITERS))('%s', (title, start) => {
  const harness = harnessNamed(title.split(' ')[0])
  const keepsText = harness.name !== 'qwen-code'
  const healthy = (id = 'main') =>
    start(id)
      .prompt()
      .say({ calls: [{ path: 'b.ts', content: 'b\n' }, { command: 'ls' }], output: 70 })
      .say({ text: 'No "max_output_tokens" here, nor "stopReason":"length".', output: 30 })
  const cut = (id = 'main', call = CUT_WRITE) => start(id).prompt().say(cutAt(call))

  test('a healthy session is counted, and is clean whatever its text quotes', async () => {
    const { totals, sessions, problems } = await census([folderOf(healthy())])
    expect(totals).toMatchObject({ sessions: 1, clean: 1, responses: 2, outputTokens: 100 })
    expect(sessions[0]).toMatchObject({ id: 'main', harness: harness.name, outcome: 'completed', findings: [] })
    expect(problems).toEqual([])
    expect((await check([folderOf(healthy())])).passed).toBe(true)
  })

  test('a cut write is lost, and the remedy is in its own terms', async () => {
    const session = await sessionOf(cut())
    expect(session.findings).toMatchObject([{ kind: 'output-cap', outputTokens: 4096, turn: 1, step: 1 }])
    expect(cutCallOf(session)).toMatchObject({ path: 'src/a.ts', complete: false, delivery: 'lost' })
    expect(cutCallOf(session).streamedChars).toBe(keepsText ? STREAMED.length : null)
    expect(explain(session.findings[0]).remedy).toContain(harness.settings.cap)
    expect((await check([folderOf(cut())])).passed).toBe(false)
  })

  test('a later write of that file recovers it, one of another does not, and a command may have', async () => {
    expect(cutCallOf(await sessionOf(rewrite(cut())))).toMatchObject({
      delivery: 'recovered',
      recoveredChars: WHOLE.length,
    })
    expect(cutCallOf(await sessionOf(rewrite(cut(), 'src/b.ts'))).delivery).toBe('lost')
    const copied = cut()
      .prompt()
      .say({ calls: [{ command: 'cp draft src/a.ts' }] })
    expect(cutCallOf(await sessionOf(copied)).delivery).toBe('unknown')
  })

  test('a cut answer drops nothing', async () => {
    const session = await sessionOf(
      start('main')
        .prompt()
        .say({ ...cutAt(), text: 'It goes on and' }),
    )
    expect(session).toMatchObject({
      outcome: 'max-tokens',
      findings: [{ kind: 'output-cap', endedIn: 'text', calls: [] }],
    })
  })

  test('a fork counts only its own history, and recovers for its parent', async () => {
    const parent = cut()
    const { sessions, totals } = await census([folderOf(parent, rewrite(parent.fork('fork')))])
    expect(sessions[1]).toMatchObject({ id: 'fork', parent: 'main', origin: 'fork', responses: 2, findings: [] })
    expect(totals).toMatchObject({ outputTokens: 4196, droppedCalls: 1, recovered: 1 })
  })

  test.runIf(start('main').child)('so does a subagent', async () => {
    const parent = cut()
    const { sessions, totals } = await census([folderOf(parent, rewrite(parent.child('kid')))])
    expect(sessions[1]).toMatchObject({ id: 'kid', parent: 'main', origin: 'subagent', responses: 2, findings: [] })
    expect(totals).toMatchObject({ outputTokens: 4196, recovered: 1 })
  })

  test('an earlier copy of a session is counted once, with the later', async () => {
    const log = cut()
    const earlier = folderOf(log)
    const { totals } = await census([earlier, folderOf(rewrite(log))])
    expect(totals).toMatchObject({ sessions: 1, responses: 3, recovered: 1 })
  })

  test('steps, inspect, context and tune read it, also by an id', async () => {
    const folder = folderOf(rewrite(cut()), healthy('other'))
    expect((await steps([folder])).sessions.map((one) => one.steps.length)).toEqual([3, 2])
    const { attempts } = await inspect('ma', { in: [folder] })
    expect(attempts).toMatchObject([{ calls: [{ path: 'src/a.ts', state: 'open' }] }])
    expect((await context('main', { in: [folder] })).requests).toHaveLength(3)
    const { models, settings } = await tune([folder])
    expect(models[0].cap.advice).toMatchObject({ action: 'raise', value: 8192 })
    expect(settings).toMatchObject([{ harness: harness.name, maxTokens: 8192 }])
  })

  test("salvage gives the file's own text", async () => {
    const { files } = await salvage([folderOf(cut())])
    expect(files).toMatchObject([{ form: 'file', path: 'src/a.ts', text: STREAMED, abridged: !keepsText }])
  })

  test('replay resumes the file, or says that it cannot', async () => {
    const { replays, skipped } = await replay([folderOf(rewrite(cut()))], { policy: 'corrected' })
    const resumed = {
      outcome: 'completed',
      delivered: 1,
      basis: 'witnessed',
      discardedTokens: 0,
      work: [{ kind: 'file' }],
    }
    expect(replays).toMatchObject(keepsText ? [resumed] : [])
    expect(skipped).toHaveLength(keepsText ? 0 : 1)
  })

  test('it can be compared with another harness', async () => {
    const other = (harness.name === 'pi' ? WRITERS.codex : WRITERS.pi)('other').prompt().say(cutAt(CUT_WRITE))
    const { pairs } = await compare(folderOf(rewrite(other)), folderOf(cut()))
    expect(pairs[0].b.label).toContain(harness.name)
    expect(pairs[0].changedTasks).toMatchObject([{ verdict: 'worse' }])
  })

  test('evidence holds after the session has grown, and not for other logs', async () => {
    const log = cut()
    const folder = folderOf(log)
    const file = fileWith(JSON.stringify(await evidence([folder])), 'evidence.json')
    rewrite(log).save(folder)
    expect(await verifyEvidence(file, [folder])).toMatchObject({ verified: true })
    const changed = folderOf(cut('main', { ...CUT_WRITE, content: STREAMED.replace('größe', 'große') }))
    expect(await verifyEvidence(file, [changed])).toMatchObject({ verified: false, sources: [{ state: 'changed' }] })
  })

  test('evidence names its own tools, and no session or file of the user', async () => {
    const folder = folderOf(cut('ottoline', { ...CUT_WRITE, path: 'ottoline/a.ts' }))
    const [made, { sessions }] = [await evidence([folder]), await census([folder])]
    expect(made.findings[0].calls.at(-1)).toMatchObject({ name: cutCallOf(sessions[0]).name, path: 'file-1.ts' })
    expect(JSON.stringify(made)).not.toContain('ottoline')
  })

  test('its home is read by default', () => {
    const HOME = scratch()
    const { stderr } = cli(['census', '--harness', harness.name], { env: { HOME } })
    const [home] = /\/\S+?(?:sessions|projects|opencode)(?=\/opencode\.db:|:)/.exec(stderr)
    expect(home.startsWith(HOME)).toBe(true)
    cpSync(folderOf(cut()), home, { recursive: true })
    expect(cli(['census', '--harness', harness.name, '--quiet'], { env: { HOME } }).stdout).toContain(
      'sessions=1 max_tokens=1',
    )
  })

  if (!harness.lines) return

  describe('as a file', () => {
    const text = readFileSync(rewrite(cut()).save(scratch()), 'utf8')
    const lines = text.trimEnd().split('\n')
    const read = (content, name = 'bug.txt') => census([fileWith(content, name)])
    const sorted = (_, value) =>
      value?.constructor === Object
        ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
        : value
    const rewritten = (...options) => lines.map((line) => JSON.stringify(JSON.parse(line), ...options))

    test('however it was saved, it gives the same result', async () => {
      const same = async (...file) => portable(await read(...file), ['file', 'line'])
      const expected = await same(text)
      expect(expected.totals.recovered).toBe(1)
      expect(await same(`\uFEFF${lines.join('\r\n\r\n')}`)).toEqual(expected)
      expect(await same(rewritten(sorted).join('\n'))).toEqual(expected)
      expect(await same(rewritten(null, 2).join('\n'))).toEqual(expected)
      expect(await same(await compress(Buffer.from(text)), 'log.jsonl.zst')).toEqual(expected)
      expect(await same(zipSync({ 'a/log.jsonl': Buffer.from(text) }), 'logs.zip')).toEqual(expected)
    })

    test('a torn tail is a note, and a line torn in the middle is damage', async () => {
      const torn = await read(text.slice(0, -10))
      expect(torn.problems).toMatchObject([{ severity: 'note' }])
      expect(torn.totals).toMatchObject({ damaged: 0, maxTokens: 1 })
      const last = lines.findLastIndex((line) => line.includes('const'))
      const spliced = lines[last].slice(0, lines[last].indexOf('const')) + lines[last]
      const damaged = await read(lines.with(last, spliced).join('\n'))
      expect(damaged.problems[0]).toMatchObject({
        severity: 'damaged',
        message: expect.stringContaining(`line ${last + 1} `),
      })
      expect(damaged.totals).toMatchObject({ damaged: 1, maxTokens: 1, clean: 0 })
    })

    test('a history that was written twice counts once', async () => {
      const { totals } = await read([...lines, ...lines.slice(1)].join('\n'))
      expect(totals).toMatchObject({ responses: 3, droppedCalls: 1 })
    })

    test('a line past a limit is refused, and the other logs are read', async () => {
      const folder = folderOf(healthy('other'))
      writeFileSync(join(folder, 'deep.jsonl'), `${text}{"a":${'['.repeat(600)}${']'.repeat(600)}}\n`)
      const { totals, problems } = await census([folder])
      expect(totals).toMatchObject({ sessions: 1, unreadable: 1 })
      expect(problems[0].message).toContain('500 levels')
    })
  })
})

test.each(['pi', 'codex', 'codex in code mode'])('%s: the text of a healthy call is never parsed', async (title) => {
  const log = WRITERS[title]('main').prompt()
  const folder = folderOf(
    log.say({ text: WHOLE, calls: [{ path: 'a.ts', content: WHOLE }, { command: WHOLE }] }).say(DONE),
  )
  const parse = vi.spyOn(JSON, 'parse')
  onTestFinished(() => parse.mockRestore())
  expect((await census([folder])).totals.responses).toBe(2)
  expect(parse.mock.calls.filter(([text]) => text.includes('const'))).toHaveLength(0)
})
