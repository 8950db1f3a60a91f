import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { SCENARIOS } from '../../src/commands/drill/scenarios.js'
import { ENTRANTS } from './harnesses/entrants.js'
import { documentsOf, savedBoard } from './harnesses/scoreboard.js'

test('the scoreboard holds every harness and scenario, both ways', () => {
  const names = SCENARIOS.filter(({ byName }) => !byName).map(({ name }) => name)
  const board = savedBoard()
  for (const { id } of ENTRANTS) expect(Object.values(board[id]).map(Object.keys)).toEqual([names, names])
})

test("its page and the README's totals are what its results give", () => {
  for (const [file, text] of documentsOf(savedBoard())) {
    expect(readFileSync(file, 'utf8')).toBe(text)
    expect(text).toContain('| Harness |')
  }
})
