export const literal = (text: string): Buffer => Buffer.from(text, 'latin1')

const ZERO = 0x30

/** Steps through bytes that are expected in one exact form. Any mismatch means "parse it properly instead". */
export class Cursor {
  private bytes: Buffer = Buffer.alloc(0)
  position = 0

  at(bytes: Buffer, position: number): this {
    this.bytes = bytes
    this.position = position
    return this
  }

  /** Moves past `expected` if that is what comes next. */
  skip(expected: Buffer): boolean {
    const { bytes, position } = this
    for (let index = 0; index < expected.length; index++) if (bytes[position + index] !== expected[index]) return false
    this.position += expected.length
    return true
  }

  /** Moves past a run of digits and gives their value, or -1 if there is none. */
  integer(): number {
    const { bytes, position: start } = this
    let position = start
    let value = 0
    for (; position < bytes.length; position++) {
      const digit = bytes[position]! - ZERO
      if (digit < 0 || digit > 9) break
      value = value * 10 + digit
    }
    this.position = position
    return position === start ? -1 : value
  }

  /** The integer after `key`, or -1. */
  field(key: Buffer): number {
    return this.skip(key) ? this.integer() : -1
  }
}
