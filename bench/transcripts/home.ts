// A synthetic home of pi, Codex, qwen-code or Claude Code, with the same work in it as a DSH home has.
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Random } from '../../fixtures/random.js'
import { Work, type HomeTruth, type WorkSpec } from '../work.js'
import { ClaudeLog } from './claude-code.js'
import { CodexLog } from './codex.js'
import { PiLog } from './pi.js'
import { QwenLog } from './qwen-code.js'

const LOGS = { pi: PiLog, codex: CodexLog, 'qwen-code': QwenLog, 'claude-code': ClaudeLog }

export interface TranscriptSpec extends WorkSpec {
  harness: keyof typeof LOGS
}

export function writeTranscripts(home: string, spec: TranscriptSpec): HomeTruth {
  const work = new Work(new Random(spec.seed), spec)
  const { random, truth } = work
  for (; truth.sessions < spec.sessions; truth.sessions++) {
    const log = new LOGS[spec.harness](work)
    const bytes = work.nextSize()
    for (let cutPending = random.next() < spec.cutShare; log.text.length < Math.max(1, bytes) || cutPending;) {
      log.prompt(work.text(80, 600))
      for (let steps = random.int(2, 20); steps > 0; steps--) log.respond(work.step())
      if (cutPending && log.text.length > bytes / 2) {
        cutPending = false
        const { path, content } = work.cutWrite()
        log.cut(path, content)
      } else log.respond(work.answer())
    }
    mkdirSync(dirname(join(home, log.path)), { recursive: true })
    writeFileSync(join(home, log.path), log.text)
    truth.compressedBytes = truth.decodedBytes += Buffer.byteLength(log.text)
  }
  return truth
}
