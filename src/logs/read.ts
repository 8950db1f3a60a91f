// Reads one log into a sink. Nothing that is in a log makes this throw: it ends up in `problems`.
import { InputError, type Problem, type SessionHeader, type SessionSink } from '../session/session.js'
import { decodeLog } from './decode.js'
import { DshReader, type RowListener } from './dsh/reader.js'
import { LogFile } from './file.js'
import { LineSplitter } from './lines.js'
import { NotALog, ProblemList, systemErrorMessage } from './problems.js'

export interface ReadOptions {
  /** Parse every line in full instead of only what matters. The result is the same, only slower. */
  parseEverything?: boolean
  /** Stop after the first piece of the file that holds the header. */
  headerOnly?: boolean
  /** For the few jobs that need a DSH log's events as they are. Other harnesses' logs give none. */
  onDshRow?: RowListener
}

export interface ReadSession<Sink> {
  file: string
  header: SessionHeader
  /** A subagent's label, or else the session's last title. */
  label: string | null
  /** The last turn's ending, or `open`. */
  outcome: string
  /** The models that its own attempts asked. */
  models: string[]
  lastEventAt: number | null
  /** The sink that received the session's own events. */
  sink: Sink
}

export interface LogRead<Sink> {
  /** Null when the log is unreadable. */
  session: ReadSession<Sink> | null
  problems: Problem[]
  /** It is unreadable because it is some other kind of file. */
  foreign: boolean
}

const FOREIGN_STARTS: readonly [start: string, message: string][] = [
  ['PK\x03\x04', 'a ZIP archive: unzip it and give the folder'],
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
  let file: LogFile | undefined
  try {
    file = new LogFile(path)
    refuseForeign(file)
    const reader = new DshReader(newSink, problems, options.onDshRow)
    const lines = new LineSplitter((slab, start, end, line, checked) => reader.record(slab, start, end, line, checked))
    for await (const piece of decodeLog(file)) {
      if (piece.kind === 'text') lines.push(piece.bytes, piece.checked && !options.parseEverything)
      else if (!reader.hasHeader && piece.offset === 0)
        throw new InputError(
          `its first frame, which holds the header, is ${piece.kind === 'torn' ? 'torn' : 'damaged'}`,
        )
      else if (piece.kind === 'torn') problems.torn(`byte ${piece.offset}`)
      else {
        lines.flush()
        reader.skipGap()
        const next = piece.resumedAt === null ? 'nothing readable follows' : `resumed at byte ${piece.resumedAt}`
        problems.damage(`damaged frame at byte ${piece.offset}; ${next}`)
      }
      if (options.headerOnly && reader.hasHeader) break
    }
    lines.flush()
    const session = { file: path, ...reader.finish() }
    return { session, problems: problems.all, foreign: false }
  } catch (error) {
    const message = error instanceof InputError ? error.message : systemErrorMessage(error)
    return {
      session: null,
      problems: [{ file: path, severity: 'unreadable', message }],
      foreign: error instanceof NotALog,
    }
  } finally {
    file?.close()
  }
}

function refuseForeign(file: LogFile): void {
  const start = file.from(0, 4).toString('latin1', 0, 4)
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
