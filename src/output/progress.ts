import { tuneForLongRun } from './runtime.js'

const SHOWN_EVERY_MS = 100

/** Runs `work` with a count of the logs read on standard error, if that is a terminal, and erases it afterwards. */
export async function withProgress<Result>(
  work: (onProgress: (done: number, total: number) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process
  let shownAt = performance.now()
  let shown = false
  try {
    return await work((done, total) => {
      tuneForLongRun(done, total)
      if (performance.now() - shownAt < SHOWN_EVERY_MS || !stderr.isTTY) return
      shownAt = performance.now()
      shown = true
      stderr.write(`\rReading logs: ${done} of ${total}`)
    })
  } finally {
    if (shown) stderr.write('\r\x1b[K')
  }
}
