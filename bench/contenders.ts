// The programs that are timed, and the totals that each reports.
import { fileURLToPath } from 'node:url'
import type { HomeTruth } from './home.js'
import { duckdb, tokscale } from './peers.js'

export interface Contender {
  name: string
  isPeer?: boolean
  command: string[]
  env?: Record<string, string>
  /** The totals in its output, to be checked against what the generator wrote. */
  totals(stdout: string): Partial<HomeTruth>
}

const script = (path: string): string[] => [process.execPath, fileURLToPath(new URL(path, import.meta.url))]

function censusTotals(stdout: string): Partial<HomeTruth> {
  const { sessions, maxTokens: cuts, outputTokens } = JSON.parse(stdout).totals
  return { sessions, cuts, outputTokens }
}

function verdictTotals(stdout: string): Partial<HomeTruth> {
  const [, sessions, cuts] = /^TRUNCATED_TOOLCALL_CENSUS: sessions=(\d+) max_tokens=(\d+)/m.exec(stdout) ?? []
  return { sessions: Number(sessions), cuts: Number(cuts) }
}

export function contenders(home: string, cache: string): Contender[] {
  const query = `SET autoinstall_known_extensions=false;
    SELECT sum((data->>'$.usage.outputTokens')::BIGINT) FILTER (type='assistant/message'),
      count(*) FILTER (type='turn/end' AND (data->>'$.reason.kind')='max-tokens')
    FROM read_ndjson('${home.replaceAll("'", "''")}/sessions/*/*/session*.jsonl.zstd',
      compression='zstd', columns={type:'VARCHAR',data:'JSON'})`
  const cutoff = script('../bin/cutoff.cjs')
  return [
    { name: 'cutoff census', command: [...cutoff, 'census', home], totals: verdictTotals },
    { name: 'cutoff census --json', command: [...cutoff, 'census', home, '--json'], totals: censusTotals },
    { name: 'census(), library', command: [...script('library.mjs'), home], totals: censusTotals },
    {
      name: 'DuckDB',
      isPeer: true,
      command: [duckdb(cache), '-csv', '-noheader', '-c', query],
      totals: (stdout) => ({ outputTokens: Number(stdout.split(',')[0]), cuts: Number(stdout.split(',')[1]) }),
    },
    {
      name: 'tokscale, cold',
      isPeer: true,
      command: [tokscale(cache), 'models', '-c', 'dsh', '--json', '--no-spinner'],
      env: { DSH_HOME: home, TOKSCALE_PRICING_CACHE_ONLY: '1' },
      totals: (stdout): Partial<HomeTruth> => {
        const { entries } = JSON.parse(stdout) as { entries: { output: number; reasoning: number }[] }
        return { outputTokens: entries.reduce((sum, { output, reasoning }) => sum + output + reasoning, 0) }
      },
    },
    {
      name: 'decompression alone',
      command: [...script('decompress.mjs'), home],
      totals: (stdout) => JSON.parse(stdout),
    },
  ]
}
