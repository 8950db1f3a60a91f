import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { census, context, evidence, steps } from '../../../src/index.js'
import { compareExtract } from '../../../src/commands/extract/compare.js'
import { compressBatches } from '../../../src/logs/compress.js'
import { LEAKS, canaryFamily } from '../../support/canary.js'
import { callsOf, copy } from '../../support/copy.js'
import { CAP, DONE, INCIDENT, ROOT, bash, childOf, cli, cut, cutWrite, fileWith, code } from '../../support/helpers.js'
import { homeWith, portable, scratch, started, textOf, unclosed, write } from '../../support/helpers.js'

describe('privacy', () => {
  test.each([0, 3, 4])('no canary in any field of a v%i log reaches the extract', async (version) => {
    const family = canaryFamily({ version })
    expect(textOf(family[1])).toMatch(LEAKS)
    const home = await homeWith(...family)
    for (const keepNames of [false, true]) {
      const { text, out, differences } = await copy(home, { keepNames })
      expect(text).not.toMatch(LEAKS)
      expect(JSON.stringify(portable(await census([out])))).not.toMatch(LEAKS)
      expect([text.includes('/src/kept.ts'), text.includes('label":"Audit ***')]).toEqual([keepNames, keepNames])
      expect(differences).toEqual([])
    }
  })

  test('the folder of a child inside its parent’s project is hidden, and paths still meet', async () => {
    const parent = started({ cwd: '/srv/app' })
    const child = childOf(parent, { cwd: '/srv/app/qzcanary' }).respond(cutWrite('a.ts')).endTurn()
    parent.wait(1e6).respond({ calls: [write('qzcanary/a.ts', code(5000))] })
    const { text, out } = await copy(await homeWith(parent, child), { keepNames: true })
    expect(text).not.toMatch(LEAKS)
    expect(await callsOf(out)).toMatchObject([{ path: 'a.ts', delivery: 'recovered' }])
  })

  test('a root folder is no project', async () => {
    const { text } = await copy(await homeWith(started({ cwd: '/' }).respond(cutWrite('/home/qzcanary/a.ts'))), {
      keepNames: true,
    })
    expect(text).not.toMatch(LEAKS)
  })
})

