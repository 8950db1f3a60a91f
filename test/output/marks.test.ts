// What the reading commands must say about their own output: simulated sessions, shortened lists, near misses.
import { expect, test } from 'vitest'
import { census } from '../../src/index.js'
import { DONE, childOf, cli, cutWrite, homeWith, started, write } from '../support/helpers.js'

const real = started({ id: 'real' }).respond(cutWrite()).endTurn()
const writing = (log) =>
  log
    .respond({ calls: [write('src/a.ts')] })
    .respond(DONE)
    .endTurn()
const simulated = writing(childOf(real, { id: 'made-up', simulated: true }))

test('a simulated session joins no family, and recovers nothing', async () => {
  const orphan = started({ id: 'orphan', parent: 'absent', label: 'x' }).respond(cutWrite()).endTurn()
  const others = [
    writing(childOf(orphan, { parent: 'absent', simulated: true })),
    writing(childOf(simulated, { id: 'real-child' })),
  ]
  const { totals, sessions } = await census([await homeWith(real, simulated, orphan, ...others)])
  expect(totals).toMatchObject({ simulated: 2, lost: 2, recovered: 0 })
  expect(sessions.filter(({ parentFile }) => parentFile)).toEqual([])
})

test('a simulated session is marked in every output', async () => {
  const home = await homeWith(real, simulated)
  const output = (...args) => cli(args).stdout
  const verdict = output('census', home, '--quiet').trimEnd().split('\n')
  expect([verdict[0], verdict.at(-1)]).toEqual([
    'TRUNCATED_TOOLCALL_CENSUS: sessions=2 max_tokens=1 truncated_toolcall=1 clean=1',
    'SIMULATED_CENSUS: simulated=1',
  ])
  expect(output('census', home)).toContain('1 session is simulated')
  for (const command of ['steps', 'inspect']) {
    expect(output(command, 'made', '--in', home)).toContain('made-up (simulated)')
    expect(output(command, 'made', '--in', home, '--json')).toContain('"simulated": true')
  }
  expect(output('steps', home, '--format', 'csv')).toMatch(/,simulated\n.*,false\n.*,true\n/)
  expect(output('steps', home, '--format', 'ndjson')).toMatch(/"simulated":false.*\n.*"simulated":true/)
})

test('the census says when it shortens its re-dispatches and its unmatched notices', async () => {
  const parent = started()
  const children = []
  for (let count = 0; count < 8; count++) {
    children.push(childOf(parent, {}, children.at(-1)).respond(cutWrite()).endTurn())
    parent.settled(`absent-${count}`, 'ran out of room before it finished')
  }
  const home = await homeWith(parent, ...children)
  expect(cli(['census', home]).stdout).toMatch(/The last 6 of 8 such notices[^]*The first 4 of 7 re-dispatches/)
  const all = cli(['census', home, '--all']).stdout
  expect([
    all.match(/was told that/g).length,
    all.match(/a re-dispatch/g).length,
    all.includes('lists them all'),
  ]).toEqual([8, 7, false])
})

test('a mistyped id gets the nearest one, if any is near', async () => {
  const id = 'session-9b9ae011-8d09'
  const home = await homeWith(started({ id }), started({ id: 'other' }))
  for (const typo of ['9b9ea011', '9b9e011', '9B9AE', 'session-9b9ae012'])
    expect(cli(['inspect', typo, '--in', home]).stderr).toContain(`did you mean ${id}?`)
  expect(cli(['census', home, '--parent', '9b9ae0l1']).stderr).toContain(`did you mean ${id}?`)
  expect(cli(['steps', 'ffffffff', '--in', home]).stderr).toMatch(/--in PATH looks elsewhere\n$/)
})
