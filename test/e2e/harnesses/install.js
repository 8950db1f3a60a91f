// Installs a real harness when it is first asked for. The folder is temporary, unless HARNESS_DIR names one to reuse.
// The npm packages need Node 22.19 or later: HARNESS_NODE names that binary when this one is older.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'

const NPM_PROGRAMS = { 'dsh-0.1.0-rc.8': 'dsh', 'qwen-code-0.24.4': 'qwen' }
const WHEELS = { 'dsh-0.1.5': '0.1.5rc1', 'dsh-0.2.1': '0.2.1rc2' }
const PLATFORM = `${process.platform}-${process.arch}`
/** Each is installed alone, and gives the folder of its program. A native one is taken without its install script. */
const PACKAGES = {
  'pi-1.11.0': ['pi', '@earendil-works/pi-coding-agent@1.11.0', '.bin'],
  'opencode-1.19.5': ['opencode', `opencode-${PLATFORM}@1.19.5`, `opencode-${PLATFORM}/bin`],
  'codex-0.177.4': ['codex', '@openai/codex@0.177.4', '.bin'],
  'claude-code-2.1.358': [
    'claude',
    `@anthropic-ai/claude-code-${PLATFORM}@2.1.358`,
    `@anthropic-ai/claude-code-${PLATFORM}`,
  ],
}
const MANIFESTS = ['package.json', 'pnpm-lock.yaml']

const node = resolve(process.env.HARNESS_NODE ?? process.execPath)
const PATH = [dirname(node), process.env.PATH].join(delimiter)
const run = (program, words, cwd) =>
  execFileSync(program, words, { cwd, env: { ...process.env, PATH }, encoding: 'utf8', timeout: 600_000 })

/** A new folder that is removed at exit. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'cutoff-harnesses-'))
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

const root = resolve(process.env.HARNESS_DIR || temporaryFolder())

/** A folder is reused only if its install finished. */
function once(name, fill) {
  const folder = join(root, name)
  const mark = join(folder, '.installed')
  if (existsSync(mark)) return folder
  mkdirSync(folder, { recursive: true })
  fill(folder)
  writeFileSync(mark, '')
  return folder
}

function checkNode() {
  const [major, minor] = run(node, ['-p', 'process.versions.node']).split('.').map(Number)
  assert(major > 22 || (major === 22 && minor >= 19), 'Set HARNESS_NODE to a Node binary of version 22.19 or later.')
}

function packagePrograms(name) {
  const [, spec, programs] = PACKAGES[name]
  checkNode()
  const installed = once(name, (folder) =>
    run('npm', [
      'install',
      '--prefix',
      folder,
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      '--loglevel=error',
      spec,
    ]),
  )
  return join(installed, 'node_modules', programs)
}

function npmPrograms() {
  checkNode()
  const lock = createHash('sha256').update(readFileSync(new URL('pnpm-lock.yaml', import.meta.url)))
  const installed = once(`npm-${lock.digest('hex').slice(0, 8)}`, (folder) => {
    for (const name of MANIFESTS) copyFileSync(new URL(name, import.meta.url), join(folder, name))
    // npm takes over ten minutes to resolve DSH's dependencies; pnpm takes seconds.
    const words =
      '--yes pnpm@10.34.11 install --frozen-lockfile --ignore-scripts --config.node-linker=hoisted --reporter=append-only'
    run('npx', words.split(' '), folder)
  })
  return join(installed, 'node_modules/.bin')
}

function wheelPrograms(version) {
  const installed = once(`dsh-${version}`, (folder) => {
    run('python3', ['-m', 'venv', folder])
    run(join(folder, 'bin/pip'), ['install', '--only-binary=:all:', `deepseek-harness-runtime-bin==${version}`])
  })
  return join(installed, 'bin')
}

/** Gives the harness's `program`, and the `PATH` to run it with, on which it has its usual name. */
export function install(name) {
  assert(name in WHEELS || name in NPM_PROGRAMS || name in PACKAGES, `No such harness: ${name}`)
  const programs =
    name in WHEELS ? wheelPrograms(WHEELS[name]) : name in PACKAGES ? packagePrograms(name) : npmPrograms()
  return {
    program: join(programs, NPM_PROGRAMS[name] ?? PACKAGES[name]?.[0] ?? 'dsh'),
    PATH: [programs, PATH].join(delimiter),
  }
}
