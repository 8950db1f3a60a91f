// Joins of text: exact when nothing was to be repeated, and checked when something was.
import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { stitch } from '../../src/engine/index.js'
import { overlapOf, quoteOf } from '../../src/engine/repeats.js'
import { Seam } from '../../src/engine/seam.js'
import { chunkOf, ending, listing, says, turn } from './scripted.js'

const TEXT = listing(30)

describe('an exact continuation gives the original text', () => {
  const spoiled = (text) =>
    [...text.slice(1).split('').keys()].filter((at) => stitch(text.slice(0, at + 1), text.slice(at + 1)) !== text)

  test('at every point of real prose, tables and code', () => {
    for (const file of ['../../docs/engine.md', '../../src/engine/policy.ts'])
      expect(spoiled(readFileSync(new URL(file, import.meta.url), 'utf8').slice(0, 5000))).toEqual([])
  })

  test('at every point of text that repeats its lines', () => {
    const line = fc.constantFrom(
      '| yes | yes | yes |',
      '    }',
      '',
      '- again',
      'await harbour.waitForTheTide({ patience: 30_000 })',
      'ha'.repeat(30),
    )
    const run = fc.tuple(line, fc.integer({ min: 1, max: 5 }))
    fc.assert(
      fc.property(fc.array(run, { maxLength: 4 }), (runs) => {
        expect(spoiled(runs.map(([text, times], n) => `${`${text}\n`.repeat(times)}Part ${n}\n`).join(''))).toEqual([])
      }),
      { numRuns: 40 },
    )
  })
})

test('a long repeat is removed, and so is a long line that is started again', () => {
  fc.assert(
    fc.property(fc.integer({ min: 600, max: 1000 }), fc.integer({ min: 200, max: 600 }), (at, back) => {
      expect(stitch(TEXT.slice(0, at), TEXT.slice(at - back))).toBe(TEXT)
    }),
  )
  const line = 'The pilot boards each ship a mile from the buoy'
  expect(stitch(`Rules\n${line}`, `${line}, at dawn.`)).toBe(`Rules\n${line}, at dawn.`)
})

test('the overlap is the longest that there is', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', 'a'.repeat(19), 'ab'.repeat(12)), maxLength: 12 })
  fc.assert(
    fc.property(text, text, text, (before, both, after) => {
      const [earlier, next] = [before + both, both + after]
      const starts = Array.from({ length: next.length + 1 }, (_, length) => next.slice(0, length))
      expect(overlapOf(earlier, next)).toBe(starts.findLast((start) => earlier.endsWith(start)))
    }),
    { numRuns: 1000 },
  )
})

describe('an answer that starts again is never added to the first', () => {
  const [first, again] = [TEXT.slice(0, 500), `${TEXT.slice(0, 100)} and so on.`]

  test('it is asked for again, within the bound', async () => {
    const cut = says(first, 'max-tokens')
    expect(await turn([cut, says(again), says(TEXT.slice(500))])).toMatchObject({ outcome: 'completed', text: TEXT })
    expect(await turn([cut, ...Array(9).fill(says(again))])).toMatchObject({
      outcome: 'incomplete',
      text: first,
      requests: 4,
    })
  })

  test('after a call too', async () => {
    const cut = [chunkOf('bash', { command: 'ls' }), ...says(first, 'max-tokens')]
    expect(await turn([cut, says(again), says(TEXT.slice(500))])).toMatchObject({ outcome: 'completed', text: TEXT })
  })

  test('after a dropped connection, the request is sent afresh', async () => {
    const dropped = [says(first)[0], ending('error', { error: { code: 'ECONNRESET' } })]
    expect(await turn([dropped, says(again), says('Anew.')])).toMatchObject({ outcome: 'completed', text: 'Anew.' })
  })
})

test("reasoning goes back with the first piece of an answer, and a continuation's does not", async () => {
  const thought = (text) => ({ type: 'reasoning', index: 9, text, native: { signature: text } })
  const { messages, sent } = await turn([
    [thought('one'), ...says('A', 'max-tokens')],
    [thought('two'), ...says('B')],
  ])
  const signatures = ({ native }) => native.flatMap((block) => block.native?.signature ?? [])
  expect([sent[1].messages[1], messages.at(-1)].map(signatures)).toEqual([['one'], ['one']])
})

describe('a checked join', () => {
  function join(kept, next, size = 7, prefilled = false) {
    let text = kept
    const seam = new Seam(kept, prefilled, (more) => (text += more))
    for (let at = 0; at < next.length; at += size)
      if (!seam.add(next.slice(at, at + size))) return { fits: false, text }
    return { fits: seam.end(), text }
  }
  const KEPT = TEXT.slice(0, 700)

  test('is the text itself or nothing, wherever the follow-up starts and however it is split', () => {
    fc.assert(
      fc.property(fc.nat(900), fc.integer({ min: 1, max: 300 }), (from, size) => {
        const fits = KEPT.length - (TEXT.length - TEXT.slice(from).trimStart().length) >= 40
        expect(join(KEPT, TEXT.slice(from), size)).toEqual({ fits, text: fits ? TEXT : KEPT })
      }),
      { numRuns: 500 },
    )
  })

  test('a model that repeats the quotation is joined, even just after equal rows', () => {
    const text = `${listing(3)}${'[0, 0, 0, 0, 0, 0, 0, 0],\n'.repeat(9)}${listing(9, 'quay')}`
    fc.assert(
      fc.property(fc.oneof(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 340, max: 600 })), (at) => {
        const kept = text.slice(0, at)
        expect(join(kept, quoteOf(kept) + text.slice(at))).toEqual({ fits: true, text })
      }),
    )
    expect(join(text.slice(0, 340), text.slice(340 - 78)).fits).toBe(false)
  })

  test.each([
    ['the quotation twice', quoteOf(KEPT).repeat(2), false],
    ['the quotation, and then the start', quoteOf(KEPT) + TEXT, false],
    ['the start, after a prefill', TEXT, true],
    ['a loop, after a prefill', TEXT.slice(300), true],
    ['only words that were said, after a prefill', TEXT.slice(300, 500), true],
    ['the notice', `${quoteOf(KEPT)} Your last response was cut at the output limit.`, false],
  ])('takes nothing of %s', (_, next, prefilled) => {
    expect(join(KEPT, next, 7, prefilled)).toEqual({ fits: false, text: KEPT })
  })

  test('stops short of a notice that is echoed later', () => {
    const { fits, text } = join(KEPT, `${TEXT.slice(600)}Your last response was cut at the output limit.`)
    expect([fits, TEXT.startsWith(text), text.length > KEPT.length]).toEqual([false, true, true])
  })
})
