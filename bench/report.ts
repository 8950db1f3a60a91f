// The benchmark's tables: each home's programs, and the goals.
import { Page } from '../src/output/page.js'
import { addTable } from '../src/output/table.js'
import { STAGES } from './contenders.js'
import { INPUTS, type Home, type InputName } from './inputs.js'

export interface Measured {
  /** The median. */
  seconds: number
  /** The highest; NaN for a program that is not Node. */
  megabytes: number
}

export type Results = Map<InputName, Map<string, Measured>>

const fixed = (value: number, digits: number, unit: string): string =>
  Number.isFinite(value) ? `${value.toFixed(digits)}${unit}` : ''

export function tableOf(titles: readonly string[], rows: readonly string[][]): string {
  const page = new Page({ width: 140, color: false })
  const columns = titles.map((title, index) => ({ title, right: index > 0 }))
  addTable(page, columns, rows)
  return `${String(page)}\n`
}

export function homeReport(home: Home, results: ReadonlyMap<string, Measured>): string {
  const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`
  const census = results.get('census')?.seconds ?? NaN
  const cells = (measured: Measured | undefined): string[] => [
    fixed(measured?.seconds ?? NaN, 3, ' s'),
    fixed((measured?.seconds ?? NaN) / census, 2, 'x'),
    fixed(measured?.megabytes ?? NaN, 0, ' MB'),
  ]
  const names = [...results.keys()].filter((name) => !name.endsWith('()'))
  return (
    `${home.name}: ${INPUTS[home.name].about}. ${home.sessions} sessions, ${home.cuts} cuts, ${home.frames} frames, ` +
    `${megabytes(home.decodedBytes)} decoded, ${megabytes(home.compressedBytes)} on disk\n` +
    tableOf(
      ['Program', 'Time', 'Census = 1', 'Memory', 'Library', 'Census = 1', 'Memory'],
      names.map((name) => [name, ...cells(results.get(name)), ...cells(results.get(`${name}()`))]),
    )
  )
}

/** Speed against DuckDB, as far as each stage. A goal above a stage's figure is out of this reader's reach. */
export function floorReport(results: Results): string {
  const names = [...STAGES.map((stage) => `floor: ${stage}`), 'census']
  const rows = [...results]
    .filter(([, times]) => times.has(names[0]!) && times.has('DuckDB'))
    .map(([home, times]) => [
      home,
      ...names.map((name) => fixed(times.get('DuckDB')!.seconds / (times.get(name)?.seconds ?? NaN), 2, 'x')),
    ])
  return rows.length > 0 ? tableOf(['Speed against DuckDB', ...STAGES, 'census'], rows) : ''
}

type Goal = [measure: string, value: number, must: number, aim: number, unit: string]

export function goalReport(results: Results): string {
  const time = (home: InputName, name: string): number => results.get(home)?.get(name)?.seconds ?? NaN
  const speed = (home: InputName, must: number, aim: number): Goal => {
    const peer = Math.min(time(home, 'DuckDB'), time(home, 'tokscale') || Infinity)
    return [`Cold census, ${home}: speed against the faster peer`, peer / time(home, 'census'), must, aim, 'x']
  }
  const repeat = (peer: string, must: number, aim: number): Goal => {
    return [
      `Repeat census: speed against ${peer}`,
      time('usual', peer) / time('usual', 'census, repeat'),
      must,
      aim,
      'x',
    ]
  }
  const cost = (home: InputName, name: string, base: string, must: number, aim: number): Goal => {
    return [`${name}, ${home}: time against ${base}`, time(home, name) / time(home, base), must, aim, 'x']
  }
  const memory = (home: InputName): Goal => {
    const own = [...(results.get(home) ?? [])].filter(
      ([name, { megabytes }]) => megabytes > 0 && !/\(\)|^decomp/.test(name),
    )
    const [name, most] = own.toSorted(([, a], [, b]) => b.megabytes - a.megabytes)[0] ?? []
    return [`Peak memory of any command, ${home}: ${name}`, most?.megabytes ?? NaN, 300, 200, ' MB']
  }
  const goals: Goal[] = [
    repeat('DuckDB', 8, 12),
    repeat('tokscale, repeat', 1, 2),
    ...(['usual', 'v4', 'pi-ai'] as const).map((home) => speed(home, 2, 2.5)),
    speed('v0', 1.2, 1.5),
    ...(['plain', 'cuts', 'pi', 'codex', 'qwen-code', 'claude-code'] as const).map((home) => speed(home, 1.2, 2)),
    cost('usual', 'census --since', 'census', 0.25, 0.15),
    cost('huge', 'extract', 'census', 8, 4),
    memory('huge'),
    memory('thousand'),
    cost('usual', 'census', 'decompression', 1.6, 1.25),
    ['census, tenfold: time against usual', time('tenfold', 'census') / time('usual', 'census'), 11, 10, 'x'],
  ]
  const rows = goals
    .filter(([, value]) => Number.isFinite(value))
    .map(([measure, value, must, aim, unit]) => {
      const meets = (bound: number): boolean => (aim > must ? value >= bound : value <= bound)
      const verdict = meets(aim) ? 'aim met' : meets(must) ? 'met' : 'MISSED'
      return [measure, fixed(value, unit === 'x' ? 2 : 0, unit), must + unit, aim + unit, verdict]
    })
  return tableOf(['Goal', 'Measured', 'Must', 'Aim', ''], rows)
}
