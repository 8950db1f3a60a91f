// `relay --harness` round each real harness, whose own settings point straight at the drill.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { install, temporaryFolder } from './install.js'

const CUTOFF = fileURLToPath(new URL('../../../bin/cutoff.cjs', import.meta.url))

/** `before` is what starts the relay. Gives the scratch home. */
function deliversThroughRelay(release, preset, before = []) {
  const { program, PATH } = install(release)
  const folder = temporaryFolder()
  const log = join(folder, 'relay.jsonl')
  const name = release.replace(/-\d.*/, '')
  const relay = [CUTOFF, 'relay', '--harness', name, '--upstream', '{url}', '--log', log, '--', program]
  const drill = [
    CUTOFF,
    'drill',
    'oversized-write',
    '--harness',
    preset ?? name,
    '--timeout',
    '180',
    '--keep',
    '--json',
  ]
  const { stdout } = spawnSync(process.execPath, [...drill, '--', ...before, process.execPath, ...relay], {
    env: { ...process.env, PATH, TMPDIR: folder },
  })
  const [result] = JSON.parse(stdout).scenarios
  assert.equal(result.checks.find(({ rule }) => rule === 'delivered').reason, 'work-whole')
  assert.match(readFileSync(log, 'utf8'), /"cut":"call".*"outcome":"recovered"/)
  return join(result.folder, 'home')
}

for (const release of [
  'dsh-0.1.0-rc.8',
  'qwen-code-0.24.4',
  'pi-1.11.0',
  'opencode-1.19.5',
  'codex-0.177.4',
  'claude-code-2.1.358',
])
  test(`${release} delivers the oversized write`, () => void deliversThroughRelay(release))

test('dsh-0.2.1 delivers it through pi-ai', () => void deliversThroughRelay('dsh-0.2.1', 'dsh-pi-ai'))

for (const release of ['dsh-0.1.5', 'dsh-0.2.1'])
  test(`${release} delivers it with a base URL in settings.yaml, which stays as it was`, () => {
    const write = 'mkdir -p "$DSH_HOME" && echo "$0" > "$DSH_HOME/settings.yaml" && exec "$@"'
    const home = deliversThroughRelay(release, 'dsh', ['sh', '-c', write, 'llm-deepseek:\n  baseURL: {url}'])
    assert.match(readFileSync(join(home, '.dsh/settings.yaml'), 'utf8'), /^llm-deepseek:\n {2}baseURL: http:\S+\n$/)
  })
