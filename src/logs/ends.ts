// A log's first and last line, without what lies between.
import { statSync } from 'node:fs'
import { LogFile } from './file.js'
import { FRAME_MAGIC, frameAt, startsWithFrame } from './frames.js'
import { decompress } from './zstd.js'

const HEAD_BYTES = 4096
/** A Codex header holds the model's instructions. */
const LONG_HEAD_BYTES = 128 * 1024
/** Most logs end in a small frame or a short line. */
const TAIL_BYTES = [16 * 1024, 512 * 1024]
const MOST_BLOCKS = 32
const LF = 0x0a

/** Null unless both are whole, and within easy reach. */
export async function endsOf(path: string): Promise<{ first: string; last: string; modifiedAt: number } | null> {
  try {
    const [head, tail] = storedEnds(path) ?? []
    if (!head || !tail) return null
    const isPacked = startsWithFrame(head)
    const [start, end] = isPacked ? await Promise.all([decompress(head), decompress(tail)]) : [head, tail]
    if (!start || !end) return null
    const firstEnd = start.indexOf(LF)
    const lastStart = end.lastIndexOf(LF, -2) + 1
    // A frame starts a line, as a rule; if not, what is given will not parse.
    if (firstEnd < 0 || end.at(-1) !== LF || (lastStart === 0 && !isPacked)) return null
    const modifiedAt = statSync(path).mtimeMs
    return { first: start.toString('utf8', 0, firstEnd), last: end.toString('utf8', lastStart), modifiedAt }
  } catch {
    // The full read says what is wrong.
    return null
  }
}

function storedEnds(path: string): [head: Buffer, tail: Buffer | undefined] | null {
  const file = new LogFile(path, Infinity, HEAD_BYTES)
  try {
    const head = file.from(0, HEAD_BYTES)
    const last = (bytes: number): Buffer => file.from(Math.max(0, file.size - bytes), bytes)
    if (!startsWithFrame(head)) {
      const tail = last(TAIL_BYTES[0]!)
      return [
        head.includes(LF) ? head : file.from(0, LONG_HEAD_BYTES),
        tail.subarray(0, -1).includes(LF) ? tail : last(TAIL_BYTES[1]!),
      ]
    }
    const first = frameAt(head, 0)
    if (typeof first === 'string' || first.blocks > MOST_BLOCKS) return null
    return [head.subarray(0, first.end), lastFrame(last(TAIL_BYTES[0]!)) ?? lastFrame(last(TAIL_BYTES[1]!))]
  } finally {
    file.close()
  }
}

function lastFrame(bytes: Buffer): Buffer | undefined {
  for (let start = bytes.length; start > 0 && (start = bytes.lastIndexOf(FRAME_MAGIC, start - 1)) >= 0;) {
    const frame = frameAt(bytes, start)
    if (typeof frame !== 'string')
      return frame.end === bytes.length && frame.blocks <= MOST_BLOCKS ? bytes.subarray(start) : undefined
  }
  return undefined
}
