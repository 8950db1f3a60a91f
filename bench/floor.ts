// The census's own reading, stopped at an early stage, on the threads that a census has. Nothing is indexed, judged
// or printed, so no census on this reader can be faster than a stage that it needs.
import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads'
import { findSources, sourceAt } from '../src/census/sources.js'
import { take, workersFor } from '../src/census/workers.js'
import { LineSplitter } from '../src/logs/lines.js'
import { readEach } from '../src/logs/read.js'
import { openLog } from '../src/logs/stored.js'
import { isCompactJson } from '../src/logs/syntax.js'
import { tuneForLongRun } from '../src/output/runtime.js'

async function split(file: string, checks: boolean): Promise<number> {
  let bytes = 0
  const lines = new LineSplitter((slab, start, end, _, checked) => {
    if (!checks || checked || isCompactJson(slab, start, end)) bytes += end + 1 - start
  })
  const log = await openLog(file)
  for await (const piece of log.pieces())
    if (piece.kind === 'text') lines.push(piece.bytes, piece.checked, piece.stored)
  log.close()
  return bytes
}

async function tokensIn(file: string): Promise<number> {
  let tokens = 0
  await sourceAt(file, true).read(() => ({ attempt: ({ usage }): void => void (tokens += usage?.outputTokens ?? 0) }))
  return tokens
}

const STAGES = {
  lines: { total: 'decodedBytes', read: (file: string): Promise<number> => split(file, false) },
  syntax: { total: 'decodedBytes', read: (file: string): Promise<number> => split(file, true) },
  usage: { total: 'outputTokens', read: tokensIn },
}

interface Job {
  stage: keyof typeof STAGES
  files: string[]
  taken: Int32Array
}

async function work({ stage, files, taken }: Job): Promise<number> {
  let [sum, done] = [0, 0]
  await readEach([...files.entries()], async ([place, file]) => {
    if (!take({ tasks: [], taken }, place)) return
    const own = await STAGES[stage].read(file)
    sum += own
    if (isMainThread) tuneForLongRun(++done, files.length)
  })
  return sum
}

async function main(stage: Job['stage'], home: string): Promise<void> {
  const files = (await findSources([home])).sources.map(({ file }) => file)
  const job = { stage, files, taken: new Int32Array(new SharedArrayBuffer(files.length * 4)) }
  const inWorker = (): Promise<number> =>
    new Promise((resolve) => new Worker(process.argv[1]!, { workerData: job, execArgv: [] }).once('message', resolve))
  const sums = await Promise.all([...Array.from({ length: workersFor(files) }, inWorker), work(job)])
  console.log(JSON.stringify({ [STAGES[stage].total]: sums.reduce((all, one) => all + one) }))
}

if (isMainThread) void main(process.argv[2] as Job['stage'], process.argv[3]!)
else void work(workerData as Job).then((sum) => parentPort!.postMessage(sum))
