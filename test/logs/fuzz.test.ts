// Seeded fuzzing of the parsers that are our own. FUZZ multiplies the number of cases: see `npm run fuzz`.
import { decompress } from '@mongodb-js/zstd'
import fc from 'fast-check'
import { zipSync } from 'fflate'
import { expect, test } from 'vitest'
import { Random } from '../../fixtures/random.js'
import { InputError, census, steps } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import { Row } from '../../src/harnesses/dsh/row.js'
import { LogFile } from '../../src/logs/file.js'
import { FRAME_MAGIC, frameAt } from '../../src/logs/frames.js'
import { LineSplitter } from '../../src/logs/lines.js'
import { walkLongFrame } from '../../src/logs/long-frame.js'
import { ProblemList } from '../../src/logs/problems.js'
import { dshFormat } from '../../src/harnesses/dsh/reader.js'
import { fileSource } from '../../src/logs/read.js'
import { isCompactJson } from '../../src/logs/syntax.js'
import { readArguments } from '../../src/session/arguments.js'
import { DONE, cutWrite, fileWith, portable, scratch, started, textOf, write } from '../support/helpers.js'
import { claude, qwen } from '../support/transcripts.js'

const SCALE = Number(process.env.FUZZ ?? 1)
const runs = (count) => ({ numRuns: Math.ceil(count * SCALE) })
const folder = scratch()
const save = (content) => fileWith(content, 'log', folder)
const refusal = (error) => (error instanceof InputError ? null : Promise.reject(error))

const logs = [0, 3, 4].map((version) =>
  started({ version, id: 'sample', random: new Random(7).next })
    .respond({ reasoning: '想一想 😀', calls: [write('b.ts')] })
    .respond(cutWrite('a.ts', 120))
    .respond({ finish: { code: 'TRANSPORT', message: 'reset' } })
    .respond({ calls: [write('a.ts')] })
    .respond(DONE)
    .endTurn(),
)
const packed = await Promise.all(logs.map((log) => log.compressed()))

/** Up to three splices, of bytes that mean something to a parser or of any bytes. */
const mutations = (pieces) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(8), fc.oneof(fc.constantFrom(...pieces), fc.uint8Array({ maxLength: 3 }))), {
    minLength: 1,
    maxLength: 3,
  })
const mutated = (original, splices) =>
  splices.reduce((bytes, [place, removed, inserted]) => {
    const at = place % (bytes.length + 1)
    return Buffer.concat([bytes.subarray(0, at), Buffer.from(inserted), bytes.subarray(at + removed)])
  }, Buffer.from(original))
const JSON_PIECES = ['', '"', '\\', '{', '}', '[', ']', ',', ':', ' ', '0', '-', '1e9', 'null', '\\u00', '\\ud83d']

test.each([0, 1])('a log cut at any byte keeps every record of its whole frames (%i)', async (index) => {
  const { batches } = logs[index]
  const ends = await Promise.all(
    batches.map(async (_, last) => (await compressBatches(batches.slice(0, last + 1))).length),
  )
  const lines = textOf(logs[index]).split('\n').slice(1)
  for (let length = 0; length <= packed[index].length; length++) {
    const rows = []
    const format = dshFormat({ onRow: (row) => rows.push(row.text()) })
    const { session, problems } = await fileSource(save(packed[index].subarray(0, length)), true, []).read(
      () => ({ attempt() {} }),
      { format },
    )
    const whole =
      batches
        .filter((_, frame) => frame > 0 && ends[frame] <= length)
        .join('')
        .split('\n').length - 1
    const severities = length < ends[0] ? ['unreadable'] : ends.includes(length) ? [] : ['note']
    const kept = rows.length >= whole && rows.every((row, line) => row === lines[line])
    if (kept && String(problems.map(({ severity }) => severity)) === String(severities)) continue
    // Only the header's checksum is missing, so its text is all there.
    expect([length, length >= ends[0] - 4 && length < ends[0] && session !== null]).toEqual([length, true])
  }
})

