// A synthetic DSH home: token-sized deltas, a 25 KB request header, one frame per flush, and now and then a retry.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Random } from '../fixtures/random.js'
import { SessionBuilder } from '../src/harnesses/dsh/builder.js'
import type { FormatVersion } from '../src/harnesses/dsh/writer.js'
import { compressBatches } from '../src/logs/compress.js'
import { RealForm, type Adapter } from './real-form.js'
import { CAP, FIRST_SESSION_AT, MS_BETWEEN_SESSIONS, Work, unclosed } from './work.js'
import type { HomeTruth, WorkSpec, WorkStep } from './work.js'

export interface HomeSpec extends WorkSpec {
  version: FormatVersion
  adapter: Adapter
}

class HomeWriter {
  readonly work: Work
  private readonly random: Random
  private root: SessionBuilder | undefined
  /** Of the latest session, in their real form. */
  private batches: string[] = []

  constructor(private readonly spec: HomeSpec) {
    this.random = new Random(spec.seed)
    this.work = new Work(this.random, spec)
  }

  async writeSession(home: string): Promise<void> {
    const { truth } = this.work
    const session = this.session(this.work.nextSize())
    const stored = await compressBatches(this.batches)
    mkdirSync(dirname(join(home, session.path)), { recursive: true })
    writeFileSync(join(home, session.path), stored)
    truth.compressedBytes += stored.length
    truth.sessions++
    truth.lastEvents.push(JSON.parse(this.batches.at(-1)!.trimEnd().split('\n').at(-1)!).time)
    truth.frames += this.batches.length
    for (const batch of this.batches) truth.decodedBytes += Buffer.byteLength(batch)
  }

  private session(bytes: number): SessionBuilder {
    const { random, work } = this
    const parent = random.next() < 0.6 ? this.root : undefined
    const session = new SessionBuilder({
      id: random.uuid(),
      createdAt: parent
        ? random.int(parent.options.createdAt, parent.now)
        : FIRST_SESSION_AT + work.truth.sessions * MS_BETWEEN_SESSIONS,
      random: random.next,
      version: this.spec.version,
      cwd: '/srv/project',
      parent: parent?.options.id,
      label: parent && `Task ${work.truth.sessions}`,
      cap: this.spec.adapter === 'pi-ai' ? null : CAP,
      contextWindow: 1_000_000,
      system: work.text(5000, 5000),
      tools: Array.from({ length: 20 }, (_, tool) => ({ name: `tool_${tool}`, description: work.text(950, 950) })),
    })
    if (!parent) this.root = session
    let cutPending = random.next() < this.spec.cutShare
    const form = new RealForm(this.spec.version, this.spec.adapter, () => random.uuid())
    this.batches = []
    for (let written = 0; written < Math.max(1, bytes) || cutPending;) {
      session.wait(random.int(1000, 60_000)).startTurn(work.text(80, 600))
      for (let steps = random.int(2, 20); steps > 0; steps--) {
        if (random.next() < 0.005) session.respond({ finish: { message: 'Too many requests', code: 'RATE_LIMIT' } })
        this.respond(session, work.step())
      }
      if (cutPending && written > bytes / 2) {
        cutPending = false
        this.cut(session)
      } else this.respond(session, work.answer())
      // The wait closes the turn's last batch.
      const { batches } = session.endTurn().wait(1000).event('session/title', { title: 'Synthetic work' })
      for (const batch of batches.slice(this.batches.length, -1))
        written += this.batches[this.batches.push(form.batch(batch)) - 1]!.length
    }
    return session
  }

  private respond(session: SessionBuilder, { outputTokens, ...content }: WorkStep): void {
    session.respond({ ...content, ...this.pace(outputTokens) })
  }

  private cut(session: SessionBuilder): void {
    const { path, content } = this.work.cutWrite()
    const call = { name: 'write', args: unclosed({ file_path: path, content }), tokens: CAP }
    session.respond({ calls: [call], finish: 'max-tokens', ...this.pace(CAP) })
  }

  /** 40 to 125 tokens a second. */
  private pace(outputTokens: number): { usage: { outputTokens: number }; msPerToken: number; ttftMs: number } {
    return { usage: { outputTokens }, msPerToken: this.random.int(8, 25), ttftMs: this.random.int(300, 3000) }
  }
}

export async function writeHome(home: string, spec: HomeSpec): Promise<HomeTruth> {
  const writer = new HomeWriter(spec)
  while (writer.work.truth.sessions < spec.sessions) await writer.writeSession(home)
  return writer.work.truth
}
