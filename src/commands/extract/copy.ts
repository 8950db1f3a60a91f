// Writes the copy of one log while it is read. Each event stays on its line, so a locator holds for both logs.
import { reread, type Member } from '../../census/member.js'
import { eventCount } from '../../harnesses/dsh/peek-stream.js'
import { dshFormat } from '../../harnesses/dsh/reader.js'
import type { Row } from '../../harnesses/dsh/row.js'
import { compressBatches } from '../../logs/compress.js'
import type { Write } from '../../output/atomic.js'
import { asObject } from '../../session/json.js'
import type { Disguise } from './disguise.js'
import { EventFiller } from './events.js'
import { noise } from './filler.js'

const BATCH_BYTES = 512 * 1024
const MOST_BYTES_PER_UNIT = 3
/** Reading waits while more than this many are being compressed or written. */
const BATCHES_IN_FLIGHT = 6
const LF = 0x0a
const NOT_AN_EVENT = 'this line was damaged in the original'

class Batches {
  private bytes: Buffer = Buffer.alloc(0)
  private length = 0
  private readonly inFlight: Promise<void>[] = []
  /** Buffers that have been written. A new one for each batch would keep the collector busy. */
  private readonly spare: Buffer[] = []
  private latest: Promise<void> = Promise.resolve()

  constructor(
    private readonly write: Write,
    private readonly plain: boolean,
  ) {}

  add(line: string): void {
    const most = line.length * MOST_BYTES_PER_UNIT + 1
    if (this.length + most > this.bytes.length) {
      this.send()
      this.bytes = (most <= BATCH_BYTES && this.spare.pop()) || Buffer.allocUnsafe(Math.max(BATCH_BYTES, most))
    }
    this.length += this.bytes.write(line, this.length)
    this.bytes[this.length++] = LF
  }

  send(): void {
    if (this.length === 0) return
    const whole = this.bytes
    const bytes = whole.subarray(0, this.length)
    this.bytes = Buffer.alloc(0)
    this.length = 0
    const stored = this.plain ? bytes : compressBatches([bytes])
    this.latest = Promise.all([stored, this.latest]).then(async ([content]) => {
      await this.write(content)
      if (whole.length === BATCH_BYTES) this.spare.push(whole)
    })
    this.inFlight.push(this.latest)
    // A failure is heard of in `drained` or `written`.
    this.latest.catch(() => {})
  }

  async drained(): Promise<void> {
    while (this.inFlight.length > BATCHES_IN_FLIGHT) await this.inFlight.shift()
  }

  written(): Promise<void> {
    return this.latest
  }
}

export async function writeCopy(member: Member, disguise: Disguise, plain: boolean, write: Write): Promise<void> {
  const { header, damaged } = member
  const filler = new EventFiller(header.cwd, disguise)
  const batches = new Batches(write, plain)
  let lines = 0
  let showsDamage = false
  const put = (text: string, line: number): void => {
    const skipped = line - lines - 1
    const gap = skipped > 0 && damaged && lines > 0 ? NOT_AN_EVENT : ''
    showsDamage ||= gap !== ''
    if (skipped > 0) batches.add(gap + '\n'.repeat(skipped - 1))
    batches.add(text)
    lines = line
  }
  let pending: Row[] = []
  let nextSeq = 0
  const flush = (): void => {
    if (pending.length === 0) return
    const copies = filler.events(pending.map((row) => row.event))
    pending.forEach((row, index) => put(asLargeAs(row, copies[index]!), row.line))
    pending = []
  }
  const format = dshFormat({
    onHeader: (first, line) => {
      put(filler.header(first), line)
      batches.send()
    },
    onRow: (row, seq) => {
      // The reader ends a response where rows are lost, so the two parts are filled apart.
      if (damaged && (seq > nextSeq || row.line > (pending.at(-1)?.line ?? row.line) + 1)) flush()
      nextSeq = seq + eventCount(row)
      const [first] = pending
      if (first && isChunk(row) && (row.turn !== first.turn || row.step !== first.step)) flush()
      else if (first && ENDS_STREAM.has(row.type)) flush()
      if (pending.length === 0 && holdsOnlyItsPlace(row)) return put(row.text(), row.line)
      pending.push(row)
      if (!isChunk(pending[0]!) || asObject(row.data.chunk).type === 'finish') flush()
    },
    rowsOnly: true,
  })
  try {
    await reread(
      member,
      () => ({ attempt(): void {}, drained: (): Promise<void> | undefined => batches.drained() }),
      format,
    )
    flush()
    if (damaged && !showsDamage) put(NOT_AN_EVENT, lines + 1)
    batches.send()
  } finally {
    await batches.written()
  }
}

/** A known type, its numbers, and then two closing braces. A third of all rows are such, and need no parse. */
const holdsOnlyItsPlace = (row: Row): boolean => row.type.startsWith('step/') && row.rest === row.end - '}}'.length

const LEAST_PADDING = 64

/** A result is weighed by its bytes in the log, and its copy has no escapes and fewer fields. */
function asLargeAs({ type, start, end }: Row, copy: string): string {
  const missing = type === 'tool/result' ? end - start - Buffer.byteLength(copy) : 0
  if (missing < LEAST_PADDING) return copy
  return copy.replace('"text":"', `"padding":"${noise(missing - '"padding":"",'.length)}",$&`)
}

const isChunk = (row: Row): boolean => row.packed || row.type === 'assistant/chunk'

const ENDS_STREAM = new Set<Row['type']>([
  'assistant/message',
  'assistant/attempt',
  'step/start',
  'llm/retry-started',
  'turn/start',
  'turn/end',
])
