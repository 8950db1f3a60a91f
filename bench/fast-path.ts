// How much of the healthy attempts' text has to be parsed, although the reader could have skimmed it.
import { load } from '../src/census/load.js'
import { Row } from '../src/harnesses/dsh/row.js'

/** In DSH logs: of their bytes, from 0 to 1. */
export async function slowShare(paths: readonly string[]): Promise<number> {
  const bytes = { all: 0, parsed: 0 }
  const collector = {
    attempt(attempt: object, finding: unknown): void {
      if (finding) return
      for (const row of new Set(Object.values(attempt).flat())) {
        if (!(row instanceof Row)) continue
        bytes.all += row.end - row.start
        if (row['parsed']) bytes.parsed += row.end - row.start
      }
    },
  }
  await load(paths, {}, () => collector)
  return bytes.parsed / bytes.all
}

/**
 * In plain logs of any harness: how many characters a census parses, over their `bytes`. Prompts count too, but not
 * the lines by which the first log is recognised.
 */
export async function parsedShare(paths: readonly string[], bytes: number): Promise<number> {
  const { parse } = JSON
  let parsed = 0
  const counted = (text: string): unknown => {
    parsed += text.length
    return parse(text)
  }
  try {
    // A collector keeps the work on this thread.
    await load(paths, {}, () => {
      JSON.parse = counted
      return { attempt(): void {} }
    })
  } finally {
    JSON.parse = parse
  }
  return parsed / bytes
}
