// What the census shows, read back from its text.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { addCensus } from '../../../src/commands/census/render.js'
import { census, salvage } from '../../../src/index.js'
import { Page } from '../../../src/output/page.js'
import {
  DONE,
  INCIDENT,
  T0,
  bash,
  censusOf,
  childOf,
  code,
  cut,
  cutWrite,
  edit,
  homeWith,
  started,
  unclosed,
  write,
} from '../../support/helpers.js'

function screenOf(result, { all = false, width = 1000 } = {}) {
  const page = new Page({ width, color: false, zone: 'UTC' })
  addCensus(page, result, all)
  return String(page)
}

const figure = (text = '0') => Number(text.replaceAll(',', ''))
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)
const figures = (text, pattern) => [...text.matchAll(pattern)].map(([, digits]) => figure(digits))
const total = (text, pattern) => sum(figures(text, pattern))
const COUNT = /(\d[\d,]*) /g

test('the incident opens with 2 files, and its four cuts are explained once', async () => {
  const screen = screenOf(await census([INCIDENT]))
  expect(screen).toMatch(/^2 files lost in 4 attempts\. 147,285 characters can be had back\.\n/)
  expect(screen).toMatch(
    /^ops\/create_cluster\.sh +lost +2 +83,415 +6c1466c6\nops\/preflight_gate\.py +lost +2 +63,870 /m,
  )
  expect(screen.match(/The output cap of|Its parent was told/g)).toHaveLength(2)
  expect(screenOf(await census([INCIDENT]), { all: true }).match(/The output cap of/g)).toHaveLength(4)
})

test('the largest loss is first in every list, however long ago it was', async () => {
  const sizes = [900, 5000, ...Array.from({ length: 33 }, (_, index) => 100 + index)]
  const logs = sizes.map((size, index) =>
    started({ id: `s${size}`, createdAt: T0 + index * 60_000 }).respond(cutWrite(`f${size}.ts`, size)),
  )
  const screen = screenOf(await censusOf(...logs))
  expect(figures(screen, /^f(\d+)\.ts +lost/gm)).toEqual([5000, 900, 132, 131, 130, 129, 128, 127, 126, 125])
  expect(figures(screen, /^s(\d+) +output-cap/gm).slice(0, 4)).toEqual([5000, 900, 132, 131])
  expect(figures(screen, / in s(\d+), turn/g)).toEqual([5000, 900, 132, 131])
})

test('a long path keeps its name, and is shown in full beside one from another folder', async () => {
  const long = `${'deep/'.repeat(20)}name.ts`
  const result = await censusOf(
    started().respond(cutWrite(long)),
    started({ cwd: '/other' }).respond(cutWrite('b', 50)),
  )
  const [, table] = screenOf(result, { width: 80 }).split('\n\n')
  const lines = table.split('\n')
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(80)
  expect(
    lines
      .slice(2)
      .map((line) => line.split(' ')[0])
      .join(''),
  ).toBe(`/srv/app/${long}/other/b`)
})

const path = fc.integer({ min: 0, max: 15 }).map((index) => `f${index}.ts`)
const size = fc.integer({ min: 0, max: 400 })
const call = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(path, size).map(([file, chars]) => write(file, code(chars))) },
  path.map((file) => edit(file, 'old', 'new text')),
  size.map((chars) => bash(`echo ${chars} > out`)),
  path.map((file_path) => ({ name: 'read', args: { file_path } })),
)
const cutCalls = fc
  .array(call, { minLength: 1, maxLength: 4 })
  .map((calls) => [...calls.slice(0, -1), unclosed(calls.at(-1))])
