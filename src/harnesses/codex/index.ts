import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Harness, Snippet, WantedLimits } from '../harness.js'
import { recordsUsage } from './releases.js'

export const codex: Harness = {
  name: 'codex',
  homes() {
    const root = process.env.CODEX_HOME?.trim() || join(homedir(), '.codex')
    return [join(root, 'sessions'), join(root, 'archived_sessions')]
  },
  homeVariable: 'CODEX_HOME',
  relay: { program: 'codex', load: async () => (await import('./relay.js')).setUp },
  settings: {
    cap: "the server's output limit (Codex sends none)",
    window: 'model_context_window',
    idle: 'stream_idle_timeout_ms',
    effort: 'model_reasoning_effort',
  },
  remedies: {
    'stream-closed':
      'Codex does not log whether a stream that it asked for again had stalled or dropped. Check any proxy in between, and stream_idle_timeout_ms.',
  },
  logsCutText: true,
  logsChunkTimes: false,
  continuesByItself: false,
  blindSpot: (version) =>
    recordsUsage(version) ? null : 'Codex before 0.177 may log a cut as a dropped stream, or not at all.',
  lines: async () => (await import('./reader.js')).format,
  presets: { codex: async () => (await import('./preset.js')).preset },
  logName: /^rollout-\d{4}-.*\.jsonl(?:\.zst)?$/,
  snippet,
}

function snippet({ maxTokens, idleTimeoutMs }: WantedLimits): Snippet | null {
  const instructions = [
    maxTokens !== null &&
      `Codex sends no cap and has no setting for one. Set the output limit of the server or gateway to ${maxTokens}; where you cannot, ask for large files in several patches.`,
    idleTimeoutMs !== null && "In config.toml, under your provider's [model_providers] entry.",
  ].filter(Boolean)
  const text = idleTimeoutMs === null ? '' : `stream_idle_timeout_ms = ${idleTimeoutMs}`
  return instructions.length > 0 ? { instructions: instructions.join(' '), text } : null
}
