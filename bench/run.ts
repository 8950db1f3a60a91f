// Times every command beside the peers, on generated homes: `npm run bench -- --help`.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Command, Option } from 'commander'
import { median } from 'simple-statistics'
import { buildFloor, contenders, type Contender } from './contenders.js'
import { shareReport, shareRow } from './shares.js'
import { INPUTS, makeHome, type Home, type InputName } from './inputs.js'
import { floorReport, goalReport, homeReport, type Measured, type Results } from './report.js'

const NAMES = Object.keys(INPUTS) as InputName[]

const options = new Command('npm run bench --')
  .option('--seed <n>', 'seed of the generated homes (default: a new one)', Number)
  .addOption(new Option('--homes <names...>', 'only these homes').choices(NAMES))
  .option('--only <pattern>', 'only the programs whose names match')
  .option('--runs <n>', 'the most timed runs of each program', Number, 9)
  .parse()
  .opts<{ seed?: number; homes?: InputName[]; only?: string; runs: number }>()

/** A program that has run for this long is not run again. Those behind the goals get more time. */
function budgetSeconds({ name }: Contender): number {
  if (name === 'extract') return 20
  return /^(?:census|DuckDB|tokscale|decompression)(?!\(\))/.test(name) ? 8 : name.startsWith('floor') ? 3 : 2
}

const scratch = mkdtempSync(join(tmpdir(), 'cutoff-bench-'))
const warmHome = mkdtempSync(join(scratch, 'warm-'))
const memoryHook = join(scratch, 'peak-memory.cjs')

/** Each run gets the same bare environment. A cold one gets a new HOME, so that its cache starts empty. */
function timed({ name, command: [program = '', ...args], env, totals, isWarm }: Contender, home: Home): Measured {
  const folder = mkdtempSync(join(scratch, 'run-'))
  const hook = program === process.execPath ? ['--require', memoryHook] : []
  const words = [...hook, ...args.map((word) => (word === '{out}' ? join(folder, 'out') : word))]
  const settings = { PATH: process.env.PATH, HOME: isWarm ? warmHome : folder, ...env }
  const startedAt = performance.now()
  const result = spawnSync(program, words, { env: settings, maxBuffer: 2 ** 30 })
  const seconds = (performance.now() - startedAt) / 1000
  rmSync(folder, { recursive: true })
  // A home with a lost write fails the check.
  assert(
    result.status === 0 || (result.status === 1 && name === 'check'),
    `${name} failed: ${result.error ?? result.stderr}`,
  )
  assert.deepEqual(
    { ...home, ...totals(String(result.stdout)) },
    home,
    `${name} reports other totals than were written`,
  )
  return { seconds, megabytes: (Number(/^peak (\d+)$/m.exec(String(result.stderr))?.[1]) * 1024) / 1e6 }
}

/** The programs take turns, which spreads any drift over them all. */
function measure(home: Home, cache: string): Map<string, Measured> {
  const chosen = contenders(home, cache).filter(({ name }) => new RegExp(options.only ?? '').test(name))
  const runs = new Map(chosen.map((contender): [Contender, Measured[]] => [contender, []]))
  for (const contender of chosen) if (contender.isWarm) timed(contender, home)
  for (let round = 0; round < options.runs; round++)
    for (const [contender, done] of runs)
      if (done.reduce((sum, { seconds }) => sum + seconds, 0) < budgetSeconds(contender))
        done.push(timed(contender, home))
  return new Map(
    [...runs].map(([{ name }, done]) => [
      name,
      { seconds: median(done.map((run) => run.seconds)), megabytes: Math.max(...done.map((run) => run.megabytes)) },
    ]),
  )
}

try {
  const cache = fileURLToPath(new URL('../node_modules/.cache/bench', import.meta.url))
  mkdirSync(cache, { recursive: true })
  await buildFloor(cache)
  // On Linux, maxRSS starts from the size of the process that spawned this one; VmHWM does not.
  const peak = `/VmHWM:\\s*(\\d+)/.exec(require('fs').readFileSync('/proc/self/status', 'utf8'))[1]`
  writeFileSync(memoryHook, `process.on('exit', () => require('fs').writeSync(2, 'peak ' + ${peak} + '\\n'))`)
  const { seed = randomInt(1e6), homes = NAMES } = options
  console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}, seed ${seed}\n`)
  const results: Results = new Map()
  const shares: string[][] = []
  for (const name of homes) {
    const home = await makeHome(name, join(scratch, name), seed)
    // Writing the new files out would otherwise compete with the first runs.
    spawnSync('sync')
    results.set(name, measure(home, cache))
    process.stdout.write(homeReport(home, results.get(name)!))
    shares.push(await shareRow(home))
    rmSync(home.folder, { recursive: true })
  }
  process.stdout.write(
    `${shareReport(shares)}${floorReport(results)}${goalReport(results)}Totals agree in every run.\n`,
  )
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
