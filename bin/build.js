// Makes a checkout runnable: installs the locked dependencies when they are missing or stale, then compiles.
// Its output goes to standard error, so that `npm start` and `npm pack --json` print only their own results.
import { execSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { licencesOf } from './licences.js'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] })
const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0

// As `prepare`, this runs inside an install, which has just written the lock file itself.
const stale =
  process.env.npm_lifecycle_event !== 'prepare' &&
  modified('package-lock.json') > modified('node_modules/.package-lock.json') + 60_000

if (stale || !existsSync('node_modules/rolldown'))
  run('npm ci --include=dev --ignore-scripts --no-audit --no-fund --no-global --no-dry-run')

// To add an entry of the library, list it in one of these two, and in `exports` of package.json.
/** They use nothing of Node's, and become plain ES modules that a browser or a bundler can take. */
const PORTABLE = {
  'engine/index': 'src/engine/index.ts',
  'wire/index': 'src/wire/index.ts',
  'relay/index': 'src/relay/index.ts',
}
/** They share one copy of all their code with the CLI, which starts sooner as CommonJS. */
const FOR_NODE = { index: 'src/index.ts' }

// To keep a package external, as one that reads a .wasm of its own must be, list it in `dependencies` of package.json.
// Of a package in `devDependencies`, the parts that `src` uses are bundled.
const EXTERNAL = Object.keys(JSON.parse(readFileSync('package.json', 'utf8')).dependencies)
/** The exceptions, for Node: nearly every run loads them, and from their own many files it would start later. */
const INLINED = ['commander', 'stream-json', 'stream-chain']

const importsOf = (names) => (id) => names.some((name) => id === name || id.startsWith(`${name}/`))

// The index holds what one build worked out, and no other may use it.
const digest = createHash('sha1').update(readFileSync('package-lock.json'))
for (const name of readdirSync('src', { recursive: true }).toSorted())
  if (name.endsWith('.ts')) digest.update(readFileSync(resolve('src', name)))

rmSync('dist', { recursive: true, force: true })
const { build } = await import('rolldown')
const portable = await build({
  input: PORTABLE,
  platform: 'neutral',
  external: importsOf(EXTERNAL),
  output: { dir: 'dist', format: 'esm', chunkFileNames: 'chunks/[name]-[hash].js' },
})
const forNode = await build({
  input: { ...FOR_NODE, cli: 'src/cli.ts', worker: 'src/census/worker.ts' },
  platform: 'node',
  external: importsOf(EXTERNAL.filter((name) => !INLINED.includes(name))),
  transform: { define: { 'process.env.NODE_ENV': '"production"', BUILD: JSON.stringify(digest.digest('hex')) } },
  optimization: { inlineConst: { mode: 'all', pass: 3 } },
  output: {
    dir: 'dist',
    format: 'cjs',
    strict: true,
    dynamicImportInCjs: false,
    comments: false,
    // Less text is parsed sooner. The names of functions stay, for stack traces and profiles.
    minify: true,
    keepNames: true,
    // A name from another chunk is reached through a getter, so there are few. `--help` needs only the first of
    // these, and a repeat only the first two.
    codeSplitting: {
      groups: [
        { name: 'start', test: /src.(harnesses.index|logs.problems|output.(exit|stdout))\.ts$/ },
        { name: 'census', test: /src.census.(census|sources)\.ts$/ },
        { name: 'readers', test: /src.harnesses.[a-z-]+.reader\.ts$/ },
      ],
    },
    entryFileNames: '[name].cjs',
    chunkFileNames: 'chunks/[name]-[hash].cjs',
  },
})
for (const name of Object.keys(FOR_NODE)) writeFileSync(`dist/${name}.js`, `export * from './${basename(name)}.cjs'\n`)

const bundled = [...portable.output, ...forNode.output].flatMap(({ moduleIds = [] }) => moduleIds)
writeFileSync('dist/LICENSES.txt', licencesOf(bundled))

// Only the declarations that an entry leads to are kept, since the others name bundled packages.
const TSC = 'node node_modules/typescript/bin/tsc'
run(`${TSC} --emitDeclarationOnly`)
const entries = Object.keys({ ...PORTABLE, ...FOR_NODE }).map((name) => `dist/${name}.d.ts`)
const listed = execSync(`${TSC} --ignoreConfig --module nodenext --listFilesOnly ${entries.join(' ')}`)
const reached = new Set(
  String(listed)
    .split(/\r?\n/)
    .map((file) => resolve(file)),
)
for (const file of readdirSync('dist', { recursive: true }).map((name) => resolve('dist', name)))
  if (file.endsWith('.d.ts') && !reached.has(file)) rmSync(file)
