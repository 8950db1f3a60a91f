// One reading of a log for the census, the rules and the charts.
import { allOf, hasFindings, type Collector, type Gathering } from '../../census/collector.js'
import { isCut } from '../../census/cost.js'
import type { Finding } from '../../session/finding.js'
import type { Attempt } from '../../session/session.js'
import type { ToolTable } from '../../session/tools.js'
import { Setbacks } from '../check/setbacks.js'
import { isAbridged } from '../replay/recording.js'
import { Excerpts } from './excerpts.js'

/** Percentages are packed into one key. A share past this is a wrong limit, and is charted at this. */
export const MOST_PERCENT = 200

export interface EvidenceDetail extends Collector {
  setbacks: Setbacks
  figures: Figures
  excerpts?: Excerpts
}

export const forEvidence = (includeContent: boolean | undefined): Gathering<EvidenceDetail> => ({
  newCollector(_file, _header, state): EvidenceDetail {
    const figures = new Figures(state as Counts | undefined)
    const parts = allOf({ setbacks: new Setbacks(), figures, ...(includeContent && { excerpts: new Excerpts() }) })
    return { ...parts, state: (): Counts => [[...figures.usage], figures.largestWork] }
  },
  needsLog: hasFindings,
  name: 'evidence',
})

type Counts = [usage: [number, number][], largestWork: number]

class Figures implements Collector {
  /** How many responses that were not cut fell in each cell of window use by cap use. */
  readonly usage: Map<number, number>
  /** The most tokens, less reasoning, of a response whose calls ran. */
  largestWork: number
  /** The length of the text of each cut that the log holds as it streamed. */
  readonly textChars = new Map<Finding, number>()
  readonly providers = new Map<Finding, string>()
  tools: ToolTable | null = null

  constructor([usage, largestWork]: Counts = [[], 0]) {
    this.usage = new Map(usage)
    this.largestWork = largestWork
  }

  attempt(attempt: Attempt, finding: Finding | null): void {
    const { usage, limits } = attempt
    this.tools = attempt.tools
    if (finding && attempt.provider) this.providers.set(finding, attempt.provider)
    if (finding && isCut(finding) && !isAbridged(attempt)) this.textChars.set(finding, attempt.reply().text.length)
    if (attempt.lastRunAt !== undefined)
      this.largestWork = Math.max(this.largestWork, usage ? usage.outputTokens - (usage.reasoningTokens ?? 0) : 1)
    if (!usage || usage.promptTokens === null || limits.cap === null || limits.contextWindow === null) return
    if (finding && isCut(finding)) return
    const cell =
      percentOf(usage.promptTokens, limits.contextWindow) * (MOST_PERCENT + 1) +
      percentOf(usage.outputTokens, limits.cap)
    this.usage.set(cell, (this.usage.get(cell) ?? 0) + 1)
  }
}

const percentOf = (part: number, whole: number): number => Math.min(MOST_PERCENT, Math.round((part / whole) * 100))
