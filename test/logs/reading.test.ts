import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { compress } from '@mongodb-js/zstd'
import { describe, expect, test } from 'vitest'
import { Random } from '../../fixtures/random.js'
import { census } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import {
  DONE,
  T0,
  code,
  cutWrite,
  fileWith,
  homeWith,
  portable,
  scratch,
  session,
  started,
  textOf,
  write,
} from '../support/helpers.js'

function sample(options = {}) {
  const log = started({ id: 'sample', random: new Random(7).next, ...options })
  log
    .respond({ reasoning: '想一想 😀', calls: [write('b.ts')] })
    .respond(cutWrite('a.ts', 300))
    .endTurn()
  return log
    .wait(1000)
    .startTurn('Again.')
    .respond({ calls: [write('a.ts', code(5000))] })
    .respond(DONE)
    .endTurn()
}

const read = (content, name) => census([fileWith(content, name)])
const framesOf = (log) => Promise.all(log.batches.map((batch) => compressBatches([batch])))
const mapLines = (text, change) => text.replace(/.+/g, (line) => change(JSON.parse(line)))
const reversed = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value
const spaced = (event) => JSON.stringify(event, null, 1).replace(/\n */g, ' ')
const ANYWHERE = ['file', 'line']

describe.each([0, 3, 4])('a v%i log', (version) => {
  const text = textOf(sample({ version }))
  const forms = {
    'as it is': text,
    'with a BOM, CRLF and blank lines': `\uFEFF${text.replaceAll('\n', '\r\n \r\n\n')}`,
    'without its last newline': text.trimEnd(),
    'with keys reordered': mapLines(text, (event) => JSON.stringify(event, reversed)),
    'with spaces': mapLines(text, spaced),
    'pretty-printed': mapLines(text, (event) => JSON.stringify(event, null, 2)),
  }
  const packings = {
    plain: (content) => content,
    'in one frame': (content) => compressBatches([content]),
    'in one frame with no checksum': (content) => compress(Buffer.from(content)),
    'in frames that split lines': (content) => compressBatches(content.match(/[^]{1,700}/gu)),
  }
  test.each(Object.keys(forms).flatMap((form) => Object.keys(packings).map((packing) => [form, packing])))(
    '%s, %s, renamed, gives the same census',
    async (form, packing) => {
      const original = await read(await sample({ version }).compressed())
      expect(original.totals).toMatchObject({ responses: 4, recovered: 1 })
      expect(portable(await read(await packings[packing](forms[form]), 'bug.txt'), ANYWHERE)).toEqual(
        portable(original, ANYWHERE),
      )
    },
  )
})

test.each([
  ['seconds', (ms) => ms / 1000, ['note']],
  ['microseconds', (ms) => ms * 1000, []],
  ['ISO 8601', (ms) => new Date(ms).toISOString(), []],
])('times rewritten as %s give the same findings', async (_, change, severities) => {
  const text = textOf(sample())
  const retime = (key, value) => (['time', 'time0', 'createdAt'].includes(key) ? change(value) : value)
  const changed = mapLines(text, (event) => JSON.stringify(event, retime))
  for (const content of [changed, await compressBatches([changed])]) {
    const { sessions, problems } = await read(content)
    expect(portable(sessions)).toEqual(portable((await read(text)).sessions))
    expect(problems.map(({ severity }) => severity)).toEqual(severities)
  }
})

describe('a torn tail', () => {
  test('of zeros, or half a frame and zeros, is only a note', async () => {
    const frames = await framesOf(sample())
    for (const tail of [Buffer.alloc(0), frames[2].subarray(0, 40)]) {
      const { totals, problems } = await read(Buffer.concat([...frames, tail, Buffer.alloc(4096)]))
      expect([totals.responses, problems.map(({ severity }) => severity)]).toEqual([4, ['note']])
    }
  })

  test('at any byte of a plain log, with or without zeros after it, is only a note', async () => {
    const bytes = Buffer.from(textOf(sample()))
    const folder = scratch()
    for (let length = bytes.indexOf('\n') + 1; length < bytes.length; length += 3) {
      const content = Buffer.concat([bytes.subarray(0, length), Buffer.alloc(length % 2 ? 9 : 0)])
      expect([length, (await census([fileWith(content, 'log', folder)])).totals.damaged]).toEqual([length, 0])
    }
  })

  test('in a plain log leaves the turn open', async () => {
    const { sessions, problems } = await read(textOf(sample()).slice(0, -20))
    expect([sessions[0].outcome, problems[0].severity]).toEqual(['open', 'note'])
  })
})

