import fc from 'fast-check'
import { expect, test } from 'vitest'
import { aimOf } from '../../src/engine/aim.js'

test('a write that is cut anywhere in its text keeps every argument before that', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a"\\\n\u0001:}'), maxLength: 12 })
  fc.assert(
    fc.property(text, text, (note, content) => {
      const values = { file_path: 'a.ts', mode: 420, more: { content: [note] }, note }
      const json = JSON.stringify({ ...values, content })
      for (let end = json.length - JSON.stringify(content).length; end < json.length - 1; end++) {
        const { write } = aimOf({ id: 'a', name: 'write', arguments: json.slice(0, end), complete: false }, undefined)
        expect(write.values).toEqual(values)
      }
    }),
  )
})
