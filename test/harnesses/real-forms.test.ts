// The benchmark's logs have the forms of real ones, and every such form stays on the fast path.
import { existsSync, readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { decompress } from '@mongodb-js/zstd'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { slowShare } from '../../bench/fast-path.js'
import { writeHome } from '../../bench/home.js'
import { census, steps } from '../../src/index.js'
import { DONE, ROOT, censusOf, homeWith, scratch, started } from '../support/helpers.js'
import { parsingEverything } from '../support/reading.js'

const CORPUS = join(ROOT, '../shared/corpus')

/** Its keys in their order, and its types and kinds. */
function formOf(value, key) {
  if (Array.isArray(value)) return `[${[...new Set(value.map((item) => formOf(item)))].filter(Boolean)}]`
  if (value instanceof Object) return `{${Object.entries(value).map(([name, own]) => name + formOf(own, name))}}`
  return key === 'type' || key === 'kind' ? `=${value}` : ''
}

/** Each record of an embedded stream counts by itself. */
async function formsIn(folder) {
  const forms = new Set()
  for (const name of readdirSync(folder, { recursive: true }).filter((one) => one.endsWith('.zstd'))) {
    const text = String(await decompress(readFileSync(join(folder, name))).catch(() => ''))
    for (const line of text.match(/^\{"type":"(?:assistant\/|tool\/|[\w-]+-chunks).*/gm) ?? []) {
      const event = JSON.parse(line)
      const parts = [...(event.data.stream?.splice(0) ?? []), ...(event.data.message?.content.splice(0) ?? [])]
      for (const holder of [event.data.message?.source, ...parts.map(({ chunk }) => chunk)])
        parts.push(...(holder?.replayState?.blocks.splice(0) ?? []))
      for (const part of [event, ...parts]) forms.add(formOf(part))
    }
  }
  return forms
}

describe.each([
  [0, 'chat', 'recorded'],
  [3, 'chat', 'recorded-v3'],
  [4, 'messages', 'recorded-v4'],
  [4, 'pi-ai', 'recorded-pi-ai'],
])('v%i through the %s adapter', (version, adapter, recordings) => {
  const home = scratch()
  const written = writeHome(home, { seed: 1, version, adapter, sessions: 3, decodedBytes: 1e6, cutShare: 0 })

  test('healthy attempts are not parsed, and give what a parse gives', async () => {
    const { outputTokens } = await written
    expect(await slowShare([home])).toBeLessThan(0.02)
    expect((await census([home])).totals).toMatchObject({ outputTokens, maxTokens: 0 })
    expect(await steps([home])).toEqual(await parsingEverything(() => steps([home])))
    expect(await parsingEverything(() => slowShare([home]))).toBe(1)
  })

  test.skipIf(!existsSync(CORPUS))('the recordings have every form, and stay on the fast path too', async () => {
    await written
    const real = await formsIn(join(CORPUS, recordings))
    // pi-ai's recordings have no edit and no failed read.
    const more = adapter === 'pi-ai' ? await formsIn(join(CORPUS, 'recorded-v4')) : real
    expect([...(await formsIn(home))].filter((form) => !real.has(form) && !more.has(form))).toEqual([])
    expect(await slowShare([join(CORPUS, recordings)])).toBeLessThan(0.05)
  })
})

test('with no cap logged, the bytes judge repaired arguments as a parse does', async () => {
  const call = fc
    .record({
      content: fc.string({ unit: fc.constantFrom('a', ' ', ',', ':', '"', '\\', '\n', '}', 'é', '😀') }),
      spaced: fc.boolean(),
      keep: fc.option(fc.nat(60), { freq: 2 }),
      tokens: fc.integer({ min: 1, max: 9 }),
    })
    .map(({ content, spaced, keep, tokens }) => {
      const repaired = JSON.stringify({ file_path: 'a.ts', content })
      const raw = spaced ? `{"file_path": "a.ts", "content": ${JSON.stringify(content)}}` : repaired
      return { name: 'write', args: raw.slice(0, keep ?? undefined), repaired, tokens }
    })
  const property = fc.asyncProperty(fc.array(call, { minLength: 1, maxLength: 3 }), async (calls) => {
    const home = await homeWith(started({ cap: null }).respond({ calls }).respond(DONE).endTurn())
    expect(await census([home])).toEqual(await parsingEverything(() => census([home])))
  })
  await fc.assert(property, { numRuns: 150 })
  const broken = {
    name: 'write',
    args: '{"file_path":"a.ts","content":"a"',
    repaired: '{"file_path":"a.ts","content":"a"}',
  }
  const { totals } = await censusOf(started({ cap: null }).respond({ calls: [broken] }))
  expect(totals.maxTokens).toBe(1)
})