describe('one frame too long to batch', () => {
  const log = started()
  for (let step = 0; step < 60; step++) log.respond({ calls: [write('a', 'x', { result: code(100_000) })] })
  const frame = compressBatches([textOf(log.respond(cutWrite()).endTurn())])

  test('is streamed to the same result', async () => {
    expect(portable(await read(await frame))).toEqual(portable(await read(await log.compressed())))
  })

  test('gives its whole blocks when it is torn', async () => {
    const bytes = await frame
    const { totals, problems } = await read(bytes.subarray(0, bytes.length / 2))
    expect(totals.responses).toBeGreaterThan(10)
    expect(problems.map(({ severity }) => severity)).toEqual(['note'])
  })

  test('is damaged when its checksum is wrong', async () => {
    const bytes = Buffer.from(await frame)
    bytes[bytes.length - 1] ^= 1
    expect((await read(bytes)).totals).toMatchObject({ damaged: 1, maxTokens: 1 })
  })
})

describe('damage', () => {
  test('in a frame is reported with its offset, and reading resumes', async () => {
    const frames = await framesOf(sample())
    frames[2][30] ^= 0xff
    const { totals, sessions, problems } = await read(Buffer.concat(frames))
    expect(problems).toMatchObject([
      { severity: 'damaged', message: expect.stringContaining(`byte ${frames[0].length + frames[1].length};`) },
    ])
    expect([totals.damaged, totals.responses, sessions[0].findings.map(({ kind }) => kind)]).toEqual([
      1,
      3,
      ['output-cap'],
    ])
  })

  test.each(['plain', 'recompressed'])('in a line of a %s log is named, and the log is not clean', async (packing) => {
    const lines = textOf(started().respond(DONE).respond(DONE).endTurn()).split('\n')
    lines[7] = lines[7].slice(0, 200)
    const text = lines.join('\n')
    const { totals, problems } = await read(packing === 'plain' ? text : await compressBatches([text]))
    expect(totals).toMatchObject({ responses: 1, damaged: 1, clean: 0 })
    expect(problems[0].message).toMatch(/^line 8 /)
  })

  test('in a recompressed log is still found once the harness has added a frame', async () => {
    const { batches } = started().respond(DONE).respond(DONE).endTurn()
    const spoiled = batches.slice(0, -1).join('').replace('"stream":[{', '"stream":[{,')
    expect((await read(await compressBatches([spoiled, batches.at(-1)]))).totals).toMatchObject({
      damaged: 1,
      clean: 0,
    })
  })

  test('in a last line that does not merely stop short is no torn tail', async () => {
    expect((await read(textOf(sample()).replace(/\}\n$/, ',}\n'))).totals.damaged).toBe(1)
  })

  test('from repeated lines is reported, and nothing is counted twice', async () => {
    const lines = textOf(sample()).split('\n')
    const { totals, problems } = await read([...lines.slice(0, 15), ...lines.slice(11)].join('\n'))
    expect(totals).toMatchObject({ responses: 4, droppedCalls: 1, damaged: 1 })
    expect(problems[0].message).toMatch(/line 16: expected seq 14 but found 10/)
  })
})

