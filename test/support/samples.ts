// Synthetic sides for `compare`, as a census would describe them.
import { Random } from '../../fixtures/random.js'
import { comparePair } from '../../src/commands/compare/pair.js'
import { membersOf } from '../../src/commands/compare/sample.js'

const PLAIN = { families: 60, children: 0, responses: 30, cutRate: 0.01, failureRate: 0.01, badFamilies: 1, tasks: 0 }

/** With `badFamilies` under 1, all trouble falls on that share of the families, at the same overall rate. */
export function sample(random, name, settings = {}) {
  const { families, children, responses, cutRate, failureRate, badFamilies, tasks } = { ...PLAIN, ...settings }
  const sessions = Array.from({ length: families }, (_, family) => {
    const root = `${name}-${family}`
    const hardness = tasks > 0 ? (family % 2) * 2 : 1
    const risk = random.next() < badFamilies ? hardness / badFamilies : 0
    return Array.from({ length: 1 + random.int(0, children * 2) }, (_, child) => {
      const length = 1 + Math.floor(3 * (responses - 1) * random.next() ** 2)
      const findings = []
      for (let response = 0; response < length; response++) {
        if (random.next() < cutRate * risk)
          findings.push({ kind: 'output-cap', calls: [{ delivery: random.next() < 0.6 ? 'lost' : 'recovered' }] })
        if (random.next() < failureRate * risk)
          findings.push({ kind: random.next() < 0.4 ? 'stall' : 'rate-limited', calls: [] })
      }
      const id = child === 0 ? root : `${root}-${child}`
      const place = child === 0 ? { parent: null, origin: 'root' } : { parent: root, origin: 'subagent' }
      const outcome = findings.at(-1)?.kind === 'output-cap' && random.next() < 0.5 ? 'max-tokens' : 'completed'
      const task = tasks > 0 ? `task ${family % tasks}` : id
      const counts = { responses: length, outputTokens: length * 500, responsesWithoutUsage: 0, deliveredFiles: 2 }
      const fixed = { createdAt: null, lastEventAt: null, harness: 'dsh', models: ['m'], caps: [2000] }
      return { id, file: id, label: id, task, ...place, outcome, findings, ...counts, ...fixed }
    })
  })
  return { label: name, members: membersOf(sessions.flat()) }
}

/** One comparison for each seed. */
export const trials = (seeds, a, b = a, unit = 'family') =>
  Array.from({ length: seeds }, (_, seed) => {
    const random = new Random(seed + 1)
    return comparePair(sample(random, 'a', a), sample(random, 'b', b), unit, 1)
  })

export const shareOf = (pairs, test) => pairs.filter(test).length / pairs.length
export const isRegression = ({ verdict }) => verdict === 'regression'

export const CLUSTERED = { families: 30, children: 3, cutRate: 0.03, failureRate: 0.03, badFamilies: 0.2 }
