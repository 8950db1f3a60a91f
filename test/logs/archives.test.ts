import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { Zip, ZipDeflate, zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { census, inspect, steps } from '../../src/index.js'
import { storedBytes } from '../../src/logs/stored.js'
import {
  DONE,
  childOf,
  cli,
  cutWrite,
  fileWith,
  homeWith,
  portable,
  scratch,
  started,
  textOf,
  write,
  code,
} from '../support/helpers.js'

const root = started({ id: 'root' }).respond(DONE).endTurn()
const child = childOf(root, { id: 'first' }).respond(cutWrite()).endTurn()
const sibling = childOf(root, { id: 'second' }, child)
  .respond({ calls: [write('src/a.ts', code(5000))] })
  .respond(DONE)
  .endTurn()
const ENTRIES = {
  'session.v3.jsonl': textOf(root),
  'subagents/first/session.v3.jsonl': textOf(child),
  'subagents/second/session.v3.jsonl': textOf(sibling),
  'media/session.jsonl': textOf(started().respond(cutWrite())),
  'files/deep/notes.jsonl': textOf(started()),
}
const buffers = (entries) => Object.entries(entries).map(([name, content]) => [name, Buffer.from(content)])
const zipOf = (entries, options = {}) => Buffer.from(zipSync(Object.fromEntries(buffers(entries)), options))

/** As the web UI writes it: a stream, with no sizes in the entries' own headers. */
function exportOf(entries) {
  const chunks = []
  const zip = new Zip((_, chunk) => chunks.push(chunk))
  for (const [name, content] of buffers(entries)) {
    const entry = new ZipDeflate(name)
    zip.add(entry)
    entry.push(content, true)
  }
  zip.end()
  return Buffer.concat(chunks)
}

const EXPORT = exportOf(ENTRIES)
const home = await homeWith(root, child, sibling)
const expected = portable(await census([home]))

test('an export gives the findings of its home, named, renamed, or inside a folder', async () => {
  expect(expected.totals).toMatchObject({ sessions: 3, recovered: 1 })
  for (const name of ['dsh-session-root.zip', 'other.ZIP', 'bug.txt']) {
    const folder = scratch()
    for (const path of [fileWith(EXPORT, name, folder), folder])
      expect(portable(await census([path]))).toEqual(expected)
  }
})

test('a home and its own export count once', async () => {
  const zip = fileWith(EXPORT, 'a.zip')
  expect(portable(await census([zip, home, zip]))).toEqual(expected)
})

test('a zipped home is read like the folder, compressed logs and generations included', async () => {
  const entries = { 'h/root/session.jsonl': textOf(started({ version: 0 })) }
  for (const log of [root, child, sibling]) entries[`h/${log.options.id}/${log.fileName}`] = await log.compressed()
  expect(portable(await census([fileWith(zipOf(entries), 'home.zip')]))).toEqual(expected)
})

test('on standard input it is read too, and leaves nothing behind', () => {
  const TMPDIR = scratch()
  const { stdout, status } = cli(['census', '-', '--json'], { input: EXPORT, env: { TMPDIR } })
  const { totals, sessions } = JSON.parse(stdout)
  expect([status, totals, sessions[1].file]).toEqual([0, expected.totals, '-/subagents/first/session.v3.jsonl'])
  expect(readdirSync(TMPDIR)).toEqual([])
})

test('an entry can be named by its path, its folder or its id', async () => {
  const zip = fileWith(EXPORT, 'a.zip')
  const file = join(zip, 'subagents/first/session.v3.jsonl')
  for (const name of [file, join(zip, 'subagents/first'), 'fir'])
    expect((await inspect(name, { in: [zip] })).session).toMatchObject({ id: 'first', file })
  await expect(steps([join(zip, 'absent.jsonl')])).rejects.toThrow(/no such entry in the ZIP/)
  let text = ''
  for await (const chunk of storedBytes(file, 100)) text += chunk
  expect(text).toBe(textOf(child).slice(0, 100))
})

test('an entry whose checksum is wrong is damaged, and the others are read', async () => {
  const bytes = zipOf(ENTRIES, { level: 0 })
  bytes[bytes.indexOf('const answer')] ^= 1
  const { totals, problems } = await census([fileWith(bytes, 'a.zip')])
  expect(totals).toMatchObject({ sessions: 3, damaged: 1 })
  expect(problems).toMatchObject([
    { file: expect.stringContaining('first'), message: expect.stringContaining('checksum') },
  ])
})

test.each([
  ['half an export', 'dsh-session-a.zip', EXPORT.subarray(0, 900), 'unreadable', /incomplete ZIP/],
  ['half of some other ZIP', 'photos.zip', zipOf({ 'a.jpg': 'a photo' }).subarray(0, 50), 'note', /not searched/],
  ['an export inside a ZIP', 'a.zip', zipOf({ 'dsh-session-a.zip': EXPORT }), 'unreadable', /inside a ZIP/],
  ['a name that leads outside', 'dsh-session-a.zip', zipOf({ '../session.jsonl': '' }), 'unreadable', /relative path/],
])('%s in a folder is reported beside the good logs', async (_, name, content, severity, message) => {
  const folder = scratch()
  fileWith(content, name, folder)
  const { totals, problems } = await census([folder, home])
  expect([totals.sessions, problems]).toMatchObject([3, [{ severity, message: expect.stringMatching(message) }]])
})

test('a ZIP with no log says so', async () => {
  await expect(census([fileWith(zipOf({ 'a.txt': 'Notes.' }), 'a.zip')])).rejects.toThrow(/no session logs here/)
})
