// A harness is one object in one list: here, a made-up one that keeps its sessions in a database.
import { afterAll, beforeAll, expect, test } from 'vitest'
import { HARNESSES } from '../../src/harnesses/index.js'
import { TranscriptAttempt } from '../../src/harnesses/transcript/attempt.js'
import { census, check, evidence, explain, inspect, salvage, steps } from '../../src/index.js'
import { T0, fileWith, scratch } from '../support/helpers.js'

const folder = scratch()
const file = fileWith('SQLite format 3\0', 'made-up.db', folder)
const tools = new Map([['save', { kind: 'write', pathKey: 'to', payloadKey: 'body' }]])

const sourceOf = (id) => ({
  file: `${file}/${id}`,
  certain: true,
  bytes: async function* () {
    yield Buffer.from(id)
  },
  async read(newSink) {
    const kind = { harness: 'made-up', harnessVersion: '1', simulated: false, formatVersion: 0 }
    const header = { id, ...kind, createdAt: T0, cwd: '/srv/app', parent: null, origin: 'root' }
    const sink = newSink(header)
    const attempt = Object.assign(new TranscriptAttempt(1, T0, () => null), {
      turn: 1,
      step: 1,
      tools,
      loggedFinish: 'max-tokens',
    })
    attempt.addCall({
      id: 'c',
      name: 'save',
      input: {},
      unparsed: { text: `{"to":"${id}.ts","body":"half`, abridged: false },
      line: 1,
      time: T0,
    })
    sink.attempt(attempt)
    const facts = { header, label: null, subagentLabel: null, outcome: 'max-tokens', models: [], lastEventAt: T0 }
    return { session: { facts, sink, storedLength: id.length }, problems: [], foreign: false }
  },
})

beforeAll(
  () =>
    HARNESSES.unshift({
      name: 'made-up',
      homes: () => [folder],
      settings: { cap: 'OUTPUT_ROOM' },
      logsCutText: true,
      database: {
        fileName: /^made-up\.db$/,
        load: async () => ({ sources: async () => ['one', 'two'].map(sourceOf) }),
      },
    }) && undefined,
)
afterAll(() => void HARNESSES.shift())

test('every command reads it, by its own tools and in its own words', async () => {
  const { totals, sessions } = await census([], { harness: 'made-up' })
  expect(totals).toMatchObject({ sessions: 2, lost: 2 })
  expect(explain(sessions[0].findings[0]).remedy).toContain('OUTPUT_ROOM')
  expect((await salvage([file])).files.map(({ path, text }) => `${path} ${text}`)).toEqual([
    'one.ts half',
    'two.ts half',
  ])
  expect((await steps([`${file}/two`])).sessions.map(({ id }) => id)).toEqual(['two'])
  expect((await inspect('tw', { in: [folder] })).attempts).toHaveLength(1)
  expect((await check([folder])).passed).toBe(false)
  expect((await evidence([folder])).sources).toHaveLength(2)
})

test('a session that it does not hold is named', async () => {
  await expect(census([`${file}/three`])).rejects.toThrow(/holds no session three/)
})
