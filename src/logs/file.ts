import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { onDisk } from './pipes.js'

const WINDOW_BYTES = 1024 * 1024

/** A log opened read-only. Its size is fixed on opening, so a live log is read as it stood at that moment. */
export class LogFile {
  private readonly descriptor: number = -1
  private window: Buffer = Buffer.alloc(0)
  private windowStart = 0
  readonly modifiedAt: number
  size: number

  /** `source` is a path, or the whole content. Only its first `limit` bytes are read. */
  constructor(
    source: string | Buffer,
    limit: number = Infinity,
    private readonly windowBytes: number = WINDOW_BYTES,
  ) {
    if (typeof source === 'string') this.descriptor = openSync(onDisk(source), 'r')
    else this.window = source
    const { size, mtimeMs } =
      typeof source === 'string' ? fstatSync(this.descriptor) : { size: source.length, mtimeMs: NaN }
    this.size = Math.min(size, limit)
    this.modifiedAt = mtimeMs
  }

  *chunks(offset: number = 0): Generator<Buffer> {
    while (offset < this.size) {
      const bytes = this.from(offset)
      offset += bytes.length
      yield bytes
    }
  }

  /** The bytes from `offset` on: at least `least` of them, unless the file ends first. They stay valid. */
  from(offset: number, least: number = 1): Buffer {
    const wanted = Math.min(offset + least, this.size)
    if (offset < this.windowStart || wanted > this.windowStart + this.window.length) {
      const buffer = Buffer.allocUnsafeSlow(
        Math.max(0, Math.min(Math.max(this.windowBytes, least), this.size - offset)),
      )
      const length = readSync(this.descriptor, buffer, 0, buffer.length, offset)
      // The harness truncates a torn tail when it resumes, which can happen under us.
      if (length < buffer.length) this.size = offset + length
      this.window = buffer.subarray(0, length)
      this.windowStart = offset
    }
    return this.window.subarray(offset - this.windowStart)
  }

  /** Where the zeros that end the file begin. A crash can leave allocated space that was never written. */
  trailingZerosStart(): number {
    for (let end = this.size; end > 0; end -= WINDOW_BYTES) {
      const start = Math.max(0, end - WINDOW_BYTES)
      const last = this.from(start, end - start)
        .subarray(0, end - start)
        .findLastIndex((byte) => byte !== 0)
      if (last >= 0) return start + last + 1
    }
    return 0
  }

  close(): void {
    if (this.descriptor >= 0) closeSync(this.descriptor)
  }
}
