export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

const pending = new Set<() => void>()

function interrupt(signal: NodeJS.Signals): void {
  for (const clean of pending) clean()
  for (const one of SIGNALS) process.off(one, interrupt)
  // A command with a handler of its own decides how it ends.
  if (process.listenerCount(signal) === 0) process.kill(process.pid, signal)
}

/** Runs `work`, and then `clean`, also when the process is told to stop meanwhile. */
export async function withCleanup<Result>(clean: () => void, work: () => Promise<Result>): Promise<Result> {
  // The handlers stay: taking one off would lose a signal that has arrived and not yet been handled.
  if (!process.listeners('SIGINT').includes(interrupt)) for (const signal of SIGNALS) process.on(signal, interrupt)
  pending.add(clean)
  try {
    return await work()
  } finally {
    pending.delete(clean)
    clean()
  }
}
