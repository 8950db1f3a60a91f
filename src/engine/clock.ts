/** The engine's two ways to wait. Replay swaps them for virtual ones. */
export interface Timers {
  /** Calls `fire` after `ms`, unless the result is called first. It does not keep the process alive. */
  alarm(ms: number, fire: () => void): () => void
  /** Resolves after `ms`, or as soon as `signal` aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>
}

export const REAL_TIMERS: Timers = {
  alarm(ms, fire) {
    const timer = setTimeout(fire, ms)
    timer.unref?.()
    return () => clearTimeout(timer)
  },
  sleep: (ms, signal) =>
    new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer)
        signal?.removeEventListener('abort', wake)
        resolve()
      }
      const timer = setTimeout(wake, signal?.aborted ? 0 : ms)
      signal?.addEventListener('abort', wake)
    }),
}
