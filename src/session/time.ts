/** Milliseconds between two logged times. Wall clocks can step backwards; such a span counts as none. */
export const elapsed = (from: number | null, to: number | null): number | null =>
  from === null || to === null ? null : Math.max(0, to - from)

export const isoTime = (time: number | null): string | null => (time === null ? null : new Date(time).toISOString())

export const timeOf = (iso: string | null): number | null => (iso === null ? null : Date.parse(iso))

/** `mid-stream`: after the first token, in a block that the log does not name. `after-content`: only the end was left. */
export type Place =
  'before-first-token' | 'reasoning' | 'text' | 'tool-call' | 'mid-stream' | 'after-content' | 'unknown'

export interface Silence {
  ms: number
  /** What arrived last before it. */
  where: Place
}

export interface Timing {
  ttftMs: number | null
  longestSilence: Silence | null
  /** From the last chunk of content to the end of the attempt. */
  finalSilence: Silence | null
}

/** A silence this long is a finding: a `pause` when the response went on, a `stall` when it failed. */
export const LONG_SILENCE_MS = 60_000

export const isLong = (silence: Silence | null): boolean => silence !== null && silence.ms >= LONG_SILENCE_MS
