// A summary is plain JSON, and a read can go on from a checkpoint.
import { describe, expect, test } from 'vitest'
import { censusOf } from '../../src/census/census.js'
import { linkFamilies } from '../../src/census/family.js'
import { Index } from '../../src/census/index/index.js'
import { memberOf, summarise } from '../../src/census/member.js'
import { census } from '../../src/index.js'
import { compressBatches } from '../../src/logs/compress.js'
import {
  DONE,
  INCIDENT,
  bash,
  code,
  cut,
  cutWrite,
  edit,
  fileWith,
  scratch,
  started,
  write,
} from '../support/helpers.js'
import { countingRows, sourceOf } from '../support/reading.js'
import { findSources } from '../../src/census/sources.js'

const throughJson = (value) => JSON.parse(JSON.stringify(value))

function censusFrom(read) {
  const members = read.map(({ summary, source }) => memberOf(throughJson(summary), { source, index: new Index([]) }))
  members.sort((a, b) => a.header.createdAt - b.header.createdAt)
  linkFamilies(members)
  return censusOf({ selected: members, problems: members.flatMap(({ problems }) => problems) })
}

test('summaries that went through JSON give the same census', async () => {
  const { sources } = await findSources([INCIDENT])
  const read = await Promise.all(sources.map(async (source) => ({ source, ...(await summarise(source)).session })))
  expect(await censusFrom(read)).toEqual(await census([INCIDENT]))
})

test('a summary holds no text of a prompt, a file or a command', async () => {
  const log = started()
    .respond(cut(bash('make SECRET'), edit('a.ts', 'SECRET', 'SECRET')))
    .input('SECRET')
  const source = await sourceOf(
    fileWith(await log.respond({ text: 'SECRET', calls: [bash('make SECRET')] }).compressed()),
  )
  const { session } = await summarise(source, { checkpointFrom: 0 })
  expect(session.summary.touches).not.toEqual([])
  expect(JSON.stringify(session)).not.toContain('SECRET')
})

function eventful(version) {
  const source = started({ version }).respond(cutWrite('old.ts', 300)).endTurn()
  return source
    .fork({ id: 'fork' })
    .startTurn('Go on.')
    .respond({ finish: { code: 'RATE_LIMIT', message: 'Slow down' } })
    .respond(cutWrite('a.ts', 400))
    .endTurn()
    .event('working-directory/change', { cwd: '/srv/app/web' })
    .settled('child', 'ran out of room before it finished')
    .route({ model: 'other', cap: 3000 })
    .startTurn('Again.')
    .respond({ calls: [write('gen.py', 'open("b.ts","w")'), write('../a.ts', code(100))] })
    .respond({ finish: { code: 'CONTEXT_WINDOW_EXCEEDED', message: 'Too long' } })
    .event('compaction/end', { turn: 3, error: 'summarization truncated at the token cap' })
    .respond({ calls: [edit('../a.ts', 'x', code(300))] })
    .respond(cut(bash('make')))
    .endTurn()
    .startTurn('Last.')
    .respond({ calls: [bash('make')] })
    .respond(DONE)
    .endTurn()
}

describe.each([
  ['zstd', compressBatches],
  ['plain', async (batches) => Buffer.from(batches.join(''))],
])('a %s log', (_, store) => {
  test.each([0, 3, 4])('of v%i, resumed at any frame, gives the same census', async (version) => {
    const { batches } = eventful(version)
    const folder = scratch()
    const whole = await store(batches)
    const expected = await census([fileWith(whole, 'log', folder)])
    const lines = new Set()
    for (let frames = 1; frames <= batches.length; frames++) {
      const source = await sourceOf(fileWith(await store(batches.slice(0, frames)), 'log', folder))
      const { checkpoint } = (await summarise(source, { checkpointFrom: 0 })).session
      lines.add(checkpoint?.line)
      fileWith(whole, 'log', folder)
      const { summary } = (await summarise(source, { from: checkpoint && throughJson(checkpoint) })).session
      expect(await censusFrom([{ summary, source }])).toEqual(expected)
    }
    expect(lines.size).toBeGreaterThan(5)
  })

  test('is read from its checkpoint on, but afresh once its start has changed', async () => {
    const { batches } = eventful(3)
    const folder = scratch()
    const source = await sourceOf(fileWith(await store(batches), 'log', folder))
    const { rows, result } = await countingRows(() => summarise(source, { checkpointFrom: 0 }))
    const resumed = () => countingRows(() => summarise(source, { from: result.session.checkpoint }))
    expect((await resumed()).rows).toBeLessThan(rows / 4)
    fileWith(await store(batches.map((batch) => batch.replace('Slow down', 'Slow dawn'))), 'log', folder)
    const again = await resumed()
    expect([again.rows, again.result.session.summary.findings[0].failure.message]).toEqual([rows, 'Slow dawn'])
  })
})
