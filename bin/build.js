// Makes a checkout runnable: installs the locked dependencies when they are missing or stale, then compiles.
// Its output goes to standard error, so that `npm start` and `npm pack --json` print only their own results.
import { execSync } from 'node:child_process'
import { existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] })
const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

// As `prepare`, this runs inside an install, which has just written the lock file itself.
const stale =
  process.env.npm_lifecycle_event !== 'prepare' &&
  modified('package-lock.json') > modified('node_modules/.package-lock.json') + 60_000

if (stale || !existsSync('node_modules/rolldown'))
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run')
rmSync('dist', { recursive: true, force: true })
run('node node_modules/typescript/bin/tsc --emitDeclarationOnly')

// Loading a module costs more than running most of ours, so each entry and each command becomes a few files.
const { build } = await import('rolldown')
await build({
  input: { index: 'src/index.ts', 'engine/index': 'src/engine/index.ts' },
  platform: 'node',
  external: (id) => !/^[./]|^src\/|^\w:/.test(id),
  output: { dir: 'dist', format: 'esm', chunkFileNames: 'chunks/[name]-[hash].js' },
})

// The CLI starts sooner as CommonJS with its libraries inside it, so it carries their licences.
const { output } = await build({
  input: { main: 'src/cli.ts' },
  platform: 'node',
  external: ['@mongodb-js/zstd'],
  output: {
    dir: 'dist/bin',
    format: 'cjs',
    strict: true,
    dynamicImportInCjs: false,
    comments: false,
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name]-[hash].cjs',
  },
})
const packageOf = (id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id.replaceAll('\\', '/'))?.[0] ?? []
const notices = [...new Set(output.flatMap(({ moduleIds = [] }) => moduleIds.flatMap(packageOf)))].map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'))
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice)/i.test(file))
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join(
    '\n\n',
  )
})
writeFileSync('dist/bin/LICENSES.txt', notices.sort().join('\n\n'))