const response = fc.oneof(
  { weight: 3, arbitrary: cutCalls.map((calls) => cut(...calls)) },
  cutCalls.map((calls) => ({ calls, finish: { code: 'TRANSPORT', message: 'reset' } })),
  cutCalls.map((calls) => ({ calls, finish: 'cancelled' })),
  call.map((one) => ({ calls: [{ ...unclosed(one), repaired: JSON.stringify(one.args) }] })),
  call.map((one) => ({ calls: [one] })),
  fc.constantFrom('A', 'B', 'C', 'D', 'E').map((name) => ({ finish: { code: name, message: 'refused' } })),
  fc.constantFrom({ ...cut(), text: 'And so' }, cut(), DONE),
)
const homes = fc.array(fc.tuple(fc.boolean(), fc.array(response, { minLength: 1, maxLength: 4 })), {
  minLength: 1,
  maxLength: 12,
  size: 'max',
})

test('every sum on the screen adds up, and salvage gives back what it promises', async () => {
  const seen = new Set()
  const property = fc.asyncProperty(homes, fc.boolean(), async (plans, all) => {
    const logs = []
    for (const [isChild, responses] of plans) {
      const log = isChild && logs[0] ? childOf(logs[0], {}, logs.at(-1)) : started()
      for (const one of responses)
        log
          .respond(one)
          .endTurn(one.finish === 'cancelled' ? 'aborted' : undefined)
          .startTurn('Go on with the task.')
      logs.push(log)
    }
    const home = await homeWith(...logs)
    const result = await census([home])
    const screen = screenOf(result, { all })
    for (const [phrase] of screen.matchAll(/^and |other finding|nothing to deliver|Stalls and|stops? short|perhaps/gm))
      seen.add(phrase.replace('stops', 'stop'))

    const [, works = '', attempts, chars] = /^(.*) in (\S+) attempts?\. (?:(\S+) character)?/.exec(screen) ?? []
    const rows = [...screen.matchAll(/^(?:and (\d+) more|.* (lost|partial|unknown)) +(\d+) +([\d,]+)(?: +\w+)?$/gm)]
    expect(sum(rows.map((row) => figure(row[1] ?? '1')))).toBe(total(works, COUNT))
    expect([3, 4].map((cell) => sum(rows.map((row) => figure(row[cell]))))).toEqual(
      [attempts, chars].map((one) => figure(one)),
    )

    const [, dropped, fates = ''] = /(\d+) tool calls? [a-z ]+\((.*?)\)/.exec(screen) ?? []
    expect([total(fates, COUNT), result.totals.droppedCalls]).toEqual([figure(dropped), figure(dropped)])
    const toFailures = result.losses
      .flatMap((loss) => loss.attempts)
      .filter(({ cause }) => cause === 'connection-dropped')
    expect(total(screen, /errors stopped (\d+)/g)).toBe(toFailures.length)
    const missing = total(fates, /(\d+) (?:lost|partial|unknown)/g) + total(screen, /(\d+) answers? stops? short/g)
    expect(missing + toFailures.length).toBe(figure(attempts))

    const findings = total(screen, /^(\d+) findings?$/gm)
    const explained = screen.match(/^[a-z-]+(?:, \d+ times\. The worst is)? in .*:$/gm) ?? []
    const others = total(screen, /^And (\d+) other finding/gm)
    const unexplained = (screen.match(/^ {2}Also in /gm) ?? []).length + total(screen, /^ {2}And (\d+) more/gm)
    expect(sum(explained.map((line) => figure(/(\d+) times/.exec(line)?.[1] ?? '1'))) + others).toBe(findings)
    expect(explained.length + unexplained + others).toBe(findings)
    const inTable = [...screen.matchAll(/^[ ├└]*[\da-f]{8} .*? [a-z-]+\*?(?: \+(\d+))? +\d+\.\d/gm)]
    expect(sum(inTable.map(([, more]) => 1 + figure(more)))).toBe(findings)

    const { files } = await salvage([home])
    const saved = new Map(files.map(({ at, chars }) => [[at.file, at.line, chars].join(), chars]))
    const bests = result.losses.map((loss) => loss.attempts[loss.best])
    expect(sum(bests.map(({ file, line, chars }) => saved.get([file, line, chars].join()) ?? 0))).toBe(figure(chars))
  })
  await fc.assert(property, { numRuns: 40 })
  expect(seen.size).toBeGreaterThanOrEqual(4)
})
