// The entry of a thread that `workers.ts` starts.
import { parentPort, workerData } from 'node:worker_threads'
import { readEach } from '../logs/read.js'
import { summarise } from './member.js'
import { sourceAt } from './sources.js'
import { take, type Backlog } from './workers.js'

const backlog = workerData as Backlog

void readEach([...backlog.tasks.entries()], async ([place, task]) => {
  if (!task || !take(backlog, place)) return
  parentPort!.postMessage([place, JSON.stringify(await summarise(sourceAt(task.file, task.certain), task.options))])
})
