// A log's first and last line, without what lies between.
import { LogFile } from './file.js'
import { FRAME_MAGIC, frameAt, startsWithFrame } from './frames.js'
import { decompress } from './zstd.js'

const HEAD_BYTES = 4096
/** A Codex header holds the model's instructions. */
const LONG_HEAD_BYTES = 128 * 1024
/** Most logs end in a small frame or a short line. */
const TAIL_BYTES = [4096, 32 * 1024, 512 * 1024]
const MOST_BLOCKS = 32
const LF = 0x0a

export interface Ends {
  first: string
  last: string
  modifiedAt: number
}

/** Null unless both are whole, and within easy reach. */
export async function endsOf(path: string): Promise<Ends | null> {
  try {
    const { head, tail, modifiedAt } = storedEnds(path)
    if (!head || !tail) return null
    const isPacked = startsWithFrame(head)
    // A frame starts a line, as a rule; if not, what is given will not parse.
    const both = isPacked ? await decompress(Buffer.concat([head, tail])) : null
    const [start, end] = isPacked ? [both, both] : [head, tail]
    if (!start || !end) return null
    const firstEnd = start.indexOf(LF)
    const lastStart = end.lastIndexOf(LF, -2) + 1
    if (firstEnd < 0 || end.at(-1) !== LF || lastStart === 0) return null
    return { first: start.toString('utf8', 0, firstEnd), last: end.toString('utf8', lastStart), modifiedAt }
  } catch {
    // The full read says what is wrong.
    return null
  }
}

function storedEnds(path: string): { head?: Buffer; tail?: Buffer; modifiedAt: number } {
  const file = new LogFile(path, Infinity, HEAD_BYTES)
  try {
    const { modifiedAt } = file
    const start = file.from(0, HEAD_BYTES)
    const isPacked = startsWithFrame(start)
    const head = isPacked ? firstFrame(start) : start.includes(LF) ? start : file.from(0, LONG_HEAD_BYTES)
    let tail: Buffer | undefined
    for (const bytes of head ? TAIL_BYTES : [])
      tail ??= (isPacked ? lastFrame : withWholeLine)(file.from(Math.max(0, file.size - bytes), bytes))
    return { head, tail, modifiedAt }
  } finally {
    file.close()
  }
}

const withWholeLine = (bytes: Buffer): Buffer | undefined => (bytes.subarray(0, -1).includes(LF) ? bytes : undefined)

function firstFrame(bytes: Buffer): Buffer | undefined {
  const frame = frameAt(bytes, 0)
  return typeof frame === 'string' || frame.blocks > MOST_BLOCKS ? undefined : bytes.subarray(0, frame.end)
}

function lastFrame(bytes: Buffer): Buffer | undefined {
  for (let start = bytes.length; start > 0 && (start = bytes.lastIndexOf(FRAME_MAGIC, start - 1)) >= 0;) {
    const frame = frameAt(bytes, start)
    if (typeof frame !== 'string')
      return frame.end === bytes.length && frame.blocks <= MOST_BLOCKS ? bytes.subarray(start) : undefined
  }
  return undefined
}
