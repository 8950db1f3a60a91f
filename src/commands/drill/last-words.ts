// Picks, from what a dying harness printed, the lines that say why.

/** Frames of a JavaScript, Java or Python stack, and the punctuation around them. */
const STACK = /^\s+(?:at |File ".*", line \d|\.\.\. \d+ (?:more|lines))|^[\s^~{}[\],]*$/
const NAMES_FAULT = /error|exception|fatal|panic/i
const MOST_CAUSES = 3
const MOST_LAST = 8
const LONGEST_LINE = 400

/** The first lines that name an error, wherever they are, and the last ones. */
export function lastWordsIn(output: string): string[] {
  const lines = (output.slice(-100_000).match(/[^\r\n]+/g) ?? [])
    .map((line) => line.slice(0, LONGEST_LINE))
    .filter((line) => !STACK.test(line))
  const causes = lines.slice(0, -MOST_LAST).filter((line) => NAMES_FAULT.test(line))
  return [...new Set([...causes.slice(0, MOST_CAUSES), ...lines.slice(-MOST_LAST)])]
}
