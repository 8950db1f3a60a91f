// Plays the scenarios to the harnesses, directly and through the relay.
import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { ENTRANTS, pathOf } from './entrants.js'
import { temporaryFolder } from './install.js'

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url))
export const FOLDER = temporaryFolder()

export const CUTS = [
  'oversized-write',
  'complete-then-cut',
  'cut-text',
  'masked-cut',
  'cut-command',
  'open-block',
  'withheld-cut',
  'closed-cut',
  'cut-reasoning',
  'endless-cut',
]
export const SCENARIOS = [...CUTS, 'silent-start', 'silent-after-text', 'endless-drip']

/** What CI plays. It waits out no time limit. */
const SAMPLE = {
  ids: /^(?!dsh-0\.1\.0-rc\.8-pi-ai$|dsh-0\.1\.5$|dsh-0\.2\.1-pi-ai$)/,
  direct: ['oversized-write'],
  relay: ['complete-then-cut', 'silent-after-text'],
}
export const IS_SAMPLE = Boolean(process.env.HARNESS_SAMPLE)

/** Far above what the slowest harness takes to start on a busy machine. */
const PATIENCE = ['--timeout', '120']

export function cutoff([command, ...args], PATH = process.env.PATH) {
  const options = { cwd: ROOT, env: { ...process.env, PATH, TMPDIR: FOLDER } }
  return new Promise((done, fail) =>
    execFile(process.execPath, ['bin/cutoff.cjs', command, '--json', ...args], options, (error, stdout) =>
      error && error.code !== 1 ? fail(error) : done(JSON.parse(stdout)),
    ),
  )
}

/** Gives each entrant with its `direct` and `relay` results, by scenario. `HARNESS_ONLY` is a list of ids. */
export async function playMatrix() {
  const only = process.env.HARNESS_ONLY?.split(',')
  const entrants = ENTRANTS.filter(({ id }) => (only ? only.includes(id) : !IS_SAMPLE || SAMPLE.ids.test(id)))
  const played = entrants.map((entrant) => ({ ...entrant, PATH: pathOf(entrant), direct: {}, relay: {} }))
  async function play(entrant, way, names) {
    const flags = [...entrant.flags, ...PATIENCE, '--keep', '--jobs', '2', ...(way === 'relay' ? ['--relay'] : [])]
    const { harness, scenarios } = await cutoff(['drill', ...names, ...flags], entrant.PATH)
    entrant.userAgent = harness.userAgent
    for (const result of scenarios) entrant[way][result.name] = result
  }
  const drips = []
  for (const entrant of played) {
    const startedAt = performance.now()
    // A harness with no guard sits through the whole time limit, and the others go on meanwhile.
    if (!IS_SAMPLE) drips.push(play(entrant, 'direct', ['endless-drip']))
    await play(entrant, 'direct', IS_SAMPLE ? SAMPLE.direct : SCENARIOS.slice(0, -1))
    await play(entrant, 'relay', IS_SAMPLE ? SAMPLE.relay : SCENARIOS)
    console.log(`${entrant.title}: ${Math.round((performance.now() - startedAt) / 1000)} s`)
  }
  await Promise.all(drips)
  return played
}
