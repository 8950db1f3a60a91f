import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Unread, read, shapeOf, skim } from '../../src/logs/skim.js'
import { asTime, parseObject } from '../../src/session/json.js'

const FIELDS = { a: 'value', bb: 'word', c: 'later', d: { a: 'word', c: 'later', d: { a: 'value' } } }

function skimmed(text, fields = FIELDS) {
  const bytes = Buffer.from(`"}${text}"}`)
  return skim(
    { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) },
    2,
    bytes.length - 2,
    shapeOf(fields),
  )
}

/** What is in `fields`, with nothing left unread. */
function chosen(value, fields) {
  if (typeof fields === 'string' || value instanceof Unread || typeof value !== 'object' || value === null)
    return read(value)
  if (Array.isArray(value)) return value.map((item) => chosen(item, fields))
  return Object.entries(fields).map(([key, how]) => chosen(value[key], how))
}

const string = fc.string({ unit: fc.constantFrom(...'ab"\\\n\u0001é幅😀'), maxLength: 9 })
const scalar = fc.oneof(string, fc.integer(), fc.double({ noNaN: true }), fc.constantFrom(null, true, [1, ['a']]))
const objectOf = (value) => fc.dictionary(fc.constantFrom('a', 'bb', 'bc', 'c', 'd', 'other'), value, { maxKeys: 3 })
const around = (value) => fc.oneof(scalar, objectOf(value), fc.array(objectOf(value), { maxLength: 2 }))
const record = objectOf(around(around(scalar)))

test('a skim agrees with a parse, on sound lines and on broken ones', () => {
  let taken = 0
  const edit = fc.option(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...'"\\{}[],:0e \u0001', '')), { freq: 2 })
  fc.assert(
    fc.property(record, edit, (value, change) => {
      const sound = JSON.stringify(value)
      const at = change ? change[0] % sound.length : 0
      const text = Buffer.from(change ? sound.slice(0, at) + change[2] + sound.slice(at + change[1]) : sound).toString()
      const result = skimmed(text)
      if (!result) return
      taken++
      expect(chosen(result, FIELDS)).toEqual(chosen(parseObject(text), FIELDS))
    }),
    { numRuns: 1500 },
  )
  expect(taken).toBeGreaterThan(500)
})

test('a time is the same from its bytes', () => {
  const times = fc
    .date({ min: new Date(0), max: new Date(4e12), noInvalidDate: true })
    .map((date) => date.toISOString())
  fc.assert(
    fc.property(times, fc.option(fc.tuple(fc.nat(23), fc.constantFrom(...'069x-'))), (sound, change) => {
      const at = change ? [...sound].with(...change).join('') : sound
      expect(asTime(skimmed(JSON.stringify({ at }), { at: 'time' }).at)).toBe(asTime(at))
    }),
    { numRuns: 1000 },
  )
})
