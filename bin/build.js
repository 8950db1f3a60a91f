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

if (stale || !existsSync('node_modules/typescript'))
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run')
rmSync('dist', { recursive: true, force: true })
run('node node_modules/typescript/bin/tsc')
