// The engine's pure rules: limits, overlap removal and the write tool.
import { hash } from 'node:crypto'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { planWrite, resolveLimits, writeTool } from '../../src/engine/index.js'
import { normaliseModelId } from '../../src/engine/model-table.js'
import { stitchLoosely } from '../../src/engine/overlap.js'
import { playScenario, say, stop } from '../support/oracle.js'

describe('output limits', () => {
  test.each([
    ['Qwen/Qwen3-Coder:free', 'qwen3-coder'],
    ['openai:gpt-4o', 'gpt-4o'],
    ['router|GPT-5:nitro', 'gpt-5'],
    ['Claude Opus 4.6', 'claude-opus-4-6'],
    ['claude-opus-4.8.1', 'claude-opus-4-8'],
    ['claude-sonnet-4-20250514', 'claude-sonnet-4'],
    ['gemini-3-pro-preview', 'gemini-3-pro'],
    ['qwen2.5-coder:32b-instruct', 'qwen2.5-coder'],
    ['deepseek-v3', 'deepseek'],
    ['deepseek-v4', 'deepseek-v4'],
    ['kimi-k2-0905', 'kimi-k2-0905'],
    ['qwen-plus-latest', 'qwen-plus-latest'],
    ['house-model-1.2', 'house-model'],
    ['house-int4', 'house'],
    ['gpt-4o-2024-08-06', 'gpt-4o-2024-08-06'],
    ['gpt-4.1', 'gpt-4.1'],
    ['qwen3-coder:q4_k_m', 'q4_k_m'],
  ])('%s is %s', (id, normalised) => {
    expect(normaliseModelId(id)).toBe(normalised)
  })

  test.each([
    [{ model: 'house' }, 32_000, 200_000, false, null],
    [{ model: 'gpt-5' }, 64_000, 272_000, false, 131_072],
    [{ model: 'claude-opus-5' }, 128_000, 1_000_000, false, 128_000],
    [{ model: 'glm-5.1' }, 64_000, 202_752, false, 131_072],
    [{ model: 'glm-5.2-air' }, 64_000, 1_000_000, false, 131_072],
    [{ model: 'glm-6' }, 32_000, 1_000_000, false, null],
    [{ model: 'gpt-4o', maxTokensVariable: ' 50000 ' }, 50_000, 131_072, true, 16_384],
    [{ model: 'gpt-4o', maxTokensVariable: '9', maxTokens: 50_000 }, 50_000, 131_072, true, null],
    [{ model: 'gpt-4o', maxTokens: 50_000, protocol: 'anthropic' }, 50_000, 131_072, true, 16_384],
    [{ model: 'gpt-4o', hasSamplingSettings: true, contextWindow: 9 }, 16_384, 9, false, null],
    [{ model: 'gpt-4o', models: [{ id: 'gpt-4o$', outputLimit: 5, contextWindow: 7 }] }, 5, 7, false, 5],
    ...['0', '8e3', '-5', '1.5', '', '9'.repeat(20)].map((text) => [
      { model: 'house', maxTokensVariable: text },
      32_000,
      200_000,
      false,
      null,
    ]),
  ])('%j', (settings, cap, contextWindow, capIsUsers, modelLimit) => {
    expect(resolveLimits(settings)).toMatchObject({ limits: { cap, contextWindow }, capIsUsers, modelLimit })
  })

  test.each([
    [500_000, 200_000, 169_999],
    [500_000, 400_000, 359_999],
    [32_000, 32_768, 4000],
    [1000, 32_768, 1000],
  ])('a ceiling of %i in a window of %i asks for %i', async (max_tokens, contextWindowSize, asked) => {
    const config = { model: 'house', generationConfig: { contextWindowSize, samplingParams: { max_tokens } } }
    const { requests } = await playScenario({ config, responses: [stop(say('Hi.'))] }, 'corrected')
    expect(requests[0].maxTokens).toBe(asked)
  })
})

describe("qwen-code's overlap removal", () => {
  test.each([
    ['six bytes go', 'a letter', 'letter box', 'a letter box'],
    ['five stay', 'an order', 'order book', 'an orderorder book'],
    ['four go if they are structure', 'a\n## ', '\n## b', 'a\n## b'],
    ['three stay even so', 'a## ', '## b', 'a## ## b'],
    ['three Chinese characters stay', '看新流程', '新流程好', '看新流程新流程好'],
    ['four go', '看新的流程', '新的流程好', '看新的流程好'],
    ['two emoji are not four characters', 'a😀😀', '😀😀b', 'a😀😀😀😀b'],
    ['case matters', 'a Letter', 'letter box', 'a Letterletter box'],
    ['a whole repeat adds nothing', 'once again', 'once again', 'once again'],
    [
      'repeated prose further back stays',
      'Sales went up.\nAnd',
      'Sales went up.\n',
      'Sales went up.\nAndSales went up.\n',
    ],
    [
      'a replayed list goes, and two entries are welded',
      '- first entry\n- sec',
      '\n- first entry\n- third',
      '- first entry\n- secthird',
    ],
    ['but not one under 12 bytes', '- first\n- sec', '- first\n- third', '- first\n- sec- first\n- third'],
    ['nor one from mid-line', 'x - first entry\ny', '- first entry\nz', 'x - first entry\ny- first entry\nz'],
  ])('%s', (_, earlier, next, joined) => {
    expect(stitchLoosely(earlier, next)).toBe(joined)
  })

  test('keeps all of the earlier text, and removes any real repeat of its end', () => {
    const words = fc.uniqueArray(fc.nat(), { minLength: 6 }).map((all) => all.map((word) => `<${word}> `))
    fc.assert(
      fc.property(words, fc.nat(), fc.nat(), (all, first, second) => {
        const end = 2 + (first % (all.length - 2))
        const start = second % (end - 1)
        expect(stitchLoosely(all.slice(0, end).join(''), all.slice(start).join(''))).toBe(all.join(''))
      }),
    )
  })
})

describe('the write tool', () => {
  test('states its budget', () => {
    expect(writeTool(32_000).description).toMatch(/32000 tokens.*at most 72000 characters/)
  })

  test('replaces or appends, and gives the hash for the next call', async () => {
    expect((await planWrite({ content: 'b' }, 'a')).content).toBe('b')
    expect((await planWrite({ content: 'b', append: true }, null)).content).toBe('b')
    const appended = await planWrite({ content: '😀', append: true, expected_sha256: hash('sha256', '中') }, '中')
    expect(appended).toMatchObject({ content: '中😀', text: expect.stringContaining(hash('sha256', '中😀')) })
  })

  test.each([
    ['an append that already ran', { content: 'b', append: true, expected_sha256: hash('sha256', 'a') }, 'ab'],
    ['a hash for no file', { content: 'b', expected_sha256: hash('sha256', '') }, null],
    ['no content', {}, 'a'],
  ])('refuses %s', async (_, args, current) => {
    expect(await planWrite(args, current)).toMatchObject({ content: null, failed: true })
  })
})
