// Logs that the real harnesses wrote in a drill, with the scratch folder renamed and the vendors' prompts emptied.
// opencode's is a dump of its session tables. Each expected figure is the drill's own.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import sqlite from 'node-sqlite3-wasm'
import { expect, test } from 'vitest'
import { fileText } from '../../src/commands/drill/filler.js'
import { census, salvage } from '../../src/index.js'
import { ROOT, scratch } from '../support/helpers.js'

function logOf(harness) {
  const recorded = join(ROOT, 'test/frozen/drilled', harness)
  if (harness !== 'opencode') return `${recorded}.jsonl`
  const file = join(scratch(), 'opencode.db')
  const database = new sqlite.Database(file)
  database.exec(`PRAGMA foreign_keys = OFF; ${readFileSync(`${recorded}.sql`, 'utf8')}`)
  database.close()
  return file
}

test.each([
  ['pi', 'oversized-write', { cuts: 1, lost: 0, outcome: 'completed', outputTokens: 825 }],
  ['opencode', 'oversized-write', { cuts: 10, lost: 10, outcome: 'open', outputTokens: 2560 }],
  ['codex', 'complete-then-cut', { cuts: 1, lost: 1, outcome: 'max-tokens', outputTokens: 300 }],
  // It logs no usage for the cut response, which was 300 of the drill's 825 tokens.
  ['claude-code', 'open-block', { cuts: 1, lost: 0, outcome: 'completed', outputTokens: 525 }],
])('the census of what %s logged of %s agrees with the drill', async (harness, _, expected) => {
  const { totals, sessions } = await census([logOf(harness)])
  const cuts = sessions[0].findings.filter(({ kind }) => kind === 'output-cap').length
  expect({ ...totals, ...sessions[0], cuts }).toMatchObject({ harness, ...expected })
})

test.each(['opencode', 'codex'])('what is salvaged from %s is the start of the file that was sent', async (harness) => {
  const [{ text }] = (await salvage([logOf(harness)])).files
  expect(text.length).toBeGreaterThan(500)
  expect(text).toBe(fileText(2000).slice(0, text.length))
})
