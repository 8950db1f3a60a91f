import { claudeCode } from './claude-code/index.js'
import { codex } from './codex/index.js'
import { dsh } from './dsh/index.js'
import type { Harness } from './harness.js'
import { opencode } from './opencode/index.js'
import { pi } from './pi/index.js'
import { qwenCode } from './qwen-code/index.js'

/** A log goes to the first that recognises it. The first's home is the one that is read by default. */
export const HARNESSES: readonly Harness[] = [dsh, qwenCode, claudeCode, pi, opencode, codex]

export const harnessNamed = (name: string): Harness | undefined => HARNESSES.find((harness) => harness.name === name)

/** Those that `drill` can set up. */
export const PRESETS = new Map(HARNESSES.flatMap(({ presets = {} }) => Object.entries(presets)))
export const PRESET_NAMES = [...PRESETS.keys()]
