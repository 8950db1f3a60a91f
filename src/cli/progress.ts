const SHOWN_EVERY_MS = 100
const MANY_LOGS = 50

/** Runs `work` with a count of the logs read on standard error, if that is a terminal, and erases it afterwards. */
export async function withProgress<Result>(
  work: (onProgress: (done: number, total: number) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process
  let shownAt = performance.now()
  let shown = false
  try {
    return await work((done, total) => {
      if (done === 1 && total >= MANY_LOGS) limitInlining()
      if (performance.now() - shownAt < SHOWN_EVERY_MS || !stderr.isTTY) return
      shownAt = performance.now()
      shown = true
      stderr.write(`\rReading logs: ${done} of ${total}`)
    })
  } finally {
    if (shown) stderr.write('\r\x1b[K')
  }
}

/**
 * A run is too short to repay deep inlining: the optimiser would take a fifth of all processor time. Setting a flag
 * makes Node recompile the built-in modules that it loads afterwards, so small runs go without.
 */
function limitInlining(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--max-inlined-bytecode-size-cumulative=150')
}
