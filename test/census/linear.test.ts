// Work is counted as reads of the members' fields, so no clock is involved.
import { expect, test } from 'vitest'
import { linkFamilies, subtreesOf, topOf } from '../../src/census/family.js'
import { noticesOf } from '../../src/census/notices.js'
import { addSessionTable } from '../../src/commands/census/table.js'
import { Page } from '../../src/output/page.js'
import { T0 } from '../support/helpers.js'

const member = (file, id, parent = null, more = {}) => ({
  file,
  header: { id, parent, createdAt: T0 },
  label: 'Write it',
  children: new Map(),
  findings: [],
  notices: [],
  ...more,
})
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat()

function expectLinear(make, work) {
  const [small, large] = [200, 800].map((count) => {
    let reads = 0
    const members = make(count).map((one) => new Proxy(one, { get: (target, key) => (reads++, target[key]) }))
    linkFamilies(members)
    work(members, count)
    return reads
  })
  expect(large / small).toBeLessThan(5)
}

test('a deep family is linked and walked in linear time', () => {
  const chain = (count) => times(count, (n) => member(`/logs/s${n}/log`, `s${n}`, n > 0 ? `s${n - 1}` : null))
  expectLinear(chain, (members, count) => {
    expect(members.every((one) => topOf(one) === members[0])).toBe(true)
    expect(subtreesOf(members, ({ header }) => header.id === 's1').length).toBe(count - 1)
  })
})

test('a family that is deeper than the call stack gets its table', () => {
  const depth = 20_000
  const sessions = times(depth, (n) => {
    const [file, parentFile] = [`s${n}`, n > 0 ? `s${n - 1}` : null]
    return { id: file, file, parent: parentFile, parentFile, label: null, findings: [], damaged: n === depth - 1 }
  })
  const page = new Page({ width: 100, color: false })
  addSessionTable(page, sessions, 10, () => 0)
  expect(String(page).trimEnd().split('\n').at(-1)).toMatch(/└ s19999 +damaged$/)
})

test('where ids repeat, each child finds the parent beside it in linear time', () => {
  const run = (n) => [member(`/logs/${n}/main/log`, 'main'), member(`/logs/${n}/child/log`, 'child', 'main')]
  expectLinear(
    (count) => times(count, run),
    (members) => expect(members.every((one, n) => one.parent === (n % 2 ? members[n - 1] : null))).toBe(true),
  )
})

test('notices about children of one label each find their own child in linear time', () => {
  const fleet = (count) => [
    member('/logs/main/log', 'main', null, {
      notices: times(count, (n) => ({ childId: null, label: 'Write it', line: n, time: T0 + n * 1000 + 500 })),
    }),
    ...times(count, (n) =>
      member(`/logs/c${n}/log`, `c${n}`, 'main', {
        findings: [{ kind: 'output-cap', time: new Date(T0 + n * 1000).toISOString() }],
      }),
    ),
  ]
  expectLinear(fleet, (members, count) =>
    expect(noticesOf(members).map(({ child }) => child)).toEqual(times(count, (n) => `c${n}`)),
  )
})
