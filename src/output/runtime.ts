/** Freed in the background, decoded text still counts as live, and sets off a full collection every 30 MB. */
const PROMPT_SWEEPING = '--no-concurrent-array-buffer-sweeping'

/** Each is a threshold that V8 reads afresh. Not every flag is: a change of `--max-inlined-bytecode-size` can abort it. */
const FLAGS = [
  // A run is too short to repay deep inlining, or the compiling of code that is only warm.
  '--max-inlined-bytecode-size-cumulative=400',
  '--interrupt-budget=250000',
  PROMPT_SWEEPING,
]

/** Later versions gain nothing from those flags. */
const IS_NODE_20 = process.versions.node.startsWith('20.')

/** While the heap is small, decoded text alone would set off a full collection every few logs. A larger one is kept tight. */
const SMALL_HEAP_BYTES = 40 * 2 ** 20
const CHECKED_EVERY = 16
const MANY_LOGS = 8

/**
 * V8's defaults cost about a fifth of a census. Setting a flag makes Node recompile the built-in modules that it loads
 * afterwards, so small runs go without.
 */
export function tuneForLongRun(done: number, total: number): void {
  if (total < MANY_LOGS || (done % CHECKED_EVERY !== 1 && done < total) || !IS_NODE_20) return
  const v8 = process.getBuiltinModule('node:v8')
  if (done === 1) v8.setFlagsFromString(FLAGS.join(' '))
  const isRoomy = done < total && v8.getHeapStatistics().used_heap_size < SMALL_HEAP_BYTES
  v8.setFlagsFromString(`--heap-growing-percent=${isRoomy ? 600 : 100}`)
}

const LARGE_LOG_BYTES = 16 * 2 ** 20

/** The latest that is known to have these flags. Node prints an error for one that it lacks. */
const LATEST_TRIED = 24

/** For a command that makes much garbage from few logs. Decoded text would pile up, and the young heap grow to 128 MB. */
export function tuneForLargeLogs(storedBytes: number): void {
  if (storedBytes < LARGE_LOG_BYTES || parseInt(process.versions.node) > LATEST_TRIED) return
  const flags = [
    ...(IS_NODE_20 ? FLAGS : [PROMPT_SWEEPING]),
    '--heap-growing-percent=200',
    '--semi-space-growth-factor=1',
  ]
  process.getBuiltinModule('node:v8').setFlagsFromString(flags.join(' '))
}