describe('findings', () => {
  const path = fc.constantFrom(
    ...String.raw`a.ts ./a.ts /srv/app/a.ts ../app/a.ts b.ts gen.py 文件.md /tmp/a.ts /tmp/b.py ~/a.ts
      C:\Work\App\a.ts c:/work/app/A.ts ..\b.ts`.split(/\s+/),
  )
  const piece = fc.constantFrom('"', '\\', '\n', '\u0001', ' ', '😀', '```', 'Done.', 'word', '}', 'open("a.ts")')
  const text = fc.array(piece, { maxLength: 6 }).map((parts) => parts.join(''))
  const command = fc
    .tuple(fc.constantFrom('cat ', 'echo hi > ', 'sed -i s/a/b/ ', 'python3 ', 'tar xf ', 'prettier *.ts '), path)
    .map((parts) => parts.join(''))
  const whole = fc.oneof(
    fc.tuple(path, text).map(([file, content]) => write(file, content)),
    command.map((line) => bash(line)),
    fc.record({ name: fc.constant('edit'), args: fc.record({ file_path: path, old_string: text, new_string: text }) }),
    fc.record({ name: fc.constant('run_code'), args: fc.record({ code: text }) }),
    fc.record({ name: fc.constant('deploy'), args: fc.record({ to: fc.jsonValue({ maxDepth: 2 }), path }) }),
    path.map((file) => ({ name: 'apply_patch', args: { input: `*** Update File: ${file}\n+a\n` } })),
  )
  const escapeAll = (json) =>
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
  const call = fc
    .tuple(whole, fc.nat(7), fc.nat(70), piece)
    .map(([one, how, at, junk]) => {
      const json = JSON.stringify(one.args)
      const forms = [json.slice(0, at), json.slice(0, at) + junk + json.slice(at), escapeAll(json).slice(0, at * 2)]
      return { ...one, args: forms[how] ?? json }
    })
    // A dropped file with no name at all has no stub.
    .filter(({ args }) => !/\/"/.test(args))
  const failure = fc.record({
    code: fc.constantFrom('TIMEOUT', 'INVALID_REQUEST'),
    message: fc.constantFrom(
      'DeepSeek stream idle timeout after 2000ms',
      "This model's maximum context length is 32768 tokens.",
      'prompt is too long: 250000 tokens > 200000 maximum',
      'Input tokens for acme exceed it',
      '输入内容过长',
      'Bad request',
    ),
  })
  const response = fc.record({
    reasoning: text,
    text,
    calls: fc.array(call, { maxLength: 2 }),
    finish: fc.oneof(fc.constantFrom(undefined, 'max-tokens'), fc.constantFrom(undefined, 'cancelled'), failure),
    usage: fc.constantFrom(null, { outputTokens: 5 }, { outputTokens: CAP }),
  })
  const responses = fc.array(response, { minLength: 1, maxLength: 5, size: 'max' })

  test('equal the original’s for any family', async () => {
    const settings = fc.record({
      version: fc.constantFrom(0, 3, 4),
      cwd: fc.constantFrom('/srv/app', '/srv/app', 'C:\\Work\\App', undefined),
    })
    const property = fc.asyncProperty(
      settings,
      responses,
      responses,
      fc.boolean(),
      async (options, first, second, keepNames) => {
        const parent = started(options)
        const child = childOf(parent, options)
        for (const one of first) child.respond(one)
        parent.wait(child.now - parent.now + 1).settled(child.options.id, 'ran out of room before it finished')
        for (const one of second) parent.respond(one)
        const home = await homeWith(parent.endTurn(), child.endTurn())
        const { out, differences } = await copy(home, { keepNames })
        expect(differences).toEqual([])
        const stepsIn = async (path) => portable(await steps([path]), ['file', 'label', 'tools'])
        expect(await stepsIn(out)).toEqual(await stepsIn(home))
      },
    )
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 80) })
  })

  const script = write('gen.py', 'open("src/a.ts", "w").write(TEXT)')
  test.each([
    ['lost', [bash('cat src/a.ts')]],
    ['lost', [script]],
    ['unknown', [script, bash('python3 gen.py')]],
    ['unknown', [bash('prettier --write src/*.ts')]],
    ['unknown', [bash('git stash pop')]],
    ['recovered', [write('/srv/app/src/a.ts', code(5000))]],
  ])('a dropped write stays %s after %j', async (delivery, calls) => {
    const { out, text } = await copy(await homeWith(started().respond(cutWrite()).respond({ calls })))
    expect(await callsOf(out)).toMatchObject([{ delivery }])
    expect(text).not.toMatch(/python|prettier|stash|TEXT/)
  })

  test('only the same command makes good a dropped one', async () => {
    const log = started().respond(cut(bash('make one'), bash('make two')))
    const { out } = await copy(await homeWith(log.respond({ calls: [bash('make two'), bash('make six')] })))
    expect((await callsOf(out)).map(({ delivery }) => delivery)).toEqual(['unknown', 'recovered'])
  })

  test('the rules that read what a model was told still pass', async () => {
    const parent = started()
    const child = childOf(parent)
      .respond(cut(unclosed(write('a.ts'))))
      .input('Note:\nYour write call was cut short.', { kind: 'plugin', plugin: 'nudge' })
      .respond(DONE)
      .endTurn()
    parent.wait(1e6).settled(child.options.id, 'lost a write call at 2,000 output tokens')
    const { original, differences } = await copy(await homeWith(parent, child))
    const reasons = original.results.map(({ reason }) => reason)
    expect(reasons).toEqual(expect.arrayContaining(['calls-kept', 'told-in-full']))
    expect(differences).toEqual([])
  })

  test('a damaged log gives a damaged copy, without the damaged text', async () => {
    const lines = textOf(started().respond(cutWrite()).endTurn()).split('\n')
    const { text, out, differences } = await copy(fileWith(lines.toSpliced(3, 0, 'qzcanary').join('\n'), 'a.jsonl'))
    expect(text).not.toMatch(LEAKS)
    expect(differences).toEqual([])
    expect((await census([out])).totals.damaged).toBe(1)
  })

  test.each([[[]], [['not an event']]])(
    'rows lost inside a streamed call, leaving %j, change nothing',
    async (left) => {
      const content = `${'a\n'.repeat(500)}${'b'.repeat(9000)}`
      const log = started({ version: 0 }).respond(cut(unclosed(write('a.ts', content))))
      const lines = textOf(log.endTurn()).split('\n')
      const at = lines.findIndex((line) => line.includes('bbbb')) + 1
      expect(lines[at + 1]).toContain('bbbb')
      const { differences } = await copy(fileWith(lines.toSpliced(at, 1, ...left).join('\n'), 'a.jsonl'))
      expect(differences).toEqual([])
    },
  )

  test('families that share their ids stay apart', async () => {
    const home = scratch()
    for (const [folder, response] of Object.entries({ a: cutWrite(), b: DONE })) {
      const parent = started({ id: 'parent' })
      const child = childOf(parent, { id: 'child' }).respond(response).endTurn()
      parent.wait(1e6).respond({ text: folder, calls: folder === 'b' ? [write('src/a.ts', code(5000))] : [] })
      for (const log of [parent, child]) fileWith(textOf(log), `${folder}/${log.options.id}.jsonl`, home)
    }
    const { out, differences } = await copy(home)
    expect([readdirSync(out), differences]).toEqual([['1', '2'], []])
    expect(await callsOf(out)).toMatchObject([{ delivery: 'lost' }])
  })

  test('sizes in bytes hold too, in any script', async () => {
    const text = `é😀${'汉字, 文本\n'.repeat(3)}${code(900)}`
    const log = started({ id: 'one', system: text }).respond({
      reasoning: text,
      calls: [write('a.md', text, { result: text })],
    })
    const home = await homeWith(log.respond(DONE).endTurn())
    const sizesIn = async (path, id) => {
      const [{ control }, { requests }] = [await evidence([path], { control: id }), await context(path)]
      return [control.write.finalBytes, requests]
    }
    expect(await sizesIn((await copy(home)).out, 'session-1')).toEqual(await sizesIn(home, 'one'))
  })

  test('the comparison sees a changed figure', async () => {
    const { original, copies } = await copy(await homeWith(started().respond(cutWrite())))
    const changed = fileWith(readFileSync(copies[0], 'utf8').replace('"maxTokens":2000', '"maxTokens":1999'))
    const expected = { at: 'sessions[0].findings[0].cap', expected: 2000, actual: 1999 }
    expect(await compareExtract(original, [changed])).toContainEqual(expected)
  })

  test('the comparison sees a diagnosis that the copy lacks, and a text of another size', async () => {
    const answering = (text) => homeWith(started({ id: 'same' }).respond({ ...cut(), text }))
    const { original } = await copy(await answering('Let me look at the file again.\n'.repeat(200)))
    const { copies } = await copy(await answering(code(5000).replaceAll('"', ' ')))
    expect(await compareExtract(original, copies)).toEqual(
      expect.arrayContaining([
        { at: 'sessions[0].findings[0].diagnoses[0]', expected: 'repetition', actual: null },
        { at: 'sessions[0].findings[0].textChars', expected: 6199, actual: 5000 },
      ]),
    )
  })

  const CORPUS = join(ROOT, '../shared/corpus')
  const groups = [
    'recorded',
    'recorded-v3',
    'recorded-v4',
    'recorded-pi-ai',
    'upstream/v0',
    'upstream/v2',
    'upstream/v3',
    'upstream/v4',
  ]
  test.skipIf(!existsSync(CORPUS)).each(groups)('equal the original’s in the shared corpus: %s', async (group) => {
    const folders = readdirSync(join(CORPUS, group), { withFileTypes: true }).filter((entry) => entry.isDirectory())
    expect(folders.length).toBeGreaterThan(0)
    for (const { name } of folders)
      expect([name, (await copy(join(CORPUS, group, name))).differences]).toEqual([name, []])
  })
})