test('over 10,000 changed bytes in checksummed logs, no result is silently different', async () => {
  const originals = []
  for (const bytes of packed) originals.push(JSON.stringify(await census([save(bytes)])))
  const random = new Random(Number(process.env.SEED ?? 1))
  const pick = (count) => Math.floor(random.next() * count)
  const silent = []
  let reported = 0
  const total = 10_000 * Math.ceil(SCALE / 20)
  const work = async (name) => {
    for (let flips = 0; flips < total / 4; flips++) {
      const index = pick(packed.length)
      const bytes = Buffer.from(packed[index])
      const [offset, mask] = [pick(bytes.length), pick(2) ? 1 << pick(8) : 1 + pick(255)]
      bytes[offset] ^= mask
      const result = await census([fileWith(bytes, name, folder)]).catch(refusal)
      if (!result || result.problems.length > 0) reported++
      else if (JSON.stringify(result).replaceAll(name, 'log') !== originals[index]) silent.push({ index, offset, mask })
    }
  }
  await Promise.all(['flip-a', 'flip-b', 'flip-c', 'flip-d'].map(work))
  expect(silent).toEqual([])
  expect(reported).toBeGreaterThan(total * 0.9)
})

test('a changed byte in a ZIP never changes the findings silently', async () => {
  const zip = Buffer.from(zipSync({ 'session.v3.jsonl': Buffer.from(textOf(logs[1])) }))
  const original = portable(await census([save(zip)]))
  const flip = fc.asyncProperty(fc.nat(zip.length - 1), fc.integer({ min: 1, max: 255 }), async (offset, mask) => {
    const result = await census([save(zip.with(offset, zip[offset] ^ mask))]).catch(refusal)
    expect(result?.problems.length === 0 ? portable(result) : original).toEqual(original)
  })
  await fc.assert(flip, runs(200))
})

test('the two frame walkers agree, and end a frame where the decoder does', async () => {
  const walk = fc.asyncProperty(
    fc.constantFrom(...packed),
    mutations([[], [0, 0, 0], FRAME_MAGIC]),
    async (log, splices) => {
      const bytes = mutated(log.subarray(0, frameAt(log, 0).end), splices)
      const frame = frameAt(bytes, 0)
      const long = walkLongFrame(new LogFile(bytes), 0)
      expect(long.fault ?? long.partEnds.at(-1)).toBe(frame.end ?? frame)
      const decodes = bytes.length > 0 && (await decompress(bytes).catch(() => null))
      // An empty block is legal, but the walker takes it for the zeros that a crash leaves.
      expect(!decodes || frame.end === bytes.length || bytes.includes(Buffer.alloc(3))).toBe(true)
    },
  )
  await fc.assert(walk, runs(1000))
})

test('damaged frames never crash the reader', async () => {
  const damage = fc.asyncProperty(
    fc.constantFrom(...packed),
    mutations([[], [0, 0, 0], FRAME_MAGIC]),
    async (log, splices) => {
      expect((await census([save(mutated(log, splices))]).catch(refusal))?.totals.responses ?? 0).toBeLessThanOrEqual(4)
    },
  )
  await fc.assert(damage, runs(200))
})

test('records do not depend on where the pieces of text end', () => {
  const text = fc.array(fc.constantFrom('{', '}', '\n', '\r\n', '{"a":1}', ' ', '中'), { maxLength: 30 })
  const recordsOf = (...pieces) => {
    const records = []
    const lines = new LineSplitter(({ bytes }, start, end, line) =>
      records.push([line, bytes.toString('hex', start, end)]),
    )
    for (const piece of pieces) lines.push(piece, true, 1)
    lines.flush()
    return records
  }
  const split = fc.property(text, fc.nat(60), (parts, at) => {
    const bytes = Buffer.from(parts.join(''))
    expect(recordsOf(bytes.subarray(0, at), bytes.subarray(at))).toEqual(recordsOf(bytes))
  })
  fc.assert(split, runs(1000))
})

test('whenever a line can be both skimmed and parsed, the two give one envelope', () => {
  const lines = logs.flatMap((log) => textOf(log).split('\n').slice(1, -1))
  let compared = 0
  const classify = fc.property(fc.constantFrom(...lines), mutations(JSON_PIECES), (line, splices) => {
    const near = splices.map(([place, removed, inserted]) => [place % 90, removed % 3, inserted])
    const bytes = mutated(line, near)
    const slab = { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) }
    const [skimmed, parsed] = [0, 1].map(() => new Row(slab, 0, bytes.length, 1, new ProblemList('log')))
    const envelope = ({ type, seq, time, turn, step }) => ({ type, seq, time, turn, step })
    if (!skimmed.skim() || !parsed.parse()) return
    compared++
    expect(envelope(skimmed)).toEqual(envelope(parsed))
  })
  fc.assert(classify, runs(3000))
  expect(compared).toBeGreaterThan(100)
})

