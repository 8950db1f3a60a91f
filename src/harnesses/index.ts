import type { Harness } from '../logs/source.js'

/** Each harness besides DSH is one reader and one line here. A reader loads only when a log is not DSH's. */
export const OTHER_HARNESSES: Readonly<Record<string, () => Promise<{ harness: Harness }>>> = {
  'qwen-code': () => import('./qwen-code/reader.js'),
  'claude-code': () => import('./claude-code/reader.js'),
}

export const HARNESS_NAMES: readonly string[] = ['dsh', ...Object.keys(OTHER_HARNESSES)]
