// Installs the package the ways that users do, and runs it there. It needs the npm registry and a git checkout,
// so it is not part of `npm test`. The git cases see the last commit.
import assert from 'node:assert/strict'
import { execSync } from 'node:child_process'
import { lstatSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const root = fileURLToPath(new URL('../..', import.meta.url))
const scratch = mkdtempSync(join(tmpdir(), 'cutoff-install-'))
const run = (command, cwd, env = {}) =>
  execSync(command, { cwd, encoding: 'utf8', timeout: 600_000, env: { ...process.env, ...env } })

function assertIncident(output) {
  assert.match(output, /^TRUNCATED_TOOLCALL_CENSUS: sessions=17 max_tokens=4 truncated_toolcall=4 clean=13$/m)
  assert.match(output, /wasted_output_tokens=128001 wasted_minutes=19\.8 partial=0$/m)
  assert.match(output, /Replay of 4 cuts/)
}

const CONSUMER = `
import { census, evidenceFiles, readEvidence, type Census, type Evidence } from 'agent-cutoff'
import { POLICIES, type Policy } from 'agent-cutoff/engine'
const result: Census = await census(['node_modules/agent-cutoff/fixtures/incident'])
const policy: Policy = POLICIES.corrected
const saved: Evidence = await readEvidence('evidence/evidence.json')
// @ts-expect-error A type that had decayed to any would allow this.
void (saved.findings[0]?.calls[0]?.complete satisfies string | undefined)
console.log(result.totals.lost, policy.onCut, saved.totals.lost, (await evidenceFiles(saved))[0]?.path)
`

const MOST_BYTES = 15e6

/** What the files and folders take on disk, and at least their length, which a compressing file system would hide. */
const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => lstatSync(join(folder, name)))
    .reduce((sum, { blocks, size }) => sum + Math.max(blocks * 512, size), 0)

/** Bundled directly, by way of another package, inside another's own bundle, and from a folder of licences. */
const NOTICES = [/^zod \d/m, /^zrender \d/m, /^node-forge \d/m, /Mike Bostock/]

function checkInstalled(name, source) {
  const folder = join(scratch, name)
  mkdirSync(folder)
  writeFileSync(join(folder, 'package.json'), '{ "private": true, "type": "module" }')
  run(`npm install --no-audit --no-fund "${source}"`, folder)
  const bytes = bytesIn(join(folder, 'node_modules'))
  const size = `${(bytes / 1e6).toFixed(1)} MB`
  assert(bytes <= MOST_BYTES, `the install takes ${size}, over the limit of ${MOST_BYTES / 1e6} MB`)
  const licences = readFileSync(join(folder, 'node_modules/agent-cutoff/dist/LICENSES.txt'), 'utf8')
  for (const notice of NOTICES) assert.match(licences, notice)
  assertIncident(run('npx --no cutoff demo', folder))
  assert.match(run('npx --no cutoff census', folder, { DSH_HOME: join(root, 'fixtures/incident') }), /sessions=18 /)
  const logs = 'node_modules/agent-cutoff/fixtures/incident'
  run(`npx --no cutoff evidence ${logs} --include-content --out evidence`, folder)
  run(`npx --no cutoff extract 0d5e22a7 --in ${logs} --out copy`, folder)
  assert.match(run('npx --no cutoff census copy', folder), /sessions=18 max_tokens=4 /)
  assert(readdirSync(join(folder, 'evidence')).includes('budget.svg'))
  writeFileSync(join(folder, 'use.ts'), CONSUMER)
  // Node's types are installed here: a type root in the checkout would lend those of bundled packages too.
  run('npm install --no-audit --no-fund @types/node@20', folder)
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))
  const entries = Object.keys(exports).filter((key) => exports[key].types)
  writeFileSync(join(folder, 'all.ts'), entries.map((key) => `import 'agent-cutoff${key.slice(1)}'\n`).join(''))
  const tsc = `node "${join(root, 'node_modules/typescript/bin/tsc')}"`
  run(`${tsc} --strict --module nodenext --types node use.ts all.ts`, folder)
  run('node all.js', folder)
  assert.equal(run('node use.js', folder), '4 recover 4 budget.svg\n')
  console.log(`ok: installed from ${name}, in ${size}`)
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
