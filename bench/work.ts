// Seeded synthetic work, shaped like real use: real source text, tool results of a few KB, now and then a failed tool.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Random } from '../fixtures/random.js'

export interface WorkCall {
  name: 'read' | 'bash' | 'edit' | 'write'
  args: Record<string, string>
  result?: string
  failed?: boolean
  runMs?: number
}

export interface WorkStep {
  reasoning?: string
  text?: string
  calls: WorkCall[]
  outputTokens: number
}

/** What the generator wrote, counted from its script and not from the logs. */
export interface HomeTruth {
  sessions: number
  cuts: number
  outputTokens: number
  decodedBytes: number
  compressedBytes: number
  frames: number
  /** The time of each DSH session's last event. */
  lastEvents: number[]
}

export interface WorkSpec {
  seed: number
  sessions: number
  decodedBytes: number
  /** The share of sessions in which one write is cut at the cap. */
  cutShare: number
}

export const CAP = 32_000
export const FIRST_SESSION_AT = Date.UTC(2026, 8, 1)
export const MS_BETWEEN_SESSIONS = 7_200_000
const CHARS_PER_TOKEN = 3.5

/** The locked dependencies supply the source text. */
function sourceText(): string {
  const folders = ['luxon/src', 'commander/lib', 'stream-json/src/core', 'yauzl', '@types/node']
  return folders
    .map((folder) => fileURLToPath(new URL(`../node_modules/${folder}`, import.meta.url)))
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: 'utf8' })
        .filter((name) => /\.[jt]s$/.test(name))
        .toSorted()
        .map((name) => readFileSync(join(folder, name), 'utf8')),
    )
    .join('\n')
}

export class Work {
  readonly truth: HomeTruth = {
    sessions: 0,
    cuts: 0,
    outputTokens: 0,
    decodedBytes: 0,
    compressedBytes: 0,
    frames: 0,
    lastEvents: [],
  }
  private readonly source = sourceText()

  constructor(
    readonly random: Random,
    private readonly spec: WorkSpec,
  ) {}

  /** The bytes of the next session: most are small, and a few large. */
  nextSize(): number {
    const left = this.spec.sessions - this.truth.sessions
    const share = (this.spec.decodedBytes - this.truth.decodedBytes) / left
    return left === 1 ? share : share * (0.1 + 2.7 * this.random.next() ** 2)
  }

  step(): WorkStep {
    const calls = Array.from({ length: this.random.next() < 0.2 ? 2 : 1 }, () => this.call())
    const reasoning = this.text(60, this.random.next() < 0.05 ? 8000 : 700)
    const chars = reasoning.length + JSON.stringify(calls.map((call) => call.args)).length
    return { reasoning, calls, outputTokens: this.spend(chars / CHARS_PER_TOKEN) }
  }

  answer(): WorkStep {
    const text = this.text(200, 2000)
    return { text, calls: [], outputTokens: this.spend(text.length / CHARS_PER_TOKEN) }
  }

  /** The start of a write's arguments, as far as the cap. */
  cutWrite(): { path: string; content: string } {
    this.truth.cuts++
    this.spend(CAP)
    return { path: this.path(), content: this.text(85_000, 85_000) }
  }

  text(least: number, most: number): string {
    const start = this.random.int(0, this.source.length - most)
    return this.source.slice(start, start + this.random.int(least, most))
  }

  private spend(tokens: number): number {
    this.truth.outputTokens += Math.round(tokens)
    return Math.round(tokens)
  }

  private call(): WorkCall {
    const roll = this.random.next()
    const file_path = this.path()
    if (this.random.next() < 0.04) return { name: 'read', args: { file_path }, failed: true }
    if (roll < 0.5) return { name: 'read', args: { file_path }, result: this.text(1000, 8000) }
    if (roll < 0.75)
      return { name: 'bash', args: { command: `npm test -- ${file_path}` }, result: this.text(200, 5000), runMs: 2000 }
    if (roll < 0.93)
      return { name: 'edit', args: { file_path, old_string: this.text(50, 400), new_string: this.text(50, 900) } }
    return { name: 'write', args: { file_path, content: this.text(500, roll < 0.99 ? 6000 : 25_000) } }
  }

  private path(): string {
    return `src/module${this.random.int(1, 300)}.ts`
  }
}

/** Arguments that stop within their last string. */
export const unclosed = (args: Record<string, string>): string => JSON.stringify(args).slice(0, -2)
