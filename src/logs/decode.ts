// A log file's bytes to its text, in bounded pieces. Plain or zstd is told from the content, never from the name.
import { InputError } from '../session/session.js'
import type { LogFile } from './file.js'
import { CHECKSUM_BYTES, FRAME_MAGIC, frameAt, startsWithFrame, windowBytes, type Frame } from './frames.js'
import { MAX_WINDOW_BYTES, mebibytes } from './limits.js'
import { streamLongFrame, walkLongFrame } from './long-frame.js'
import { decompress } from './zstd.js'

export type Piece =
  /** `checked`: the writer's own checksum covers it, so its lines are as they were written. `stored`: the bytes read so far. */
  | {
      kind: 'text'
      bytes: Buffer
      checked: boolean
      stored: number
      /** Where it is stored, if decoding could start there. */
      start?: number
    }
  /** Bytes that could not be decoded. `resumedAt` is the next good frame. */
  | { kind: 'damage'; offset: number; resumedAt: number | null; cause: string }
  /** The file ends inside a frame, or in zeros. */
  | { kind: 'torn'; offset: number }

/** The decoder has no output bound, so a run's block count is the bound: 32 MiB at worst, about 1 MB in real logs. */
const RUN_BLOCKS = 256
const RUN_BYTES = 256 * 1024
/** A frame with more blocks than this really is large, and is streamed. */
const FRAME_BLOCKS = 32
const FRAME_BYTES = 1024 * 1024
const LONGEST_HEADER = 18

/** Whole frames, being decoded off the main thread. `text` gives null if any of them is damaged. */
interface Run {
  end: number
  checked: boolean
  text: Promise<Buffer | null>
}

export async function* decodeLog(file: LogFile, start: number = 0): AsyncGenerator<Piece> {
  if (startsWithFrame(file.from(0, FRAME_MAGIC.length))) return yield* decodeFrames(file, start)
  for (const bytes of file.chunks(start))
    yield { kind: 'text', bytes, checked: false, start, stored: (start += bytes.length) }
}

async function* decodeFrames(file: LogFile, offset: number): AsyncGenerator<Piece> {
  // Up to this offset, frames are decoded one by one to find which of a failed run is damaged.
  let suspectEnd = 0
  const startAt = (start: number): Run | null => startRun(file, start, start < suspectEnd ? 0 : RUN_BYTES)
  // Both are decoded at once, or each log would wait for the decoder twice.
  const opening = opensWithHeaderFrame(file)
  let run = startAt(offset)
  const isAsWritten = await opening
  while (offset < file.size) {
    const next = run && startAt(run.end)
    const bytes = run && (await run.text)
    if (run && bytes) {
      yield { kind: 'text', bytes, checked: isAsWritten && run.checked, start: offset, stored: run.end }
      offset = run.end
      run = next
      continue
    }
    if (run && offset >= suspectEnd) suspectEnd = run.end
    else offset = run ? yield* skipBadFrame(file, offset) : yield* decodeLongFrame(file, offset, isAsWritten)
    run = startAt(offset)
  }
}

/** One line in a frame of its own. A log that was compressed again has none, and may have been spoiled before. */
async function opensWithHeaderFrame(file: LogFile): Promise<boolean> {
  const bytes = file.from(0, RUN_BYTES)
  const frame = frameAt(bytes, 0)
  if (typeof frame === 'string' || frame.blocks > 1 || frame.end === file.size) return false
  const text = await decompress(bytes.subarray(0, frame.end))
  return text !== null && text.indexOf('\n') === text.length - 1
}

/** Null when the frame at `start` is not a whole, small one. */
function startRun(file: LogFile, start: number, targetBytes: number): Run | null {
  if (start >= file.size) return null
  let bytes = file.from(start, RUN_BYTES)
  if (frameAt(bytes, 0) === 'short') bytes = file.from(start, FRAME_BYTES)
  const run: Frame = { end: 0, blocks: 0, checksummed: true }
  do {
    const frame = frameAt(bytes, run.end)
    if (typeof frame === 'string' || frame.blocks > FRAME_BLOCKS || run.blocks + frame.blocks > RUN_BLOCKS) break
    run.end = frame.end
    run.blocks += frame.blocks
    run.checksummed &&= frame.checksummed
  } while (run.end < targetBytes)
  if (run.end === 0) return null
  const text = decompress(bytes.subarray(0, run.end))
  return { end: start + run.end, checked: run.checksummed, text }
}

/** Returns the offset at which to go on. */
async function* decodeLongFrame(file: LogFile, start: number, isAsWritten: boolean): AsyncGenerator<Piece, number> {
  const frame = walkLongFrame(file, start)
  if (frame.fault) return yield* skipBadFrame(file, start)
  const blocks = streamLongFrame(file, start, frame)
  for (;;) {
    const block = await blocks.next()
    if (block.done)
      return block.value ? frame.partEnds.at(-1)! : yield* reportDamage(file, start, await nextFrame(file, start))
    yield { kind: 'text', ...block.value, checked: isAsWritten && frame.checksummed }
  }
}

/** A bad frame is a torn tail if it merely stops early and no good frame follows. Otherwise it is damage. */
async function* skipBadFrame(file: LogFile, start: number): AsyncGenerator<Piece, number> {
  const resumedAt = await nextFrame(file, start)
  if (resumedAt !== null) return yield* reportDamage(file, start, resumedAt)
  const zerosStart = file.trailingZerosStart()
  const frame = walkLongFrame(file, start, file.size - zerosStart > CHECKSUM_BYTES ? zerosStart : file.size)
  if (frame.fault !== 'short' && zerosStart > start) return yield* reportDamage(file, start, null)
  for await (const block of streamLongFrame(file, start, frame)) yield { kind: 'text', ...block, checked: false }
  yield { kind: 'torn', offset: start }
  return Infinity
}

function* reportDamage(file: LogFile, offset: number, resumedAt: number | null): Generator<Piece, number> {
  const window = windowBytes(file.from(offset, LONGEST_HEADER))
  const tooWide = `a frame that needs a window of ${mebibytes(window)}, past the limit of ${mebibytes(MAX_WINDOW_BYTES)}`
  if (window > MAX_WINDOW_BYTES && offset === 0) throw new InputError(`it starts with ${tooWide}: decompress it first`)
  yield { kind: 'damage', offset, resumedAt, cause: window > MAX_WINDOW_BYTES ? `${tooWide},` : 'damaged frame' }
  return resumedAt ?? Infinity
}

/** The first good frame after `after`. The magic bytes also occur inside frames, so a candidate has to decode. */
async function nextFrame(file: LogFile, after: number): Promise<number | null> {
  for (let offset = after + 1; offset + FRAME_MAGIC.length <= file.size; offset++) {
    const bytes = file.from(offset, FRAME_MAGIC.length)
    const found = bytes.indexOf(FRAME_MAGIC)
    offset += found < 0 ? Math.max(0, bytes.length - FRAME_MAGIC.length) : found
    if (found < 0) continue
    const run = startRun(file, offset, 0)
    if (run ? await run.text : walkLongFrame(file, offset).fault === null) return offset
  }
  return null
}
