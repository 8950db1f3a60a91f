// A synthetic DSH home shaped like real use: token-sized deltas of real source text, a 25 KB request header,
// tool results of a few KB, one frame per flush, and now and then a failed tool, a retry or a cut.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Random } from '../fixtures/random.js'
import { SessionBuilder } from '../src/harnesses/dsh/builder.js'
import type { ScriptedCall } from '../src/harnesses/dsh/script.js'
import type { FormatVersion } from '../src/harnesses/dsh/writer.js'
import { compressBatches } from '../src/logs/compress.js'
import { RealForm, type Adapter } from './real-form.js'

export interface HomeSpec {
  seed: number
  version: FormatVersion
  adapter: Adapter
  sessions: number
  decodedBytes: number
  /** The share of sessions in which one write is cut at the cap. */
  cutShare: number
}

/** What the generator wrote, counted from its script and not from the logs. */
export interface HomeTruth {
  sessions: number
  cuts: number
  outputTokens: number
  decodedBytes: number
  compressedBytes: number
  frames: number
}

const CAP = 32_000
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

class HomeWriter {
  readonly truth: HomeTruth = { sessions: 0, cuts: 0, outputTokens: 0, decodedBytes: 0, compressedBytes: 0, frames: 0 }
  private readonly source = sourceText()
  private readonly random: Random
  private root: SessionBuilder | undefined
  /** Of the latest session, in their real form. */
  private batches: string[] = []

  constructor(private readonly spec: HomeSpec) {
    this.random = new Random(spec.seed)
  }

  async writeSession(home: string): Promise<void> {
    const { random, spec, truth } = this
    const left = spec.sessions - truth.sessions
    const share = (spec.decodedBytes - truth.decodedBytes) / left
    const session = this.session(left === 1 ? share : share * (0.1 + 2.7 * random.next() ** 2))
    const stored = await compressBatches(this.batches)
    mkdirSync(dirname(join(home, session.path)), { recursive: true })
    writeFileSync(join(home, session.path), stored)
    truth.compressedBytes += stored.length
    truth.sessions++
    truth.frames += this.batches.length
    for (const batch of this.batches) truth.decodedBytes += Buffer.byteLength(batch)
  }

  private session(bytes: number): SessionBuilder {
    const { random } = this
    const parent = random.next() < 0.6 ? this.root : undefined
    const session = new SessionBuilder({
      id: random.uuid(),
      createdAt: parent
        ? random.int(parent.options.createdAt, parent.now)
        : Date.UTC(2026, 8, 1) + this.truth.sessions * 7_200_000,
      random: random.next,
      version: this.spec.version,
      cwd: '/srv/project',
      parent: parent?.options.id,
      label: parent && `Task ${this.truth.sessions}`,
      cap: this.spec.adapter === 'pi-ai' ? null : CAP,
      contextWindow: 1_000_000,
      system: this.text(5000, 5000),
      tools: Array.from({ length: 20 }, (_, tool) => ({ name: `tool_${tool}`, description: this.text(950, 950) })),
    })
    if (!parent) this.root = session
    let cutPending = random.next() < this.spec.cutShare
    const form = new RealForm(this.spec.version, this.spec.adapter, () => random.uuid())
    this.batches = []
    for (let written = 0; written < Math.max(1, bytes) || cutPending;) {
      session.wait(random.int(1000, 60_000)).startTurn(this.text(80, 600))
      for (let steps = random.int(2, 20); steps > 0; steps--) this.workStep(session)
      const cut = cutPending && written > bytes / 2
      if (cut) cutPending = false
      this.lastStep(session, cut)
      // The wait closes the turn's last batch.
      const { batches } = session.endTurn().wait(1000).event('session/title', { title: 'Synthetic work' })
      for (const batch of batches.slice(this.batches.length, -1))
        written += this.batches[this.batches.push(form.batch(batch)) - 1]!.length
    }
    return session
  }

  private workStep(session: SessionBuilder): void {
    const { random } = this
    if (random.next() < 0.005) session.respond({ finish: { message: 'Too many requests', code: 'RATE_LIMIT' } })
    const calls = Array.from({ length: random.next() < 0.2 ? 2 : 1 }, () => this.call())
    const reasoning = this.text(60, random.next() < 0.05 ? 8000 : 700)
    const chars = reasoning.length + JSON.stringify(calls.map((call) => call.args)).length
    session.respond({ reasoning, calls, ...this.pace(Math.round(chars / CHARS_PER_TOKEN)) })
  }

  private lastStep(session: SessionBuilder, cut: boolean): void {
    if (!cut) {
      const text = this.text(200, 2000)
      session.respond({ text, ...this.pace(Math.round(text.length / CHARS_PER_TOKEN)) })
      return
    }
    const args = JSON.stringify({ file_path: this.path(), content: this.text(100_000, 100_000) }).slice(0, 90_000)
    session.respond({ calls: [{ name: 'write', args, tokens: CAP }], finish: 'max-tokens', ...this.pace(CAP) })
    this.truth.cuts++
  }

  /** 40 to 125 tokens a second. */
  private pace(outputTokens: number): { usage: { outputTokens: number }; msPerToken: number; ttftMs: number } {
    this.truth.outputTokens += outputTokens
    return { usage: { outputTokens }, msPerToken: this.random.int(8, 25), ttftMs: this.random.int(300, 3000) }
  }

  private call(): ScriptedCall {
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

  private text(least: number, most: number): string {
    const start = this.random.int(0, this.source.length - most)
    return this.source.slice(start, start + this.random.int(least, most))
  }
}

export async function writeHome(home: string, spec: HomeSpec): Promise<HomeTruth> {
  const writer = new HomeWriter(spec)
  while (writer.truth.sessions < spec.sessions) await writer.writeSession(home)
  return writer.truth
}
