// Reads one log of JSON lines into a sink.
import { parseObject } from '../session/json.js'
import { InputError, type SessionSink } from '../session/session.js'
import { CheckpointTaker, checksumOf, type Checkpoint } from './checkpoint.js'
import type { Piece } from './decode.js'
import { endsOf } from './ends.js'
import { LineSplitter } from './lines.js'
import { opensLikeLog, refuseWrapped } from './lookalikes.js'
import { isLogLike, metaFileOf } from './names.js'
import { onDisk } from './pipes.js'
import { NotALog, ProblemList, systemErrorMessage } from './problems.js'
import { Recogniser, type Formats } from './recognise.js'
import type { Glance, LineFormat, NewSink, ReadOptions, Reading, SessionSource } from './source.js'
import { stampWith } from './stamp.js'
import { openLog, storedBytes, type StoredLog } from './stored.js'

const LF = 0x0a

/** `isStray`: it was met in a folder, under a name that few logs have. */
type Options = ReadOptions & { isStray: boolean }

export const fileSource = (file: string, certain: boolean, formats: Formats): SessionSource => ({
  file,
  certain,
  isPortable: onDisk(file) === file,
  read: (newSink, options = {}) =>
    readLog(file, options.format ? [async (): Promise<LineFormat> => options.format!] : formats, newSink, {
      ...options,
      isStray: !certain && !isLogLike(file),
    }),
  stamp: () => stampWith(file, metaFileOf(file)),
  glance: () => glanceAt(file, formats),
  bytes: (to) => storedBytes(file, to),
})

async function glanceAt(file: string, formats: Formats): Promise<Glance | null> {
  const ends = await endsOf(file)
  if (!ends) return null
  const [first, last] = [parseObject(ends.first), parseObject(ends.last)]
  if (!first || !last) return null
  for (const load of formats) {
    const format = await load()
    try {
      if (format.recognises(first, 0)) return format.glance?.(first, last, ends.modifiedAt) ?? null
    } catch (error) {
      // The full read says why the header is refused.
      if (error instanceof InputError) return null
      throw error
    }
  }
  return null
}

/** For a source that could not be read because of `error`. */
export const unreadable = (file: string, error: unknown): Reading<never> => ({
  session: null,
  problems: [{ file, severity: 'unreadable', message: systemErrorMessage(error) }],
  foreign: error instanceof NotALog,
})

async function readLog<Sink extends SessionSink>(
  path: string,
  formats: Formats,
  newSink: NewSink<Sink>,
  options: Options,
): Promise<Reading<Sink>> {
  const problems = new ProblemList(path)
  let log: StoredLog | undefined
  try {
    log = await openLog(path, options.to)
    const records = new Recogniser(formats, { path, newSink, problems, inherited: options.inherited })
    const from = options.from && (await holds(log, options.from)) ? options.from : undefined
    if (from) await records.resume(from)
    const taker = log.length >= (options.checkpointFrom ?? Infinity) ? new CheckpointTaker(log.length) : null
    await feed(log, records, problems, taker, { ...options, from })
    const taken = taker?.latest
    const checkpoint = taken ? { ...taken, format: records.format, checksum: await checksumOf(log, taken.end) } : from
    const session = { ...records.reader.finish(), storedLength: log.length, checkpoint }
    return { session, problems: problems.all, foreign: false }
  } catch (error) {
    return unreadable(path, error)
  } finally {
    log?.close()
  }
}

const holds = async (log: StoredLog, { end, checksum }: Checkpoint): Promise<boolean> =>
  end <= log.length && (await checksumOf(log, end)) === checksum

async function feed(
  log: StoredLog,
  records: Recogniser<SessionSink>,
  problems: ProblemList,
  taker: CheckpointTaker | null,
  { from, headerOnly, isCompact = false, isStray, drained, isDone }: Options,
): Promise<void> {
  let piece: Piece
  const lines = new LineSplitter((slab, start, end, line, checked) => {
    records.record(slab, start, end, line, checked || isCompact)
    if (taker && piece.kind === 'text' && problems.isEmpty && !records.undecided)
      taker.offer(records.reader, piece, slab, end, line)
  }, from?.line)
  let isFirst = !from
  let skip = from?.skip ?? 0
  for await (piece of log.pieces(from?.offset)) {
    if (piece.kind === 'text') {
      if (isFirst) {
        refuseWrapped(piece.bytes)
        if (isStray && !opensLikeLog(piece.bytes)) throw new NotALog('not a session log')
        // The first line usually settles the format, and then no other has to wait for that.
        lines.push(piece.bytes.subarray(0, (skip = piece.bytes.indexOf(LF) + 1)), piece.checked, piece.stored)
        await records.recognise()
      }
      lines.push(piece.bytes.subarray(skip), piece.checked, piece.stored)
      skip = Math.max(0, skip - piece.bytes.length)
    } else if (isFirst && piece.offset === 0) {
      throw new InputError(`its first frame, which holds the header, is ${piece.kind === 'torn' ? 'torn' : 'damaged'}`)
    } else if (piece.kind === 'damage') lines.flush()
    isFirst = false
    await (records.undecided ? records.recognise() : drained?.())
    if (piece.kind === 'torn') problems.torn(`byte ${piece.offset}`)
    else if (piece.kind === 'damage') {
      if (!records.undecided) records.reader.skipGap()
      const next = piece.resumedAt === null ? 'nothing readable follows' : `resumed at byte ${piece.resumedAt}`
      problems.damage(`${piece.cause} at byte ${piece.offset}; ${next}`)
    }
    if (!records.undecided && (headerOnly || isDone?.())) break
  }
  lines.flush()
  if (records.undecided) await records.recognise()
}

/** Enough logs in flight to keep the decoder's threads busy while the main thread scans. */
const LOGS_IN_FLIGHT = 4

/** Runs `read` on every item, a few at a time, and keeps the order. */
export async function readEach<Item, Result>(
  items: readonly Item[],
  read: (item: Item) => Promise<Result>,
  inFlight: number = LOGS_IN_FLIGHT,
): Promise<Result[]> {
  const results: Result[] = []
  const queue = items.entries()
  const work = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await read(item)
  }
  await Promise.all(Array.from({ length: inFlight }, work))
  return results
}
