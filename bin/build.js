// Makes a checkout runnable: installs the locked dependencies when they are missing or stale, then compiles.
// Its output goes to standard error, so that `npm start` and `npm pack --json` print only their own results.
import { execSync } from 'node:child_process'
import { existsSync, rmSync, statSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] })
const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

// As `prepare`, this runs inside an install, which has just written the lock file itself.
const stale =
  process.env.npm_lifecycle_event !== 'prepare' &&
  modified('package-lock.json') > modified('node_modules/.package-lock.json') + 60_000

if (stale || !existsSync('node_modules/esbuild'))
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run')
rmSync('dist', { recursive: true, force: true })
run('node node_modules/typescript/bin/tsc --emitDeclarationOnly')

// Loading a module costs more than running most of ours, so each entry and each command becomes a few files.
const { build } = await import('esbuild')
await build({
  entryPoints: ['src/index.ts', 'src/engine/index.ts', 'src/cli/main.ts'],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
})