describe('the command', () => {
  test('copies a session with its descendants, given an id or a folder, and overwrites nothing', () => {
    const out = scratch()
    const first = cli(['extract', '0d5e22a7', '--in', INCIDENT, '--out', out])
    expect([first.status, first.stderr]).toEqual([0, ''])
    expect(first.stdout).toContain('Copied 18 sessions')
    const verdict = (path) => cli(['census', path, '--parent', '0d5e22a7', '--quiet']).stdout
    expect(verdict(out)).toBe(verdict(INCIDENT))

    const root = readdirSync(out).find((name) => name.startsWith('session-'))
    const again = cli(['extract', join(out, root), '--out', scratch(), '--json'])
    expect(JSON.parse(again.stdout)).toMatchObject({
      schema: 'cutoff.extract/1',
      files: { length: 18 },
      differences: [],
    })
    const over = cli(['extract', '9b9ae011', '--in', INCIDENT, '--out', out])
    expect([over.status, over.stderr]).toEqual([2, expect.stringContaining('already there')])
  })

  test('refuses a line that is nested too deeply, and writes nothing', async () => {
    const out = scratch()
    const log = textOf(started().event('plugin/x', { deep: 0 })).replace(
      '"deep":0',
      `"deep":${'['.repeat(1e5)}${']'.repeat(1e5)}`,
    )
    const home = scratch()
    // Under a checksum, it is first parsed while it is copied, after the other log has been.
    fileWith(await compressBatches(log.split(/(?<=\n)/)), 'a.jsonl', home)
    fileWith(textOf(started({ createdAt: 1e12 })), 'earlier.jsonl', home)
    const { status, stderr } = cli(['extract', home, '--out', out])
    expect([status, stderr, readdirSync(out)]).toEqual([2, expect.stringMatching(/a.jsonl: line 4 is nested/), []])
  })

  test('says when part of the family is left out, and keeps any id inside the folder', () => {
    const out = scratch()
    const log = textOf(started({ id: '..', parent: 'absent' }).respond(cutWrite()))
    const { status, stdout } = cli(['extract', '-', '--out', out, '--keep-names'], { input: log })
    expect([status, stdout]).toEqual([0, expect.stringContaining('Part of the family is not in it (absent)')])
    expect(readdirSync(out)).toEqual(['~002E.'])
  })
})
