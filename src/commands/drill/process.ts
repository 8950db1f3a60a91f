// Runs a harness, and ends every process that it started.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync, readdirSync } from 'node:fs'
import { constants } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'
import { InputError } from '../../session/session.js'

export interface Launch {
  command: readonly string[]
  cwd: string
  env: Readonly<Record<string, string>>
  /** Files, because a pipe would be held open by whatever the harness leaves running. */
  stdout: string
  stderr: string
}

/** Time for a harness to flush its own log before it is killed. */
const GRACE_MS = 1000

/** Gives the exit status as a shell would, or null when `stop` ended the run. */
export async function runToEnd(launch: Launch, stop: AbortSignal): Promise<number | null> {
  if (stop.aborted) return null
  const [program = '', ...words] = launch.command
  const run = randomUUID()
  const outputs = [launch.stdout, launch.stderr].map((file) => openSync(file, 'w'))
  const env = { ...launch.env, CUTOFF_RUN: run }
  const child = spawn(program, words, { cwd: launch.cwd, env, stdio: ['ignore', ...outputs], detached: true })
  outputs.forEach((descriptor) => closeSync(descriptor))
  const stopped = once(stop, 'abort')
  await once(child, 'spawn').catch(({ code }: NodeJS.ErrnoException) => {
    throw new InputError(`${program}: ${code === 'ENOENT' ? 'no such program' : `cannot be run (${code})`}`)
  })
  const pid = child.pid!
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals]>
  const ending = await Promise.race([exited, stopped.then(() => null)])
  if (ending === null) {
    signal(-pid, 'SIGTERM')
    await Promise.race([exited, sleep(GRACE_MS, null, { ref: false })])
  }
  signal(-pid, 'SIGKILL')
  child.kill('SIGKILL')
  for (let strays = straysOf(run); strays.length > 0; strays = straysOf(run)) {
    if (!strays.map((stray) => signal(stray, 'SIGKILL')).includes(true)) break
    await sleep(10)
  }
  await exited
  return ending && (ending[0] ?? 128 + constants.signals[ending[1]])
}

/** False when the process is already gone. */
function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name)
  } catch {
    return false
  }
}

/** Shell tools leave the process group. On Linux, the run's own variable still marks what descends from it. */
function straysOf(run: string): number[] {
  if (process.platform !== 'linux') return []
  const since = startOf('self')
  return readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && startOf(pid) >= since && procFile(pid, 'environ').includes(run))
    .map(Number)
}

/** In clock ticks: field 22, counted from after the program's name, which may hold spaces. */
const startOf = (pid: string): number => Number(procFile(pid, 'stat').split(') ').at(-1)?.split(' ')[19])

/** Empty for a process that has ended, or that belongs to another user. */
function procFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1')
  } catch {
    return ''
  }
}
