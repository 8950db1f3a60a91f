// One reading of a log for the census, the rules, the replay and the charts.
import { CheckFold } from '../check/setbacks.js'
import { Recorder } from '../replay/recording.js'
import { isCutKind } from '../../session/cut.js'
import type { Finding } from '../../session/finding.js'
import type { Reply } from '../../session/reply.js'
import type { Attempt, Input, SessionHeader, TurnEnd } from '../../session/session.js'

const PROMPT_CHARS = 4000
/** Percentages are packed into one key. A share past this is a wrong limit, and is charted at this. */
export const MOST_PERCENT = 200

export class EvidenceFold extends CheckFold {
  /** How many responses that were not cut fell in each cell of window use by cap use. */
  readonly usage = new Map<number, number>()
  /** The most tokens, less reasoning, of a response whose calls ran. */
  largestWork = 0
  prompt: string | null = null
  readonly recorder: Recorder

  constructor(file: string, header: SessionHeader) {
    super(file, header)
    this.recorder = new Recorder(file, header)
  }

  /** What each cut response had streamed. */
  get replies(): Map<Finding | null, Reply> {
    return new Map(this.recorder.recordings.map(({ finding, cut }) => [finding, cut.reply]))
  }

  override attempt(attempt: Attempt): void {
    super.attempt(attempt)
    this.recorder.attempt(attempt, this.latest)
    const { usage, limits } = attempt
    if (attempt.lastRunAt !== undefined)
      this.largestWork = Math.max(this.largestWork, usage ? usage.outputTokens - (usage.reasoningTokens ?? 0) : 1)
    if (!usage || usage.promptTokens === null || limits.cap === null || limits.contextWindow === null) return
    if (this.latest && isCutKind(this.latest.kind)) return
    const cell =
      percentOf(usage.promptTokens, limits.contextWindow) * (MOST_PERCENT + 1) +
      percentOf(usage.outputTokens, limits.cap)
    this.usage.set(cell, (this.usage.get(cell) ?? 0) + 1)
  }

  override input(text: string, input: Input): void {
    super.input(text, input)
    if (input.source === 'user') this.prompt ??= text.slice(0, PROMPT_CHARS)
  }

  override turnStart(time: number | null): void {
    super.turnStart(time)
    this.recorder.turnStart()
  }

  override turnEnd(end: TurnEnd): void {
    super.turnEnd(end)
    this.recorder.turnEnd(end)
  }
}

const percentOf = (part: number, whole: number): number => Math.min(MOST_PERCENT, Math.round((part / whole) * 100))
