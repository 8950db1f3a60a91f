// The programs that are timed, and the totals that each reports.
import { statSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'rolldown'
import { INPUTS, WORK, type Home } from './inputs.js'
import { duckdb, tokscale } from './peers.js'
import { TOTALS } from './totals.mjs'
import type { TranscriptSpec } from './transcripts/home.js'
import type { HomeTruth } from './work.js'

export interface Contender {
  name: string
  /** `{out}` stands for a new folder. */
  command: string[]
  env?: Record<string, string>
  /** It keeps its HOME, and so its cache, from an untimed first run. */
  isWarm?: boolean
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
function commands({ folder, logs, name: home }: Home): Contender[] {
  const forHomes = ['census', 'steps', 'replay', 'salvage', 'tune', 'check', 'evidence', 'compare']
  const all = logs.length === 1 ? [...forHomes, 'inspect', 'context', 'extract'] : forHomes
  const names = 'everyCommand' in INPUTS[home] ? all : ['census']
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

/** Each sums the output tokens. Claude Code repeats a response's usage on each of its lines. */
const USAGE_QUERIES: Record<TranscriptSpec['harness'], (logs: string) => string> = {
  pi: (logs) => `SELECT sum((message->>'$.usage.output')::BIGINT) FROM read_ndjson(${logs}, columns={message:'JSON'})`,
  codex: (logs) => `SELECT sum((payload->>'$.usage.output_tokens')::BIGINT) FILTER (type='token_usage_record')
    FROM read_ndjson(${logs}, columns={type:'VARCHAR',payload:'JSON'})`,
  'qwen-code': (logs) => `SELECT sum((usageMetadata->>'$.candidatesTokenCount')::BIGINT)
    FROM read_ndjson(${logs}, columns={usageMetadata:'JSON'})`,
  'claude-code': (logs) => `SELECT sum(tokens) FROM (SELECT max((message->>'$.usage.output_tokens')::BIGINT) tokens
    FROM read_ndjson(${logs}, columns={type:'VARCHAR',message:'JSON'}) WHERE type='assistant' GROUP BY message->>'$.id')`,
}

const dshQuery = (logs: string, isPlain: boolean): string =>
  `SELECT sum((data->>'$.usage.outputTokens')::BIGINT) FILTER (type='assistant/message'),
    count(*) FILTER (type='turn/end' AND (data->>'$.reason.kind')='max-tokens')
  FROM read_ndjson(${logs}, compression='${isPlain ? 'uncompressed' : 'zstd'}', columns={type:'VARCHAR',data:'JSON'})`

const warm = (contender: Contender): Contender => ({ ...contender, name: `${contender.name}, repeat`, isWarm: true })

function peers(home: Home, cache: string): Contender[] {
  const input = INPUTS[home.name]
  const logs = `'${home.folder.replaceAll("'", "''")}/**/*.jsonl*'`
  const query = 'harness' in input ? USAGE_QUERIES[input.harness](logs) : dshQuery(logs, home.frames === 0)
  const duck: Contender = {
    name: 'DuckDB',
    command: [duckdb(cache), '-csv', '-noheader', '-c', `SET autoinstall_known_extensions=false; ${query}`],
    totals: (stdout) => {
      const [outputTokens, cuts] = stdout.split(',').map(Number)
      return { outputTokens, ...('harness' in input ? {} : { cuts }) }
    },
  }
  if ('harness' in input || home.decodedBytes / home.sessions > TOKSCALE_LIMIT) return [duck]
  const tok: Contender = {
    name: 'tokscale',
    command: [tokscale(cache), 'models', '-c', 'dsh', '--json', '--no-spinner'],
    env: { DSH_HOME: home.folder, TOKSCALE_PRICING_CACHE_ONLY: '1' },
    totals: (stdout): Partial<HomeTruth> => {
      const { entries } = JSON.parse(stdout) as { entries: { output: number; reasoning: number }[] }
      return { outputTokens: entries.reduce((sum, { output, reasoning }) => sum + output + reasoning, 0) }
    },
  }
  return home.name === 'usual' ? [duck, tok, warm(tok)] : [duck, tok]
}

/** From the time that leaves a fiftieth of the sessions. */
function lately({ folder, lastEvents }: Home): Contender {
  const since = lastEvents.toSorted((a, b) => b - a)[Math.ceil(lastEvents.length / 50) - 1]!
  const selected = lastEvents.filter((time) => time >= since).length
  return {
    name: 'census --since',
    command: [...CUTOFF, 'census', folder, '--since', new Date(since).toISOString()],
    totals: (stdout) => (verdictTotals(stdout).sessions === selected ? {} : { sessions: 0 }),
  }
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

export const STAGES = ['lines', 'syntax', 'usage']

/** Bundles `floor.ts`, since running it from source would cost more than some of its stages. */
export async function buildFloor(cache: string): Promise<void> {
  await build({
    input: fileURLToPath(new URL('floor.ts', import.meta.url)),
    platform: 'node',
    external: ['@mongodb-js/zstd', 'node-sqlite3-wasm'],
    optimization: { inlineConst: { mode: 'all' } },
    output: {
      dir: cache,
      format: 'cjs',
      strict: true,
      dynamicImportInCjs: false,
      minify: true,
      codeSplitting: { groups: [{ name: 'reading', test: /src.(?:census|harnesses.[a-z-]+.reader)/ }] },
      entryFileNames: '[name].cjs',
      chunkFileNames: 'floor-[name].cjs',
    },
  })
}

const floors = ({ folder, logs }: Home, cache: string): Contender[] =>
  (logs.length === WORK.sessions ? STAGES : []).map((stage) => ({
    name: `floor: ${stage}`,
    command: [process.execPath, join(cache, 'floor.cjs'), stage, folder],
    env: { UV_THREADPOOL_SIZE: String(Math.min(4, availableParallelism())) },
    totals: JSON.parse,
  }))

export function contenders(home: Home, cache: string): Contender[] {
  const own = commands(home)
  return [
    ...own,
    ...(home.name === 'usual' ? [warm(own[0]!), lately(home), ...starts(home)] : []),
    ...peers(home, cache),
    ...floors(home, cache),
    { name: 'decompression', command: [...script('decompress.mjs'), home.folder], totals: JSON.parse },
  ]
}
