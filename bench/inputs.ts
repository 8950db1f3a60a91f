// The homes that the benchmark runs on.
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { decompress } from '@mongodb-js/zstd'
import { compressBatches } from '../src/logs/compress.js'
import { writeHome, type HomeSpec } from './home.js'
import { writeTranscripts, type TranscriptSpec } from './transcripts/home.js'
import type { HomeTruth } from './work.js'

export type Input = (Omit<HomeSpec, 'seed'> | Omit<TranscriptSpec, 'seed'>) & {
  about: string
  /** How each log is stored, if not as DSH writes it. */
  stored?: 'plain' | 'one-frame'
  /** The others get only a census. */
  everyCommand?: true
}

export const WORK = { sessions: 400, decodedBytes: 500e6, cutShare: 0.05 }
const USUAL = { ...WORK, version: 3, adapter: 'chat' } as const
const HUGE = { version: 3, adapter: 'chat', sessions: 1, decodedBytes: 720e6, cutShare: 1 } as const

export const INPUTS = {
  small: { ...HUGE, decodedBytes: 1e6, about: 'one small log', everyCommand: true },
  usual: { ...USUAL, about: 'a usual v3 home', everyCommand: true },
  v4: { ...USUAL, version: 4, adapter: 'messages', about: 'the same in v4' },
  'pi-ai': { ...USUAL, version: 4, adapter: 'pi-ai', about: 'v4 through pi-ai, which repairs arguments' },
  v0: { ...USUAL, version: 0, about: 'the same in v0, with its tiny frames' },
  plain: { ...USUAL, stored: 'plain', about: 'the same as plain JSONL' },
  cuts: { ...USUAL, cutShare: 1, about: 'a cut in every session' },
  pi: { ...WORK, harness: 'pi', about: 'a pi home' },
  codex: { ...WORK, harness: 'codex', about: 'a Codex home' },
  'qwen-code': { ...WORK, harness: 'qwen-code', about: 'a qwen-code home' },
  'claude-code': { ...WORK, harness: 'claude-code', about: 'a Claude Code home' },
  thousand: { ...USUAL, sessions: 1000, cutShare: 1, about: '1,000 cuts', everyCommand: true },
  tenfold: { ...USUAL, sessions: 4000, decodedBytes: 5e9, about: 'ten times the usual home' },
  huge: { ...HUGE, about: 'one huge log', everyCommand: true },
  'one-frame': { ...HUGE, stored: 'one-frame', about: 'the huge log as one frame' },
} as const satisfies Record<string, Input>

export type InputName = keyof typeof INPUTS

export interface Home extends HomeTruth {
  name: InputName
  folder: string
  logs: string[]
}

export const logsIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.includes('.jsonl'))
    .map((name) => join(folder, name))
    .toSorted()

export async function makeHome(name: InputName, folder: string, seed: number): Promise<Home> {
  const input: Input = INPUTS[name]
  const spec = { ...input, seed }
  const truth = 'harness' in spec ? writeTranscripts(folder, spec) : await writeHome(folder, spec)
  if (input.stored) {
    Object.assign(truth, { compressedBytes: 0, frames: input.stored === 'plain' ? 0 : truth.sessions })
    for (const log of logsIn(folder)) {
      const text = await decompress(readFileSync(log))
      const content = input.stored === 'plain' ? text : await compressBatches([text])
      rmSync(log)
      writeFileSync(input.stored === 'plain' ? log.replace(/\.zstd$/, '') : log, content)
      truth.compressedBytes += content.length
    }
  }
  return { ...truth, name, folder, logs: logsIn(folder) }
}
