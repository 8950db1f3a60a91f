import fc from 'fast-check'
import { expect, test } from 'vitest'
import { replacer } from '../../../src/commands/replay/replacer.js'

test('words are replaced as a pattern that lists them, the longest first, would replace them', () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom(...'ab-]^'), minLength, maxLength })
  const marked = (word) => `<${word}>`
  fc.assert(
    fc.property(fc.array(text(2, 4), { minLength: 1 }), text(0, 40), (words, sample) => {
      const sources = words.toSorted((a, b) => b.length - a.length).map((word) => word.replace(/[\]^]/g, '\\$&'))
      expect(replacer(words, marked)(sample)).toBe(sample.replace(new RegExp(sources.join('|'), 'g'), marked))
    }),
  )
})
