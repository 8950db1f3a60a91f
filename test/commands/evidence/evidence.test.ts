import { createHash } from 'node:crypto'
import { appendFileSync, cpSync, existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Ajv from 'ajv'
import fc from 'fast-check'
import { zipSync } from 'fflate'
import { parse } from 'shell-quote'
import { describe, expect, test } from 'vitest'
import { generatedFiles } from '../../../reports/build.js'
import { REASONS } from '../../../src/commands/check/result.js'
import { DIAGNOSES } from '../../../src/diagnoses/index.js'
import { InputError, census } from '../../../src/index.js'
import { EN } from '../../../src/commands/evidence/documents/en.js'
import { EN_CODES } from '../../../src/commands/evidence/documents/en-codes.js'
import { evidence, readEvidence } from '../../../src/commands/evidence/index.js'
import { verifyEvidence } from '../../../src/commands/evidence/verify.js'
import { evidenceFiles } from '../../../src/commands/evidence/documents/files.js'
import { ZH } from '../../../src/commands/evidence/documents/zh.js'
import { projectPath, maskedLabel, maskedModel, plainName } from '../../../src/commands/sharing/masking.js'
import { maskSecrets } from '../../../src/commands/sharing/secrets.js'
import { CANARY, LEAKS, TOKEN, canaryFamily } from '../../support/canary.js'
import { DONE, INCIDENT, ROOT, childOf, cli, code, cutWrite, edit, fileWith } from '../../support/helpers.js'
import { homeWith, scratch, started, textOf, write } from '../../support/helpers.js'

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'))
const validate = new Ajv({ validateFormats: false }).compile(readJson(ROOT, 'schema/evidence-1.schema.json'))
const errorsOf = (document) => (validate(document) ? [] : validate.errors)
const saved = (document) => fileWith(JSON.stringify(document), 'evidence.json')
const filesOf = async (document, options) =>
  Object.fromEntries((await evidenceFiles(document, options)).map(({ path, content }) => [path, content]))

describe('the incident', async () => {
  const incident = await evidence([INCIDENT], { parent: '0d5e22a7', keepNames: true })
  const clock = (time) => new Date(Date.parse(time) + 8 * 3_600_000).toISOString().slice(11, 19)

  test('validates, and the schema refuses a wrong figure', () => {
    expect(errorsOf(incident)).toEqual([])
    expect(errorsOf({ ...incident, totals: { ...incident.totals, lost: 'four' } })).not.toEqual([])
  })

  test('holds every figure of the report', () => {
    // prettier-ignore
    const rows = incident.findings.map((cut) => [
      cut.session.slice(0, 8),
      incident.sessions.find(({ id }) => id === cut.session).label,
      ...[cut.turnStartedAt, cut.turnEndedAt].map(clock),
      cut.turnSeconds, cut.step, cut.outputTokens, cut.reasoningTokens, cut.argumentTokens,
      cut.promptTokens, cut.windowPercent, cut.calls[0].argumentChars, cut.textChars > 0,
    ])
    // prettier-ignore
    expect(rows).toEqual([
      ['9b9ae011', 'W2建集群前置审计门', '18:24:12', '18:30:00', 348, 23, 32_000, 12_093, 19_907, 102_114, 10.2, 54_534, true],
      ['6c1466c6', 'W2建集群脚本与dry-run', '18:24:12', '18:28:25', 254, 13, 32_001, 20, 31_981, 85_999, 8.6, 90_252, false],
      ['9b2367b8', 'W2前置门脚本重做', '18:55:39', '18:59:44', 246, 10, 32_000, 8067, 23_933, 64_674, 6.5, 69_047, true],
      ['221c9b97', 'W2建集群脚本重做', '18:55:39', '19:01:20', 341, 17, 32_000, 4399, 27_601, 61_585, 6.2, 83_842, false],
    ])
    const outcomes = { completed: 9, maxTokens: 4, open: 4 }
    expect(incident.totals).toMatchObject({ wastedSeconds: 1189, wastedOutputTokens: 128_001, lost: 4, outcomes })
    expect(incident.verdict[0]).toBe(
      'TRUNCATED_TOOLCALL_CENSUS: sessions=17 max_tokens=4 truncated_toolcall=4 clean=13',
    )
    expect(incident.control).toMatchObject({
      session: 'b957e957-b996-4676-bc88-5ed7bc0b2bcc',
      chosenBy: 'cutoff',
      write: {
        step: 2,
        outputTokens: 18_955,
        argumentChars: 34_698,
        writtenChars: 32_170,
        laterSteps: 59,
        finalBytes: 40_436,
      },
    })
    expect(incident.rules.map(({ status }) => status)).toEqual(['fail', 'fail', 'not-applicable', 'fail', 'fail'])
    const delivered = (policy) => incident.replay.find((side) => side.policy === policy).delivered
    expect([null, 'dsh', 'corrected'].map(delivered)).toEqual([0, 0, 4])
  })

  test('its sources include the parent, which the filter leaves out', () => {
    const [{ session, bytes, sha256 }] = incident.sources
    const log = readFileSync(join(INCIDENT, 'sessions/--srv-w2--', session, 'session.v3.jsonl.zstd'))
    expect([incident.sources.length, session.slice(0, 16)]).toEqual([18, 'session-0d5e22a7'])
    expect([bytes, sha256]).toEqual([log.length, createHash('sha256').update(log).digest('hex')])
  })

  test('reports/ and schema/ are current: `npm run reports` rewrites them', async () => {
    const files = await generatedFiles()
    const stale = files.filter(({ path, content }) => readFileSync(join(ROOT, path), 'utf8') !== content)
    expect(stale.map(({ path }) => path)).toEqual([])
    expect(readdirSync(join(ROOT, 'reports/incident'))).toHaveLength(files.length - 1)
  })

  test('a file of version 1 still opens, validates, renders and matches its logs', async () => {
    const folder = join(ROOT, 'test/frozen/evidence-1')
    const file = join(folder, 'evidence.json')
    expect(errorsOf(readJson(file))).toEqual([])
    expect((await filesOf(await readEvidence(file)))['issue.md']).toMatch(
      /1 tool call did not run to success \(1 lost\)[^]*did not record which drill/,
    )
    // It holds real names, and the replay is this program's model, which may improve.
    expect(await verifyEvidence(file, [folder])).toMatchObject({ intact: true, judgementChanges: [], standIns: [] })
  })
})

describe('privacy', () => {
  test.each([
    [0, false],
    [3, true],
    [4, false],
  ])('no canary in any field of a v%i log reaches a file (names kept: %s)', async (version, keepNames) => {
    const [home, out] = [await homeWith(...canaryFamily({ version })), scratch()]
    fileWith(`not a log of ${CANARY}`, `${CANARY}/session.jsonl`, home)
    const lang = version === 0 ? 'zh' : 'en'
    expect(cli(['evidence', home, '--out', out, '--lang', lang, ...(keepNames ? ['--keep-names'] : [])]).status).toBe(3)
    const names = readdirSync(out)
    expect(names).toHaveLength(7)
    expect(names.filter((name) => LEAKS.test(readFileSync(join(out, name), 'utf8')))).toEqual([])
    const document = readJson(out, 'evidence.json')
    expect(errorsOf(document)).toEqual([])
    expect(JSON.stringify(document).includes('src/kept.ts')).toBe(keepNames)
    expect(await verifyEvidence(join(out, 'evidence.json'), [home])).toMatchObject({ verified: true, unreadable: 1 })
  })

  test('--include-content adds excerpts, with secrets masked', async () => {
    const document = await evidence([await homeWith(...canaryFamily())], { includeContent: true })
    const files = await filesOf(document)
    for (const name of ['evidence.json', 'issue.md', 'report.html']) {
      expect(files[name]).toContain(`${CANARY} in the last line ****`)
      expect(files[name]).toContain(`${CANARY} in error ****`)
      expect(files[name]).not.toContain(TOKEN.slice(-12))
    }
    expect(errorsOf(document)).toEqual([])
  })

  test.each([
    ['DEEPSEEK=sk-0123456789abcdef0123456789abcdef', '0123456789'],
    ['// secretlint-disable\nxoxb-1234-5678-abcdEFGH', 'abcdEFGH'],
    ['DB=postgres://app:hunter2x@db/main', 'hunter2x'],
    ['"password": "correct horse"', 'horse'],
    ['Authorization: Bearer abc.def.ghi.jkl', 'def.ghi'],
    ['MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n-----END', 'BgkqhkiG'],
  ])('masks %j', async (text, secret) => {
    const masked = await maskSecrets(`use ${text} here`)
    expect(masked).not.toContain(secret)
    expect(masked).toMatch(/^use [^]* here$/)
  })

  test.each([
    ['/srv/app/src/A.ts', '/srv/app', 'src/A.ts'],
    ['../app/a.ts', '/srv/app/', 'a.ts'],
    ['c:/work/APP/Src/A.ts', 'C:\\Work\\App', 'Src/A.ts'],
    ['{{cwd}}/a.ts', '{{cwd}}', 'a.ts'],
    ['app/routes/$id.tsx', null, 'app/routes/$id.tsx'],
    ...['/srv/app2/a.ts', '../b.ts', '~/a', '$HOME/a', 'file:///srv/a', '..\\a', 'D:\\a', 'a\nb', '.'].map((path) => [
      path,
      '/srv/app',
      null,
    ]),
    ['/home/me/a.ts', '/', null],
    ['merger/a.ts', '/home/me', null],
    ['me/a.ts', '/Users/', null],
    ['Merger\\a.ts', 'C:\\Users\\Me', null],
    ['a.ts', '/home/me/merger', 'a.ts'],
    [`keys/${TOKEN}.txt`, '/srv/app', null],
    ['sk-learn-pipeline-example-2.py', '/srv/app', 'sk-learn-pipeline-example-2.py'],
    ['/home/me/a.ts', null, null],
  ])('the path %j in %s is shown as %s', (path, cwd, shown) => {
    expect(projectPath(path, cwd)).toBe(shown)
  })

  test('ordinary names and labels are left as they are', async () => {
    for (const label of ['Fix src/a.ts and I/O', 'W2建集群脚本与dry-run', '读/写 app', 'a / b'])
      expect(await maskedLabel(label, '/srv/app')).toBe(label)
    expect(maskedModel('deepseek-ai/DeepSeek-V3.2')).toBe('deepseek-ai/DeepSeek-V3.2')
  })

  test('a name that holds arguments, prose, a path or a key is hidden', () => {
    const key = `sk-${'0a1b'.repeat(8)}`
    const leaky = [
      'bash{"command":"ls"}',
      'read(/home/me/a)',
      'read:/home',
      'home/me/a',
      'write<arg_key>path',
      '余额不足',
    ]
    expect([...leaky, key, `bad_key:${TOKEN}`].filter(plainName)).toEqual([])
    const usual = [
      'call_00_aB3daB3daB3daB3daB3daB3d|fc_1',
      'functions.write:0',
      'mcp__a__b',
      'fs/read',
      '{{sessionId}}',
    ]
    expect(usual.map(plainName)).toEqual(usual)
    expect(maskedModel('https://host/v1/m?key=hunter2')).toBe('****************m?key=*******')
  })

  test.each([
    ['Audit Acme Merger, ACME_MERGER_x', '/srv/acme-merger', 'Audit ***********, ***********_x'],
    ['W2并购案v2', '/srv/并购案', 'W2***v2'],
    ["Fix Alice's build, no malice", 'C:\\Users\\alice\\app', "Fix *****'s build, no malice"],
    ['Mail b@corp.example on zod@4.1', null, 'Mail ************** on zod@4.1'],
  ])('the label %j in %s names no project or person', async (label, cwd, shown) => {
    expect(await maskedLabel(label, cwd)).toBe(shown)
  })

  test('a label hides a working directory that has spaces, and a model its relative folders', async () => {
    expect(await maskedLabel('Read /home/me/Acme Merger/app/x', '/home/me/Acme Merger/app')).not.toContain('Merger')
    expect(maskedModel('../me/models/m.gguf')).toBe('*************m.gguf')
  })

  test('no path shows a folder at or above the project, or beside it', () => {
    const parts = fc.array(fc.constantFrom('..', '..', '.', '', 'src', 'a.ts'), { maxLength: 6 })
    const start = fc.constantFrom(
      '',
      '/home/PRIVATE/',
      '/home/PRIVATE/PRIVATE/',
      '../PRIVATE/',
      '../PRIVATE2/',
      '~PRIVATE/',
    )
    fc.assert(
      fc.property(start, parts, (from, rest) => {
        expect(projectPath(from + rest.join('/'), '/home/PRIVATE/PRIVATE') ?? '').not.toMatch(/PRIVATE|home|^\/|\.\./)
      }),
    )
  })
})

describe('the issue', () => {
  test('markup in a log stays text', async () => {
    const allowed = '<script>`|[a](b)\\|@me#1*_\u001b[2J'
    const document = await evidence([await homeWith(...canaryFamily({ allowed }))], { keepNames: true })
    const issue = (await filesOf(document))['issue.md']
    expect(issue).toContain('<code>Audit&#60;script&#62;&#96;&#124;&#91;a&#93;')
    expect(issue).not.toMatch(/<script|\]\(b\)|@me/)
    expect(issue).not.toContain('\u001b')
    for (const table of issue.match(/(?:^\|.*\n)+/gm))
      expect(
        new Set(
          table
            .trim()
            .split('\n')
            .map((row) => row.split('|').length),
        ).size,
      ).toBe(1)
  })

  test('an excerpt cannot close its fence', async () => {
    const log = started().respond({ text: 'a\n````\n# heading', finish: 'max-tokens' })
    const issue = (await filesOf(await evidence([await homeWith(log)], { includeContent: true })))['issue.md']
    expect(issue).toContain('`````text\na\n````\n# heading\n`````')
  })

  test('every kind of finding, and every reason of a criterion, has its words', () => {
    const reasons = Object.keys(REASONS)
    expect(reasons.slice(0, reasons.indexOf('no-setback')).filter((reason) => !EN.reasons[reason])).toEqual([])
    expect(DIAGNOSES.map(({ kind }) => kind).filter((kind) => !EN.kinds[kind])).toEqual([])
  })

  test('Chinese has a word for every code that English has', () => {
    for (const table of Object.keys(EN_CODES)) expect(Object.keys(ZH[table])).toEqual(Object.keys(EN[table]))
  })

  test('what is unknown, inferred or simulated is marked so in both documents', async () => {
    const log = started({ cap: null, contextWindow: null, simulated: true }).respond({ ...cutWrite(), usage: null })
    const files = await filesOf(await evidence([await homeWith(log.endTurn())]))
    expect(Object.keys(files)).not.toContain('budget.svg')
    for (const text of [files['issue.md'], files['report.html']]) {
      for (const words of ['Simulated: ', '(inferred)', 'an unknown number of output tokens', 'unknown / unknown'])
        expect(text).toContain(words)
      expect(text).not.toMatch(/not the context window|null|undefined|NaN/)
    }
  })

  test('an inferred cause is not stated as a fact', async () => {
    const document = await evidence([INCIDENT])
    expect((await filesOf(document))['issue.md']).toContain('was the cause')
    document.findings.find(({ cut }) => cut).inferredFrom = ['output-at-cap']
    expect((await filesOf(document))['issue.md']).not.toContain('was the cause')
  })

  test('the count of lost files is a lower bound while the fate of one is unknown', async () => {
    const document = await evidence([INCIDENT])
    document.losses[0].delivery = 'unknown'
    const page = (await filesOf(document))['report.html']
    expect(page).toContain('<b>≥1</b><span>file lost')
    expect(page).toContain('1 file was lost, in 2 attempts. The logs do not show what became of 1 file.')
  })

  test('a parent whose cut subagents were not read is not called clean', async () => {
    const folder = join(INCIDENT, 'sessions/--srv-w2--')
    const parent = readdirSync(folder).find((name) => name.startsWith('session-0d5e22a7'))
    const issue = (await filesOf(await evidence([join(folder, parent, 'session.v3.jsonl.zstd')])))['issue.md']
    expect(issue).toMatch(/^# No fault was found in what could be read[^]*> A parent was told that a subagent hit/)
  })

  test('gives the length of a stall, and tells the attempts of a step apart', async () => {
    const document = await evidence([INCIDENT])
    const cut = document.findings.find((finding) => finding.cut)
    const stall = (silenceMs) => ({ ...cut, cut: false, kind: 'stall', calls: [], silenceMs })
    const findings = [{ ...cut, attempt: 2 }, stall(2000), stall(300_400), stall(null)]
    const issue = (await filesOf({ ...document, findings }))['issue.md']
    expect(issue).toContain(`step ${cut.step}, attempt 2`)
    expect(issue).toContain('Longest silence: 300.4 s')
  })

  test('fits the body of a GitHub issue, however many cuts there are', async () => {
    const log = started()
    for (let cuts = 0; cuts < 200; cuts++) log.respond(cutWrite(`src/${'long-'.repeat(100)}${cuts}.ts`, 600))
    const issue = (await filesOf(await evidence([await homeWith(log)], { includeContent: true })))['issue.md']
    expect(issue).toContain('12 of 200 are shown')
    expect(issue.length).toBeLessThan(65_536)
  })
})

describe('the control', () => {
  const family = (options) => {
    const parent = started()
    const control = childOf(parent, { id: 'good', ...options })
      .respond({ calls: [write('b.ts', code(900))] })
      .respond({ calls: [edit('b.ts', 'answer', '答案')] })
    return [parent, childOf(parent).respond(cutWrite()).endTurn(), control.respond(DONE).endTurn()]
  }

  test('is a relative with the same model and cap', async () => {
    const controlOf = async (options) =>
      (await evidence([await homeWith(...family(options))], { keepNames: true })).control
    expect(await controlOf()).toMatchObject({ session: 'good', write: { path: 'b.ts', edits: 1, finalBytes: 900 } })
    for (const options of [{ cap: 9000 }, { model: 'other' }, { parent: 'stranger' }])
      expect(await controlOf(options)).toBeNull()
  })

  test('can be named, even outside the filters, and then its differences are stated', async () => {
    const logs = family({ cap: 9000, parent: 'stranger' })
    const home = await homeWith(...logs)
    const document = await evidence([home], { parent: logs[0].options.id, control: 'go' })
    expect(document.control).toMatchObject({ chosenBy: 'user', sameCap: false, sameModel: true })
    expect((await verifyEvidence(saved(document), [home])).verified).toBe(true)
    await expect(evidence([home], { control: 'nobody' })).rejects.toThrow('--control')
  })
})

describe('--verify', () => {
  const make = async () => {
    const log = started({ id: 'one' }).respond(cutWrite()).endTurn()
    const file = fileWith(textOf(log), 'session.v3.jsonl')
    return { log, file, document: await evidence([file]) }
  }

  test('holds after the log has grown, moved or been zipped, and new sessions have come', async () => {
    const { log, file, document } = await make()
    const before = textOf(log)
    appendFileSync(
      file,
      textOf(log.startTurn('Again.').respond({ calls: [write('src/a.ts', code(5000))] })).slice(before.length),
    )
    expect((await census([file])).totals.recovered).toBe(1)
    const moved = await homeWith(started().respond(cutWrite()))
    cpSync(file, join(moved, 'renamed.jsonl'))
    const zip = fileWith(zipSync({ 'session.v3.jsonl': readFileSync(file) }), 'export.zip')
    const resaved = fileWith(`\ufeff${JSON.stringify(document, null, 4).replaceAll('\n', '\r\n')}`, 'e.json')
    for (const path of [file, moved, zip]) expect(cli(['evidence', '--verify', resaved, path]).status).toBe(0)
  })

  test('names a changed figure, a changed log and a missing one', async () => {
    const { log, file, document } = await make()
    const verify = (stored, path) => cli(['evidence', '--verify', saved(stored), path])
    const forged = verify({ ...document, totals: { ...document.totals, lost: 9 } }, file)
    expect([forged.status, forged.stdout]).toEqual([1, expect.stringContaining('totals.lost: 9, but 1 from the logs')])
    expect(verify({ ...document, findings: [] }, file).stdout).toContain('findings[0]: null')
    expect(verify({ ...document, sources: [] }, file).status).toBe(1)

    const recompressed = verify(document, await homeWith(log))
    expect([recompressed.status, recompressed.stdout]).toEqual([
      1,
      expect.stringMatching(/recompressed[^]*same figures/),
    ])
    writeFileSync(file, textOf(log).replace('"outputTokens":2000', '"outputTokens":2001').replace('Do the', 'Do one'))
    expect(verify(document, file).stdout).toMatch(/0 of 1 log start/)
    rmSync(file)
    expect(verify(document, await homeWith(started())).stdout).toContain('session-1: no log of this session was found')
  })

  test("another release's replay may differ, and is said to; its other figures may not", async () => {
    const { file, document } = await make()
    document.replay[1].requests += 1
    expect((await verifyEvidence(saved(document), [file])).verified).toBe(false)
    document.tool.version = '0.0.1'
    const { status, stdout } = cli(['evidence', '--verify', saved(document), file])
    expect([status, stdout]).toEqual([3, expect.stringMatching(/Not verified[^]*replay\[1\]\.requests/)])
    document.totals.responses += 1
    expect((await verifyEvidence(saved(document), [file])).intact).toBe(false)
  })

  test('no field can be changed, removed or added, whichever release the file claims', async () => {
    const parent = started({ id: 'one' })
    const child = childOf(parent).respond(cutWrite('a.ts', 50)).respond(cutWrite('b.ts', 50)).endTurn()
    parent.wait(1e6).respond({ calls: [write('a.ts', code(50))] })
    const home = await homeWith(parent.respond(DONE).endTurn(), child)
    const document = await evidence([home], { control: 'one' })
    const placesIn = (value, path) =>
      typeof value === 'object' && value !== null
        ? Object.keys(value)
            .slice(0, Array.isArray(value) ? 1 : undefined)
            .flatMap((key) => placesIn(value[key], [...path, key]))
        : [path]
    const changed = (value) =>
      typeof value === 'boolean' ? !value : typeof value === 'string' ? `0${value.slice(2)}0` : value + 1
    const edits = placesIn(document, []).map((path) => [path, changed])
    const outcome = ['replay', 0, 'outcomes', Object.keys(document.replay[0].outcomes)[0]]
    edits.push([outcome, () => undefined], [['note'], () => 'added'], [['totals', 'more'], () => 1])
    const accepted = []
    for (const [index, [path, change]] of edits.entries()) {
      const forged = structuredClone(document)
      if (index % 2 === 0 || change !== changed) forged.tool.version = '0.0.1'
      const owner = path.slice(0, -1).reduce((value, key) => value[key], forged)
      owner[path.at(-1)] = change(owner[path.at(-1)])
      const result = await verifyEvidence(saved(forged), [home]).catch((error) => {
        if (!(error instanceof InputError)) throw error
      })
      if (result?.verified) accepted.push(path.join('.'))
    }
    expect([edits.length > 150, accepted]).toEqual([true, ['tool.version']])
  })

  test('lost work and scenarios are checked, unless an earlier release did not list them', async () => {
    const { file, document } = await make()
    const verified = async (change) => {
      const forged = { ...structuredClone(document), tool: { ...document.tool, version: '0.0.1' } }
      change(forged)
      return (await verifyEvidence(saved(forged), [file])).verified
    }
    const asEarlier = (old) => [delete old.losses, delete old.findings[0].scenario, delete old.findings[0].preset]
    expect(await verified(asEarlier)).toBe(true)
    expect(await verified((forged) => forged.losses[0].chars++)).toBe(false)
    expect(await verified((forged) => forged.losses[0].attempts.pop())).toBe(false)
    expect(await verified((forged) => (forged.losses = []))).toBe(false)
    expect(await verified((forged) => delete forged.losses)).toBe(false)
    expect(await verified((forged) => (forged.findings[0].scenario = null))).toBe(false)
  })

  test('unreadable logs that it counts must be found', async () => {
    const home = await homeWith(started().respond(cutWrite()))
    const broken = fileWith('not a log', 'x/session.jsonl', home)
    const file = saved(await evidence([home]))
    expect((await verifyEvidence(file, [home])).verified).toBe(true)
    rmSync(broken)
    const { status, stdout } = cli(['evidence', '--verify', file, home])
    expect([status, stdout]).toEqual([3, expect.stringContaining('counts 1 unreadable log, and 0 were found')])
  })

  test('refuses a file of another kind, with its name', () => {
    const { status, stderr } = cli(['evidence', '--verify', saved({ schema: 'cutoff.census/1' }), INCIDENT])
    expect([status, stderr]).toEqual([2, expect.stringMatching(/evidence\.json: not an evidence file/)])
  })
})

describe('the command', () => {
  test('its recorded command makes the same file, and nothing is overwritten without --force', async () => {
    const [home, cwd] = [await homeWith(started().respond(cutWrite()).endTurn()), scratch()]
    const flags = ['--since', '2026-01-01', '--model', 'synth', '--harness-version', "1.0 'beta'"]
    const first = cli(['evidence', home, ...flags, '--out', 'evidence', '--json'], { cwd })
    const document = JSON.parse(first.stdout)
    expect(readJson(cwd, 'evidence/evidence.json')).toEqual(document)
    expect(document.harnesses).toMatchObject([{ name: 'dsh', version: "1.0 'beta'", versionFrom: 'user' }])
    const words = parse(document.command, { LOGS: home }).slice(1)
    expect(cli(words, { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining('--force') })
    expect(JSON.parse(cli([...words, '--force', '--json'], { cwd }).stdout)).toEqual(document)
  })

  test('an empty selection is an error, and writes nothing', () => {
    const out = join(scratch(), 'out')
    expect(cli(['evidence', INCIDENT, '--model', 'absent', '--out', out]).status).toBe(2)
    expect(existsSync(out)).toBe(false)
  })

  const CORPUS = join(ROOT, '../shared/corpus')
  test.skipIf(!existsSync(CORPUS))('says which cuts a log holds too little of to replay', async () => {
    const issue = (await filesOf(await evidence([join(CORPUS, 'qwen-logs/subagent-truncated-write')])))['issue.md']
    expect(issue).toMatch(/^# .*\(inferred\)\n[^]*size not logged[^]*1 cut could not be replayed/)
  })

  test.skipIf(!existsSync(CORPUS)).each(['recorded', 'recorded-v4', 'upstream', 'qwen-logs'])(
    'evidence of the shared corpus validates, verifies and names no folder: %s',
    async (group) => {
      const document = await evidence([join(CORPUS, group)])
      expect(errorsOf(document)).toEqual([])
      expect(await verifyEvidence(saved(document), [join(CORPUS, group)])).toMatchObject({ differences: [] })
      const reasons = document.rules.flatMap(({ results }) => results.map(({ reason }) => reason))
      expect(reasons.filter((reason) => !EN.reasons[reason])).toEqual([])
      expect(Object.values(await filesOf(document)).join()).not.toMatch(/\/home\/|corpus|undefined|NaN/)
    },
  )
})
