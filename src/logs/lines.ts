// Decoded pieces to records, without copying: a record is a range of bytes.
import { InputError } from '../session/session.js'

export const MAX_LINE_BYTES = 128 * 1024 * 1024

const LF = 0x0a
const CR = 0x0d
const OPEN_BRACE = 0x7b
const CLOSE_BRACE = 0x7d
const BOM = Buffer.from('\uFEFF')

/** `checked`: a checksum covers the whole record. `line` counts from 1. */
export type RecordHandler = (bytes: Buffer, start: number, end: number, line: number, checked: boolean) => void

export class LineSplitter {
  private partial: Buffer[] = []
  private partialChecked = true
  /** The lines so far of a record that was pretty-printed, as `jq .` does. */
  private indented: { parts: Buffer[]; line: number } | null = null
  private heldBytes = 0
  private line = 0

  constructor(private readonly onRecord: RecordHandler) {}

  push(bytes: Buffer, checked: boolean): void {
    let start = 0
    for (let end = bytes.indexOf(LF); end >= 0; end = bytes.indexOf(LF, start)) {
      if (this.partial.length === 0) this.take(bytes, start, end, checked)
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
    this.take(bytes, 0, bytes.length, allChecked)
  }

  private take(bytes: Buffer, start: number, end: number, checked: boolean): void {
    if (++this.line === 1 && bytes.subarray(start, start + BOM.length).equals(BOM)) start += BOM.length
    if (end > start && bytes[end - 1] === CR) end--
    if (end === start) return
    // Every record opens at the margin, so an indented one that is still open was cut short.
    if (this.indented && bytes[start] === OPEN_BRACE) this.takeIndented()
    if (end - start === 1 && bytes[start] === OPEN_BRACE) this.indented = { parts: [], line: this.line }
    if (!this.indented) return this.onRecord(bytes, start, end, this.line, checked)
    this.indented.parts.push(this.hold(bytes.subarray(start, end)))
    if (bytes[start] === CLOSE_BRACE) this.takeIndented()
  }

  private takeIndented(): void {
    if (!this.indented) return
    const { parts, line } = this.indented
    const bytes = Buffer.concat(parts)
    this.indented = null
    this.heldBytes -= bytes.length
    this.onRecord(bytes, 0, bytes.length, line, false)
  }

  private hold(bytes: Buffer): Buffer {
    this.heldBytes += bytes.length
    if (this.heldBytes > MAX_LINE_BYTES)
      throw new InputError(`line ${this.line + 1} is longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`)
    return bytes
  }
}
