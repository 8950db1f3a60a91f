// Each input is synthetic, and holds more text than the heap that the command is given.
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { DONE, cli, code, cut, fileWith, scratch, started, textOf, unclosed, write } from '../support/helpers.js'

const HEAP_MB = 40
const CUTS = 200
// One wide character makes each of the others take two bytes too.
const TEXT = `// 文\n${code(100_000)}`

const call = (index) => ({ ...write(`src/part${index}.ts`, TEXT), tokens: 1 })
const cutIn = (log, index) => log.respond(cut(unclosed(call(index)))).endTurn()
const indexes = [...Array(CUTS).keys()]

const SHAPES = {
  'many logs': () => indexes.map((index) => cutIn(started(), index)),
  'one log': () => [indexes.reduce((log, index) => cutIn(index > 0 ? log.startTurn('Next.') : log, index), started())],
}

function inSmallHeap(...args) {
  const { status, stdout, stderr } = cli([...args, '--json'], {
    env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` },
  })
  expect({ status, stderr }).toMatchObject({ status: 0 })
  return JSON.parse(stdout)
}

/** Of a compressed log that repeats itself, one run of frames can decode to most of that heap. */
function plainHome(logs) {
  const home = scratch()
  for (const log of logs) fileWith(textOf(log), `${log.options.id}/session.v3.jsonl`, home)
  return home
}

const out = () => join(scratch(), 'out')

describe.each(Object.entries(SHAPES))('the cuts of %s are not all kept in memory', (_, logs) => {
  let home
  beforeAll(() => void (home = plainHome(logs())), 120_000)

  test('by replay, nor by the logs that it emits', () => {
    expect(
      inSmallHeap('replay', home, '--policy', 'corrected', '--max-pieces', '2', '--emit', out()).replays,
    ).toHaveLength(CUTS)
  })

  test('by salvage', () => {
    const { files } = inSmallHeap('salvage', home, '--out', out())
    expect(files.map(({ chars }) => chars)).toEqual(Array(CUTS).fill(TEXT.length))
  })

  test('by evidence', () => {
    expect(inSmallHeap('evidence', home, '--out', out(), '--include-content').findings).toHaveLength(CUTS)
  })
})

test('replay does not keep what a turn wrote after its cut', () => {
  const log = started().respond({ ...cut(unclosed(write('src/a.ts', code(500)))), keepsCalls: true })
  for (const index of indexes) log.respond({ calls: [call(index)], usage: { promptTokens: 900, outputTokens: 500 } })
  const { recorded } = inSmallHeap('replay', plainHome([log.respond(DONE).endTurn()]), '--policy', 'corrected')
  expect(recorded).toMatchObject([{ requests: CUTS + 2 }])
})
