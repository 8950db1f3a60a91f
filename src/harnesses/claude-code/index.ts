import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Harness } from '../harness.js'

const CAP = 'CLAUDE_CODE_MAX_OUTPUT_TOKENS'

export const claudeCode: Harness = {
  name: 'claude-code',
  homes() {
    const given = (process.env.CLAUDE_CONFIG_DIR ?? '').split(',').flatMap((root) => root.trim() || [])
    const usual = [
      join(homedir(), '.claude'),
      join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'claude'),
    ]
    return (given.length > 0 ? given : usual).map((root) => join(root, 'projects'))
  },
  homeVariable: 'CLAUDE_CONFIG_DIR',
  relay: { program: 'claude', load: async () => (await import('./relay.js')).setUp },
  settings: {
    cap: CAP,
    window: "the model's window",
    idle: 'CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS',
    effort: 'the thinking effort',
  },
  remedies: { 'context-window-exceeded': 'Run /compact before the window fills, or start a fresh session.' },
  logsCutText: false,
  logsChunkTimes: false,
  continuesByItself: true,
  blindSpot: () => 'Claude Code does not log a cut call whose block the server left open, so its loss can go unseen.',
  commandNotDone:
    /^Exit code (?!0\b)|(?<![^\n])Command [^\n]{0,120}background(?:ed by user)? (?:with |\()ID:|<error>Command was aborted/,
  lines: async () => (await import('./reader.js')).format,
  presets: { 'claude-code': async () => (await import('./preset.js')).preset },
  snippet: ({ maxTokens }) =>
    maxTokens === null
      ? null
      : { instructions: 'In the shell that starts Claude Code.', text: `export ${CAP}=${maxTokens}` },
}
