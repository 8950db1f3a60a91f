// Drills two real releases of DSH and compares them, on the wire and by their own logs: `npm run reports:releases`.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { install, temporaryFolder } from '../test/e2e/harnesses/install.js'
import { SCENARIOS } from '../test/e2e/harnesses/matrix.js'

const BIN = fileURLToPath(new URL('../bin/cutoff.cjs', import.meta.url))
const RELEASES = ['0.1.5', '0.2.1']
const cwd = temporaryFolder()

function cutoff(words, env = {}) {
  const options = { cwd, encoding: 'utf8', env: { NO_COLOR: '1', COLUMNS: '100', ...env } }
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...words], options)
  assert(status === 0 || status === 1, stderr)
  return stdout
}

// 0.1.5 speaks chat, which has no block to leave open.
const BOTH_PLAY = SCENARIOS.filter((name) => name !== 'open-block')

const drills = RELEASES.map((release) => {
  const TMPDIR = join(cwd, release)
  mkdirSync(TMPDIR)
  const saved = cutoff(['drill', ...BOTH_PLAY, '--timeout', '60', '--harness', 'dsh', '--keep', '--json'], {
    PATH: install(`dsh-${release}`).PATH,
    TMPDIR,
  })
  writeFileSync(join(cwd, `${release}.json`), saved)
  const { harness, scenarios } = JSON.parse(saved)
  const refusals = scenarios.flatMap((scenario) => Object.values(scenario.refusals))
  assert.deepEqual(refusals, [], 'A tool of the harness does not work here, so the comparison would have gaps.')
  return { version: harness.userAgent.split(' ')[0], scenarios }
})

const deliveryOf = ({ checks }) => checks.find(({ rule }) => rule === 'delivered')?.reason
const deliveries = [
  ['Scenario', ...RELEASES],
  ['---', ...RELEASES.map(() => '---')],
  ...drills[0].scenarios.flatMap((scenario, index) =>
    deliveryOf(scenario) ? [[scenario.name, ...drills.map(({ scenarios }) => deliveryOf(scenarios[index]))]] : [],
  ),
]

function compared(...sides) {
  const words = ['compare', ...sides, '--label', RELEASES.join()]
  return `\`\`\`console\n$ cutoff ${words.join(' ')}\n${cutoff(words).trim()}\n\`\`\``
}

const page = `# DSH ${RELEASES.join(' against ')}

\`npm run reports:releases\` wrote this page. It installs the makers' wheels (\`${drills.map(({ version }) => version).join('` and `')}\`), plays each the [drill](../docs/drill.md), and [compares](../docs/compare.md) the results. The harnesses and their logs are real; the model is scripted.

## On the wire and the disk

What each delivered, where the model can finish:

${deliveries.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}

${compared(...RELEASES.map((release) => `${release}.json`))}

## By their own logs of those drills

Each scenario is one session, which is too small a sample for the rates to be judged.

${compared(...RELEASES)}
`
assert(!page.includes(cwd), 'The page names a folder of this machine.')
writeFileSync(new URL('releases.md', import.meta.url), page)
