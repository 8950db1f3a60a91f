// How to point Claude Code at the drill, with telemetry and update checks off.
import type { DrillSettings, Preset } from '../harness.js'

const TOOLS = 'Read,Write,Edit,Bash'
const SWITCHED_ON = [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
  'DISABLE_AUTOUPDATER',
  'CLAUDE_CODE_DISABLE_AUTO_MEMORY',
  'CLAUDE_CODE_DISABLE_BACKGROUND_TASKS',
  'CLAUDE_ENABLE_STREAM_WATCHDOG',
]

export const preset = ({ model, task, home, cap, idleMs }: DrillSettings): Preset => ({
  program: 'claude',
  words: ['-p', task, '--model', model, '--permission-mode', 'acceptEdits', '--tools', TOOLS, '--allowedTools', TOOLS],
  env: {
    ...Object.fromEntries(SWITCHED_ON.map((name) => [name, '1'])),
    ...(cap !== null && { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(cap) }),
    // It waits 10 s at the least.
    CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: String(idleMs),
    CLAUDE_CODE_TMPDIR: home,
  },
  logs: '.claude/projects',
  files: {},
})
