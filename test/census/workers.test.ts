import { truncateSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { summarise } from '../../src/census/member.js'
import { findSources } from '../../src/census/sources.js'
import { summariseAll, workersFor } from '../../src/census/workers.js'
import { DONE, cutWrite, fileWith, homeWith, started } from '../support/helpers.js'

test('workers give what the main thread gives, and leave it the sources that only it can read', async () => {
  const logs = Array.from({ length: 12 }, (_, n) => started().respond(n % 2 ? cutWrite() : DONE))
  const home = await homeWith(...logs)
  fileWith('not a log', 'zz/session.v3.jsonl', home)
  const { sources } = await findSources([home])
  const readings = []
  const onMain = []
  const tasks = sources.map((source, place) => ({
    options: {},
    source: {
      ...source,
      isPortable: place !== 6,
      // The main thread is held up until the workers have done all that they can.
      async read(...args) {
        onMain.push(place)
        while (readings.filter(Boolean).length < sources.length - 5) await setTimeout(10)
        return source.read(...args)
      },
    },
  }))
  await summariseAll(tasks, (place, reading) => (readings[place] = reading), 2)
  expect(onMain).toEqual([0, 1, 2, 3, 6])
  expect(readings).toEqual(await Promise.all(sources.map((source) => summarise(source))))
})

test.each([
  ['jsonl', 10, 8, 0],
  ['jsonl', 250, 2, 1],
  ['jsonl', 250, 1, 0],
  ['jsonl', 250, 64, 3],
  ['jsonl.zstd', 60, 2, 0],
  ['jsonl.zstd', 60, 4, 1],
  ['jsonl.zstd', 60, 8, 3],
])('two %s logs of %i MB on %i cores get %i workers', (suffix, megabytes, cores, workers) => {
  const file = fileWith('', `session.${suffix}`)
  truncateSync(file, megabytes * 1e6)
  expect(workersFor([file, file], cores)).toBe(workers)
})
