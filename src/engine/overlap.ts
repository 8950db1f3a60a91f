// Joins a text and its continuation, less what the model repeated. Comparison is exact.

const LONGEST_OVERLAP = 4000
const REPLAY_LOOKBACK = 400
const LEAST_REPLAY_BYTES = 12
const BLOCK_OPENING = /^(?:\|(?:[^|\n]*\|){2}|\|?\s*:?-{3,}:?\s*\||#{1,6} |```|>\s|[-*+] |\d+\. )/

const encoder = new TextEncoder()
const bytesOf = (text: string): number => encoder.encode(text).length

/** Two or three Chinese characters are six or nine bytes, and still a coincidence: hence the floor on code points. */
function isSignificant(overlap: string): boolean {
  const bytes = bytesOf(overlap)
  return (bytes >= 4 && /[#|`\n]/.test(overlap)) || (bytes >= 6 && Array.from(overlap.slice(0, 8)).length >= 4)
}

/**
 * With `wholeLines`, a replayed block ends at a line boundary, so that two table rows are never welded, and a line
 * that was cut in its indentation keeps all of it.
 */
export function stitch(earlier: string, next: string, wholeLines: boolean = true): string {
  const isRepeat = (text: string): boolean =>
    earlier.endsWith(text) && isSignificant(text) && (!wholeLines || /[^ \t]/.test(text))
  if (isRepeat(next)) return earlier
  for (let length = Math.min(earlier.length, next.length, LONGEST_OVERLAP); length > 0; length--)
    if (isRepeat(next.slice(0, length))) return earlier + next.slice(length)
  return earlier + withoutReplayedBlock(earlier, next, wholeLines)
}

/** A model that was cut inside a table or a list often starts that block again. */
function withoutReplayedBlock(earlier: string, next: string, wholeLines: boolean): string {
  const block = next.trimStart()
  if (!BLOCK_OPENING.test(block)) return next
  const recent = `\n${earlier.slice(-REPLAY_LOOKBACK)}`
  let length = Math.min(block.length, REPLAY_LOOKBACK)
  while (length > 0 && !recent.includes(`\n${block.slice(0, length)}`)) length--
  if (wholeLines && length < block.length) length = block.slice(0, length).lastIndexOf('\n') + 1
  const [dropped, rest] = [block.slice(0, length), block.slice(length)]
  if (bytesOf(dropped) < LEAST_REPLAY_BYTES) return next
  const needsBreak = dropped.endsWith('\n') && !earlier.endsWith('\n') && rest !== '' && !rest.startsWith('\n')
  return needsBreak ? `\n${rest}` : rest
}
