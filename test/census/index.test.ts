import { spawn, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import fc from 'fast-check'
import { zipSync } from 'fflate'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { MOST_FILES } from '../../src/census/index/files.js'
import { fullCensus } from '../../src/commands/compare/sample.js'
import { writeTranscripts } from '../../bench/transcripts/home.js'
import { census, check, evidence, replay, salvage, steps, tune } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { LogFile } from '../../src/logs/file.js'
import { stampOf } from '../../src/logs/stamp.js'
import {
  BIN,
  DONE,
  T0,
  bash,
  childOf,
  cli,
  code,
  cut,
  cutWrite,
  fileWith,
  homeWith,
  scratch,
  started,
  textOf,
  unclosed,
  write,
} from '../support/helpers.js'

afterEach(() => {
  vi.restoreAllMocks()
  vi.unstubAllEnvs()
})

/** A log that has only just changed is not trusted to stay as it is. */
const settled = () => setTimeout(30)

function family() {
  const parent = started({ id: 'parent' })
  const child = childOf(parent, { id: 'child' }).respond(cutWrite()).endTurn()
  parent
    .wait(600_000)
    .respond({ calls: [write('src/a.ts', code(6000))] })
    .respond(DONE)
    .endTurn()
  return [parent, child, started({ id: 'healthy' }).respond(DONE).endTurn()]
}

async function settledHome(builders = family()) {
  const home = await homeWith(...builders)
  await settled()
  return home
}

/** What `work` gives, and the logs that it opened. */
async function opening(work) {
  const chunks = vi.spyOn(LogFile.prototype, 'from')
  const result = await work()
  const opened = new Set(chunks.mock.contexts).size
  chunks.mockRestore()
  return { result, opened }
}

const COMMANDS = { census, steps, tune, fullCensus, check, salvage, replay, evidence }

describe('the index', () => {
  test.each([
    ['census', 0],
    ['steps', 0],
    ['tune', 0],
    ['fullCensus', 0],
    ['salvage', 1],
    ['replay', 0],
    ['check', 1],
    ['evidence', 3],
  ])('on a repeat, %s gives the same and opens a log %i times', async (name, needed) => {
    const [home, cache] = [await settledHome(), scratch()]
    const fresh = await COMMANDS[name]([home])
    expect(await COMMANDS[name]([home], { cache })).toEqual(fresh)
    expect(await opening(() => COMMANDS[name]([home], { cache }))).toEqual({ result: fresh, opened: needed })
  })

  test.each([
    ['a stream', '"stream":[{', '"stream":[{,'],
    ['a call', '"name":"write","arguments"', '"name":"write","arguments":,"x"'],
  ])('damage to %s under a checksum gives each command the same, whichever ran before', async (_, sound, spoiled) => {
    const { batches } = started()
      .respond({ calls: [write('src/a.ts')] })
      .respond(DONE)
      .endTurn()
    const log = fileWith(await compressBatches(batches.map((batch) => batch.replaceAll(sound, spoiled))))
    await settled()
    const commands = Object.entries({ census, steps, tune, fullCensus, check, salvage, replay })
    for (const [first, before] of commands) {
      const cache = scratch()
      await before([log], { cache })
      for (const [name, command] of commands)
        expect(await command([log], { cache }), `${name} after ${first}`).toEqual(await command([log]))
    }
  })

  test('it serves another spelling of the home, copies of a log, other files, and a ZIP', async () => {
    const [home, cache] = [await homeWith(...family()), scratch()]
    const [, child] = family()
    fileWith(textOf(child), 'sessions/copy.jsonl', home)
    fileWith(textOf(child), 'sessions/copy-2.jsonl', home)
    fileWith('{"other":1}\n', 'sessions/notes.jsonl', home)
    const zip = fileWith(zipSync({ 'session.v3.jsonl': Buffer.from(textOf(child)) }), 'export.zip')
    await settled()
    const fresh = await census([home], { cache })
    expect(await opening(() => census([join(home, 'sessions')], { cache }))).toEqual({ result: fresh, opened: 0 })
    await census([zip], { cache })
    fs.writeFileSync(zip, zipSync({ 'session.v3.jsonl': Buffer.from(textOf(family()[2])) }))
    await settled()
    expect((await census([zip], { cache })).sessions).toMatchObject([{ id: 'healthy' }])
  })

  test("it sees a change to the file that holds a subagent's label", async () => {
    const message = { role: 'user', content: 'Go.' }
    const record = { type: 'user', sessionId: 'main', uuid: 'u', isSidechain: true, agentId: 'a', message }
    const [file, cache] = [fileWith(`${JSON.stringify(record)}\n`, 'agent-a.jsonl'), scratch()]
    for (const description of [null, 'First', 'Second']) {
      if (description) fileWith(JSON.stringify({ description }), 'agent-a.meta.json', dirname(file))
      await settled()
      expect((await census([file], { cache })).sessions).toMatchObject([{ label: description }])
    }
  })

  test('a large log that grew is read from where it ended, and afresh if its start changed', async () => {
    const long = started()
    while (textOf(long).length < 5e6) long.respond({ calls: [bash('ls', { result: code(200_000) })] })
    const [file, cache] = [fileWith(textOf(long.respond(cutWrite()).endTurn()), 'session.v3.jsonl'), scratch()]
    await census([file], { cache })
    long.startTurn('Again.').respond({ calls: [write('src/a.ts', code(6000))] })
    const { Row } = await import('../../src/harnesses/dsh/row.js')
    const rowsRead = async (text) => {
      fs.writeFileSync(file, text)
      const fresh = await census([file])
      const skim = vi.spyOn(Row.prototype, 'skim').mockClear()
      expect(await census([file], { cache })).toEqual(fresh)
      return skim.mock.calls.length
    }
    expect(await rowsRead(textOf(long))).toBeLessThan(15)
    expect(await rowsRead(textOf(long).replace('"outputTokens":', '"outputTokenz":'))).toBeGreaterThan(100)
  })

  test('no run of changes makes it differ from a fresh read', async () => {
    const CHANGES = {
      async append(log) {
        const before = log.builder.batches.length
        log.builder
          .wait(1e6)
          .startTurn('More.')
          .respond(before % 2 ? cutWrite() : { calls: [write('src/a.ts', code(9000))] })
          .endTurn()
        fs.writeFileSync(log.file, textOf(log.builder))
      },
      truncate: ({ file }, share) => fs.truncateSync(file, Math.floor(fs.statSync(file).size * share)),
      rewriteUnseen({ file }) {
        fs.utimesSync(file, 1e9, 1e9)
        const text = fs.readFileSync(file, 'utf8')
        fs.writeFileSync(file, text.replaceAll('a.ts', 'b.ts').replaceAll('"inputTokens":1', '"inputTokens":2'))
        fs.utimesSync(file, 1e9, 1e9)
      },
      rename: (log) => fs.renameSync(log.file, (log.file = log.file.replace(/\.jsonl$/, '-x.jsonl'))),
      swap({ file }, _, other) {
        if (file === other.file) return
        fs.renameSync(file, `${file}.aside`)
        fs.renameSync(other.file, file)
        fs.renameSync(`${file}.aside`, other.file)
      },
      migrate: async ({ file }) =>
        fileWith(await compressBatches([fs.readFileSync(file)]), 'session.v4.jsonl.zstd', dirname(file)),
      remove: ({ file }) => fs.writeFileSync(file, ''),
    }
    const change = fc.tuple(
      fc.constantFrom(...Object.values(CHANGES)),
      fc.nat(2),
      fc.double({ min: 0, max: 1, noNaN: true }),
      fc.constantFrom('census', 'steps', 'tune', 'check'),
      fc.boolean(),
    )
    const property = fc.asyncProperty(fc.array(change, { minLength: 3, maxLength: 6 }), async (changes) => {
      const [home, cache] = [scratch(), scratch()]
      const logs = family().map((builder) => {
        const file = fileWith(textOf(builder), `${builder.options.id}/session.v3.jsonl`, home)
        fs.utimesSync(file, 1e9, 1e9)
        return { builder, file }
      })
      fileWith(textOf(started().respond(DONE)), 'steady.jsonl', home)
      await settled()
      await census([home], { cache })
      for (const [apply, which, share, name, waits] of changes) {
        await apply(logs[which], share, logs[0])
        if (waits) await settled()
        for (const command of [COMMANDS[name], census])
          expect(await command([home], { cache })).toEqual(await command([home]))
      }
    })
    await fc.assert(property, { numRuns: 25 })
  })

  test('a log that changed within the last tick of the clock has no stamp', async () => {
    const file = fileWith('text')
    vi.spyOn(Date, 'now').mockReturnValue(fs.statSync(file).ctimeMs + 5)
    expect(stampOf(file)).toBeNull()
    vi.spyOn(Date, 'now').mockReturnValue(fs.statSync(file).ctimeMs + 3000)
    expect(stampOf(file)).not.toBeNull()
  })

  test('the library keeps none unless it is asked', async () => {
    const [home, cache] = [await settledHome(), scratch()]
    vi.stubEnv('CUTOFF_CACHE_DIR', cache)
    await census([home])
    expect(fs.readdirSync(cache)).toEqual([])
    await census([home], { cache: true })
    expect(fs.readdirSync(cache)).not.toEqual([])
  })

  test('its oldest files go, and nothing else in its folder', async () => {
    const [home, cache] = [await settledHome(), scratch()]
    const recent = Date.now() / 1000 - 3600
    for (let old = 0; old < MOST_FILES + 5; old++)
      fs.utimesSync(fileWith('', `${String(old).padStart(8, '0')}.summary.index`, cache), recent + old, recent + old)
    fs.utimesSync(fileWith('mine', 'notes.index', cache), 0, 0)
    await census([home], { cache })
    expect(fs.readdirSync(cache)).toHaveLength(MOST_FILES + 1)
    expect(fs.readdirSync(cache)).toContain('notes.index')
    expect((await opening(() => census([home], { cache }))).opened).toBe(0)
  })

  test('a file that has not been written for 30 days goes', async () => {
    const [home, cache] = [await settledHome(), scratch()]
    for (const days of [29, 31]) {
      const time = Date.now() / 1000 - days * 86_400
      fs.utimesSync(fileWith('', `000000${days}.summary.index`, cache), time, time)
    }
    await census([home], { cache })
    expect(fs.readdirSync(cache).filter((name) => name.startsWith('000000'))).toEqual(['00000029.summary.index'])
  })
})

describe('the index, from the command line', () => {
  const filesIn = (folder) => fs.readdirSync(folder).map((name) => join(folder, name))

  async function indexed(builders) {
    const [home, user] = [await settledHome(builders), scratch()]
    const env = { XDG_CACHE_HOME: user }
    const run = (...args) => {
      const { status, stdout, stderr } = cli([...args, home, '--json'], { env })
      return { status, stdout, stderr }
    }
    const fresh = run('census', '--no-cache')
    expect(fs.readdirSync(user)).toEqual([])
    expect(run('census')).toEqual(fresh)
    return { home, env, run, fresh, folder: join(user, 'cutoff') }
  }

  test('it is private, and holds no text of a file, a command or a prompt', async () => {
    const secret = 'Canary-71c3'
    const calls = [write('a.ts', secret), bash(`echo ${secret}`), unclosed(write('b.ts', secret.repeat(50)))]
    const one = started()
      .input(secret)
      .respond({ ...cut(...calls), text: secret, reasoning: secret })
      .respond({ calls: [bash(`echo ${secret} > b.ts`, { result: secret })] })
      .endTurn()
    const { run, folder } = await indexed([one, ...family()])
    for (const command of ['steps', 'tune', 'evidence', 'check']) run(command)
    expect(fs.statSync(folder).mode & 0o777).toBe(0o700)
    expect(filesIn(folder).length).toBeGreaterThan(4)
    for (const file of filesIn(folder)) {
      expect(fs.statSync(file).mode & 0o777).toBe(0o600)
      expect(fs.readFileSync(file, 'utf8').toLowerCase()).not.toContain(secret.toLowerCase())
    }
  })

  test.each([
    ['a changed figure', (text) => text.replaceAll(/(?<=outputTokens\\":)\d/g, '9')],
    ['a write that was cut short', (text) => text.slice(0, text.length / 2)],
    ['zeros', (text) => '\0'.repeat(text.length)],
    ['another build', (text) => text.replace(/^\w/, 'x')],
  ])('it is made again after %s', async (_, spoil) => {
    const { run, fresh, folder } = await indexed()
    const before = filesIn(folder).map((file) => fs.readFileSync(file, 'utf8'))
    expect(before.map(spoil)).not.toEqual(before)
    filesIn(folder).forEach((file, place) => fs.writeFileSync(file, spoil(before[place])))
    expect(run('census')).toEqual(fresh)
    for (const file of filesIn(folder))
      expect(before.map(spoil).filter((text) => !before.includes(text))).not.toContain(fs.readFileSync(file, 'utf8'))
  })

  test('a folder that cannot be written, or a full disk, changes nothing', async () => {
    const { home, env, run, fresh, folder } = await indexed()
    fs.rmSync(folder, { recursive: true })
    const limited = [
      '-c',
      'trap "" XFSZ; ulimit -f 0; exec "$@"',
      'sh',
      process.execPath,
      BIN,
      'census',
      home,
      '--json',
    ]
    expect(
      spawnSync('sh', limited, { env: { ...env, PATH: process.env.PATH, TZ: 'UTC' }, encoding: 'utf8' }),
    ).toMatchObject(fresh)
    expect(filesIn(folder)).toEqual([])
    fs.rmSync(folder, { recursive: true })
    fs.writeFileSync(folder, '')
    expect(run('census')).toEqual(fresh)
  })

  test('runs at once, and runs that are killed, leave it sound', async () => {
    const { home, env, run, fresh, folder } = await indexed()
    fs.rmSync(folder, { recursive: true })
    const killer = "require('fs').renameSync = () => process.kill(process.pid, 'SIGKILL')"
    const killed = spawnSync(process.execPath, ['-r', fileWith(killer, 'kill.cjs'), BIN, 'census', home], { env })
    expect(killed.signal).toBe('SIGKILL')
    const start = () => new Promise((done) => spawn(process.execPath, [BIN, 'census', home], { env }).on('close', done))
    expect(await Promise.all([start(), start(), start()])).toEqual([0, 0, 0])
    expect(run('census')).toEqual(fresh)
  })

  test('evidence --verify does not look at it', async () => {
    const { home, run, folder, env } = await indexed()
    const saved = fileWith(run('evidence').stdout, 'evidence.json')
    const spy = `const fs = require('fs'), read = fs.readFileSync
      fs.readFileSync = (file, ...rest) => (String(file).startsWith(${JSON.stringify(folder)}) && process.exit(9), read(file, ...rest))`
    const watched = { env: { ...env, NODE_OPTIONS: `-r ${fileWith(spy, 'spy.cjs')}` } }
    expect(cli(['evidence', '--verify', saved, home], watched).status).toBe(0)
    expect(cli(['evidence', '--json', home], watched).status).toBe(9)
  })
})

describe('filters', () => {
  const DAY = 86_400_000
  const old = (id, version = 3) =>
    started({ id, version, createdAt: T0 - 9 * DAY })
      .respond(DONE)
      .endTurn()

  async function attemptsRead(home, filters) {
    const { SummaryFold } = await import('../../src/census/summary.js')
    const finish = vi.spyOn(SummaryFold.prototype, 'finish')
    const result = await census([home], filters)
    return { result, read: finish.mock.contexts.map(({ header }) => header.id).toSorted() }
  }

  test.each([
    [{ since: new Date(T0 - DAY) }, ['child', 'healthy', 'parent']],
    [{ until: new Date(T0 - DAY) }, ['old', 'old-v0']],
    [{ parent: 'par' }, ['child', 'parent']],
    [{ since: new Date(T0 + DAY) }, []],
  ])('%o reads only %o', async (filters, expected) => {
    const { read } = await attemptsRead(await homeWith(...family(), old('old'), old('old-v0', 0)), filters)
    expect(read).toEqual(expected)
  })

  test.each([
    ['pi', (line) => line],
    ['codex', (line) => line.replace('"payload":{', `$&"instructions":"${'Be brief. '.repeat(3000)}",`)],
  ])('so are the logs of %s, with the same result', async (harness, withHeader) => {
    const home = scratch()
    writeTranscripts(home, { harness, seed: 1, sessions: 5, decodedBytes: 1e5, cutShare: 0.5 })
    const { sessions } = await census([home])
    for (const { file, lastEventAt } of sessions) {
      fs.writeFileSync(file, withHeader(fs.readFileSync(file, 'utf8')))
      fs.utimesSync(file, new Date(lastEventAt), new Date(lastEventAt))
    }
    for (const [filters, kept] of [
      [{ since: new Date(sessions[3].lastEventAt) }, sessions.slice(3)],
      [{ until: new Date(sessions[1].createdAt) }, sessions.slice(0, 2)],
    ]) {
      const { result, read } = await attemptsRead(home, filters)
      vi.restoreAllMocks()
      expect(result.sessions).toEqual(kept)
      expect(read).toEqual(kept.map(({ id }) => id).toSorted())
    }
  })

  test.each(['pi', 'codex'])('a log of %s that ends in a copy of its start is still selected', async (harness) => {
    const home = scratch()
    writeTranscripts(home, { harness, seed: 1, sessions: 1, decodedBytes: 1e4, cutShare: 1 })
    const [{ file, lastEventAt }] = (await census([home])).sessions
    fs.appendFileSync(file, `${fs.readFileSync(file, 'utf8').split('\n')[2]}\n`)
    fs.utimesSync(file, new Date(lastEventAt), new Date(Date.parse(lastEventAt) + 1))
    expect((await census([home], { since: new Date(lastEventAt) })).totals).toMatchObject({ sessions: 1, maxTokens: 1 })
  })

  test('a header that is refused is named, whatever the filter', async () => {
    const home = await homeWith(old('old'))
    const timestamp = '2020-01-01T00:00:00.000Z'
    const lines = [
      { type: 'session', version: 99, id: 'next', timestamp },
      { type: 'label', timestamp },
    ]
    fileWith(lines.map((line) => `${JSON.stringify(line)}\n`).join(''), 'next.jsonl', home)
    const { problems } = await census([home], { since: new Date(T0) })
    expect(problems).toMatchObject([{ severity: 'unreadable', message: expect.stringContaining('v99') }])
  })

  test('a relative that the filter leaves out still recovers a cut', async () => {
    const [parent, child] = family()
    const later = childOf(parent, { id: 'later' })
      .respond({ calls: [write('src/a.ts', code(6000))] })
      .endTurn()
    const { result } = await attemptsRead(await homeWith(child, later), { until: new Date(child.now) })
    expect(result.totals).toMatchObject({ sessions: 1, recovered: 1 })
  })

  test('skipping changes no result, however the logs are stored', async () => {
    const stored = fc.constantFrom('frames', 'plain', 'one-frame', 'torn', 'crlf')
    const one = fc.record({ day: fc.nat(5), days: fc.nat(3), parent: fc.nat(9), cuts: fc.boolean(), stored })
    const days = fc.option(
      fc.nat(8).map((day) => new Date(T0 + day * DAY)),
      { nil: undefined },
    )
    const parent = fc.option(fc.constant('s0'), { nil: undefined, freq: 2 })
    const filters = fc.record({ since: days, until: days, parent })
    const property = fc.asyncProperty(fc.array(one, { minLength: 1, maxLength: 6 }), filters, async (all, options) => {
      const [home, whole] = [scratch(), {}]
      for (const [place, { day, days: length, parent: of, cuts, stored: form }] of all.entries()) {
        const kin = of < 7 && of !== place ? { parent: `s${of}`, label: 'Task' } : {}
        const log = started({ id: `s${place}`, createdAt: T0 + day * DAY, ...kin }).wait(length * DAY)
        log.respond(cuts ? cutWrite() : { calls: [write('src/a.ts', code(6000))] }).endTurn()
        const text = form === 'crlf' ? textOf(log).replaceAll('\n', '\r\n') : textOf(log)
        const packed = await compressBatches(form === 'one-frame' ? [text] : log.batches)
        const content = form === 'plain' || form === 'crlf' ? text : form === 'torn' ? packed.subarray(0, -3) : packed
        fileWith(content, `s${place}/session.v3.jsonl.zstd`, home)
        whole[`s${place}/session.v3.jsonl.zstd`] = Buffer.from(content)
      }
      // The entries of a ZIP are always read.
      const zip = fileWith(zipSync(whole), 'all.zip')
      const from = async (path) => JSON.stringify(await census([path], options)).replaceAll(path, '')
      expect(await from(home)).toEqual(await from(zip))
    })
    await fc.assert(property, { numRuns: 60 })
  })
})