test('the syntax check passes all compact JSON, and nothing that a parse refuses', () => {
  const passes = (text) => {
    const bytes = Buffer.from(`1${text}]}"`)
    return isCompactJson(
      { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) },
      1,
      bytes.length - 3,
    )
  }
  const parses = (text) => {
    try {
      return JSON.parse(text) !== undefined
    } catch {
      return false
    }
  }
  const insert = fc.constantFrom('', ...'"\\{}[],:01-+.eux\n\0', 'null', '\\u12', '"a"', '"a":')
  fc.assert(
    fc.property(
      fc.oneof(
        fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }),
        fc.array(fc.constantFrom(0, 0, 7, 10, 305, -1, 0.5, '', 'a', '","', '\\')),
        // Long enough to be passed eight bytes at a time.
        fc.array(fc.string({ unit: fc.constantFrom(...'anu0,"\\\n\u0001é'), maxLength: 30, size: 'max' }), {
          maxLength: 4,
        }),
        fc.dictionary(
          fc.string(),
          fc.string({ unit: fc.constantFrom(...'anu0"\\\u0001'), maxLength: 30, size: 'max' }),
        ),
      ),
      fc.nat(),
      fc.nat(2),
      insert,
      (value, place, removed, added) => {
        const text = JSON.stringify(value)
        const at = place % (text.length + 1)
        const changed = text.slice(0, at) + added + text.slice(at + removed)
        expect(passes(text)).toBe(true)
        // A space between tokens is valid, and is left to the parse.
        expect(passes(changed) ? parses(changed) : !parses(changed) || /\s/.test(changed)).toBe(true)
      },
    ),
    runs(10_000),
  )
})

test('any value in any field of any harness is read without a crash', async () => {
  const transcripts = [
    qwen()
      .prompt()
      .say(1, 32_000, 'So', ['a', 'edit', { file_path: 'a' }])
      .result('a')
      .event('api_error', {}),
    claude()
      .prompt()
      .request(9)
      .say('max_tokens', 9, 'So', ['a', 'Write', { content: 'a' }])
      .result('a')
      .error('No.'),
  ]
  const texts = [...logs.map(textOf), ...transcripts.map(({ text }) => text)]
  const odd = fc.oneof(
    fc.constantFrom(null, [], {}, [null], -1, 1e300, '', { toString: 1 }),
    fc.jsonValue({ maxDepth: 1 }),
  )
  const retype = fc.asyncProperty(
    fc.constantFrom(...texts),
    fc.nat(),
    odd,
    fc.boolean(),
    async (text, seed, value, skim) => {
      let field = 0
      const gap = 30 + (seed % 200)
      const replace = (key, old) => (key !== '' && field++ > 12 && (field + seed) % gap === 0 ? value : old)
      const changed = text.replace(/.+/g, (line) => JSON.stringify(JSON.parse(line), replace))
      const file = save(skim ? await compressBatches([changed]) : changed)
      for (const command of [census, steps])
        expect((await command([file]).catch(refusal))?.sessions.length ?? 1).toBe(1)
    },
  )
  await fc.assert(retype, runs(300))
})

test('every prefix of valid arguments is open, and keeps only values that the whole has', () => {
  const values = fc.dictionary(fc.string({ unit: 'binary', maxLength: 3 }), fc.jsonValue({ maxDepth: 2 }))
  const prefix = fc.property(values, fc.constantFrom(0, 2), fc.nat(), (object, indent, seed) => {
    const text = JSON.stringify(object, null, indent)
    const { state, values: kept, open } = readArguments(text.slice(0, seed % text.length))
    expect(state).toBe('open')
    for (const [key, value] of Object.entries(kept)) expect(value).toBe(object[key])
    expect(open?.text ? object[open.key].startsWith(open.text) : true).toBe(true)
  })
  fc.assert(prefix, runs(1000))
})

test('changed arguments are complete exactly when they parse as an object', () => {
  const original = JSON.stringify({ file_path: 'a.ts', edits: [{ at: 1.5, all: true }], content: 'x\n"中"😀' })
  const change = fc.property(mutations(JSON_PIECES), (splices) => {
    const text = mutated(original, splices).toString()
    let parses = false
    try {
      parses = JSON.parse(text)?.constructor === Object
    } catch {}
    expect(readArguments(text).state === 'complete').toBe(parses)
  })
  fc.assert(change, runs(1000))
})
