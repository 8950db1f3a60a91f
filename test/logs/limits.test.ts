// Each file here is small, and expands to gigabytes or passes another stated limit.
import { spawnSync } from 'node:child_process'
import { constants, deflateRawSync } from 'node:zlib'
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { census } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { BIN, DONE, cutWrite, fileWith, session, started, textOf, write, code } from '../support/helpers.js'

const MIB = 2 ** 20
const HEADER = textOf(session())
const GOOD = fileWith(textOf(started().respond(DONE).endTurn()))
const filled = (unit) => unit.repeat(MIB / unit.length)

/** The header, then `count` frames of `text`. */
const frames = async (text, count = 8000) =>
  Buffer.concat([await compressBatches([HEADER]), ...Array(count).fill(await compressBatches([text]))])

/** One frame of 8 GiB, in blocks that each repeat one byte. */
async function longFrame(char, window = 0x58) {
  const block = (last) => Buffer.from([2 + last, 0, 0x10, char.charCodeAt(0)])
  const header = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, window])
  return Buffer.concat([await compressBatches([HEADER]), header, ...Array(65_535).fill(block(0)), block(1)])
}

/** A ZIP whose entry is `first`, then 4,000 times `text`. It is stored ready deflated, and then relabelled. */
function zipped(text, first = HEADER) {
  const deflate = (content) => deflateRawSync(content, { finishFlush: constants.Z_FULL_FLUSH })
  const packed = Buffer.concat([deflate(first), ...Array(4000).fill(deflate(text)), deflateRawSync('')])
  const zip = Buffer.from(zipSync({ 'session.v3.jsonl': packed }, { level: 0 }))
  const directory = zip.lastIndexOf('PK\x01\x02')
  zip.writeUInt16LE(8, directory + 10)
  zip.writeUInt32LE(first.length + 4000 * text.length, directory + 24)
  return zip
}

/** Only the records that end a ZIP64 archive, which claim a million entries. */
function manyEntries() {
  const zip = Buffer.alloc(102)
  for (const [offset, magic] of [
    [0, '\x03\x04'],
    [4, '\x06\x06'],
    [60, '\x06\x07'],
    [80, '\x05\x06'],
  ])
    zip.write(`PK${magic}`, offset, 'latin1')
  zip.writeUInt32LE(1e6, 36)
  zip.writeUInt32LE(4, 68)
  return zip
}

const event = (data) => `{"type":"user/message","data":{"content":${data}}}\n`
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error("KiB",process.resourceUsage().maxRSS))'

test.each([
  ['one endless line, in many frames', () => frames(filled('x')), /line 2 is longer than the limit of 128 MiB/],
  ['one endless line, in one frame', () => longFrame('x'), /line 2 is longer than the limit/],
  ['one endless line, in a ZIP', () => zipped(filled('x')), /line 2 is longer than the limit/],
  ['blank lines, in one frame', () => longFrame('\n'), /expand to over \d+ lines/],
  ['blank lines, in a ZIP', () => zipped(filled('\n')), /expand to over \d+ lines/],
  ['short bad lines', () => frames(filled('no\n')), /expand to over \d+ lines/],
  ['one event, for ever', () => frames(filled('{"type":"assistant/message"}\n')), /expand to over \d+ lines/],
  ['long bad lines', () => frames(`${filled('x')}\n`), /expand to over \d+ MiB/],
  ['deep nesting', () => frames(event(nested(2000)), 1), /line 2 is nested deeper than the limit of 500/],
  ['nesting too deep to parse', () => frames(event(nested(20 * MIB)), 1), /nested deeper/],
  ['ten million values', () => frames(event(`[${'{},'.repeat(1e7)}0]`), 1), /more values than the limit/],
  [
    'a window of 2 GiB',
    async () => (await longFrame('x', 0xa8)).subarray((await compressBatches([HEADER])).length),
    /window of 2048 MiB, past the limit of 128 MiB/,
  ],
  ['a million ZIP entries', manyEntries, /1000000 entries, which is past the limit of 100000/],
  [
    'a huge zstd log in a ZIP',
    async () => zipped(filled('x'), await session().compressed()),
    /past the limit of 128 MiB/,
  ],
])('%s is refused within 30 s and 600 MiB, and the next log is read', async (_, make, message) => {
  const file = fileWith(await make(), 'bomb')
  const args = ['--max-old-space-size=384', '--import', REPORT_MEMORY, BIN, 'census', file, GOOD, '--quiet']
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 30_000 })
  expect(stderr).toMatch(message)
  expect([status, stdout]).toEqual([3, expect.stringContaining('logs=2 damaged=0 unreadable=1')])
  expect(Number(/KiB (\d+)/.exec(stderr)[1])).toBeLessThan(600 * 1024)
})

test('arguments nested past the limit are invalid, and the log is still read', async () => {
  const deep = { name: 'deploy', args: `{"a":${nested(20_000)}}`, tokens: 1 }
  const log = started()
    .respond(cutWrite())
    .respond({ calls: [deep] })
    .respond({ calls: [write('src/a.ts', code(5000))] })
  const { sessions, totals } = await census([fileWith(textOf(log))])
  expect([sessions[0].findings[1].kind, totals.recovered]).toEqual(['malformed-arguments', 1])
})

test("a log past V8's longest string is read to its end", async () => {
  const padding = await compressBatches([`{"type":"note","data":{"text":"${'x'.repeat(4 * MIB)}"}}\n`])
  const log = textOf(started().respond(cutWrite()).endTurn()).replace(/"seq":\d+,/g, '')
  const [header, ...events] = log.split(/(?<=\n)/)
  const parts = [await compressBatches([header]), ...Array(130).fill(padding), await compressBatches(events)]
  expect((await census([fileWith(Buffer.concat(parts))])).totals).toMatchObject({ lost: 1, damaged: 0 })
})
