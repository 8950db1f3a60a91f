// All databases here are synthetic.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs, { readFileSync, readdirSync, statSync, truncateSync, watch, writeFileSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { join } from 'node:path'
import sqlite from 'node-sqlite3-wasm'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { census, check, evidence, tune, verifyEvidence } from '../../src/index.js'
import { BIN, INCIDENT, ROOT, cli, fileWith, scratch } from '../support/helpers.js'
import { DONE, OPENCODE_TABLES, Opencode, cutAt, folderOf, invalidPart, patchOf } from '../support/writers.js'
import { sessionOf, tokensOf, toolPart, wholePatch } from '../support/writers.js'

const started = (id) => new Opencode(id).prompt()
const CUT_A = { path: 'a.ts', content: 'half', cut: true }
const WHOLE_A = { filePath: '/srv/app/a.ts', content: 'all of it' }
const cutLog = (id) => started(id).say(cutAt(CUT_A)).say(DONE)
const IN_WAL = 'PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;'

/** A database that is held open, as by a running opencode. */
function liveHome() {
  const folder = scratch()
  const database = new sqlite.Database(join(folder, 'opencode.db'))
  onTestFinished(() => database.close())
  database.exec(`${IN_WAL} ${OPENCODE_TABLES} CREATE TABLE credential (secret); PRAGMA wal_checkpoint(TRUNCATE)`)
  return { folder, database }
}

