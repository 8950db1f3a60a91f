import fc from 'fast-check'
import { expect, test } from 'vitest'
import { cutPointOf } from '../../src/commands/cut-point.js'
import { readArguments, streamedText } from '../../src/session/arguments.js'

test.each([
  ['{"a":"x","b":"li\\nne', { a: 'x' }, { key: 'b', text: 'li\nne' }],
  ['{"a":"x\\', {}, { key: 'a', text: 'x' }],
  ['{"a":"x\\u00', {}, { key: 'a', text: 'x' }],
  ['{"a":"x\\"', {}, { key: 'a', text: 'x"' }],
  ['{"a":"x\\ud83d', {}, { key: 'a', text: 'x' }],
  ['{"a":"x\ud83d', {}, { key: 'a', text: 'x' }],
  ['{"a":"x"', { a: 'x' }, null],
  ['{"a":"x","b', { a: 'x' }, null],
  ['{"a":[{"b":"x', {}, { key: 'a', text: null }],
  ['{"a":[{"b":"x"}],"n":12,"t":true,"c":"y', { t: true }, { key: 'c', text: 'y' }],
  ['', {}, null],
])('%j is read up to where it stops', (text, values, open) => {
  expect(readArguments(text)).toEqual({ state: 'open', values, open })
})

test.each([
  '{"path":"p","a":"x\ny and more"}',
  '{"path":"p","a":"x\ny',
  '{"path":"p","a":"x\\q',
  '{"path":"p",,}',
  '{"path":"p"} extra',
  '{"path":"p","a":"\\q and more',
])('%j is invalid, and keeps what came before the error', (text) =>
  expect(readArguments(text)).toMatchObject({ state: 'invalid', values: { path: 'p' } }),
)

test.each(['[1]', '"text"', '12 '])('%j is not an object', (text) => expect(readArguments(text).state).toBe('invalid'))

test('any prefix of a write decodes to the longest whole-character prefix of its content', () => {
  const asciiOnly = (json) => json.replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`)
  const content = fc.array(fc.constantFrom('a', '"', '\\', '\n', '\t', '\u0001', '中', '😀', '}', 'u'), {
    maxLength: 40,
  })
  fc.assert(
    fc.property(content, fc.boolean(), fc.nat(), (chars, escapeAll, seed) => {
      const spelled = chars
        .map((char) => JSON.stringify(char).slice(1, -1))
        .map((json) => (escapeAll ? asciiOnly(json) : json))
      const length = seed % (spelled.join('').length + 1)
      let used = 0
      const expected = chars.filter((_, index) => (used += spelled[index].length) <= length).join('')
      const args = readArguments(`{"file_path":"a","content":"${spelled.join('').slice(0, length)}`)
      expect([args.state, args.values.file_path, streamedText(args, 'content')]).toEqual(['open', 'a', expected])
    }),
    { numRuns: 2000 },
  )
})

test('a string of several megabytes with many escapes is read', () => {
  expect(streamedText(readArguments(`{"a":"${'x\\n'.repeat(3e6)}`), 'a').length).toBe(6e6)
})

test.each([
  [
    'a.py',
    'class A:\n    def one(self):\n        pass\n    def two(self):\n        if x:\n            re',
    'def two(self):',
  ],
  [
    'a.ts',
    'export async function f(\n  a: string,\n): void {\n  for (const b of a) {\n    x',
    'export async function f(',
  ],
  ['a.ts', 'const g = async (a) => {\n  x', 'const g = async (a) => {'],
  ['a.sh', 'deploy() {\n  # note\n  echo', 'deploy() {'],
  ['a.ts', 'function closed() {\n  x\n}\nconst y = [\n  1', undefined],
  ['a.md', '# Top\n## Setup\n```sh\n# a comment\n```\nThen', '## Setup'],
])('the cut in %s falls inside the right block (%#)', (path, text, enclosing) => {
  expect(cutPointOf(text, 'content', path).enclosing?.text).toBe(enclosing)
})
