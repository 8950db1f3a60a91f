// Shares the logs of a large backlog among threads. Each takes the next that is free, and gives back plain data.
import { statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { availableParallelism } from 'node:os'
import { dirname, join } from 'node:path'
import type { Worker } from 'node:worker_threads'
import { readEach } from '../logs/read.js'
import type { ReadOptions, SessionSource } from '../logs/source.js'
import { summarise, type SummaryReading } from './member.js'

export interface Task {
  source: SessionSource
  options: ReadOptions
}

export interface Backlog {
  /** Null for a source that only the main thread can read. */
  tasks: ({ file: string; certain: boolean; options: ReadOptions } | null)[]
  /** Set by the thread that takes the task in that place. */
  taken: Int32Array
}

/** Each costs some 60 MB. */
const MOST_WORKERS = 3
/** A worker takes 60 ms to start, and longer to warm up. */
const TEXT_FOR_A_WORKER = 96 * 2 ** 20
const USUAL_EXPANSION = 4

/** Compressed logs keep one more thread busy, decoding, for each that scans. */
export function workersFor(files: readonly string[], cores: number = availableParallelism()): number {
  const bytes = { plain: 0, packed: 0 }
  for (const file of files.length > 1 ? files : []) bytes[/\.zstd?$/.test(file) ? 'packed' : 'plain'] += sizeOf(file)
  const text = bytes.plain + bytes.packed * USUAL_EXPANSION
  const scanners = bytes.plain * 2 > text ? cores : Math.ceil(cores / 2)
  return Math.min(MOST_WORKERS, scanners - 1, Math.floor(text / TEXT_FOR_A_WORKER))
}

function sizeOf(file: string): number {
  try {
    return statSync(file).size
  } catch {
    return 0
  }
}

export const take = ({ taken }: Backlog, place: number): boolean => Atomics.exchange(taken, place, 1) === 0

export async function summariseAll(
  tasks: readonly Task[],
  onRead: (place: number, reading: SummaryReading) => void,
  count: number = workersFor(tasks.map(({ source }) => source.file)),
): Promise<void> {
  const backlog: Backlog = {
    tasks: tasks.map(({ source: { file, certain, isPortable }, options }) =>
      isPortable ? { file, certain, options } : null,
    ),
    taken: new Int32Array(new SharedArrayBuffer(tasks.length * Int32Array.BYTES_PER_ELEMENT)),
  }
  const left = new Set(tasks.keys())
  const workers = count > 0 ? await start(count, backlog) : []
  let allRead = (): void => {}
  const finish = (place: number, reading: SummaryReading): void => {
    onRead(place, reading)
    if (left.delete(place) && left.size === 0) allRead()
  }
  const ended = new Promise<void>((resolve) => {
    allRead = resolve
    let running = workers.length
    for (const worker of workers) {
      worker.on('message', ([place, json]: [number, string]) => finish(place, JSON.parse(json) as SummaryReading))
      // What a worker failed on is read again below, where any error can be thrown.
      worker.on('error', () => {}).on('exit', () => --running === 0 && resolve())
    }
  })
  const read = async (place: number): Promise<void> =>
    finish(place, await summarise(tasks[place]!.source, tasks[place]!.options))
  try {
    await readEach([...left], async (place) => take(backlog, place) && read(place))
    if (left.size > 0) await ended
    await readEach([...left], read)
  } finally {
    for (const worker of workers) void worker.terminate()
  }
}

async function start(count: number, workerData: Backlog): Promise<Worker[]> {
  const threads = await import('node:worker_threads')
  const script = join(dirname(createRequire(import.meta.url).resolve('agent-cutoff/package.json')), 'dist/worker.cjs')
  return Array.from({ length: count }, () => new threads.Worker(script, { workerData, execArgv: [] }))
}