describe('its store', () => {
  test('only the three session tables are queried', async () => {
    const { folder, database } = liveHome()
    database.run("INSERT INTO credential VALUES ('canary-secret')")
    cutLog().writeTo(database)
    const prepare = vi.spyOn(sqlite.Database.prototype, 'prepare')
    onTestFinished(() => prepare.mockRestore())
    const results = [await census([folder]), await evidence([folder], { includeContent: true })]
    const tables = prepare.mock.calls.flatMap(([sql]) => sql.match(/(?<=(?:FROM|JOIN) )\w+/g))
    expect(new Set(tables)).toEqual(new Set(['sqlite_schema', 'session', 'message', 'part']))
    expect(JSON.stringify(results)).not.toContain('canary')
  })

  test('rows that are only in the -wal file are read, and the folder is untouched', () => {
    const { folder, database } = liveHome()
    cutLog('only-in-wal').writeTo(database)
    expect(readFileSync(join(folder, 'opencode.db'), 'latin1')).not.toContain('only-in-wal')
    const state = () =>
      ['.', ...readdirSync(folder)].map((name) => [name, statSync(join(folder, name), { bigint: true }).ctimeNs])
    const [before, TMPDIR] = [state(), scratch()]
    expect(cli(['census', folder, '--quiet'], { env: { TMPDIR } }).stdout).toContain('sessions=1 max_tokens=1')
    expect(state()).toEqual(before)
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  test.each([
    ['commits', '', 2],
    ['starts its log afresh', 'PRAGMA wal_checkpoint(TRUNCATE)', 4],
  ])('the view is of one moment when the writer %s between the copies of its two files', async (_, sql, copies) => {
    const { folder, database } = liveHome()
    cutLog('earlier').writeTo(database)
    const { copyFileSync } = fs
    const copy = vi.spyOn(fs, 'copyFileSync').mockImplementationOnce((...args) => {
      copyFileSync(...args)
      database.exec(sql)
      cutLog('later').writeTo(database)
    })
    syncBuiltinESMExports()
    onTestFinished(() => void (copy.mockRestore(), syncBuiltinESMExports()))
    const { totals, problems } = await census([folder])
    expect({ totals, problems }).toMatchObject({ totals: { sessions: 2, responses: 4, lost: 2 }, problems: [] })
    expect(copy).toHaveBeenCalledTimes(copies)
  })

  test('Ctrl-C while it is being copied leaves no copy', async () => {
    const log = cutLog()
    for (let step = 0; step < 200; step++) log.say({ calls: [{ path: 'b.ts', content: 'x'.repeat(60_000) }] })
    const [folder, TMPDIR] = [folderOf(log), scratch()]
    const watcher = watch(TMPDIR)
    onTestFinished(() => watcher.close())
    const run = spawn(process.execPath, [BIN, 'evidence', folder, '--json'], { env: { TMPDIR }, stdio: 'ignore' })
    await once(watcher, 'change')
    run.kill('SIGINT')
    expect((await once(run, 'exit'))[1]).toBe('SIGINT')
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  test('its library is small, has no install script, and loads only for a database', () => {
    const library = join(ROOT, 'node_modules/node-sqlite3-wasm')
    const { scripts, dependencies } = JSON.parse(readFileSync(join(library, 'package.json'), 'utf8'))
    expect([Object.keys(scripts).filter((name) => name.endsWith('install')), dependencies]).toEqual([[], undefined])
    const sizes = readdirSync(library, { recursive: true }).map((name) => statSync(join(library, name)).size)
    expect(sizes.reduce((a, b) => a + b)).toBeLessThan(3_000_000)
    const probe = fileWith("process.on('exit', () => console.error(Object.keys(require.cache).join()))", 'probe.cjs')
    const loadsIt = (path) =>
      cli(['census', path], { env: { NODE_OPTIONS: `--require ${probe}` } }).stderr.includes('node-sqlite3-wasm')
    expect([loadsIt(INCIDENT), loadsIt(folderOf(cutLog()))]).toEqual([false, true])
  })

  test('evidence of a live session holds after its rows were finished, added to and rewritten', async () => {
    const { folder, database } = liveHome()
    const log = cutLog().prompt('Again.')
    log.assistant([toolPart('write', WHOLE_A), toolPart('bash', {}, { status: 'pending' })], undefined, {
      time: { created: log.now + 1000 },
    })
    log.prompt('Queued.').writeTo(database)
    const made = await evidence([folder])
    expect(made).toMatchObject({ totals: { recovered: 1 }, sessions: [{ outcome: 'open' }] })
    const live = log.messages.at(-2)
    live.data.time.completed = log.now + 1
    live.parts.splice(2, 1, toolPart('bash', { command: 'ls' }), {
      type: 'step-finish',
      reason: 'tool-calls',
      tokens: tokensOf(),
    })
    log.messages[0].data.summary = { diffs: [] }
    log.messages[1].parts[1].state.time = { compacted: log.now }
    Object.assign(log.say(cutAt(CUT_A)), { title: 'Renamed' }).writeTo(database)
    cutLog().writeTo(database)
    expect((await census([folder])).totals.droppedCalls).toBe(3)
    expect(await verifyEvidence(fileWith(JSON.stringify(made), 'evidence.json'), [folder])).toMatchObject({
      verified: true,
    })
  })

  test("a bad row is damage; a torn file, an empty one and another program's are unreadable", async () => {
    const { folder, database } = liveHome()
    cutLog('bad').writeTo(database)
    database.run("UPDATE part SET data = '{' WHERE id = 'bad.0002.0001'")
    const [torn, empty, foreign] = [folderOf(cutLog()), scratch(), join(scratch(), 'other.db')]
    truncateSync(join(torn, 'opencode.db'), 6000)
    writeFileSync(join(empty, 'opencode.db'), '')
    const other = new sqlite.Database(foreign)
    other.exec('CREATE TABLE session (id)')
    other.close()
    const { totals, problems } = await census([folder, torn, empty, foreign])
    expect(totals).toMatchObject({ sessions: 1, damaged: 1, maxTokens: 1, unreadable: 3 })
    expect(problems.map(({ message }) => message).join()).toMatch(
      /damaged SQLite.*of no harness.*empty.*part bad\.0002\.0001/,
    )
  })

  test('it is known by its content, when piped in too', () => {
    const input = readFileSync(join(folderOf(cutLog()), 'opencode.db'))
    expect(cli(['census', '-', '--quiet'], { input }).stdout).toContain('sessions=1 max_tokens=1')
  })
})

describe('its messages', () => {
  test('output includes reasoning once, in either way of counting it', async () => {
    const tokens = { ...tokensOf(30), reasoning: 20 }
    const text = [{ type: 'text', text: 'Done.' }]
    const log = started().assistant(text, 'stop', { tokens: { ...tokens, total: 1050 } })
    expect((await sessionOf(log.assistant(text, 'stop', { tokens: { ...tokens, total: 1030 } }))).outputTokens).toBe(80)
  })

  test('a large cut call that the model was told had succeeded is lost, and the model was not told of the cut', async () => {
    const output = '...90000 bytes truncated... The tool call succeeded but the output was truncated.'
    const log = started()
      .assistant([invalidPart('write', '{"filePath":"a.ts","content":"ha', output)], 'length')
      .say(DONE)
    const { results } = await check([folderOf(log)], { rules: ['AC1', 'AC5'] })
    expect(results.map(({ reason }) => reason)).toEqual(['cut-call-unrecorded', 'lost'])
  })

  test('a cut patch is followed to its file', async () => {
    const raw = JSON.stringify({ patchText: patchOf('a.ts', 'one\ntw') }).slice(0, -2)
    const log = started().assistant([invalidPart('apply_patch', raw)], 'length')
    log.assistant([toolPart('apply_patch', { patchText: wholePatch('a.ts', 'one\ntwo\n') })], 'tool-calls')
    const call = { name: 'apply_patch', path: 'a.ts', argumentChars: raw.length, streamedChars: 6, recoveredChars: 8 }
    expect((await sessionOf(log)).findings[0].calls).toMatchObject([call])
  })

  test('a command that exits non-zero failed', async () => {
    const { findings } = await sessionOf(started().say(cutAt({ command: 'a', exit: 1 }, { command: 'b' }, CUT_A)))
    expect(findings[0].calls.map(({ succeeded }) => succeeded)).toEqual([false, true, false])
  })

  test('a try that was repeated within a message broke off', async () => {
    const aborted = toolPart('write', {}, { status: 'error', metadata: { interrupted: true } })
    const log = started()
      .assistant([aborted, { type: 'step-start' }, toolPart('write', WHOLE_A)], 'tool-calls')
      .say(DONE)
    expect(await sessionOf(log)).toMatchObject({
      responses: 2,
      findings: [
        { kind: 'stream-closed', inferredFrom: ['request-resent'], calls: [{ argumentChars: null, executed: false }] },
      ],
    })
  })

  test('an overflow shows in the compaction that follows, whose summary is no response', async () => {
    const log = started().add({ role: 'assistant', tokens: tokensOf(0) }, [])
    log.add({ role: 'user' }, [{ type: 'compaction', overflow: true }]).assistant([], 'length', { summary: true })
    log.add({ role: 'user' }, [{ type: 'text', text: 'Go on.', synthetic: true }]).say(DONE)
    const session = await sessionOf(log)
    expect(session).toMatchObject({ responses: 1, outputTokens: 50, outcome: 'completed' })
    expect(session.findings.map(({ kind }) => kind)).toEqual(['context-window-exceeded', 'summary-cut'])
  })

  test.each([
    [{ name: 'MessageAbortedError' }, 'cancelled', 'aborted'],
    [{ name: 'APIError', data: { message: 'Slow down.', statusCode: 429 } }, 'rate-limited', 'error'],
    [{ name: 'ContextOverflowError' }, 'context-window-exceeded', 'error'],
  ])('%j ends its turn', async (error, kind, outcome) => {
    expect(await sessionOf(started().assistant([], undefined, { error }))).toMatchObject({
      outcome,
      findings: [{ kind }],
    })
  })

  test('a fork of a fork has the nearer parent, whatever the titles', async () => {
    const first = cutLog('first')
    const second = first.fork('second').prompt('Again.').say(DONE)
    const { sessions } = await census([folderOf(first, second, second.fork('third').prompt().say(DONE))])
    expect(sessions.map(({ parent, responses }) => [parent, responses])).toEqual([
      [null, 2],
      ['first', 1],
      ['second', 1],
    ])
  })

  test('tune names the variable that a cap past 32,000 needs', async () => {
    const [setting] = (await tune([folderOf(started().say({ ...cutAt(CUT_A), output: 32_000 }))])).settings
    expect(setting.instructions).toContain('OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX=64000')
    expect(setting.text).toMatch(/"local"[^]*"synthetic-model"[^]*"output": 64000/)
  })
})
