// The programs that are timed, and the totals that each reports.
import { statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { HomeTruth } from './home.js'
import type { Home } from './inputs.js'
import { duckdb, tokscale } from './peers.js'
import { TOTALS } from './totals.mjs'

export interface Contender {
  name: string
  /** `{out}` stands for a new folder. */
  command: string[]
  env?: Record<string, string>
  /** The totals in its output, to be checked against what the generator wrote. */
  totals(stdout: string): Partial<HomeTruth>
}

const script = (path: string): string[] => [process.execPath, fileURLToPath(new URL(path, import.meta.url))]
const CUTOFF = script('../bin/cutoff.cjs')

/** tokscale silently leaves out a log that decodes to more than this. */
const TOKSCALE_LIMIT = 64 * 2 ** 20

function verdictTotals(stdout: string): Partial<HomeTruth> {
  const [, sessions, cuts] = /^TRUNCATED_TOOLCALL_CENSUS: sessions=(\d+) max_tokens=(\d+)/m.exec(stdout) ?? []
  return { sessions: Number(sessions), cuts: Number(cuts) }
}

/** Each command through the CLI and through the library. `compare` has the home on both sides. */
function commands({ folder, logs }: Home): Contender[] {
  const forHomes = ['census', 'steps', 'replay', 'salvage', 'tune', 'check', 'evidence', 'compare']
  const names = logs.length === 1 ? [...forHomes, 'inspect', 'context', 'extract'] : forHomes
  return names.flatMap((name): Contender[] => {
    const paths = name === 'compare' ? [folder, folder] : forHomes.includes(name) ? [folder] : logs
    const out = ['salvage', 'evidence', 'extract'].includes(name) ? ['--out', '{out}'] : []
    const cli =
      name === 'census'
        ? { command: [...CUTOFF, name, folder], totals: verdictTotals }
        : {
            command: [...CUTOFF, name, ...paths, ...out, '--json'],
            totals: (stdout: string): Partial<HomeTruth> => TOTALS[name](JSON.parse(stdout)),
          }
    return [
      { name, ...cli },
      { name: `${name}()`, command: [...script('library.mjs'), name, ...paths], totals: JSON.parse },
    ]
  })
}

function peers(home: Home, cache: string): Contender[] {
  const isPlain = home.frames === 0
  const query = `SET autoinstall_known_extensions=false;
    SELECT sum((data->>'$.usage.outputTokens')::BIGINT) FILTER (type='assistant/message'),
      count(*) FILTER (type='turn/end' AND (data->>'$.reason.kind')='max-tokens')
    FROM read_ndjson('${home.folder.replaceAll("'", "''")}/sessions/*/*/session*.jsonl*',
      compression='${isPlain ? 'uncompressed' : 'zstd'}', columns={type:'VARCHAR',data:'JSON'})`
  const all: Contender[] = [
    {
      name: 'DuckDB',
      command: [duckdb(cache), '-csv', '-noheader', '-c', query],
      totals: (stdout) => ({ outputTokens: Number(stdout.split(',')[0]), cuts: Number(stdout.split(',')[1]) }),
    },
    {
      name: 'tokscale',
      command: [tokscale(cache), 'models', '-c', 'dsh', '--json', '--no-spinner'],
      env: { DSH_HOME: home.folder, TOKSCALE_PRICING_CACHE_ONLY: '1' },
      totals: (stdout): Partial<HomeTruth> => {
        const { entries } = JSON.parse(stdout) as { entries: { output: number; reasoning: number }[] }
        return { outputTokens: entries.reduce((sum, { output, reasoning }) => sum + output + reasoning, 0) }
      },
    },
  ]
  return all.slice(0, home.decodedBytes / home.sessions > TOKSCALE_LIMIT ? 1 : 2)
}

/** What a start costs: the least that Node can do, the help, and the smallest log found by its id. */
function starts({ folder, logs }: Home): Contender[] {
  const smallest = logs.reduce((least, log) => (statSync(log).size < statSync(least).size ? log : least))
  const id = basename(dirname(smallest)).slice(0, 8)
  const shows =
    (text: string) =>
    (stdout: string): Partial<HomeTruth> =>
      stdout.includes(text) ? {} : { sessions: 0 }
  return [
    { name: 'node -e 0', command: [process.execPath, '-e', '0'], totals: shows('') },
    { name: '--help', command: [...CUTOFF, '--help'], totals: shows('census') },
    { name: 'steps ID', command: [...CUTOFF, 'steps', id, '--in', folder], totals: shows(id) },
  ]
}

export const contenders = (home: Home, cache: string): Contender[] => [
  ...commands(home),
  ...peers(home, cache),
  { name: 'decompression', command: [...script('decompress.mjs'), home.folder], totals: JSON.parse },
  ...(home.name === 'usual' ? starts(home) : []),
]
