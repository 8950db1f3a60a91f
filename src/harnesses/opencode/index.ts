import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { isAbsolute, join } from 'node:path'
import type { Harness, Snippet, WantedLimits } from '../harness.js'

/** Preview builds add their channel. */
const FILE_NAME = /^opencode(?:-[\w.-]+)?\.db$/
/** It sends no more than this, unless the variable is higher. */
const OWN_CEILING = 32_000
const CEILING_VARIABLE = 'OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX'
/** Stands for a figure that `limit` needs and the logs lack. Unquoted, so that the file is refused until it is filled in. */
const WINDOW = 'YOUR_CONTEXT_WINDOW'

export const opencode: Harness = {
  name: 'opencode',
  homes() {
    const { XDG_DATA_HOME, OPENCODE_DB: file = '' } = process.env
    const folder = join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'opencode')
    return file ? [isAbsolute(file) ? file : join(folder, file)] : databasesIn(folder)
  },
  homeVariable: 'OPENCODE_DB',
  relay: { program: 'opencode', load: async () => (await import('./relay.js')).setUp },
  settings: {
    cap: `the model's limit.output (past 32,000, ${CEILING_VARIABLE} too)`,
    window: "the model's limit.context",
    idle: "the provider's options.chunkTimeout",
    effort: "the model's reasoning variant",
  },
  remedies: {
    'stream-closed':
      "opencode does not log whether a stream stalled or dropped. Check any proxy in between, and the provider's options.chunkTimeout.",
    'summary-cut': "Raise the model's limit.output, which caps the summary too, or compact sooner.",
  },
  logsCutText: true,
  logsChunkTimes: false,
  continuesByItself: false,
  database: { fileName: FILE_NAME, load: async () => (await import('./store.js')).database },
  presets: { opencode: async () => (await import('./preset.js')).preset },
  setsCapByModel: true,
  snippet,
}

/** The rest of its folder holds checkouts and tools' output, which are not to be searched. */
function databasesIn(folder: string): string[] {
  const others = existsSync(folder) ? readdirSync(folder).filter((name) => FILE_NAME.test(name)) : []
  return [...new Set(['opencode.db', ...others])].map((name) => join(folder, name))
}

function snippet({ maxTokens, idleTimeoutMs, provider, model }: WantedLimits): Snippet | null {
  if (maxTokens === null && idleTimeoutMs === null) return null
  const options = idleTimeoutMs === null ? undefined : { chunkTimeout: idleTimeoutMs }
  const models =
    maxTokens === null ? undefined : { [model ?? 'MODEL']: { limit: { context: WINDOW, output: maxTokens } } }
  const text = JSON.stringify({ provider: { [provider ?? 'PROVIDER']: { options, models } } }, null, 2)
  const instructions = [
    'Merge this into ~/.config/opencode/opencode.json.',
    models && 'It needs the context window too, which the logs do not show: keep yours, or fill it in.',
    (maxTokens ?? 0) > OWN_CEILING && `Also export ${CEILING_VARIABLE}=${maxTokens}, or the cap stays at 32,000.`,
  ]
  return { instructions: instructions.filter(Boolean).join(' '), text: text.replace(`"${WINDOW}"`, WINDOW) }
}
