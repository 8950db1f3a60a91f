// Joins a text and its continuation as qwen-code does: less anything that looks like a repeat.

const LONGEST_OVERLAP = 4000
const REPLAY_LOOKBACK = 400
const LEAST_REPLAY_BYTES = 12
export const BLOCK_OPENING = /^(?:\|(?:[^|\n]*\|){2}|\|?\s*:?-{3,}:?\s*\||#{1,6} |```|>\s|[-*+] |\d+\. )/

const encoder = new TextEncoder()
const bytesOf = (text: string): number => encoder.encode(text).length

/** Two or three Chinese characters are six or nine bytes, and still a coincidence: hence the floor on code points. */
function isSignificant(overlap: string): boolean {
  const bytes = bytesOf(overlap)
  return (bytes >= 4 && /[#|`\n]/.test(overlap)) || (bytes >= 6 && Array.from(overlap.slice(0, 8)).length >= 4)
}

export function stitchLoosely(earlier: string, next: string): string {
  const isRepeat = (text: string): boolean => earlier.endsWith(text) && isSignificant(text)
  if (isRepeat(next)) return earlier
  for (let length = Math.min(earlier.length, next.length, LONGEST_OVERLAP); length > 0; length--)
    if (isRepeat(next.slice(0, length))) return earlier + next.slice(length)
  return earlier + withoutReplayedBlock(earlier, next)
}

/** A model that was cut inside a table or a list often starts that block again. */
function withoutReplayedBlock(earlier: string, next: string): string {
  const block = next.trimStart()
  if (!BLOCK_OPENING.test(block)) return next
  const recent = `\n${earlier.slice(-REPLAY_LOOKBACK)}`
  let length = Math.min(block.length, REPLAY_LOOKBACK)
  while (length > 0 && !recent.includes(`\n${block.slice(0, length)}`)) length--
  const [dropped, rest] = [block.slice(0, length), block.slice(length)]
  if (bytesOf(dropped) < LEAST_REPLAY_BYTES) return next
  const needsBreak = dropped.endsWith('\n') && !earlier.endsWith('\n') && rest !== '' && !rest.startsWith('\n')
  return needsBreak ? `\n${rest}` : rest
}
