// Temporary files go when the process does, also when it is told to stop.
export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

const pending = new Set<() => void>()

function cleanAll(): void {
  for (const clean of pending) clean()
}

function interrupt(signal: NodeJS.Signals): void {
  cleanAll()
  for (const one of SIGNALS) process.off(one, interrupt)
  // A command with a handler of its own decides how it ends.
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal)
}

export function cleanAtExit(clean: () => void): void {
  // The handlers stay: taking one off would lose a signal that has arrived and not yet been handled.
  if (!process.listeners('SIGINT').includes(interrupt)) for (const signal of SIGNALS) process.on(signal, interrupt)
  if (!process.listeners('exit').includes(cleanAll)) process.on('exit', cleanAll)
  pending.add(clean)
}

/** Runs `work`, and then `clean`. */
export async function withCleanup<Result>(clean: () => void, work: () => Promise<Result>): Promise<Result> {
  cleanAtExit(clean)
  try {
    return await work()
  } finally {
    pending.delete(clean)
    clean()
  }
}
