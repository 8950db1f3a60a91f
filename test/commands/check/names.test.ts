import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { check } from '../../../src/index.js'
import { INCIDENT, cli, scratch } from '../../support/helpers.js'

test('the plain names stand for AC1 to AC5, in any case', async () => {
  const { rules } = await check([INCIDENT], {
    rules: ['calls-kept', 'continued', 'settled', 'parent-told', 'Delivered'],
  })
  expect(rules.map(({ rule }) => rule)).toEqual(['AC1', 'AC2', 'AC3', 'AC4', 'AC5'])
})

test('people are shown the name, and programs the id', () => {
  const cwd = scratch()
  const run = (...flags) =>
    cli(['check', INCIDENT, '--rules', 'delivered', ...flags], { cwd, env: { GITHUB_STEP_SUMMARY: 'summary' } }).stdout
  const read = (file) => readFileSync(join(cwd, file), 'utf8')
  expect(run('--github', '--junit', 'junit')).toMatch(
    /delivered fail::[^]*^delivered \(AC5\) [^]*^ {2}delivered fail: /m,
  )
  expect(read('summary')).toMatch(/\| delivered \(AC5\): [^]*\| delivered \| fail \|/)
  expect(read('junit')).toContain('classname="cutoff.check.AC5"')
  expect(run('--json', '--baseline', 'baseline', '--update-baseline')).toContain('"rule": "AC5"')
  expect(read('baseline')).toContain('"rule":"AC5"')
})
