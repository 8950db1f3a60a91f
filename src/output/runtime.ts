/** Each is a threshold that V8 reads afresh. Not every flag is: a change of `--max-inlined-bytecode-size` can abort it. */
const FLAGS = [
  // A run is too short to repay deep inlining, or the compiling of code that is only warm.
  '--max-inlined-bytecode-size-cumulative=150',
  '--interrupt-budget=250000',
  // Freed in the background, decoded text still counts as live, and sets off a full collection every 30 MB.
  '--no-concurrent-array-buffer-sweeping',
]

/**
 * V8's defaults cost about a tenth of a census. Setting a flag makes Node recompile the built-in modules that it loads
 * afterwards, so small runs go without. The flags are those of Node 20; later versions gain nothing from them.
 */
export function tuneForLongRun(): void {
  if (process.versions.node.startsWith('20.')) process.getBuiltinModule('node:v8').setFlagsFromString(FLAGS.join(' '))
}
