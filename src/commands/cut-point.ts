// Where in a text the cut fell.

export interface CutPoint {
  /** The argument that was streaming. Null in text or reasoning, and between arguments. */
  argument: string | null
  /** Of the decoded text, counted from 1. */
  line: number
  column: number
  /** The nearest function, class or heading that is still open there. A guess from layout, not a parse. */
  enclosing: { line: number; text: string } | null
  /** The lines up to the cut. A very long one keeps only its end. */
  lastLines: string[]
}

const LAST_LINES = 5
const LINE_CHARS = 300

const PROSE_FILE = /\.(?:md|mdx|markdown|txt|rst)$/i
const HEADING = /^#{1,6} +\S/
const FENCE = /^ {0,3}(?:```|~~~)/
const DECLARATIONS = [
  /^(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|abstract|final) +)*(?:function\*?|def|class|fn|func|impl|interface|struct|enum|trait|module|sub) /,
  /^(?:export +)?(?:const|let|var) +[\w$]+[^=]*= *(?:async +)?(?:function\b|.*=> *[{(]?$)/,
  /^(?!(?:if|else|for|while|switch|catch|do|try|return|with)\b)[\w$<>[\]*&:, -]+\(.*\)[^;]*\{$/,
]

/** `path` is the file being written; null for an answer or a command. */
export function cutPointOf(text: string, argument: string | null, path: string | null): CutPoint {
  const lines = text.split(/\r?\n/)
  const isProse = argument === null || PROSE_FILE.test(path ?? '')
  const index = isProse ? lastHeading(lines) : openDeclaration(lines)
  // A copy, since a part of a string keeps all of it in memory.
  return structuredClone({
    argument,
    line: lines.length,
    column: (lines.at(-1)?.length ?? 0) + 1,
    enclosing: index < 0 ? null : { line: index + 1, text: lines[index]!.trim().slice(0, LINE_CHARS) },
    lastLines: lines
      .slice(-LAST_LINES)
      .map((line) => (line.length > LINE_CHARS ? `…${line.slice(-LINE_CHARS)}` : line)),
  })
}

function lastHeading(lines: readonly string[]): number {
  let heading = -1
  let fenced = false
  for (const [index, line] of lines.entries()) {
    if (FENCE.test(line)) fenced = !fenced
    else if (!fenced && HEADING.test(line)) heading = index
  }
  return heading
}

/** Walks up through ever shallower lines; a declaration among them still holds the cut. */
function openDeclaration(lines: readonly string[]): number {
  let depth = Infinity
  for (let index = lines.length - 1; index >= 0 && depth > 0; index--) {
    const line = lines[index]!
    const indent = line.search(/\S/)
    // A line that starts with a closing parenthesis ends a signature that began above it.
    if (indent < 0 || indent >= depth || line[indent] === ')') continue
    const code = line.slice(indent, indent + LINE_CHARS).trimEnd()
    if (DECLARATIONS.some((declaration) => declaration.test(code))) return index
    depth = indent
  }
  return -1
}
