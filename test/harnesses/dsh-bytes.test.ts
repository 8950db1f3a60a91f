// The routines that read DSH's bytes several at a time, each against the plain way of getting its answer.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { gapsAt, gapsIn } from '../../src/harnesses/dsh/gaps.js'
import { joinDeltas, withJoinedDeltas } from '../../src/harnesses/dsh/join-deltas.js'
import { mayHoldMarkup } from '../../src/harnesses/dsh/peek.js'
import { Row } from '../../src/harnesses/dsh/row.js'
import { match, template } from '../../src/harnesses/dsh/template.js'
import { slabOf } from '../../src/logs/lines.js'
import { Unread } from '../../src/logs/skim.js'
import { MARKUP_WORDS } from '../../src/session/markup.js'

const runs = { numRuns: 1000 }

function unread(value, after = '}}') {
  const json = JSON.stringify(value)
  return new Unread(slabOf(Buffer.from(`[${json}${after}`)), 1, 1 + Buffer.byteLength(json))
}

const delta = fc.string({ unit: fc.constantFrom(...'abu,]"\\\n\u0001é😀', '\ud83d', '\ude00', '","'), maxLength: 12 })

test('joined deltas are the strings of their lists, read or unread', () => {
  const list = fc.oneof({ arbitrary: fc.array(delta), weight: 9 }, { arbitrary: fc.jsonValue(), weight: 1 })
  const property = fc.property(fc.array(list, { maxLength: 3 }), fc.constantFrom('', '}', '}}\n'), (lists, after) => {
    const texts = lists
      .flatMap((one) => (Array.isArray(one) ? one : []))
      .filter((one) => typeof one === 'string' && one)
    const expected = { text: texts.join(''), members: texts.length }
    expect(joinDeltas(lists.map((one) => unread(one, after)))).toEqual(expected)
    expect(joinDeltas(lists)).toEqual(expected)
  })
  fc.assert(property, runs)
})

test.each([262_130, 262_140, 262_144, 900_000])('a delta of %i characters fits', (length) => {
  const text = 'x'.repeat(length)
  expect(joinDeltas([unread([text])])).toEqual({ text, members: 1 })
})

test('a line with its deltas joined keeps their text, counts and gaps', () => {
  const property = fc.property(fc.array(delta, { minLength: 1 }), fc.array(fc.nat(), { minLength: 1 }), (args, dt) => {
    const { data } = JSON.parse(withJoinedDeltas(Buffer.from(JSON.stringify({ data: { dt, args } })), true))
    const members = args.filter(Boolean).length
    expect([data.args, data.members, data.empty ?? 0]).toEqual([[args.join('')], members, args.length - members])
    expect(gapsIn(data.dt)).toEqual(gapsIn(dt))
  })
  fc.assert(property, runs)
})

test('gaps are summed as their numbers are', () => {
  const gap = fc.oneof(fc.nat(30), fc.nat(70_000), fc.constantFrom(59_999, 60_000, 2 ** 27, 2 ** 27 + 1, 2 ** 40, 0.5))
  const sum = (gaps) => gaps.reduce((all, one) => all + one, 0)
  const property = fc.property(fc.array(gap), (gaps) => {
    expect(gapsIn(unread(gaps))).toEqual({ sumMs: sum(gaps), longestMs: Math.max(-1, ...gaps) })
    const isPlain = gaps.length > 0 && gaps.every((one) => Number.isInteger(one) && one <= 2 ** 27)
    const short = gapsAt(Buffer.from(JSON.stringify(gaps)), 1, 60_000)
    expect(short?.sumMs).toBe(isPlain ? sum(gaps.filter((one) => one < 60_000)) : undefined)
  })
  fc.assert(property, runs)
})

test.each(['[,5]', '[5,]', '[5,,6]', '[]', '[5', '[-5]'])('%s is left to the parse', (list) => {
  expect(gapsAt(Buffer.from(list), 1)).toBeNull()
})

test('a template matches what its pattern does, and gives its numbers', () => {
  const part = fc.tuple(fc.stringMatching(/^[a-z":,]{1,20}$/), fc.stringMatching(/^\d{1,15}$/))
  const edit = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...'/09:a\u00b0', '')))
  const property = fc.property(
    fc.array(part, { minLength: 1, maxLength: 3 }),
    edit,
    fc.nat(2),
    (parts, change, cut) => {
      const sound = parts.flat().join('')
      const at = change ? change[0] % sound.length : 0
      const bytes = Buffer.from(`-${change ? sound.slice(0, at) + change[1] + sound.slice(at + 1) : sound}`, 'latin1')
      const text = parts.map(([literal]) => `${literal}#`).join('')
      const form = template(text)
      const end = bytes.length - cut
      const found = new RegExp(`^${text.replaceAll('#', '(\\d+)')}`).exec(bytes.toString('latin1', 1, end))
      expect(match(slabOf(bytes).view, 1, end, form)).toBe(found ? 1 + found[0].length : -1)
      const numbers = found?.slice(1).map(Number) ?? []
      const exact = (values) => numbers.map((number, place) => number < 1e15 && values[place])
      expect(exact(form.values)).toEqual(exact(numbers))
    },
  )
  fc.assert(property, runs)
})

test('a row may hold markup exactly if it holds one of its words', () => {
  const pieces = [...MARKUP_WORDS, ...MARKUP_WORDS.flatMap((word) => [word.slice(1), word.slice(0, -1)]), '_', '=', ' ']
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 4 }), (parts) => {
    const text = parts.join('')
    const line = Buffer.from(JSON.stringify({ type: 'assistant/message', seq: 1, time: 2, data: { text } }))
    const row = new Row(slabOf(line), 0, line.length, 1, null)
    expect(row.skim()).toBe(true)
    expect(mayHoldMarkup(row)).toBe(MARKUP_WORDS.some((word) => text.includes(word)))
  })
  fc.assert(property, runs)
})