describe('finding logs', () => {
  test('only the numerically highest generation in a folder is read, and a plain twin is not', async () => {
    const folder = scratch()
    fileWith(textOf(started({ version: 0 })), 'session.jsonl', folder)
    fileWith(textOf(started()), 'session.v3.jsonl', folder)
    fileWith(await sample().compressed(), 'session.v3.jsonl.zstd', folder)
    fileWith('', 'session.lock', folder)
    expect((await census([folder])).sessions.map(({ id }) => id)).toEqual(['sample'])
  })

  test('an unknown newest generation is unreadable, with no falling back', async () => {
    const home = await homeWith(started())
    fileWith(textOf(sample()), 'old/session.v3.jsonl', home)
    fileWith(textOf(sample()).replace('"version":3', '"version":10'), 'old/session.v10.jsonl', home)
    const { totals, problems } = await census([home])
    expect(totals).toMatchObject({ sessions: 1, logs: 2, unreadable: 1, maxTokens: 0 })
    expect(problems[0].message).toMatch(/v10 is not known/)
  })

  test('copies, earlier snapshots and migrations count once; other logs of that id count too', async () => {
    const folder = scratch()
    fileWith(sample().batches.slice(0, 4).join(''), 'early/session.v3.jsonl', folder)
    fileWith(textOf(sample({ version: 0 })), 'old/session.jsonl', folder)
    fileWith(textOf(sample()), 'copy.jsonl', folder)
    const file = fileWith(await sample().compressed(), 'home/session.v3.jsonl.zstd', folder)
    fileWith(
      textOf(session({ id: 'sample', createdAt: T0 }).startTurn('Other.').respond(DONE)),
      'other/session.v3.jsonl',
      folder,
    )
    const { sessions } = await census([folder, file, file])
    expect(sessions.map(({ responses, formatVersion }) => [responses, formatVersion])).toEqual([
      [4, 3],
      [1, 3],
    ])
  })

  test('a damaged log and its good copy count once, as the good one', async () => {
    const lines = textOf(sample()).split('\n')
    const paths = [lines.with(7, 'junk'), lines].map((copy) => fileWith(copy.join('\n')))
    expect((await census(paths)).totals).toMatchObject({ sessions: 1, responses: 4, damaged: 0 })
  })

  test('a child links to the nearest log with its parent id', async () => {
    const folder = scratch()
    for (const name of ['a', 'b']) {
      fileWith(textOf(session({ id: 'p' }).startTurn(name).respond(DONE)), `${name}/session.v3.jsonl`, folder)
      fileWith(textOf(started({ id: `c${name}`, parent: 'p' })), `${name}/session.1.v3.jsonl`, folder)
    }
    const children = (await census([folder])).sessions.filter(({ parent }) => parent)
    expect(children.map(({ parentFile }) => parentFile)).toEqual(
      ['a', 'b'].map((name) => join(folder, name, 'session.v3.jsonl')),
    )
  })

  test('link loops, attachments and unrelated files are passed over; a SQLite store is noted', async () => {
    const folder = scratch()
    fileWith(textOf(sample()), 'export/session.v3.jsonl', folder)
    fileWith(textOf(started()), 'export/media/session.jsonl', folder)
    fileWith('{"a":1}\n', 'data.jsonl', folder)
    symlinkSync(folder, join(folder, 'loop'))
    mkdirSync(join(folder, '.segments'))
    const { totals, problems } = await census([folder])
    expect([totals.logs, problems]).toMatchObject([
      1,
      [{ severity: 'note', message: expect.stringContaining('SQLite') }],
    ])
  })
})

test('a frame lost inside a v0 stream leaves one attempt, whose call is rebuilt from its closing copy', async () => {
  const log = started({ version: 0 })
    .respond({ reasoning: 'Plan.', ...cutWrite(), msPerToken: 100 })
    .endTurn()
  const { batches } = log
  const [whole] = (await census([fileWith(batches.join(''))])).sessions
  const holed = batches.toSpliced(batches.length >> 1, 1).join('')
  const [{ damaged, findings }] = (await census([fileWith(holed)])).sessions
  expect([damaged, portable(findings, ['file', 'line'])]).toEqual([true, portable(whole.findings, ['file', 'line'])])
})
