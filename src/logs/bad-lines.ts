import { readArguments } from '../session/arguments.js'
import { refusePastLimit } from './limits.js'
import type { ProblemList } from './problems.js'

const stopsShort = (text: string): boolean => /^\0*$/.test(text) || readArguments(text).state === 'open'

/** A line that is no record is a torn tail if it only stops short and nothing follows it. Otherwise it is damage. */
export class BadLines {
  private latest: { text: string; line: number } | null = null

  constructor(
    private readonly problems: ProblemList,
    private readonly onGap: () => void,
  ) {}

  add(text: string, line: number): void {
    if (text.trim() === '') return
    refusePastLimit(text, line)
    this.passed()
    this.latest = { text, line }
  }

  get isPending(): boolean {
    return this.latest !== null
  }

  /** The log went on. */
  passed(): void {
    if (!this.latest) return
    this.problems.damage(`line ${this.latest.line} is not a valid event, and was skipped`)
    this.latest = null
    this.onGap()
  }

  ended(): void {
    if (this.latest && stopsShort(this.latest.text)) this.problems.torn(`line ${this.latest.line}`)
    else this.passed()
  }
}
