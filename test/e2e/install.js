// Installs the package the ways that users do, and runs it there. It needs the npm registry and a git checkout,
// so it is not part of `npm test`. The git cases see the last commit.
import assert from 'node:assert/strict'
import { execSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const root = fileURLToPath(new URL('../..', import.meta.url))
const scratch = mkdtempSync(join(tmpdir(), 'cutoff-install-'))
const run = (command, cwd, env = {}) =>
  execSync(command, { cwd, encoding: 'utf8', timeout: 600_000, env: { ...process.env, ...env } })

function assertIncident(output) {
  assert.match(output, /^TRUNCATED_TOOLCALL_CENSUS: sessions=17 max_tokens=4 truncated_toolcall=4 clean=13$/m)
  assert.match(output, /wasted_output_tokens=128001 wasted_minutes=19\.8$/m)
  assert.match(output, /Replay of 4 cuts/)
}

const CONSUMER = `
import { census, type Census } from 'agent-cutoff'
import { POLICIES, type Policy } from 'agent-cutoff/engine'
const result: Census = await census(['node_modules/agent-cutoff/fixtures/incident'])
const policy: Policy = POLICIES.corrected
console.log(result.totals.lost, policy.onCut)
`

function checkInstalled(name, source) {
  const folder = join(scratch, name)
  mkdirSync(folder)
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }')
  run(`npm install --no-audit --no-fund "${source}"`, folder)
  assertIncident(run('npx --no cutoff demo', folder))
  assert.match(run('npx --no cutoff census', folder, { DSH_HOME: join(root, 'fixtures/incident') }), /sessions=18 /)
  const logs = 'node_modules/agent-cutoff/fixtures/incident'
  run(`npx --no cutoff evidence ${logs} --include-content --out evidence`, folder)
  run(`npx --no cutoff extract 0d5e22a7 --in ${logs} --out copy`, folder)
  assert.match(run('npx --no cutoff census copy', folder), /sessions=18 max_tokens=4 /)
  assert(readdirSync(join(folder, 'evidence')).includes('budget.svg'))
  writeFileSync(join(folder, 'use.ts'), CONSUMER)
  const types = `--types node --typeRoots "${join(root, 'node_modules/@types')}"`
  run(`node "${join(root, 'node_modules/typescript/bin/tsc')}" --strict --module nodenext ${types} use.ts`, folder)
  assert.equal(run('node use.js', folder), '4 recover\n')
  console.log(`ok: installed from ${name}`)
}

try {
  run(`npm pack --silent --pack-destination "${scratch}"`, root)
  checkInstalled('tarball', join(scratch, readdirSync(scratch)[0]))
  checkInstalled('git', `git+${pathToFileURL(root).href}`)
  run(`git clone --quiet "${root}" clone`, scratch)
  assertIncident(run('npm start', join(scratch, 'clone')))
  console.log('ok: npm start on a fresh clone')
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
