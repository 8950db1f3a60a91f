// Plays a session's messages through the engine's compaction, in place of the compactions that the log shows.
import { COMPACTION_SHARES, PLACEHOLDER_TOKENS, applyPlan, planLayered, planOneShot } from '../../engine/compaction.js'
import { withoutSummary, type Layer, type Sized } from '../../engine/compaction.js'
import type { Locator } from '../../session/session.js'
import { tokensOf, type Weighed } from './view.js'

type Place = Pick<Locator, 'turn' | 'step' | 'attempt'>

/** One request, and the messages that entered the history since the one before. */
export interface ReplayStep extends Place {
  added: Weighed[]
  fixedTokens: number
  scale: number
  contextWindow: number
}

export interface ReplayedCompaction extends Place {
  /** The last layer that acted. */
  layer: Layer
  tokensBefore: number
  tokensAfter: number
}

export interface StrategyResult {
  compactions: ReplayedCompaction[]
  /** Net of the placeholders and summaries put in. */
  freedTokens: number
  freedByLayer: Record<Layer, number>
  summaries: number
  /** What the summary requests would have had to read. */
  summarisedTokens: number
  /** The largest prompt sent, and the sum of all. */
  peakTokens: number
  promptTokens: number
  /** Requests that did not fit the window even so. */
  overflows: number
}

export interface CompactionReplay {
  /** Every figure here is. */
  estimated: true
  /** The mean size of the log's own summaries; null when it has none, and a tenth of the input is assumed. */
  summaryTokens: number | null
  oneShot: StrategyResult
  layered: StrategyResult
  summariesAvoided: number
}

const ASSUMED_SUMMARY = { share: 0.1, mostTokens: 8192 }

interface Item extends Pick<Sized, 'kind' | 'tokens'> {
  reasoningTokens: number
  topic: string | null
}

function itemsOf(message: Weighed): Item[] {
  const { kind, topic, bytes, tokensPerByte } = message
  const reasoningTokens = (bytes.reasoning ?? 0) * tokensPerByte
  return kind === 'system' ? [] : [{ kind, topic, tokens: tokensOf(message), reasoningTokens }]
}

/** Spare are the reasoning from before the latest request, and a snapshot that a later one supersedes. */
function withSpare(history: readonly Item[]): (Item & Sized)[] {
  const latestRequest = history.findLastIndex(({ kind }) => kind === 'request')
  const latestOfTopic = new Map(history.map(({ topic }, index) => [topic, index]))
  return history.map((item, index) => {
    const superseded = item.topic !== null && latestOfTopic.get(item.topic) !== index
    return { ...item, spareTokens: superseded ? item.tokens : index < latestRequest ? item.reasoningTokens : 0 }
  })
}

const EDITS = {
  blank: (item: Item & Sized): Item & Sized => ({ ...item, tokens: PLACEHOLDER_TOKENS }),
  strip: (item: Item & Sized): Item & Sized => ({
    ...item,
    tokens: item.tokens - item.spareTokens,
    reasoningTokens: 0,
  }),
}

function play(steps: readonly ReplayStep[], layered: boolean, summaryTokens: number | null): StrategyResult {
  const compactions: ReplayedCompaction[] = []
  const freedByLayer = { micro: 0, memory: 0, full: 0 }
  const sums = { summaries: 0, summarisedTokens: 0, peakTokens: 0, promptTokens: 0, overflows: 0 }
  let history: Item[] = []
  let historyTokens = 0
  for (const { added, fixedTokens, scale, contextWindow, ...place } of steps) {
    for (const item of added.flatMap(itemsOf)) {
      history.push(item)
      historyTokens += item.tokens
    }
    const prompt = (): number => Math.round((fixedTokens + historyTokens) * scale)
    const tokensBefore = prompt()
    if (added.length > 0 && tokensBefore > contextWindow * COMPACTION_SHARES.trigger) {
      const sized = withSpare(history)
      const excess = (tokensBefore - contextWindow * COMPACTION_SHARES.target) / scale
      let plan = layered ? planLayered(sized, excess) : planOneShot(sized)
      const tokens = summaryTokens ?? Math.min(ASSUMED_SUMMARY.mostTokens, plan.freed.full * ASSUMED_SUMMARY.share)
      if (tokens >= plan.freed.full) plan = withoutSummary(plan)
      history = applyPlan(sized, plan, EDITS).kept
      const freed = { ...plan.freed }
      if (plan.layer === 'full') {
        history.unshift({ kind: 'context', tokens, reasoningTokens: 0, topic: null })
        sums.summaries++
        sums.summarisedTokens += Math.round(freed.full * scale)
        freed.full -= tokens
      }
      for (const layer of ['micro', 'memory', 'full'] as const) {
        historyTokens -= freed[layer]
        freedByLayer[layer] += Math.round(freed[layer] * scale)
      }
      if (plan.layer) compactions.push({ ...place, layer: plan.layer, tokensBefore, tokensAfter: prompt() })
    }
    sums.peakTokens = Math.max(sums.peakTokens, prompt())
    sums.promptTokens += prompt()
    if (prompt() > contextWindow) sums.overflows++
  }
  const freedTokens = freedByLayer.micro + freedByLayer.memory + freedByLayer.full
  return { compactions, freedTokens, freedByLayer, ...sums }
}

export function replayCompaction(steps: readonly ReplayStep[], summaryTokens: number | null): CompactionReplay {
  const [oneShot, layered] = [play(steps, false, summaryTokens), play(steps, true, summaryTokens)]
  return { estimated: true, summaryTokens, oneShot, layered, summariesAvoided: oneShot.summaries - layered.summaries }
}
