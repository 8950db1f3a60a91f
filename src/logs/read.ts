// Reads one log into a sink. Nothing that is in a log makes this throw: it ends up in `problems`.
import { InputError, type Problem, type SessionHeader, type SessionSink } from '../session/session.js'
import type { Piece } from './decode.js'
import { DshReader, type DshOptions } from '../harnesses/dsh/reader.js'
import type { Inheritance, LogReader, SessionFacts } from './source.js'
import { LineSplitter } from './lines.js'
import { NotALog, ProblemList, systemErrorMessage } from './problems.js'
import { Recogniser } from './recognise.js'
import { openLog, type StoredLog } from './stored.js'

export interface ReadOptions extends DshOptions {
  /** Stop after the first piece of the file that holds the header. */
  headerOnly?: boolean
  /** Read only so many of a log's stored bytes, as it stood before it grew. */
  byteLimit?: (path: string) => number | undefined
  /** Leave out history that another log holds too. */
  inherited?: Inheritance
}

export interface ReadSession<Sink> extends SessionFacts<Sink> {
  /** For a log inside a ZIP, the archive's path and then the entry's name. */
  file: string
  /** How many bytes the log had when it was read. */
  storedLength: number
}

export interface LogRead<Sink> {
  /** Null when the log is unreadable. */
  session: ReadSession<Sink> | null
  problems: Problem[]
  /** It is unreadable because it is some other kind of file. */
  foreign: boolean
}

const FOREIGN_STARTS: readonly [start: string, message: string][] = [
  ['PK\x03\x04', 'a ZIP inside a ZIP: unzip the outer one first'],
  ['\x1f\x8b', 'compressed with gzip: decompress it first'],
  ['\xff\xfe', 'saved as UTF-16: save it as UTF-8'],
  ['\xfe\xff', 'saved as UTF-16: save it as UTF-8'],
]

/** A fork's inherited part can end more than once, so `newSink` may be called again to start afresh. */
export async function readLog<Sink extends SessionSink>(
  path: string,
  newSink: (header: SessionHeader) => Sink,
  options: ReadOptions = {},
): Promise<LogRead<Sink>> {
  const problems = new ProblemList(path)
  let log: StoredLog | undefined
  try {
    log = await openLog(path, options.byteLimit?.(path))
    const context = { path, newSink, problems, inherited: options.inherited }
    const dsh = new DshReader(newSink, problems, options)
    const records = new Recogniser(dsh, context)
    const lines = new LineSplitter((slab, start, end, line, checked) =>
      dsh.hasHeader ? dsh.record(slab, start, end, line, checked) : records.record(slab, start, end, line, checked),
    )
    let isFirst = true
    for await (const piece of log.pieces()) {
      if (piece.kind === 'text') {
        if (isFirst) refuseForeign(piece.bytes)
        lines.push(piece.bytes, piece.checked, piece.stored)
      } else if (isFirst && piece.offset === 0) {
        throw new InputError(
          `its first frame, which holds the header, is ${piece.kind === 'torn' ? 'torn' : 'damaged'}`,
        )
      } else if (piece.kind === 'damage') lines.flush()
      isFirst = false
      if (records.undecided) await records.recognise()
      if (piece.kind === 'torn') problems.torn(`byte ${piece.offset}`)
      else if (piece.kind === 'damage') reportDamage(piece, records.undecided ? null : records.reader, problems)
      if (options.headerOnly && !records.undecided && records.reader.hasHeader) break
    }
    lines.flush()
    if (records.undecided) await records.recognise()
    const session = { file: path, storedLength: log.length, ...records.reader.finish() }
    return { session, problems: problems.all, foreign: false }
  } catch (error) {
    const message = systemErrorMessage(error)
    return {
      session: null,
      problems: [{ file: path, severity: 'unreadable', message }],
      foreign: error instanceof NotALog,
    }
  } finally {
    log?.close()
  }
}

function reportDamage(
  { cause, offset, resumedAt }: Extract<Piece, { kind: 'damage' }>,
  reader: LogReader<unknown> | null,
  problems: ProblemList,
): void {
  reader?.skipGap()
  const next = resumedAt === null ? 'nothing readable follows' : `resumed at byte ${resumedAt}`
  problems.damage(`${cause} at byte ${offset}; ${next}`)
}

function refuseForeign(bytes: Buffer): void {
  const start = bytes.toString('latin1', 0, 4)
  const foreign = FOREIGN_STARTS.find(([magic]) => start.startsWith(magic))
  if (foreign) throw new NotALog(foreign[1])
}

/** Enough logs in flight to keep the decoder's threads busy while the main thread scans. */
const LOGS_IN_FLIGHT = 4

/** Runs `read` on every item, a few at a time, and keeps the order. */
export async function readEach<Item, Result>(
  items: readonly Item[],
  read: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = []
  const queue = items.entries()
  const work = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await read(item)
  }
  await Promise.all(Array.from({ length: LOGS_IN_FLIGHT }, work))
  return results
}
