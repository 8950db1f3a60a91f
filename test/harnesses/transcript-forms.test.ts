// The benchmark's pi, Codex, qwen-code and Claude Code logs have the forms of real ones, which stay on the fast path.
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { parsedShare } from '../../bench/fast-path.js'
import { writeTranscripts } from '../../bench/transcripts/home.js'
import { census, steps } from '../../src/index.js'
import { ROOT, scratch } from '../support/helpers.js'

const CORPUS = join(ROOT, '../shared/corpus')
/** What is under these depends on the tool. */
const TOOL_OWN = /^(?:arguments|args|function_args|input|changes)$/

const logsIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith('.jsonl'))
    .map((name) => join(folder, name))

function* keysOf(value, path) {
  if (!(value instanceof Object)) return
  for (const [key, own] of Object.entries(value)) {
    const ownPath = Array.isArray(value) ? path : `${path}.${key}`
    yield ownPath
    if (!TOOL_OWN.test(key)) yield* keysOf(own, ownPath)
  }
}

/** The path of each key, under its record's type. */
function keysIn(folder) {
  const records = logsIn(folder).flatMap((log) =>
    readFileSync(log, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  )
  return new Set(records.flatMap((record) => [...keysOf(record, record.type)]))
}

describe.each([
  ['pi', 'others/pi'],
  ['codex', 'others/codex'],
  ['qwen-code', 'qwen-logs'],
  ['claude-code', 'others/claude-code'],
])('%s', (harness, recordings) => {
  const written = (cutShare) => {
    const home = scratch()
    return { home, ...writeTranscripts(home, { harness, seed: 1, sessions: 2, decodedBytes: 3e6, cutShare }) }
  }

  test('a census of healthy logs parses under a twentieth of them', async () => {
    const { home, decodedBytes } = written(0)
    expect(await parsedShare([home], decodedBytes)).toBeLessThan(0.05)
  })

  test('a skim finds what was written, and what a parse finds', async () => {
    const { home, decodedBytes, outputTokens } = written(1)
    const results = async () => ({ census: await census([home]), steps: await steps([home]) })
    const skimmed = await results()
    expect(skimmed.census.totals).toMatchObject({ outputTokens, maxTokens: 2 })
    for (const log of logsIn(home)) writeFileSync(log, readFileSync(log, 'utf8').replace(/^\{/gm, '{ '))
    expect(await parsedShare([home], decodedBytes)).toBeGreaterThan(0.95)
    expect(await results()).toEqual(skimmed)
  })

  test.skipIf(!existsSync(CORPUS))('the recordings have every key', () => {
    const real = keysIn(join(CORPUS, recordings))
    expect([...keysIn(written(1).home)].filter((key) => !real.has(key))).toEqual([])
  })
})
