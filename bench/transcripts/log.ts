// One synthetic log of a harness that writes whole messages. Its records have the keys of real ones, in their order.
import { FIRST_SESSION_AT, MS_BETWEEN_SESSIONS, type Work, type WorkStep } from '../work.js'

export const CWD = '/srv/project'
export const MODEL = 'synthetic-model'

export abstract class TranscriptLog {
  text = ''
  protected readonly id: string
  protected now: number
  protected promptTokens = 8000

  constructor(protected readonly work: Work) {
    this.id = work.random.uuid()
    this.now = FIRST_SESSION_AT + work.truth.sessions * MS_BETWEEN_SESSIONS
  }

  /** Within the home. */
  abstract get path(): string
  abstract prompt(text: string): void
  abstract respond(step: WorkStep): void
  /** A write that stops at the cap, and what the harness does about it. */
  abstract cut(path: string, content: string): void

  protected write(record: object): void {
    this.text += `${JSON.stringify(record)}\n`
  }

  /** The time of a new record. */
  protected tick(): string {
    return new Date((this.now += this.work.random.int(5, 4000))).toISOString()
  }

  protected uuid(): string {
    return this.work.random.uuid()
  }

  protected hex(prefix: string, digits: number = 24): string {
    return prefix + (this.uuid() + this.uuid()).replaceAll('-', '').slice(0, digits)
  }

  /** The history grows, and is compacted now and then. */
  protected nextPrompt(): number {
    return (this.promptTokens = 8000 + ((this.promptTokens - 7000) % 150_000))
  }
}
