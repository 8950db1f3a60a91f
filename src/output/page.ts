// A page of terminal output, built line by line.
import { wrapAnsi } from 'fast-wrap-ansi'
import { DateTime } from 'luxon'
import picocolors from 'picocolors'
import { UNKNOWN } from '../session/format.js'

export interface Screen {
  width: number
  color: boolean
  /** An IANA name or `UTC+8`. By default, the system's. */
  zone?: string
}

const LINES_IN_BLOCK = 1000

const joined = (lines: readonly string[]): string => `${lines.join('\n')}\n`

export class Page {
  readonly style: ReturnType<typeof picocolors.createColors>
  /** Earlier lines, joined, which takes a fraction of their room. */
  private readonly blocks: string[] = []
  private readonly lines: string[] = []

  constructor(readonly screen: Screen) {
    this.style = picocolors.createColors(screen.color)
  }

  /** As it is: for paths and commands, which must survive being copied. */
  line(text: string): void {
    if (this.lines.length === LINES_IN_BLOCK) this.blocks.push(joined(this.lines.splice(0)))
    this.lines.push(text)
  }

  /** Wrapped to the screen, with later lines indented by `hang` more. */
  text(text: string, indent: number = 0, hang: number = 0): void {
    const wrapped = wrapAnsi(text, Math.max(20, this.screen.width - indent - hang), { hard: true })
    for (const [index, line] of wrapped.split('\n').entries())
      this.line(' '.repeat(indent + (index > 0 ? hang : 0)) + line)
  }

  gap(): void {
    if (this.lines.length > 0 && this.lines.at(-1) !== '') this.line('')
  }

  heading(text: string): void {
    this.gap()
    this.text(this.style.bold(text))
  }

  next(command: string | null): void {
    if (command === null) return
    this.gap()
    this.line(`${this.style.bold('Next:')} ${command}`)
  }

  time(iso: string | null): string {
    if (iso === null) return UNKNOWN
    const time = DateTime.fromMillis(Date.parse(iso), { zone: this.screen.zone, locale: 'en-US' })
    return time.toFormat('yyyy-MM-dd HH:mm:ss ZZ')
  }

  get parts(): string[] {
    return [...this.blocks, joined(this.lines)]
  }

  toString(): string {
    return this.parts.join('')
  }
}
