// Times the census beside its peers on one generated home: `npm run bench -- --help`.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Command } from 'commander'
import type { FormatVersion } from '../src/logs/dsh/writer.js'
import { Page } from '../src/render/page.js'
import { addTable } from '../src/render/table.js'
import { contenders, type Contender } from './contenders.js'
import { writeHome, type HomeTruth } from './home.js'

const GOAL = { timesFaster: 2, megabytes: 256 }

const options = new Command('npm run bench --')
  .option('--seed <n>', 'seed of the generated home', Number, 2027)
  .option('--format <n>', 'DSH log format', Number, 3)
  .option('--sessions <n>', 'sessions in the home', Number, 400)
  .option('--megabytes <n>', 'decoded size of the home', Number, 500)
  .option('--cut-share <n>', 'share of the sessions that have a cut', Number, 0.05)
  .option('--runs <n>', 'timed runs of each program', Number, 7)
  .parse()
  .opts<{ seed: number; format: FormatVersion; sessions: number; megabytes: number; cutShare: number; runs: number }>()

const scratch = mkdtempSync(join(tmpdir(), 'cutoff-bench-'))
const memoryHook = join(scratch, 'peak-memory.cjs')

interface Run {
  seconds: number
  /** Known only for Node programs. */
  megabytes: number
}

/** Each run gets the same bare environment and a new HOME, which empties tokscale's cache. */
function timed({ name, command: [program = '', ...args], env, totals }: Contender, truth: HomeTruth): Run {
  const settings = { PATH: process.env.PATH, HOME: mkdtempSync(join(scratch, 'home-')), ...env }
  const hook = program === process.execPath ? ['--require', memoryHook] : []
  const startedAt = performance.now()
  const result = spawnSync(program, [...hook, ...args], { env: settings, encoding: 'utf8', maxBuffer: 2 ** 30 })
  const seconds = (performance.now() - startedAt) / 1000
  assert.equal(result.status, 0, `${name} failed: ${result.error ?? result.stderr}`)
  assert.deepEqual({ ...truth, ...totals(result.stdout) }, truth, `${name} reports other totals than were written`)
  return { seconds, megabytes: (Number(/^peak (\d+)$/m.exec(result.stderr)?.[1]) * 1024) / 1e6 }
}

function report(truth: HomeTruth, results: ReadonlyMap<Contender, Run[]>): string {
  const rows = [...results].map(([contender, runs]) => {
    const times = runs.map(({ seconds }) => seconds).toSorted((a, b) => a - b)
    return {
      ...contender,
      times,
      median: times[times.length >> 1]!,
      peak: Math.max(...runs.map((run) => run.megabytes)),
    }
  })
  const peer = Math.min(...rows.filter(({ isPeer }) => isPeer).map(({ median }) => median))
  const [census, floor] = [rows[0]!, rows.at(-1)!]
  const page = new Page({ width: 120, color: false })
  const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`
  page.line(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`)
  page.line(
    `v${options.format} home, seed ${options.seed}: ${truth.sessions} sessions, ${truth.cuts} cuts, ${truth.frames} frames,`,
  )
  page.line(
    `${megabytes(truth.decodedBytes)} decoded, ${megabytes(truth.compressedBytes)} on disk. Totals agree in every run.`,
  )
  page.gap()
  const titles = ['Median', 'Range', 'Speed, faster peer = 1', 'Time, decompression = 1', 'Peak memory']
  const cells = rows.map(({ name, median, times, peak }) => [
    name,
    `${median.toFixed(3)} s`,
    `${times[0]!.toFixed(3)}-${times.at(-1)!.toFixed(3)}`,
    (peer / median).toFixed(2),
    (median / floor.median).toFixed(2),
    Number.isNaN(peak) ? '' : `${Math.round(peak)} MB`,
  ])
  addTable(page, [{ title: 'Program' }, ...titles.map((title) => ({ title, right: true }))], cells)
  page.gap()
  const verdict = (met: boolean): string => (met ? 'met' : 'MISSED')
  page.line(`At least ${GOAL.timesFaster}x the faster peer: ${verdict(peer / census.median >= GOAL.timesFaster)}`)
  page.line(`At most ${GOAL.megabytes} MB: ${verdict(census.peak <= GOAL.megabytes)}`)
  return String(page)
}

try {
  const cache = fileURLToPath(new URL('../node_modules/.cache/bench', import.meta.url))
  mkdirSync(cache, { recursive: true })
  writeFileSync(
    memoryHook,
    'process.on("exit", () => process.stderr.write(`peak ${process.resourceUsage().maxRSS}\\n`))',
  )
  const home = join(scratch, 'dsh')
  const results = new Map(contenders(home, cache).map((contender): [Contender, Run[]] => [contender, []]))
  const { seed, format: version, sessions, cutShare } = options
  const truth = await writeHome(home, { seed, version, sessions, cutShare, decodedBytes: options.megabytes * 1e6 })
  // The first round checks totals and warms the page cache. Taking turns spreads any drift over all programs.
  for (const contender of results.keys()) timed(contender, truth)
  for (let round = 0; round < options.runs; round++)
    for (const [contender, runs] of results) runs.push(timed(contender, truth))
  process.stdout.write(report(truth, results))
} finally {
  rmSync(scratch, { recursive: true, force: true })
}
