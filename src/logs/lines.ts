// Decoded pieces to records, without copying: a record is a range of bytes.
import { InputError } from '../session/session.js'
import { MAX_LINE_BYTES, expansionError, mebibytes, mostLines, mostTextBytes } from './limits.js'

const LF = 0x0a
const CR = 0x0d
const OPEN_BRACE = 0x7b
const CLOSE_BRACE = 0x7d
const BOM = Buffer.from('\uFEFF')

/** Decoded bytes. The view reads four at a time, and has one shape wherever the bytes came from. */
export interface Slab {
  bytes: Buffer
  view: DataView
}

export const slabOf = (bytes: Buffer): Slab => ({
  bytes,
  view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
})

/** `checked`: a checksum covers the whole record. `line` counts from 1. */
export type RecordHandler = (slab: Slab, start: number, end: number, line: number, checked: boolean) => void

export class LineSplitter {
  private partial: Buffer[] = []
  private partialChecked = true
  /** The lines so far of a record that was pretty-printed, as `jq .` does. */
  private indented: { parts: Buffer[]; line: number } | null = null
  private heldBytes = 0
  private textBytes = 0
  private storedBytes = 0
  private mostLines = 0

  /** `line` is the last one before the text that is to come. */
  constructor(
    private readonly onRecord: RecordHandler,
    private line: number = 0,
  ) {}

  /** `stored`: how many of the log's stored bytes have gone into its text so far. */
  push(bytes: Buffer, checked: boolean, stored: number): void {
    this.storedBytes = stored
    this.mostLines = mostLines(stored)
    if ((this.textBytes += bytes.length) > mostTextBytes(stored))
      throw expansionError(mebibytes(mostTextBytes(stored)), stored)
    const slab = slabOf(bytes)
    let start = 0
    for (let end = bytes.indexOf(LF); end >= 0; end = bytes.indexOf(LF, start)) {
      if (this.partial.length === 0) this.take(slab, start, end, checked)
      else this.takePartial(bytes.subarray(0, end), checked)
      start = end + 1
    }
    if (start === bytes.length) return
    this.partial.push(this.hold(bytes.subarray(start)))
    this.partialChecked &&= checked
  }

  /** The text breaks off here: at damage, or at the end of the file. */
  flush(): void {
    if (this.partial.length > 0) this.takePartial(Buffer.alloc(0), false)
    this.takeIndented()
  }

  private takePartial(last: Buffer, checked: boolean): void {
    const bytes = Buffer.concat([...this.partial, last])
    const allChecked = this.partialChecked && checked
    this.heldBytes -= bytes.length - last.length
    this.partial = []
    this.partialChecked = true
    // A crash can leave zeros after the last record. Alone, they stay, to be reported as a torn tail.
    this.take(slabOf(bytes), 0, bytes.findLastIndex((byte) => byte !== 0) + 1 || bytes.length, allChecked)
  }

  private take(slab: Slab, start: number, end: number, checked: boolean): void {
    if (++this.line === 1 && slab.bytes.subarray(start, start + BOM.length).equals(BOM)) start += BOM.length
    if (this.line > this.mostLines) this.refuseLines()
    if (end > start && slab.view.getUint8(end - 1) === CR) end--
    if (end - start > 1 && !this.indented) this.onRecord(slab, start, end, this.line, checked)
    else if (end > start) this.takeMaybeIndented(slab, start, end)
  }

  private refuseLines(): never {
    throw expansionError(`${this.mostLines} lines`, this.storedBytes)
  }

  private takeMaybeIndented(slab: Slab, start: number, end: number): void {
    const first = slab.bytes[start]
    // Every record opens at the margin, so an indented one that is still open was cut short.
    if (first === OPEN_BRACE) this.takeIndented()
    if (first === OPEN_BRACE && end - start === 1) this.indented = { parts: [], line: this.line }
    if (!this.indented) return this.onRecord(slab, start, end, this.line, false)
    this.indented.parts.push(this.hold(slab.bytes.subarray(start, end)))
    if (first === CLOSE_BRACE) this.takeIndented()
  }

  private takeIndented(): void {
    if (!this.indented) return
    const { parts, line } = this.indented
    const bytes = Buffer.concat(parts)
    this.indented = null
    this.heldBytes -= bytes.length
    this.onRecord(slabOf(bytes), 0, bytes.length, line, false)
  }

  private hold(bytes: Buffer): Buffer {
    this.heldBytes += bytes.length
    if (this.heldBytes > MAX_LINE_BYTES)
      throw new InputError(`line ${this.line + 1} is longer than the limit of ${mebibytes(MAX_LINE_BYTES)}`)
    return bytes
  }
}
